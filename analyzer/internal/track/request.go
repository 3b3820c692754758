package track

import (
	"math"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// lateStart is how far a first request may lie past the PSN that the handshake
// declared, and still mean that those before it went missing.
const lateStart = 1 << 12

// addRequest follows a request, and returns its flow, which is a new one if the QP number has been reused.
func (t *Tracker) addRequest(f *flow, p *packet.Packet, s *Sample) *flow {
	if f.held != nil || s.PSN != f.requests.Next && f.requesting() {
		if f.pairing <= Guessed && f.held == nil {
			t.repairOnResend(f, s)
		}
		var held bool
		if f, held = t.watchForRestart(f, p, s); held {
			return f
		}
	}
	t.request(f, s, p.Payload)
	return f
}

func (t *Tracker) request(f *flow, s *Sample, payload []byte) {
	t.count(f, s)
	r := &f.requests
	if r.Packets == 0 {
		f.begin(s)
	}
	r.Packets++
	r.Largest = max(r.Largest, s.Size)
	traits := s.Traits()
	if !traits.Ends && uint32(r.MTU) != s.Payload && isMTU(s.Payload) {
		r.MTU = uint16(s.Payload)
		f.learnMTU(s.Payload)
	}

	if f.recovery != nil && f.recovery.straggler != nil {
		t.settleStraggler(f, s)
	}
	fresh := true
	if ahead := s.PSN.Sub(r.Next); ahead >= 0 {
		if ahead > 0 && f.slack > 0 {
			f.memory.leapTo(r.Next.Add(min(ahead, int(f.slack))))
		}
		if ahead > int(f.slack) {
			f.skip(ahead-int(f.slack), s)
		}
		t.advance(f, s, traits)
	} else {
		fresh = t.revisit(f, s)
	}
	if fresh {
		f.tally(s, traits, payload)
	}
	if f.slot != 0 {
		f.route.refresh(f)
	}
}

// begin sets up the sequence from a flow's first request.
func (f *flow) begin(s *Sample) {
	r := &f.requests
	r.First, r.FirstPSN = s.Moment, s.PSN
	start := s.PSN
	if f.setup != nil {
		if declared, ok := f.setup.FirstPSN(f.role); ok && within(s.PSN, declared, lateStart) {
			start = declared
		}
	}
	r.Acked, r.Next, f.cursor, f.start = start, start, start, start
	if f.pairing <= Guessed && f.transport != bth.UC {
		f.route.unsettle(f)
	}
}

// skip notes that the n PSNs before s were not seen.
func (f *flow) skip(n int, s *Sample) {
	s.Marks |= MarkAfterGap
	rec := f.recovers()
	if rec.absent == nil {
		rec.absent = new(absences)
	}
	rec.absent.set(f.requests.Next, int(f.slack), false)
	rec.absent.set(s.PSN.Add(-n), n, true)
	if s.IsRead() {
		n = max(1, n/f.span(s)) // most likely READs like this one, each a single packet
	}
	rec.Missed.Add(uint64(n), s.Moment)
	f.commands.Doubt()
}

// advance takes in a request that is further on than any before it.
func (t *Tracker) advance(f *flow, s *Sample, traits Traits) {
	r := &f.requests
	span := f.span(s)
	if f.recovery != nil {
		f.moveOn(s, span)
	}
	r.Next, f.slack = s.PSN.Add(span), 0
	f.cursor = r.Next
	if f.transport == bth.UC {
		return
	}
	if f.credit != nil {
		f.spendCredit(s, traits)
	}
	if f.window.full(&t.windowSlots) {
		f.dropOldest()
	}
	if traits.usesReadDepth() {
		f.reads++
		s.OpenReads = uint8(min(f.reads, math.MaxUint8))
	}
	f.window.push(s)
	if traits.Verb == Read {
		f.remembers().lastRead = *s
		if f.mtu == 0 {
			f.slack = int32(readSpan(s.Length, smallestMTU) - span)
		}
	}
}

func (f *flow) dropOldest() {
	if f.window.at(0).Traits().usesReadDepth() {
		f.reads--
	}
	f.window.pop()
}

// tally counts a packet the first time that it is seen.
func (f *flow) tally(s *Sample, traits Traits, payload []byte) {
	count := &f.requests.Verbs[traits.Verb]
	if traits.Ends {
		count.Messages++
	}
	count.Bytes += s.bytes()
	if f.commands != nil && traits.Verb == Send && traits.Starts {
		f.commands.Observe(f.role == Client, payload, markOf(s))
	}
}
