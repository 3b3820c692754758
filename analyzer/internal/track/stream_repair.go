package track

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// quickestTimer is shorter than any TCP's resend timer, in software or in an
// adapter. What comes sooner, and unasked, was not sent again.
const quickestTimer = time.Millisecond

// oneRound is how long after a resend those of the following segments belong with it.
const oneRound = 10 * quickestTimer

// repair is a sender's trouble while it is being recorded. Most senders have none.
type repair struct {
	StreamTrouble
	resent               uint64
	missed, late, marked record.Counted
	// ended is a recovery that waited for a timer and has been acknowledged. One
	// more acknowledgement would show that both copies arrived.
	ended *Recovery
}

func (s *sender) repairs() *repair {
	if s.repair == nil {
		s.repair = new(repair)
	}
	return s.repair
}

// sentAgain takes a packet that starts before the newest data.
func (s *sender) sentAgain(p *packet.Packet, e *Event, end uint32) {
	r := s.repairs()
	asked := s.dupAck.Seen() && !before(e.Sequence, s.acked)
	found := Recovery{Start: e.Time, position: e.Sequence, Size: p.Size, AckedBefore: !before(s.acked, end)}
	if h, ok := s.fillHole(e.Sequence, end); ok {
		if h.overtaken(p, e, asked) {
			e.Marks |= MarkLate
			r.late.Add(1, e.Moment)
			r.dropUnproven()
			return
		}
		found.Start, found.Signal = h.after.Time, h.after
	} else if before(e.Sequence, 1) && e.Since(s.begun) < quickestTimer {
		return // overtaken by the packet with which the stream was picked up
	} else if original := s.original(e.Sequence); original != nil {
		e.Name, e.Kind = original.Name, original.Kind
		found.Start, found.Original = original.Time, original.Event
	} else {
		found.Start = min(e.Time, s.newest)
	}
	if !asked && !found.Signal.Seen() && r.Open == nil && time.Duration(e.Time-found.Start) < quickestTimer {
		e.Marks |= MarkDuplicate // seen twice on its way, as before and after an offload
		return
	}
	e.Marks |= MarkResent
	r.resent++
	switch {
	case found.AckedBefore:
		found.Answer, found.Start = s.lastAck, max(found.Start, s.lastAck.Time)
	case asked && !found.Signal.Seen():
		found.Signal = s.dupAck
	}
	r.resend(&found, e, end)
}

// overtaken reports whether the packet that fills a hole is its first copy, come late.
func (h *hole) overtaken(p *packet.Packet, e *Event, asked bool) bool {
	const nearby = 1 << 10 // a host numbers its packets as it sends them
	if ahead := int16(h.ipID - p.IPID); h.ipID != 0 && p.IPID != 0 && ahead != 0 && ahead > -nearby && ahead < nearby {
		return ahead > 0
	}
	lag := e.Since(h.after.Moment)
	return lag <= 0 || !asked && lag < quickestTimer
}

// resend counts a resend towards the open recovery, or opens the one that it calls for.
func (r *repair) resend(found *Recovery, e *Event, end uint32) {
	switch o := r.Open; {
	case o == nil:
	case o.AckedBefore && e.Sequence != o.position:
		if found.AckedBefore && before(o.position, e.Sequence) && e.Since(o.LastResend.Moment) < oneRound {
			return
		}
		r.finish(o.LastResend.Time)
	case !before(o.position, end) && !found.AckedBefore:
		r.Open = nil // that was a probe with the newest segment; this is where the sender is stuck
	}
	if r.Open == nil {
		r.Open = new(*found)
	}
	o := r.Open
	if before(o.position, e.Sequence) || !before(o.position, end) {
		return
	}
	if o.Rounds++; o.Rounds == 1 {
		o.Resend, o.Size = *e, found.Size
	}
	o.Unanswered++
	o.LastResend, o.End = *e, e.Time
}

// dropUnproven forgets a recovery that rested on a hole alone.
func (r *repair) dropUnproven() {
	if r.Open != nil && r.Open.Rounds == 0 {
		r.Open = nil
	}
}

