package rc

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/command"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// commands is the state of a flow that carries a storage protocol.
type commands struct {
	*command.Side
	// firstWrite is the PSN that began the latest RDMA WRITE, and afterWrite follows it if writing is set.
	firstWrite, afterWrite ib.PSN
	// afterRead follows the last PSN that the latest request is known to have taken, if reading is set.
	afterRead        ib.PSN
	writing, reading bool
}

// side returns nil for a flow that is nil, or carries no commands.
func (f *flow) side() *command.Side {
	if f == nil || f.commands == nil {
		return nil
	}
	return f.commands.Side
}

// followsCommands reports whether a request may bear on storage commands.
func (f *flow) followsCommands(traits record.Traits) bool {
	return f.commands != nil || traits.Verb == record.Send && f.commandTries < command.MaxTries
}

// followCommands hands a request to the tracker of commands.
func (t *Tracker) followCommands(f *flow, s *record.Sample, traits record.Traits, payload []byte, fresh bool) {
	head := ulp.Head{Bytes: payload, Size: int(s.Payload)}
	if f.commands == nil && (!fresh || !traits.Starts || !t.recognize(f, head)) {
		return
	}
	own, peer := f.commands, t.partnerOf(f)
	if g := f.peer; f.requests.Packets == 1 && g != nil && g.responses > 0 && !s.PSN.Before(g.expectedPSN) {
		own.Illegible(record.Countless, g.response.Time) // what was acknowledged before the first request that was seen
		if n := s.PSN.Sub(g.expectedPSN); n > 0 {
			own.Illegible(uint64(n), s.Time) // and what passed in between
		}
	}
	if fresh {
		if n := f.takenForRead(s.PSN); n > 0 {
			own.Illegible(uint64(n), s.Time)
		}
		own.afterRead, own.reading = s.PSN.Add(1), traits.Verb == record.Read
	}
	switch {
	case traits.Verb == record.Send:
		t.followSend(f, s, traits, head, fresh)
	case !fresh:
	case traits.Verb == record.Read:
		own.Read(peer, s.Key, s.Address, uint32(s.PSN), s.Moment)
	case traits.Verb == record.Write:
		f.followWrite(peer, s, traits, payload)
	}
}

func (f *flow) followWrite(peer *command.Side, s *record.Sample, traits record.Traits, payload []byte) {
	own := f.commands
	if traits.Starts {
		own.firstWrite = s.PSN
		own.BeginWrite(peer, s.Key, s.Address, s.Moment)
	}
	if peer.AwaitsDescription() {
		own.WriteData(peer, f.key.hostPair(), payload, uint64(s.PSN.Sub(own.firstWrite))*uint64(f.requests.MTU), s.Moment)
	}
	if traits.Ends {
		own.EndWrite(peer, s.Moment)
		own.writing = false
	} else if traits.Starts && isMTU(s.Payload) {
		own.afterWrite, own.writing = s.PSN.Add(readSpan(s.Length, uint16(s.Payload))), true
	}
}

// takenForRead returns how many unseen PSNs before next pass for a READ's while the MTU is unknown. Each may be a reply's.
func (f *flow) takenForRead(next ib.PSN) int {
	if !f.commands.reading || f.mtu != 0 {
		return 0
	}
	return next.Sub(f.commands.afterRead)
}

func (t *Tracker) recognize(f *flow, head ulp.Head) bool {
	f.commandTries++
	service := ulp.Unknown
	if f.setup != nil {
		service = f.setup.service
	}
	f.carry(t.Commands.Recognize(service, head))
	return f.commands != nil
}

// carry gives the flow its side, unless that is nil.
func (f *flow) carry(side *command.Side) {
	if side == nil {
		return
	}
	f.commands = &commands{Side: side, afterRead: f.requests.NextPSN, reading: f.unsureReadPSNs > 0}
	if f.setup != nil {
		stage := [2]ulp.Stage{record.Client: ulp.Request, record.Server: ulp.Reply}[f.role]
		side.Promise(ulp.TermsOf(f.setup.service, stage, f.setup.Private(stage)))
	}
	side.Inherit(f.key.hostPair())
}

