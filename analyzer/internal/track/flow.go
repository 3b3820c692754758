package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// flow is every packet from one address to one QP, for one life of that QP.
// The fields are in the order of use, to share cache lines: by every packet, by answers, by requests.
type flow struct {
	key     flowKey
	peer    *flow
	route   *route
	packets uint64
	last    record.Moment
	// final is the latest frame, be it a CNP or a mirror's copy.
	final record.Ref
	// naked is the latest NAK that this flow received, and resent its latest resend.
	naked, resent record.Ref
	slot          int32 // the index in route.uncertain plus 1, or 0
	pairing       Pairing
	transport     bth.Transport
	role          Role // within setup
	heard         *Heard
	trail         *trail

	// answer is the latest that this flow carried with an AETH.
	answer  Sample
	answers uint64
	// through is the first of the peer's PSNs that this flow has not acknowledged.
	through ib.PSN

	// cursor is the PSN that follows the latest request, be that new or resent.
	cursor ib.PSN
	// start is the earliest PSN that is known to have been sent.
	start    ib.PSN
	accepted [verbs]bool
	// slack is how many more PSNs the latest READ may have taken, while the MTU is unknown.
	slack int32
	// mtu is the path MTU as far as it is known, and reads counts the open READs and atomics.
	mtu, reads uint16
	requests   Requests
	window     window

	held     *held
	recovery *recovery
	commands *ulp.Commands
	setup    *setup
	memory   *memory
	credit   *creditWait
	wire     Wire
	first    record.Moment
	origin   Origin
}

// flowOf returns the packet's flow, which it makes if need be.
func (t *Tracker) flowOf(p *packet.Packet, at record.Moment) *flow {
	f := t.expected
	if f == nil || !f.key.is(p.Src, p.Dst, p.Tunnel, p.DestQP) || f.route == nil { // a released flow has no route
		if f = t.flows.find(keyOf(p)); f == nil {
			f = t.newFlow(keyOf(p), originOf(at.Frame, flowSlot, Client))
		}
	}
	if f.packets == 0 {
		f.wire, f.transport = wireOf(p), p.Opcode.Transport()
	}
	return f
}

func (t *Tracker) newFlow(key flowKey, origin Origin) *flow {
	var f *flow
	if n := len(t.spare); n > 0 {
		f, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		f = t.fresh.New()
	}
	f.key, f.origin, f.route = key, origin, t.routeOf(key.route())
	f.route.flows++
	if t.config.Trails && t.trails > 0 {
		t.trails--
		f.trail = new(trail)
	}
	t.flows.insert(t.flows.hash(&key), f)
	return f
}

// release forgets a flow and keeps its memory for the next.
func (t *Tracker) release(f *flow) {
	t.flows.remove(t.flows.hash(&f.key), f)
	f.route.settle(f)
	f.route.flows--
	if f.trail != nil {
		t.trails++
	}
	t.windowSlots += f.window.drawn()
	*f = flow{}
	if len(t.spare) < lingering {
		t.spare = append(t.spare, f)
	}
}

// count notes a packet of either kind.
func (t *Tracker) count(f *flow, s *Sample) {
	if f.packets == 0 {
		f.first = s.Moment
	} else if t.ethernet.LatestPause > f.last.Time {
		t.explainSilence(f, s)
	}
	f.packets++
	f.last = s.Moment
	f.route.Last, f.route.Largest = s.Moment, max(f.route.Largest, s.Size)
	t.scanCredit += scanCreditPerPacket
	if s.Marks&MarkCongested != 0 {
		f.recovers().Marked.Add(1, s.Moment)
	}
}

func (f *flow) hears() *Heard {
	if f.heard == nil {
		f.heard = new(Heard)
	}
	return f.heard
}

// requesting reports whether the flow has carried a request.
func (f *flow) requesting() bool { return f.requests.Packets > 0 }

// refused reports whether a fatal NAK has ended the flow's requests. What follows one is an effect.
func (f *flow) refused() bool {
	return f.peer != nil && f.peer.heard != nil && f.peer.heard.Refusal != nil
}

// learnMTU takes the path MTU from a First or Middle packet of either side.
func (f *flow) learnMTU(payload uint32) {
	if uint32(f.mtu) == payload || !isMTU(payload) {
		return
	}
	f.mtu = uint16(payload)
	if f.slack > 0 {
		read := &f.memory.lastRead
		f.requests.Next = read.PSN.Add(readSpan(read.Length, f.mtu))
		f.cursor, f.slack = f.requests.Next, 0
	}
}

// span returns how many PSNs a request takes at least.
func (f *flow) span(s *Sample) int {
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
	samples []Sample
	count   int
}

func (t *trail) add(s *Sample) {
	const head = trailLength / 4
	if t.count++; len(t.samples) < trailLength {
		t.samples = append(t.samples, *s)
		return
	}
	t.samples[head+(t.count-1-head)%(trailLength-head)] = *s
}
