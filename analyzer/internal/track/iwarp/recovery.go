package iwarp

import (
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// quickestTimer is shorter than any TCP's resend timer, in software or in an
// adapter. What comes sooner, and unasked, was not sent again.
const quickestTimer = time.Millisecond

// oneRound is how long after a retransmission those of the following segments belong with it.
const oneRound = 10 * quickestTimer

// recovery is the state of a sender that has had gaps or retransmissions. Most senders never need one.
type recovery struct {
	record.Anomalies
	open *stall
	// ended is a stall that waited for a timer and has been acknowledged. One
	// more acknowledgement would show that both copies arrived.
	ended   *stall
	framing *record.FramingFault
}

// stall is a wait for the acknowledgement of the byte at a position.
type stall struct {
	record.Stall
	position uint32
}

func (s *sender) recovers() *recovery {
	if s.recovery == nil {
		s.recovery = new(recovery)
	}
	return s.recovery
}

// sentAgain takes a packet that starts before the newest data.
func (s *sender) sentAgain(p *packet.Packet, e *record.Event, end uint32) {
	r := s.recovers()
	asked := s.dupAck.Seen() && !before(e.Sequence, s.acked)
	found := stall{record.Stall{Layer: record.TCP, Start: e.Time, Answered: !before(s.acked, end)}, e.Sequence}
	if h, ok := s.fillGap(e.Sequence, end); ok {
		if h.overtaken(p, e, asked) {
			e.Marks |= record.MarkLate
			r.Late.Add(1, e.Moment)
			r.dropUnproven()
			return
		}
		found.Start, found.Signal, found.Gap = h.after.Time, h.after, true
	} else if before(e.Sequence, 1) && e.Since(s.begun) < quickestTimer {
		return // overtaken by the packet with which the stream was picked up
	} else if original := s.original(e.Sequence); original != nil {
		e.Name, e.Kind = original.Name, original.Kind
		found.Start, found.First = original.Time, original.Event
	} else {
		found.Start = min(e.Time, s.newest)
	}
	if !asked && !found.Signal.Seen() && r.open == nil && time.Duration(e.Time-found.Start) < quickestTimer {
		e.Marks |= record.MarkDuplicate // seen twice on its way, as before and after an offload
		return
	}
	e.Marks |= record.MarkResent
	r.Retransmitted++
	switch {
	case found.Answered:
		found.Response, found.Start = s.lastAck, max(found.Start, s.lastAck.Time)
	case asked && !found.Signal.Seen():
		found.Signal = s.dupAck
	}
	r.resend(&found, e, end)
}

// overtaken reports whether the packet that fills a gap is its first copy, come late.
func (h *gap) overtaken(p *packet.Packet, e *record.Event, asked bool) bool {
	const nearby = 1 << 10 // a host numbers its packets as it sends them
	if ahead := int16(h.ipID - p.IPID); h.ipID != 0 && p.IPID != 0 && ahead != 0 && ahead > -nearby && ahead < nearby {
		return ahead > 0
	}
	lag := e.Since(h.after.Moment)
	return lag <= 0 || !asked && lag < quickestTimer
}

// resend counts a retransmission towards the open stall, or opens the one that it calls for.
func (r *recovery) resend(found *stall, e *record.Event, end uint32) {
	switch o := r.open; {
	case o == nil:
	case o.Answered && e.Sequence != o.position:
		if found.Answered && before(o.position, e.Sequence) && e.Since(o.LastRetry.Moment) < oneRound {
			return
		}
		r.finish(o.LastRetry.Time)
	case !before(o.position, end) && !found.Answered:
		r.open = nil // that was a probe with the newest segment; this is where the sender is stuck
	}
	if r.open == nil {
		r.open = new(*found)
	}
	o := r.open
	if o.Retransmitted++; before(o.position, e.Sequence) || !before(o.position, end) {
		return
	}
	if o.Retries++; o.Retries == 1 {
		o.Retry = *e
	}
	if o.Retries > 1 || !o.Signal.Seen() {
		o.Intervals.Add(time.Duration(e.Time - max(o.Start, o.LastRetry.Time)))
	}
	o.Unanswered++
	o.LastRetry, o.End, o.Largest, o.Missing = *e, e.Time, max(o.Largest, e.Size), false
}

// dropUnproven forgets a stall that rested on a gap alone.
func (r *recovery) dropUnproven() {
	if r.open != nil && r.open.Retries == 0 {
		r.open = nil
	}
}

// heard is called for each packet of the receiver, after its acknowledgement has been taken.
func (r *recovery) heard(s *sender, e *record.Event) {
	for len(s.gaps) > 0 && !before(s.acked, s.gaps[0].to) && e.Since(s.gaps[0].after.Moment) > quickestTimer {
		s.settleGap()
	}
	if r.ended != nil {
		r.settle(e.Kind == record.EventAck && s.lastAck.Frame != e.Frame)
	}
	switch o := r.open; {
	case o == nil:
		if len(s.gaps) > 0 && s.dupAck.Frame == e.Frame && s.gaps[0].from == s.acked {
			h := &s.gaps[0]
			r.open = &stall{position: h.from, Stall: record.Stall{
				Layer: record.TCP, Start: h.after.Time, End: e.Time, Signal: h.after, LastSignal: *e, Gap: true, Missing: true,
			}}
		}
	case o.Answered:
		o.Unanswered, o.Response = 0, *e
	case !before(o.position, s.acked):
		o.Unanswered = 0
		if o.Retries == 0 {
			o.LastSignal = *e
		}
	case o.Retries == 0:
		r.open = nil
	default:
		o.Response = *e
		r.finish(e.Time)
	}
}

// movedOn is called for new data, which a sender that hears nothing has no room to send.
func (r *recovery) movedOn(s *sender, e *record.Event) {
	if e.Name != record.NameFIN {
		r.windowOpen(e) // the capture missed the packet that said so
	}
	if o := r.open; o != nil && o.Retries > 0 && (o.Answered || s.requests.Responses == 0) && e.Name != record.NameFIN {
		r.finish(o.LastRetry.Time)
	}
}

func (r *recovery) finish(end int64) {
	r.settle(false)
	o := r.open
	r.open, o.End = nil, end
	switch {
	case o.Retry.Kind == record.EventClose: // cost the application nothing
	case o.Signal.Seen():
		r.tally(&o.Stall, record.SequenceError)
	case o.Answered && o.Retries == 1:
		r.tally(&o.Stall, record.DuplicateRequest)
	default:
		r.ended = o
	}
}

func (r *recovery) settle(bothArrived bool) {
	switch {
	case r.ended == nil:
	case bothArrived && r.ended.Retries == 1:
		r.tally(&r.ended.Stall, record.DuplicateRequest)
	default:
		r.tally(&r.ended.Stall, record.Timeout)
	}
	r.ended = nil
}

func (r *recovery) tally(s *record.Stall, sign record.Sign) {
	s.Sign = sign
	r.Ended[sign].Add(s)
}

func (r *recovery) windowShut(e *record.Event) {
	if r.ZeroWindow == nil {
		r.ZeroWindow = &record.Stall{Layer: record.TCP, Sign: record.ZeroWindow, Start: e.Time, Signal: *e}
	}
	w := r.ZeroWindow
	w.LastSignal, w.End, w.Signals = *e, e.Time, w.Signals+1
}

func (r *recovery) windowOpen(e *record.Event) {
	if w := r.ZeroWindow; w != nil {
		w.Response, w.End, r.ZeroWindow = *e, e.Time, nil
		r.tally(w, record.ZeroWindow)
	}
}

// anomalies returns a copy in which all that is pending has been settled. With lost set, the reader has lost its place.
func (s *sender) anomalies(lost bool) *record.Anomalies {
	unseenTail := s.requests.Responses > 0 && s.packets > 0 && before(s.next+1, s.acked) // a missed FIN is not worth a word
	pending := s.flight.size > 0 && s.flight.at(0).Name != record.NameFIN
	if s.recovery == nil && !unseenTail && !pending && !lost {
		return record.NoAnomalies
	}
	var r recovery
	if s.recovery != nil {
		r = *s.recovery
	}
	r.ended, r.ZeroWindow, r.Holes = cloneOf(r.ended), cloneOf(r.ZeroWindow), slices.Clone(r.Holes)
	r.settle(false)
	if r.open != nil {
		if r.Open = new(r.open.Stall); r.Open.Signal.Seen() {
			r.Open.Sign = record.SequenceError
		}
	}
	if pending {
		r.Pending = s.flight.at(0).Event
	}
	for i := range s.gaps {
		if g := &s.gaps[i]; !before(s.acked, g.to) || s.requests.Responses == 0 {
			r.Holes.Add(s.holeOf(g))
		}
	}
	if unseenTail {
		r.Holes.Add(s.holeOf(&gap{from: s.next, to: s.acked, after: s.lastAck, since: s.newest}))
	}
	if lost {
		r.Holes.Add(record.Hole{Kind: record.Truncated, From: s.newest, To: math.MaxInt64})
	}
	return &r.Anomalies
}
