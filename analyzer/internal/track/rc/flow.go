package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/meter"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// flow is every packet from one address to one QP, for one life of that QP.
// The fields are in the order of use, to share cache lines: by every packet, by answers, by requests.
type flow struct {
	key      flowKey
	peer     *flow
	hostPair *hostPair
	packets  uint64
	last     record.Moment
	// final is the latest frame, be it a CNP or a mirror's copy.
	final record.Ref
	// lastNAK is the latest NAK that this flow received, and lastRetransmitted its latest retransmission.
	lastNAK, lastRetransmitted record.Moment
	slot                       int32 // the index in hostPair.uncertain plus 1, or 0
	pairing                    record.Pairing
	transport                  bth.Transport
	role                       record.Role // within setup
	commandTries               uint8       // the SENDs that were searched for a storage protocol
	feedback                   *record.Feedback
	trail                      *trail
	meter                      *meter.Meter // nil unless the flow is measured

	// response is the latest that this flow carried with an AETH.
	response  record.Sample
	responses uint64
	// expectedPSN is the first of the peer's PSNs that this flow has not acknowledged.
	expectedPSN ib.PSN

	// retryPSN is the PSN that follows the latest request, be that new or resent.
	retryPSN ib.PSN
	// start is the earliest PSN that is known to have been sent.
	start    ib.PSN
	accepted [record.Verbs]bool
	// If repaired is set, responses to the PSNs before repairedAt may have gone to another flow.
	repaired   bool
	repairedAt ib.PSN
	// unsureReadPSNs is how many more PSNs the latest READ may have taken, while the MTU is unknown.
	unsureReadPSNs int32
	// mtu is the path MTU as far as it is known, and reads counts the open READs and atomics.
	mtu, reads uint16
	requests   record.Requests
	window     window

	maybeNewQP *maybeNewQP
	recovery   *recovery
	commands   *commands
	setup      *setup
	oneSided   *oneSided
	credit     *creditWait
	wire       record.Wire
	first      record.Moment
	// unrequested counts the bytes of responses to READs from before the capture began.
	unrequested uint64
	origin      record.Origin
}

// flowOf returns the packet's flow, which it makes if need be.
func (t *Tracker) flowOf(p *packet.Packet, at record.Moment) *flow {
	f := t.ahead.expected
	if f == nil || !f.key.is(p.Src, p.Dst, p.Tunnel, p.DestQP) || f.hostPair == nil { // a released flow has no pair of hosts
		if f = t.flows.find(keyOf(p)); f == nil {
			f = t.newFlow(keyOf(p), record.OriginOf(at.Frame, record.FlowSlot, record.Client))
		}
	}
	if f.packets == 0 {
		f.wire, f.transport = record.WireOf(p), p.Opcode.Transport()
	}
	return f
}

func (t *Tracker) newFlow(key flowKey, origin record.Origin) *flow {
	var f *flow
	if n := len(t.spare); n > 0 {
		f, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		f = t.fresh.New()
	}
	f.key, f.origin, f.hostPair = key, origin, t.pairOf(key.hostPair())
	f.hostPair.open++
	f.hostPair.Flows++
	if t.TakeTrail() {
		f.trail = new(trail)
	}
	t.flows.insert(t.flows.hash(&key), f)
	return f
}

// release forgets a flow and keeps its memory for the next.
func (t *Tracker) release(f *flow) {
	t.flows.remove(t.flows.hash(&f.key), f)
	f.hostPair.settle(f)
	f.hostPair.open--
	if f.trail != nil {
		t.ReturnTrail()
	}
	t.Meters.Release(f.meter)
	t.windowSlots += f.window.drawn()
	f.dropCommands()
	*f = flow{}
	if len(t.spare) < ledger.TimeWait {
		t.spare = append(t.spare, f)
	}
}

// count notes a packet of either kind.
func (t *Tracker) count(f *flow, s *record.Sample) {
	if f.packets == 0 {
		f.first = s.Moment
	} else if t.ethernet.LatestPause > f.last.Time {
		t.explainSilence(f, s)
	}
	f.packets++
	f.last = s.Moment
	f.hostPair.Last, f.hostPair.Largest = s.Moment, max(f.hostPair.Largest, s.Size)
	t.scanCredit += scanCreditPerPacket
	if s.Marks&record.MarkCongested != 0 {
		f.recovers().Marked.Add(1, s.Moment)
	}
}

func (f *flow) feedbackOf() *record.Feedback {
	if f.feedback == nil {
		f.feedback = new(record.Feedback)
	}
	return f.feedback
}

// requesting reports whether the flow has carried a request.
func (f *flow) requesting() bool { return f.requests.Packets > 0 }

// refused reports whether a fatal NAK has ended the flow's requests. What follows one is an effect.
func (f *flow) refused() bool {
	return f.peer != nil && f.peer.feedback != nil && f.peer.feedback.FatalNAK != nil
}

// learnMTU takes the path MTU from a packet of either side that shows it.
func (f *flow) learnMTU(payload uint32) {
	if uint32(f.mtu) == payload {
		return
	}
	f.mtu = uint16(payload)
	if f.unsureReadPSNs > 0 {
		read := &f.oneSided.lastRead
		f.requests.NextPSN = read.PSN.Add(readSpan(read.Length, f.mtu))
		f.retryPSN, f.unsureReadPSNs = f.requests.NextPSN, 0
	}
}

// span returns how many PSNs a request takes at least.
func (f *flow) span(s *record.Sample) int {
	switch {
	case !s.IsRead():
		return 1
	case f.mtu == 0:
		return readSpan(s.Length, largestMTU)
	}
	return readSpan(s.Length, f.mtu)
}

// trail holds a flow's first and latest packets.
type trail struct {
	samples []record.Sample
	count   int
}

func (t *trail) add(s *record.Sample) {
	const head = ledger.TrailLength / 4
	if t.count++; len(t.samples) < ledger.TrailLength {
		t.samples = append(t.samples, *s)
		return
	}
	t.samples[head+(t.count-1-head)%(ledger.TrailLength-head)] = *s
}