// partnerOf returns the side of the flow's peer, which it makes if need be, or nil.
func (t *Tracker) partnerOf(f *flow) *command.Side {
	if g := f.peer; g != nil && g.commands == nil {
		g.carry(t.Commands.Partner(f.commands.Side))
	}
	return f.peer.side()
}

// rejoinCommands follows a change of partner. What the new one has sent went to no command of this flow.
func (t *Tracker) rejoinCommands(f *flow) {
	if f.commands != nil && t.partnerOf(f) != nil && f.peer.requests.Verbs[record.Send].Messages > 0 {
		f.commands.Doubt()
	}
}

// abandonCommands says that the flow is followed no further, though its connection may go on.
func (f *flow) abandonCommands() {
	if f.commands != nil {
		f.commands.Doubt()
	}
}

func (t *Tracker) followSend(f *flow, s *record.Sample, traits record.Traits, head ulp.Head, fresh bool) {
	g := f.peer
	f.updateCommands(s.Time)
	g.updateCommands(s.Time)
	if !fresh {
		if traits.Ends {
			f.commands.Resend(g.side(), uint32(s.PSN), s.Moment)
		}
		return
	}
	p := command.Packet{
		Moment: s.Moment, Head: head, Sequence: uint32(s.PSN), First: traits.Starts, Last: traits.Ends,
		Key: s.Key, Invalidates: traits.Invalidates,
		Overdue: g != nil && g.responses > 0 && within(g.expectedPSN.Add(-1), s.PSN, absenceSpan),
	}
	if !f.commands.Send(g.side(), &p) {
		f.dropCommands()
		g.dropCommands()
	}
}

func (f *flow) dropCommands() {
	if f.side() != nil {
		f.commands.Release()
		f.commands = nil
	}
}

// updateCommands tells the flow's side what the transport knows.
func (f *flow) updateCommands(now int64) {
	if f.side() == nil {
		return
	}
	t := &f.commands.Transport
	t.RoundTrip, t.Unacknowledged, t.Resends = f.requests.Latency.Min, uint32(f.requests.OldestUnackedPSN), f.transport != bth.UC
	rec := f.recovery
	if rec == nil {
		return
	}
	t.Missed = rec.Holes.Unseen().Count
	t.Lost, t.Refused = rec.Delays()
	add := func(e *stall, end int64) {
		if cost := time.Duration(max(0, end-e.Start)); e.RNRs > 0 {
			t.Refused += cost
		} else {
			t.Lost += cost
		}
	}
	for _, e := range rec.recent {
		add(e, e.End)
	}
	if rec.open != nil {
		add(rec.open, now)
	}
}

// skipCommands notes that the n PSNs before a request were not seen. Those inside a WRITE hide no reply.
func (f *flow) skipCommands(n int, s *record.Sample) {
	c, traits := f.commands, s.Traits()
	if traits.Verb == record.Write && !traits.Starts {
		n--
	}
	if c.writing {
		n -= max(0, c.afterWrite.Sub(f.requests.NextPSN))
	}
	if n > 0 {
		c.Gap(s.Time)
		c.writing = false
	}
}

// followReadData takes in a response to one of the flow's READs, before that is retired.
func (f *flow) followReadData(s *record.Sample) {
	if c := f.commands; c.reading && !s.PSN.Before(c.afterRead) {
		c.afterRead = s.PSN.Add(1)
	}
	if request := f.window.covering(s.PSN); request != nil {
		f.commands.ReadData(f.peer.side(), uint32(request.PSN), !continuesRead(s.Operation()), s.Moment)
	}
}

// describeCommands adds to a connection what became of its commands.
func describeCommands(c *record.Connection, flows [2]*flow) {
	var sides [2]*command.Side
	for _, r := range record.Roles {
		f, g := flows[r], flows[r.Peer()]
		if f.side() == nil {
			continue
		}
		f.updateCommands(c.Last.Time)
		sides[r] = f.side()
		// What was acknowledged after the last request that was seen has left no gap.
		if g != nil && g.responses > 0 && (!f.requesting() || f.requests.NextPSN.Before(g.expectedPSN) || f.takenForRead(g.expectedPSN) > 0) {
			sides[r] = sides[r].Blinded(g.response.Time)
		}
	}
	c.SetCommands(sides[record.Client].Record(sides[record.Server]), sides[record.Server].Record(sides[record.Client]))
}
