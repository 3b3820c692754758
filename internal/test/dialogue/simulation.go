package dialogue

import (
	"slices"
	"sort"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Simulation plays RC's requesters and responders against each other.
type Simulation struct {
	// Network, if set, sees each packet as it leaves, and may set its Lost and Delay.
	Network func(*Packet)

	wire       *Wire
	events     []event // in order of time
	requesters []*requester
	// free is when each QP can send its next packet.
	free map[*QP]time.Duration
}

type event struct {
	at time.Duration
	do func()
}

// Adapter is how the two ends of a stream of requests behave. The zero value has one message in flight.
type Adapter struct {
	// Depth is how many messages may be in flight.
	Depth int
	// AckDelay is how long the responder waits for more packets that one ACK can cover.
	AckDelay time.Duration
	// Timeouts are the waits before each resend without progress. After one more, the requester gives up.
	Timeouts []time.Duration
	// OutOfOrder makes the responder keep early packets instead of sending a NAK, as adaptive routing needs.
	OutOfOrder bool
}

// packetTime is how long a QP takes to send a packet.
const packetTime = time.Microsecond

// Simulate returns a simulation that continues the dialogue.
func (w *Wire) Simulate() *Simulation { return &Simulation{wire: w, free: map[*QP]time.Duration{}} }

// Post gives a QP its work, once.
func (s *Simulation) Post(q *QP, a Adapter, work ...Work) {
	r := &requester{Adapter: a, sim: s, qp: q, acked: q.PSN}
	r.responder = &responder{Adapter: a, sim: s, qp: q.Peer, requester: r, expected: q.PSN, msn: q.messages, early: map[ib.PSN]*Packet{}}
	for _, w := range work {
		r.queue = append(r.queue, q.prepare(w)...)
	}
	s.requesters = append(s.requesters, r)
	r.wake()
}

// Run goes on until nothing is left to do, and reports whether all work completed.
func (s *Simulation) Run() bool {
	for len(s.events) > 0 {
		e := s.events[0]
		s.events, s.wire.now = s.events[1:], e.at
		e.do()
	}
	s.wire.now += Step
	return !slices.ContainsFunc(s.requesters, func(r *requester) bool { return r.oldest < len(r.queue) })
}

func (s *Simulation) after(d time.Duration, do func()) {
	at := s.wire.now + d
	i := sort.Search(len(s.events), func(i int) bool { return s.events[i].at > at })
	s.events = slices.Insert(s.events, i, event{at, do})
}

func (s *Simulation) transmit(from *QP, p Packet, receive func(*Packet)) {
	at := max(s.wire.now, s.free[from])
	s.free[from] = at + packetTime
	sent := s.wire.sendAt(p, at)
	if s.Network != nil {
		s.Network(sent)
	}
	if !sent.Lost {
		s.after(at+sent.Delay-s.wire.now, func() { receive(sent) })
	}
}

// fetches reports whether a request is answered with data, so that no ACK can stand in for its response.
func fetches(p *Packet) bool {
	op := p.Opcode.Operation()
	return op == bth.ReadRequest || op == bth.FetchAdd || op == bth.CompareSwap
}

// end returns the PSN that follows a request.
func (q *QP) end(p *Packet) ib.PSN {
	if p.Opcode.Operation() == bth.ReadRequest {
		return p.PSN.Add(q.span(int(p.RETH.Length)))
	}
	return p.PSN.Add(1)
}
