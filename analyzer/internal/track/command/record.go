package command

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// kind is the running sum of one operation.
type kind struct {
	record.CommandKind
	hasHistogram bool
}

// kindOf returns the index of an operation, or -1 if there are too many.
func (s *Side) kindOf(op ulp.Op) int {
	for i := range s.kinds {
		if s.kinds[i].Op == op {
			return i
		}
	}
	if len(s.kinds) == maxKinds {
		return -1
	}
	s.tracker.histograms++
	s.kinds = append(s.kinds, kind{record.CommandKind{Op: op}, s.tracker.histograms <= maxHistograms})
	return len(s.kinds) - 1
}

// sums are those of a side's answered commands.
type sums struct {
	kinds []kind
	long  record.LongWaits
}

func (s *sums) add(c *pending, p ulp.Protocol) {
	k := &s.kinds[c.kind]
	k.count(c, p)
	took := c.Took()
	if took < 0 { // the clock stepped back
		return
	}
	if k.Split.Add(&c.Split); k.hasHistogram {
		k.Times.Add(uint64(took))
	}
	if !k.Slowest.Sent.Seen() || took > k.Slowest.Took() {
		k.Slowest = c.Call
	}
	if c.waits {
		return
	}
	if k.Needed = max(k.Needed, took); c.Held() < record.LongCommand {
		return
	}
	if !c.Flushes {
		s.long.Add(&c.Call)
	}
	if k.Long.Add(&c.Call); c.Held() > k.LongestHeld.Held() {
		k.LongestHeld = c.Call
	}
}

func (k *kind) count(c *pending, p ulp.Protocol) {
	fault := ulp.Success
	if c.Status != 0 {
		fault = p.Status(c.Op, c.Status).Fault
	}
	switch k.Answered++; fault {
	case ulp.Success:
		k.Bytes += uint64(c.bytes)
	case ulp.Everyday:
		k.Declined++
	default:
		if k.Failed++; k.Failed == 1 {
			k.FirstFailed = c.Call
		}
	}
}

// Record returns a copy of what is known, or nil if the side is nil or its protocol in doubt.
func (s *Side) Record(peer *Side) *record.Commands {
	if s == nil || !s.Recognized(peer) {
		return nil
	}
	peer = s.sameProtocol(peer)
	r := &record.Commands{
		Protocol: s.protocol, Settled: s.settled || s.matched > 0 || peer != nil && peer.settled,
		MostOpen: s.deepest, LastReply: s.lastReply, Unread: s.unread, Sealed: s.sealed,
	}
	if s.tooLarge != nil {
		r.TooLarge = new(*s.tooLarge)
	}
	if s.tooMany != nil {
		r.TooMany = new(*s.tooMany)
	}
	final := sums{slices.Clone(s.kinds), s.long}
	kinds := final.kinds
	for i := range kinds {
		kinds[i].Times = kinds[i].Times.Clone()
	}
	for i := s.settledUpTo; i < len(s.answered); i++ {
		final.add(&s.answered[i], s.protocol)
	}
	r.Long = final.long
	for _, c := range s.open {
		if c.Missed = c.missedSince(peer); c.waits {
			kinds[c.kind].Waiting++
		} else {
			r.Open = append(r.Open, c.Call)
		}
	}
	slices.SortFunc(r.Open, func(a, b record.Call) int {
		return cmp.Or(cmp.Compare(a.Sent.Time, b.Sent.Time), cmp.Compare(a.Sent.Frame, b.Sent.Frame), cmp.Compare(a.ID, b.ID))
	})
	for i := range kinds {
		r.Kinds = append(r.Kinds, kinds[i].CommandKind)
	}
	return r
}
