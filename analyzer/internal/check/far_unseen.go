package check

import (
	"slices"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// farUnseen is the fallback when there is a second capture, and it cannot tell either.
func farUnseen(s *silence) *Finding {
	if !s.subject.Accompanied {
		return nil
	}
	f := noResponse(s)
	f.sayWhyUnseen(s.requester, s.episode.Resend.Moment, s.episode.LastResend.Moment)
	return f
}

// sayWhyUnseen notes why the other captures say nothing of a side's packets between two moments.
func (f *Finding) sayWhyUnseen(q *requester, first, last record.Moment) {
	if !q.subject.Accompanied {
		return
	}
	f.Headline = strings.Replace(f.Headline, "this capture", "these captures", 1)
	far := &q.subject.Far[q.role]
	switch {
	case far.Crossing == nil:
		f.note("no capture from another place holds a packet between %v and %v, so none says whether these arrive", q.sender(), q.receiver())
		return
	case q.far() == nil:
		f.note("the capture near %v does not show this, so it is judged from the other alone", q.sender())
		return
	}
	const nothing = ", so it says nothing about whether these packets arrive"
	start, end := far.FarSpan()
	switch sight := far.FarSight(); {
	case end < first.Time:
		f.note("the capture near %v has its last packet %s before the repeats begin"+nothing, q.receiver(), lasted(time.Duration(first.Time-end)))
		f.note("a dead link would end it there too; other traffic, such as a ping to a third host, would show that it goes on")
	case start > last.Time:
		f.note("the capture near %v begins %s after the last repeat"+nothing, q.receiver(), lasted(time.Duration(start-last.Time)))
	case q.Stream == nil && !sight.RDMA:
		f.note("the capture near %v shows no RDMA from %v at any time, and perhaps cannot"+nothing, q.receiver(), q.sender())
	case q.Stream != nil && !sight.TCP:
		f.note("the capture near %v shows no TCP from %v at any time, and perhaps cannot"+nothing, q.receiver(), q.sender())
	case !far.Covers(first.Time) || !far.Covers(last.Time):
		f.note("the capture near %v covers too few of the repeats"+nothing, q.receiver())
	default:
		f.note("what the capture near %v has of the repeats fits no single cause", q.receiver())
	}
}

// reviseAdvice replaces the advice to capture at the other end, which the user has taken.
func (f *Finding) reviseAdvice(settled bool) {
	i := slices.IndexFunc(f.Next, func(step string) bool { return strings.HasPrefix(step, "capture at ") })
	switch {
	case i < 0:
	case !settled:
		f.Next[i] = "capture again at both ends, with sniffers that show RDMA, from before the fault until the sender gives up"
	case len(f.Next) > 1:
		f.Next = slices.Delete(f.Next, i, i+1)
	default:
		f.Next[i] = "look for filters and drops on the way that the missing packets take"
	}
}
