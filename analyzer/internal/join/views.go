package join

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// View is one vantage point's record of a connection. The zero View is none.
type View struct {
	*record.Connection
	At *record.Snapshot
}

// Views are a connection's records by what each is good for. All agree on which side is the client.
type Views struct {
	// Setup shows most of the handshake.
	Setup View
	// Witness holds, for each side, the record that shows most of its requests.
	Witness [2]View
	Paths   [2]Path
	// Accompanied is set if other captures saw the same traffic, though perhaps not this connection.
	Accompanied bool
	Clocks      Clocks
}

// Views sorts the records. Setup is none for the zero Connection.
func (c *Connection) Views() Views {
	v := Views{Setup: c.view, Witness: [2]View{c.view, c.view}}
	m := c.merged
	if m == nil {
		return v
	}
	p := m.placed
	v.Clocks, v.Accompanied = p.Clocks, len(p.Groups[m.group]) > 1
	for _, r := range record.Roles {
		if leg := p.leg(m.group, c.view.Sides[r].Addr, c.view.Sides[r.Peer()].Addr); leg != nil {
			v.Paths[r] = Path{leg, m.viewAt(r, p.Vantages[leg.Near]), m.viewAt(r, p.Vantages[leg.Far])}
		}
		if witness := m.witness(r, v.Paths[r].AtSender); witness.Connection != nil {
			v.Witness[r] = witness
		}
	}
	return v
}

// viewAt returns one vantage point's fullest record of what a side sent.
func (m *merged) viewAt(r record.Role, at *record.Snapshot) View {
	view := View{At: at}
	for _, h := range m.sides[r] {
		if v := h.as(r); h.At == at && v.Connection != nil && (view.Connection == nil || v.Sides[r].Packets > view.Sides[r].Packets) {
			view = v
		}
	}
	return view
}

// witness returns the record by which a side's requests are judged. That is the
// one nearest to it, which shows what it heard, unless another saw what that one missed.
func (m *merged) witness(r record.Role, nearest View) View {
	best := nearest
	for _, h := range m.sides[r] {
		v := h.as(r)
		switch {
		case v.Connection == nil:
		case best.Connection == nil, m.showsMore(v, best, r):
			best = v
		case nearest.Connection == nil && !m.showsMore(best, v, r) && v.Sides[r].Packets > best.Sides[r].Packets:
			best = v
		}
	}
	return best
}

// showsMore reports whether v holds something of a side's requests that the other record missed.
func (m *merged) showsMore(v, other View, r record.Role) bool {
	own, theirs := v.Sides[r].Requests, other.Sides[r].Requests
	worst, theirWorst := gravityOf(v, r), gravityOf(other, r)
	open, theirOpen := own.Anomalies.Open, theirs.Anomalies.Open
	if open != nil && worst < refused && theirs.EverAcked() && v.Stream == nil && open.First.PSN().Before(theirs.OldestUnackedPSN) {
		worst = slowed // the other saw it end
	}
	switch {
	case worst == refused && theirWorst == stuck:
		return theirOpen.Retries < 2 // a sniffer can miss the one NAK; had the sender missed it, it would have retried
	case worst == stuck && theirWorst == stuck:
		return heardMore(open, theirOpen) || theirOpen.Retries < 2 && open.Retries > theirOpen.Retries
	case worst != theirWorst:
		return worst > theirWorst
	}
	return own.Responses > 0 && theirs.Responses == 0 || own.Packets > 2*theirs.Packets && m.outlasts(v, other.At)
}

// heardMore reports whether a stall has the NAKs that explain it, where another record of it lacks some.
func heardMore(s, other *record.Stall) bool {
	switch wait := s.LastSignal.Syndrome.RNRTimer().Duration(); {
	case s.Sign == record.RNR && other.Sign == record.RNR:
		return s.Unanswered < other.Unanswered && other.Unanswered > 1
	case s.Sign == record.RNR: // a sender that waits just as long as it was told to has heard
		return other.Intervals.Min >= wait && other.Intervals.Min < wait+wait/8
	}
	// A receiver sends one NAK for a gap. If it answers every retry, it is the responses that go missing.
	return s.Signals > 0 && other.Signals == 0 && s.Unanswered > 1
}

// outlasts reports whether a record goes on while another vantage point was not capturing.
func (m *merged) outlasts(v View, other *record.Snapshot) bool {
	clocks := m.placed.Clocks
	first, last := other.Span()
	slack := int64(clocks.Uncertainty(v.First, first) + Transit)
	return clocks.Time(v.First) < clocks.Time(first)-slack || clocks.Time(v.Last) > clocks.Time(last)+slack
}

// gravity is how bad the worst is that a record shows.
type gravity uint8

const (
	ordinary gravity = iota
	slowed
	stuck
	refused
)

func gravityOf(v View, r record.Role) gravity {
	switch a := v.Sides[r].Requests.Anomalies; {
	case a.FatalNAK != nil, a.GhostACK.Repeats > 0 && a.Open == nil, v.Stream != nil && v.Stream.Termination != nil:
		return refused
	case a.Open != nil:
		return stuck
	case a.Retransmitted > 0 || a.ZeroWindow != nil || slices.ContainsFunc(a.Ended[:], func(t record.Tally) bool { return t.Count > 0 }):
		return slowed
	}
	return ordinary
}
