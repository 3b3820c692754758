package evidence

import (
	"math"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Coverage returns what the case's capture could see of one side's requests.
func (c *Case) Coverage(sender record.Role) record.Coverage {
	return c.At.Coverage(c.Connection, sender)
}

// SawStart is whether the capture holds the connection from its first request on.
func (c *Case) SawStart() Fact { return Proven(c.Coverage(c.Role).SawStart, LateStart) }

// Whole is whether the capture shows both directions of the connection, with no sign of a missed packet.
func (c *Case) Whole() Fact {
	h := c.Handshake
	lacksREP := h != nil && h.Saw(record.REQ) && !h.Saw(record.REP) && c.Self().Packets+c.Peer().Packets > 0
	return All(c.wholeSince(c.Role, math.MinInt64), c.wholeSince(c.Role.Peer(), math.MinInt64), Proven(!lacksREP, Missed))
}

// wholeAtEitherEnd is Whole, for a fact that the capture at the receiver would show as well.
func (c *Case) wholeAtEitherEnd() Fact {
	there := c.path().AtReceiver
	if there.At == c.At {
		there = c.path().AtSender
	}
	if there.Connection == nil {
		return c.Whole()
	}
	other := c.job.side(c.views, there, c.Role)
	return Any(c.Whole(), other.Whole())
}

// wholeSince is whether every request that a side sent from some time on is in the capture.
func (c *Case) wholeSince(sender record.Role, t int64) Fact {
	coverage := c.Coverage(sender)
	for _, h := range coverage.Holes {
		switch {
		case h.To < t:
		case h.Kind == record.Truncated:
			return Unsure(Truncated)
		default:
			return Unsure(Missed)
		}
	}
	return Proven(coverage.Visible, OneWay)
}

// MissedOf counts the packets of a connection that were on the wire and are not in the capture.
// UC has no responses, so there the network may have lost them.
func MissedOf(c *record.Connection) (missed record.Counted) {
	for i := range c.Sides {
		missed.Merge(c.Sides[i].Requests.Anomalies.Holes.Unseen())
	}
	return missed
}

// Losses are what a vantage point is known to have missed.
type Losses struct {
	// Unseen packets were acknowledged. Unreliable ones are missing from UC flows.
	Unseen, Unreliable record.Counted
	// Dropped is what the sniffer admits to.
	Dropped uint64
	kept    uint64
}

// Losses returns those of the case's capture.
func (c *Case) Losses() *Losses { return c.job.vantage(c.At).losses() }

func lossesOf(s *record.Snapshot) *Losses {
	var l Losses
	for _, c := range s.Connections {
		if c.Transport == bth.UC {
			l.Unreliable.Merge(MissedOf(c))
		} else {
			l.Unseen.Merge(MissedOf(c))
		}
	}
	for _, h := range s.Holes {
		if h.Kind == record.Dropped {
			l.Dropped += h.Count
		}
	}
	for i := range s.Files {
		l.kept += s.Files[i].RDMA()
	}
	return &l
}

// wouldShow is whether a vantage point would hold at least one of n packets that passed it.
// A sniffer that misses packets is taken to miss them at the rate that it is known to.
func (c *Case) wouldShow(at *record.Snapshot, n int) Fact {
	const chance = 0.002
	l := c.job.vantage(at).losses()
	missed, kept := max(l.Unseen.Count, l.Dropped), l.kept
	for i := range c.views.Paths {
		if p := &c.views.Paths[i]; p.MissesAgainst(at) > missed {
			missed, kept = p.MissesAgainst(at), p.Arrived
		}
	}
	if missed == 0 {
		return Proven(n >= 2, TooFew)
	}
	return Proven(math.Pow(float64(missed+1)/float64(missed+kept+2), float64(n)) < chance, Missed)
}

// OneWayOnly returns a connection that goes on while the capture has nothing in its other direction, and the side that is seen.
func (c *Case) OneWayOnly() (*record.Connection, record.Role) {
	for _, conn := range c.At.Connections {
		for _, r := range record.Roles {
			side, peer, h := &conn.Sides[r], &conn.Sides[r.Peer()], conn.Handshake
			if peer.Packets > 0 || side.Packets == 0 || conn.Transport == bth.UC {
				continue
			}
			goesOn := peer.Requests.Responses > 0 || h != nil && h.Saw(record.RTU) && !h.Saw(record.REP) ||
				side.Requests.Messages() > 1 && side.Requests.Anomalies.Open == nil
			if conn.Stream != nil {
				goesOn = conn.Stream.Proven && side.Packets > 1
			}
			if goesOn && !c.At.Coverage(conn, r.Peer()).Visible {
				return conn, r
			}
		}
	}
	return nil, 0
}

// Paired is whether the responses are known to be to these requests.
func (c *Case) Paired() Fact { return Proven(c.Pairing != record.Guessed, Guessed) }
