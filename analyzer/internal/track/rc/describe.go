package rc

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// records allocates the records of connections. The zero value does so one at a time.
type records struct {
	connections slab.Slab[record.Connection]
	requests    slab.Slab[record.Requests]
}

// ends returns a flow and its peer by role. With no handshake, the client is the side that sends commands, or else asked first.
func (f *flow) ends() [2]*flow {
	if f.spokeSecond() {
		return [2]*flow{f.peer, f}
	}
	return [2]*flow{f, f.peer}
}

func (f *flow) spokeSecond() bool { return f.spokeAfter(f.peer) }

func (f *flow) spokeAfter(g *flow) bool {
	if mine, theirs := f.side().IsClient(), g.side().IsClient(); mine != theirs && f.side().Recognized(g.side()) {
		return theirs
	}
	if g == nil || !g.requesting() {
		return !f.requesting() && f.responses > 0
	}
	return !f.requesting() || g.requests.First.Before(f.requests.First)
}

// bothFlows returns a handshake's flows, with the one that pairing found if the handshake named only the other.
func (u *setup) bothFlows() [2]*flow {
	flows := u.flows
	for _, r := range record.Roles {
		if f := u.flows[r]; f != nil && flows[r.Peer()] == nil && f.peer != nil && f.peer.setup == nil {
			flows[r.Peer()] = f.peer
		}
	}
	return flows
}

// describe makes the record of a connection from its handshake and flows, any of which may be nil.
// The record shares the handshake, and nothing else.
func (rs *records) describe(u *setup, flows [2]*flow) *record.Connection {
	c := rs.connections.New()
	if u != nil {
		u.describe(c)
	}
	for _, r := range record.Roles {
		f, side, other := flows[r], &c.Sides[r], &c.Sides[r.Peer()]
		side.Requests = rs.describeRequests(f, flows[r.Peer()])
		if f == nil {
			continue
		}
		side.Addr, other.Addr, other.QP, c.Tunnel = f.key.src, f.key.dst, f.key.qp, f.key.tunnel
		side.Origin, side.Packets, side.Last, side.Wire = f.origin, f.packets, f.last, f.wire
		side.Final, side.Usage = max(f.final, f.last.Frame), f.meter.Usage()
		c.Cover(f.first)
		c.Cover(f.last)
		if f.packets > 0 {
			c.Transport = f.transport
		}
		if flows[r.Peer()] != nil {
			c.Pairing = max(c.Pairing, f.pairing, record.Guessed)
		}
		if f.trail != nil {
			for i := range f.trail.samples {
				c.Trail = append(c.Trail, f.trail.samples[i].Event(r))
			}
		}
	}
	if flows[record.Client].side() != nil || flows[record.Server].side() != nil {
		describeCommands(c, flows)
	}
	return c
}

func (u *setup) describe(c *record.Connection) {
	c.Handshake, c.Tunnel, c.Transport, c.Service = u.Handshake, u.tunnel, u.transport, u.service
	if u.Saw(record.REQ) && (u.Saw(record.REP) || u.Saw(record.REJ)) {
		c.Pairing = record.Declared
	}
	for _, r := range record.Roles {
		c.Sides[r].Addr, c.Sides[r].QP, c.Sides[r].Port = u.ends[r], u.qps[r], u.ports[r]
	}
	c.Cover(u.Began())
	c.Cover(u.Ended())
}

// describeRequests joins the requests of f to the responses of g, the flow back. Either may be nil.
func (rs *records) describeRequests(f, g *flow) *record.Requests {
	if (f == nil || !f.requesting() && f.recovery == nil && f.requests.MTU == 0) && (g == nil || g.responses == 0 && g.feedback == nil) {
		return record.NoRequests
	}
	r := rs.requests.New()
	if f != nil {
		*r = f.requests
	}
	if r.Anomalies = record.NoAnomalies; f != nil && f.recovery != nil {
		r.Anomalies = f.recovery.snapshot()
	}
	anomalies := func() *record.Anomalies {
		if r.Anomalies == record.NoAnomalies {
			r.Anomalies = new(record.Anomalies)
		}
		return r.Anomalies
	}
	if g != nil {
		r.Responses = g.responses
		r.Verbs[record.Read].Bytes += g.unrequested
		if g.oneSided != nil && g.oneSided.unseenData > 0 {
			anomalies().Unseen[record.Read].Bytes = g.oneSided.unseenData
		}
		if r.Packets == 0 {
			r.OldestUnackedPSN = g.expectedPSN
		} else if !r.EverAcked() && g.feedback == nil && g.response.Seen() && g.response.Before(r.First) && g.expectedPSN == r.FirstPSN {
			r.Progress = g.response.Moment // of requests that the capture lacks
		}
		if h := g.feedback; h != nil {
			if anomalies().Feedback = *h; h.FatalNAK != nil {
				r.Anomalies.FatalNAK = new(*h.FatalNAK)
			}
		}
	}
	if f == nil {
		return r
	}
	// What the responder itself lacks, the network lost.
	if a := r.Anomalies; a.Open != nil && a.Open.Missing {
		a.Holes = slices.DeleteFunc(a.Holes, func(h record.Hole) bool {
			return h.Kind == record.Unseen && !ib.PSN(h.Sequence).Before(a.Open.First.PSN())
		})
	}
	if hole := f.missedAtEnd(g); hole.Count > 0 && r.Anomalies.FatalNAK == nil {
		anomalies().Holes.Add(hole)
	}
	if f.requesting() {
		if open, unseen := f.account(g, r.Anomalies); open != r.Anomalies.Unacknowledged || unseen != [record.Verbs]record.Count{} {
			a := anomalies()
			a.Unacknowledged, a.Unseen = open, unseen
		}
	}
	for i := range f.window.count {
		// A response may be captured before its request, when the two directions are mirrored apart.
		if s := f.window.at(i); g == nil || g.responses == 0 || !within(g.expectedPSN.Add(-1), s.PSN.Add(f.span(s)-1), absenceSpan) {
			a := anomalies()
			if !a.Pending.Seen() && (s.AckReq || s.Traits().UsesReadDepth()) {
				if a.Pending = eventOf(s); s.Before(f.lastRetransmitted) && s.PSN.Before(f.retryPSN) {
					a.Pending.Marks |= record.MarkResent
				}
			}
		}
	}
	return r
}

// missedAtEnd returns the packets that no gap between requests shows: those after the last one seen, and READ responses.
func (f *flow) missedAtEnd(g *flow) (missed record.Hole) {
	if g == nil || g.responses == 0 || !f.requesting() || f.pairing == record.Guessed {
		return missed // a guessed partner may be answering another QP
	}
	missed.From, missed.To, missed.Sequence = f.window.newest, g.last.Time, uint32(f.requests.NextPSN)
	ghost := g.feedback != nil && g.feedback.GhostACK.Repeats > 0
	if unseen := g.expectedPSN.Sub(f.requests.NextPSN) - int(f.unsureReadPSNs); unseen > 0 && unseen < absenceSpan && !ghost {
		if isReadData(g.response.Operation()) {
			unseen = 1
		}
		missed.Add(uint64(unseen), g.response.Moment)
	}
	if m := f.oneSided; m != nil && m.wanted > m.got && !f.lastRetransmitted.Seen() {
		at := m.firstSkipped
		at.KeepFirst(g.response.Moment)
		missed.Add(m.wanted-m.got, at)
		missed.From = min(missed.From, at.Time)
	}
	return missed
}
