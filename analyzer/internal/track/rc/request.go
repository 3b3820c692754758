package rc

import (
	"math"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// lateStart is how far a first request may lie past the PSN that the handshake
// declared, and still mean that those before it went missing.
const lateStart = 1 << 12

// addRequest follows a request, and returns its flow, which is a new one if the QP number has been reused.
func (t *Tracker) addRequest(f *flow, p *packet.Packet, s *record.Sample) *flow {
	if f.maybeNewQP != nil || s.PSN != f.requests.NextPSN && f.requesting() {
		if f.pairing <= record.Guessed && f.maybeNewQP == nil {
			t.repairOnRetry(f, s)
		}
		var held bool
		if f, held = t.watchForRestart(f, p, s); held {
			return f
		}
	}
	t.request(f, s, p.Payload)
	return f
}

func (t *Tracker) request(f *flow, s *record.Sample, payload []byte) {
	t.count(f, s)
	r := &f.requests
	if r.Packets == 0 {
		f.begin(s)
	}
	r.Packets++
	r.Largest = max(r.Largest, s.Size)
	traits := s.Traits()
	if uint32(r.MTU) != s.Payload && showsMTU(s.Payload, traits.Ends) {
		r.MTU = uint16(s.Payload)
		f.learnMTU(s.Payload)
	}

	if f.recovery != nil && f.recovery.outOfOrder != nil {
		t.settleOutOfOrder(f, s)
	}
	fresh, unseen := true, 0
	if ahead := s.PSN.Sub(r.NextPSN); ahead >= 0 {
		if ahead > 0 && f.unsureReadPSNs > 0 {
			f.oneSided.assumeReadUpTo(r.NextPSN.Add(min(ahead, int(f.unsureReadPSNs))))
		}
		if ahead > int(f.unsureReadPSNs) {
			unseen = ahead - int(f.unsureReadPSNs)
			f.skip(unseen, s)
		}
		t.advance(f, s, traits)
	} else {
		fresh = t.revisit(f, s)
	}
	if t.measured(f) {
		t.measureRequest(f, s, fresh, unseen)
	}
	if fresh {
		f.tally(s, traits)
	}
	if f.followsCommands(traits) {
		t.followCommands(f, s, traits, payload, fresh)
	}
	if f.slot != 0 {
		f.hostPair.refresh(f)
	}
}

// begin sets up the sequence from a flow's first request.
func (f *flow) begin(s *record.Sample) {
	r := &f.requests
	r.First, r.FirstPSN = s.Moment, s.PSN
	start := s.PSN
	if f.setup != nil {
		if declared, ok := f.setup.FirstPSN(f.role); ok && within(s.PSN, declared, lateStart) {
			start = declared
		}
	}
	r.OldestUnackedPSN, r.NextPSN, f.retryPSN, f.start = start, start, start, start
	if f.pairing <= record.Guessed && f.transport != bth.UC {
		f.hostPair.unsettle(f)
	}
}

// skip notes that the n PSNs before s were not seen.
func (f *flow) skip(n int, s *record.Sample) {
	s.Marks |= record.MarkAfterGap
	if f.commands != nil {
		f.skipCommands(n, s)
	}
	rec := f.recovers()
	if rec.absent == nil {
		rec.absent = new(absences)
	}
	rec.unseen.add(f, n, !s.Traits().Starts)
	rec.absent.set(f.requests.NextPSN, int(f.unsureReadPSNs), false)
	rec.absent.set(s.PSN.Add(-n), n, true)
	first := s.PSN.Add(-n)
	if s.IsRead() {
		n = max(1, n/f.span(s)) // most likely READs like this one, each a single packet
	}
	rec.miss(uint64(n), first, f.window.newest, s.Moment)
}

// advance takes in a request that is further on than any before it.
func (t *Tracker) advance(f *flow, s *record.Sample, traits record.Traits) {
	r := &f.requests
	span := f.span(s)
	if f.recovery != nil {
		f.moveOn(s, span)
	}
	r.NextPSN, f.unsureReadPSNs = s.PSN.Add(span), 0
	f.retryPSN = r.NextPSN
	if f.transport == bth.UC {
		return
	}
	if f.credit != nil {
		f.spendCredit(s, traits)
	}
	if f.window.full(&t.windowSlots) {
		f.dropOldest()
	}
	if traits.UsesReadDepth() {
		f.reads++
		s.OpenReads = uint8(min(f.reads, math.MaxUint8))
	}
	f.window.push(s)
	if traits.Verb == record.Read {
		f.oneSidedOf().lastRead = *s
		if f.mtu == 0 {
			f.unsureReadPSNs = int32(readSpan(s.Length, smallestMTU) - span)
		}
	}
}

func (f *flow) dropOldest() {
	if f.window.at(0).Traits().UsesReadDepth() {
		f.reads--
	}
	f.window.pop()
}

// tally counts a packet the first time that it is seen.
func (f *flow) tally(s *record.Sample, traits record.Traits) {
	count := &f.requests.Verbs[traits.Verb]
	if traits.Ends {
		count.Messages++
	} else if traits.Starts && traits.Verb == record.Write {
		f.beginWrite(s)
	}
	count.Bytes += bytesOf(s)
}
