package evidence

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// SwitchDrop returns a switch's word, from any capture, that it dropped the packets in question or their
// responses, and which side sends those. It goes by QP and PSN, since a collector's clock is its own.
func (c *Case) SwitchDrop() (sender record.Role, drop record.Drop) {
	s := c.Stall
	if c.Connection == nil || c.IWARP() || s.Retries+s.Signals == 0 || s.Sign == record.RNR {
		return 0, drop
	}
	for _, at := range c.job.sampling {
		for _, r := range [2]record.Role{c.Role, c.Role.Peer()} {
			qp := c.Sides[r.Peer()].QP
			if s.Layer == record.CM {
				qp = ib.QPGeneralServices
			}
			d := at.Sampled.Drops[record.DropKey{HostPair: c.Connection.Pair(r), QP: uint32(qp)}]
			if d.Count > 0 && (s.Layer == record.CM || c.amongStalled(ib.PSN(d.PSN))) {
				return r, d
			}
		}
	}
	return 0, drop
}

func (c *Case) amongStalled(psn ib.PSN) bool {
	from := c.Requests().FirstPSN
	if c.Topic != Recovery {
		from = c.Requests().OldestUnackedPSN
	}
	return !psn.Before(from) && psn.Before(c.Requests().NextPSN)
}

// PairSamples are the samples of one direction.
type PairSamples struct {
	record.HostPair
	record.Samples
}

// Samples returns what sFlow agents sampled, the busiest pair first.
func (c *Case) Samples() (pairs []PairSamples) {
	for pair, samples := range c.At.Sampled.Pairs {
		pairs = append(pairs, PairSamples{pair, samples})
	}
	slices.SortFunc(pairs, func(a, b PairSamples) int {
		return cmp.Or(cmp.Compare(b.Packets, a.Packets), comparePairs(a.HostPair, b.HostPair))
	})
	return pairs
}

// Drops returns the agents' drop notifications by switch, port and reason, the commonest first.
func (c *Case) Drops() []record.Drop {
	places := map[record.Drop]record.Drop{}
	for _, d := range c.At.Sampled.Drops {
		place := record.Drop{Agent: d.Agent, Port: d.Port, Reason: d.Reason}
		sum := cmp.Or(places[place], place)
		sum.Merge(d.Counted)
		places[place] = sum
	}
	return slices.SortedFunc(maps.Values(places), func(a, b record.Drop) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), compareAddrs(a.Agent, b.Agent), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Reason, b.Reason))
	})
}