// heard is called for each packet of the receiver, after its acknowledgement has been taken.
func (r *repair) heard(s *sender, e *Event) {
	for len(s.holes) > 0 && !before(s.acked, s.holes[0].to) && e.Since(s.holes[0].after.Moment) > quickestTimer {
		s.settleHole()
	}
	if r.ended != nil {
		r.settle(e.Kind == EventAck && s.lastAck.Frame != e.Frame)
	}
	switch o := r.Open; {
	case o == nil:
		if len(s.holes) > 0 && s.dupAck.Frame == e.Frame && s.holes[0].from == s.acked {
			h := &s.holes[0]
			r.Open = &Recovery{Start: h.after.Time, End: e.Time, Signal: h.after, Answer: *e, position: h.from}
		}
	case o.AckedBefore:
		o.Unanswered, o.Answer = 0, *e
	case !before(o.position, s.acked):
		o.Unanswered = 0
		if o.Rounds == 0 {
			o.Answer = *e
		}
	case o.Rounds == 0:
		r.Open = nil
	default:
		o.Answer = *e
		r.finish(e.Time)
	}
}

// movedOn is called for new data, which a sender that hears nothing has no room to send.
func (r *repair) movedOn(s *sender, e *Event) {
	if e.Name != NameFIN {
		r.windowOpen(e) // the capture missed the packet that said so
	}
	if o := r.Open; o != nil && o.Rounds > 0 && (o.AckedBefore || s.requests.Answers == 0) && e.Name != NameFIN {
		r.finish(o.LastResend.Time)
	}
}

func (r *repair) finish(end int64) {
	r.settle(false)
	o := r.Open
	r.Open, o.End = nil, end
	switch {
	case o.Resend.Kind == EventClose: // cost the application nothing
	case o.Signal.Seen():
		r.Lost.Add(o)
	case o.AckedBefore && o.Rounds == 1:
		r.Needless.Add(o)
	default:
		r.ended = o
	}
}

func (r *repair) settle(bothArrived bool) {
	switch {
	case r.ended == nil:
	case bothArrived && r.ended.Rounds == 1:
		r.Needless.Add(r.ended)
	default:
		r.Lost.Add(r.ended)
	}
	r.ended = nil
}

func (r *repair) windowShut(e *Event) {
	w := &r.Shut.Open
	if !w.First.Seen() {
		w.First = *e
		r.Shut.Count++
	}
	w.Last = *e
}

func (r *repair) windowOpen(e *Event) {
	shut := &r.Shut
	if !shut.Open.First.Seen() {
		return
	}
	shut.Open.Reopened = *e
	shut.Cost += shut.Open.Length()
	if !shut.Worst.First.Seen() || shut.Open.Length() > shut.Worst.Length() {
		shut.Worst = shut.Open
	}
	shut.Open = ShutWindow{}
}

// Length is how long the window was shut or, if it still is, was last seen to be.
func (w *ShutWindow) Length() time.Duration {
	if w.Reopened.Seen() {
		return max(0, w.Reopened.Since(w.First.Moment))
	}
	return max(0, w.Last.Since(w.First.Moment))
}

// troubleRecord returns a copy in which all that is pending has been settled.
func (s *sender) troubleRecord() (*StreamTrouble, *Trouble) {
	unseenTail := s.requests.Answers > 0 && before(s.next+1, s.acked) // a missed FIN is not worth a word
	if s.repair == nil && !unseenTail {
		return noStreamTrouble, noTrouble
	}
	var r repair
	if s.repair != nil {
		r = *s.repair
	}
	r.Open = cloneOf(r.Open)
	r.settle(false)
	for _, h := range s.holes {
		if !before(s.acked, h.to) || s.requests.Answers == 0 {
			r.missed.Add(s.segmentsIn(h.to-h.from), h.after.Moment)
		}
	}
	if unseenTail && s.packets > 0 {
		r.missed.Add(s.segmentsIn(s.acked-s.next), s.lastAck.Moment)
	}
	return &r.StreamTrouble, &Trouble{Resent: r.resent, Missed: r.missed, Late: r.late, Marked: r.marked}
}
