package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// iWARP has the same checks as RC, and explanations of its own: TCP does all
// resending, so no advice about PSNs, RNR timers or retry counts applies.

// streamEnded is what applications see when an established stream fails. No status names the cause.
const streamEnded = "RDMA_CM_EVENT_DISCONNECTED (10), and " + wcFlushed + " for work that was outstanding"

// streamSender is one side of a stream in one view, with what became of its bytes.
type streamSender struct {
	requester
	side    *track.StreamSide
	trouble *track.StreamTrouble
}

// streamSender returns a side as the view nearest to it saw it.
func (s *Subject) streamSender(r track.Role) *streamSender { return s.streamSenderIn(s.From[r], r) }

func (s *Subject) streamSenderIn(v View, r track.Role) *streamSender {
	side := &v.Stream.Sides[r]
	return &streamSender{requester{View: v, subject: s, role: r, Requests: v.Sides[r].Requests}, side, side.Trouble}
}

// judgeStream returns the findings of an iWARP connection.
func (job *Job) judgeStream(s *Subject) []*Finding {
	setup := job.judgeStreamSetup(s)
	if setup != nil && (setup.Severity == Error || !s.Setup.Stream.Established()) {
		return []*Finding{setup}
	}
	failure := judgeStreamFailure(s)
	found := []*Finding{setup, failure}
	for _, r := range track.Roles {
		q := s.streamSender(r)
		found = append(found, streamLoss(q, failure != nil), windowWasShut(q), streamMarks(q), streamReordering(q))
		found = append(found, farMarks(q, found))
		if failure == nil {
			found = append(found, finUnanswered(q), framingSurvived(q))
		}
	}
	if failure == nil {
		found = append(found, streamUnused(s.Setup), mpaDisagrees(s.Setup))
	}
	found = slices.DeleteFunc(found, func(f *Finding) bool { return f == nil })
	weaken(s, found)
	return found
}

// streamFailures are the ways in which a stream comes to an end or a halt, the most telling first.
var streamFailures = []func(*streamSender) *Finding{
	terminated,
	framingError,
	windowStaysShut,
	streamSilence,
	holeNeverFilled,
	readUnanswered,
	streamCommandUnanswered,
	streamAborted,
}

// judgeStreamFailure returns the one failure of a stream. If both sides have the same, the earlier wins.
func judgeStreamFailure(s *Subject) *Finding {
	client, server := s.streamSender(track.Client), s.streamSender(track.Server)
	for _, explain := range streamFailures {
		a, b := explain(client), explain(server)
		if a == nil || b != nil && (vague(a) && !vague(b) || vague(a) == vague(b) && s.Clocks.Began(b) < s.Clocks.Began(a)) {
			a = b
		}
		if a != nil {
			return a
		}
	}
	return nil
}

// streamConfirmed reports whether the capture shows the stream working.
func streamConfirmed(s *Subject) bool {
	for _, r := range track.Roles {
		v := s.From[r]
		if v.Stream.Reply != nil || v.Stream.Established() && v.Sides[r].Requests.Answers > 0 {
			return true
		}
	}
	return false
}

func (f *Finding) citeEvent(e track.Event, format string, args ...any) *Finding {
	what := e.Name
	switch e.Kind {
	case track.EventRequest, track.EventResponse:
		what += fmt.Sprintf(", seq %d", e.Sequence)
	case track.EventAck:
		what += fmt.Sprintf(", up to %d", e.Sequence)
	}
	return f.citeFrame(e.Moment, what, format, args...)
}

// waitedSince returns how long the stream went on after m, until it was closed or the capture ended.
func (v View) waitedSince(m record.Moment) time.Duration {
	if closed := v.Closed(); closed.Seen() {
		return closed.Since(m)
	}
	return v.quietSince(m)
}

// citeClose says how a wait ended, or marks it as still going on.
func (f *Finding) citeClose(v View, since record.Moment) {
	end := v.Stream.Close
	f.Stalled = !end.Seen()
	f.citeEvent(end, "%v closes the connection, %s later", v.Sides[end.From].Addr, lasted(end.Since(since)))
}

// streamCommandUnanswered clears the network only if the silent side's TCP was
// heard from later. Otherwise its reply may be stuck on a path that has died.
func streamCommandUnanswered(q *streamSender) *Finding {
	f := overdueCommand(q.View, func(sender track.Role, c *ulp.Command) bool {
		waiting := q.side.Undelivered
		return sender == q.role && q.Worked() && (!waiting.Seen() || record.Ref(c.Frame) < waiting.Frame)
	})
	if f == nil {
		return nil
	}
	if len(f.Evidence) > 1 {
		f.Evidence[1].Packet = q.Stream.Close.Name
	}
	asked := f.Evidence[0].Moment
	watched := q.atReceiver() != nil && q.far().Covers(asked.Time+int64(f.Cost)/2)
	if !watched && q.peer().Last.Since(asked) < stuckFor {
		f.Headline = fmt.Sprintf("%v received a command, and neither a reply nor anything else came from it in %s", q.receiver(), lasted(f.Cost))
		f.likely().suspect(PathBlocked, "the path failed just after the command arrived", "a capture at %v would show its reply being resent", q.receiver())
	}
	return f
}

func streamUnused(v View) *Finding {
	st := v.Stream
	if st.Reply == nil || !st.Sides[track.Client].InStep || !st.Sides[track.Server].InStep ||
		st.Sides[track.Client].First.Seen() || st.Sides[track.Server].First.Seen() {
		return nil
	}
	idle := v.waitedSince(st.Reply.Event.Moment)
	if idle < idleAfterSetup && !st.Close.Seen() {
		return nil
	}
	f := v.unused(idle)
	f.citeEvent(st.Reply.Event, "established")
	f.citeEvent(st.Close, "closed by the %v", st.Close.From)
	if !st.Reply.PeerToPeer && idle >= idleAfterSetup {
		f.note("without peer-to-peer mode the client must send first; a server that expects to start waits for ever")
	}
	return f.note(localErrorsAreUnseen)
}
