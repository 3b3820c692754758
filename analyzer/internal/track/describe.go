package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// records allocates the records of connections. The zero value does so one at a time.
type records struct {
	connections slab.Slab[Connection]
	requests    slab.Slab[Requests]
}

// ends returns a flow and its peer by role. With no handshake, the client is the side that asked first.
func (f *flow) ends() [2]*flow {
	if f.spokeSecond() {
		return [2]*flow{f.peer, f}
	}
	return [2]*flow{f, f.peer}
}

func (f *flow) spokeSecond() bool { return f.spokeAfter(f.peer) }

func (f *flow) spokeAfter(g *flow) bool {
	if g == nil || !g.requesting() {
		return !f.requesting() && f.answers > 0
	}
	return !f.requesting() || g.requests.First.Before(f.requests.First)
}

// bothFlows returns a handshake's flows, with the one that pairing found if the handshake named only the other.
func (u *setup) bothFlows() [2]*flow {
	flows := u.flows
	for _, r := range Roles {
		if f := u.flows[r]; f != nil && flows[r.Peer()] == nil && f.peer != nil && f.peer.setup == nil {
			flows[r.Peer()] = f.peer
		}
	}
	return flows
}

// describe makes the record of a connection from its handshake and flows, any of which may be nil.
// The record shares the handshake, and nothing else.
func (rs *records) describe(u *setup, flows [2]*flow) *Connection {
	c := rs.connections.New()
	if u != nil {
		c.describeSetup(u)
	}
	for _, r := range Roles {
		f, side, other := flows[r], &c.Sides[r], &c.Sides[r.Peer()]
		side.Requests = rs.describeRequests(f, flows[r.Peer()])
		if f == nil {
			continue
		}
		side.Addr, other.Addr, other.QP, c.Tunnel = f.key.src, f.key.dst, f.key.qp, f.key.tunnel
		side.Origin, side.Packets, side.Last, side.Wire = f.origin, f.packets, f.last, f.wire
		side.Final = max(f.final, f.last.Frame)
		c.cover(f.first)
		c.cover(f.last)
		if f.packets > 0 {
			c.Transport = f.transport
		}
		if flows[r.Peer()] != nil {
			c.Pairing = max(c.Pairing, f.pairing, Guessed)
		}
		if f.trail != nil {
			for i := range f.trail.samples {
				c.Trail = append(c.Trail, f.trail.samples[i].event(r))
			}
		}
	}
	return c
}

func (c *Connection) describeSetup(u *setup) {
	c.Handshake, c.Tunnel, c.Transport, c.Service = u.Handshake, u.tunnel, u.transport, u.service
	if u.Saw(REQ) && (u.Saw(REP) || u.Saw(REJ)) {
		c.Pairing = Declared
	}
	for _, r := range Roles {
		c.Sides[r].Addr, c.Sides[r].QP, c.Sides[r].Port = u.ends[r], u.qps[r], u.ports[r]
	}
	for s := range steps {
		if u.Saw(s) {
			c.cover(u.first(s))
		}
		if u.counts[s] > 1 {
			c.cover(u.rare.last[s])
		}
	}
	if u.commands != nil {
		c.Commands = new(u.commands.Summary())
	}
}

// describeRequests joins the requests of f to what g, the flow back, answered. Either may be nil.
func (rs *records) describeRequests(f, g *flow) *Requests {
	if (f == nil || !f.requesting() && f.recovery == nil && f.requests.MTU == 0) && (g == nil || g.answers == 0 && g.heard == nil) {
		return noRequests
	}
	r := rs.requests.New()
	var trouble *Trouble
	troubled := func() *Trouble {
		if trouble == nil {
			trouble = new(Trouble)
		}
		return trouble
	}
	if f != nil {
		*r = f.requests
		if f.recovery != nil {
			trouble = f.recovery.snapshot()
		}
		if missed := f.missedAtEnd(g); missed.Count > 0 {
			troubled().Missed.Merge(missed)
		}
		if pending := f.pending(); pending != nil {
			troubled().Pending = *pending
			for i := range f.window.count {
				s := f.window.at(i)
				trouble.Unacknowledged[s.Traits().Verb] += s.bytes()
			}
		}
	}
	if g != nil {
		r.Answers = g.answers
		if h := g.heard; h != nil {
			if troubled().Heard = *h; h.Refusal != nil {
				trouble.Refusal = new(*h.Refusal)
			}
		}
	}
	if r.Trouble = trouble; trouble == nil {
		r.Trouble = noTrouble
	}
	return r
}

// missedAtEnd counts the packets that no gap between requests shows: those after the last one seen, and READ responses.
func (f *flow) missedAtEnd(g *flow) (missed record.Counted) {
	if g == nil || g.answers == 0 || !f.requesting() || f.pairing == Guessed {
		return missed // a guessed partner may be answering another QP
	}
	stray := g.heard != nil && g.heard.Stray.Repeats > 0
	if unseen := g.through.Sub(f.requests.Next) - int(f.slack); unseen > 0 && unseen < absenceSpan && !stray {
		if isReadData(g.answer.Operation()) {
			unseen = 1
		}
		missed.Add(uint64(unseen), g.answer.Moment)
	}
	if m := f.memory; m != nil && m.wanted > m.got && f.resent == 0 {
		at := m.firstSkipped
		at.KeepFirst(g.answer.Moment)
		missed.Add(m.wanted-m.got, at)
	}
	return missed
}

// pending returns the oldest request that is owed an answer, or nil.
func (f *flow) pending() *Sample {
	if f.transport == bth.UC {
		return nil
	}
	for i := range f.window.count {
		if s := f.window.at(i); s.AckReq || s.Traits().usesReadDepth() {
			return s
		}
	}
	return nil
}
