package rc

import (
	"cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/meter"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// measured notes that a flow is sending, and reports whether it has a meter or is due one.
func (t *Tracker) measured(f *flow) bool {
	t.Meters.Tick(t.Counts.Last.Time)
	return f.meter != nil || !t.Replay && t.Meters.Admits(f.packets)
}

func (t *Tracker) meterOf(f *flow, now int64) *meter.Meter {
	if f.meter == nil {
		bytes := f.requests.Verbs[record.Send].Bytes + f.requests.Verbs[record.Write].Bytes + f.unrequested
		if g := f.peer; g != nil && g.oneSided != nil {
			bytes += min(g.requests.Verbs[record.Read].Bytes, g.oneSided.got*largestMTU)
		}
		packets := cmp.Or(f.requests.Packets, f.packets, 1) - 1 // but for this one
		f.meter = t.Meters.New(f.first.Time, now, packets, bytes)
	}
	return f.meter
}

// measureRequest takes in a request before it is tallied. The capture lacks the unseen PSNs before it.
func (t *Tracker) measureRequest(f *flow, s *record.Sample, fresh bool, unseen int) {
	m, traits, marked := t.meterOf(f, s.Time), s.Traits(), s.Marks&record.MarkCongested != 0
	switch {
	case s.Marks&record.MarkResent != 0:
		m.Resent(s.Time)
		if !fresh || s.IsRead() {
			return
		}
	case !fresh:
		return
	}
	if s.IsRead() {
		m.Requested(s.Time, marked)
		if g := f.peer; g != nil && t.measured(g) {
			t.meterOf(g, s.Time).Message(uint64(s.Length))
		}
		return
	}
	m.Sent(meter.Packet{Time: s.Time, Bytes: uint32(bytesOf(s)), Unseen: uint32(unseen), Starts: traits.Starts, Marked: marked})
	switch {
	case traits.Verb == record.Send:
		m.Segment(s.Payload, traits.Starts, traits.Ends)
	case traits.Starts:
		m.Message(uint64(s.Length))
	}
}

// measureReadData takes in a READ response before it acts on the requests.
func (t *Tracker) measureReadData(g *flow, s *record.Sample) {
	m, unseen := t.meterOf(g, s.Time), 0
	if g.responses > 1 {
		if unseen = s.PSN.Sub(g.expectedPSN); unseen < 0 {
			m.Resent(s.Time)
			return
		}
	}
	starts := !followsReadData(s.Operation())
	if f := g.peer; starts && f != nil {
		if f.requests.Verbs[record.Read].Messages < f.requests.Messages()/2 {
			unseen = 0 // most likely requests that needed no response of their own
		}
		if read := f.window.covering(s.PSN); read != nil && read.PSN == s.PSN && unseen == 0 {
			m.Asked(read.Time)
		}
	}
	m.Sent(meter.Packet{Time: s.Time, Bytes: s.Payload, Unseen: uint32(unseen), Starts: starts, Marked: s.Marks&record.MarkCongested != 0})
}

// measureResponse takes in a response that acknowledges the requests before through.
func (f *flow) measureResponse(by *record.Sample, through ib.PSN) {
	// A response to a request that was not seen says nothing of the time since those that were.
	if op := by.Operation(); (op == bth.Acknowledge || op == bth.AtomicAcknowledge) && by.PSN.Before(f.requests.NextPSN) {
		f.meter.Answered(by.Time, through == f.requests.NextPSN)
	}
}
