package evidence

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// arpAttempts is how often Linux asks for an address before it gives up.
const arpAttempts = 3

// VantageCases returns what there is to explain outside connections.
// halted says whether a connection between two hosts has failed, or is still waiting.
func (j *Job) VantageCases(s *record.Snapshot, halted func(record.HostPair) bool) (cases []*Case) {
	whole := &Case{Topic: Capture, View: join.View{At: s}, Stall: noStall, job: j}
	between := func(topic Topic, pair record.HostPair, stall *record.Stall) *Case {
		c := whole.about(topic, stall)
		c.Pair = pair
		return c
	}
	for _, lookup := range s.Lookups {
		alone := join.Alone(lookup, s)
		client := j.side(new(alone.Views()), join.View{Connection: lookup, At: s}, record.Client)
		if c := client.setupCase(); c != nil {
			cases = append(cases, c)
		}
	}
	for _, addr := range slices.SortedFunc(maps.Keys(s.Neighbors), compareAddrs) {
		n := s.Neighbors[addr]
		asked := repeated(record.ARP, event(n.Asked.First, "ARP or ND"), event(n.Asked.Last, "ARP or ND"), n.Asked.Count)
		if c := between(Neighbor, record.HostPair{Src: n.Asker, Dst: addr}, asked); n.Asked.Count >= arpAttempts && !halted(c.Pair) && !c.heardFrom() {
			cases = append(cases, c.judged())
		}
	}
	for _, pair := range slices.SortedFunc(maps.Keys(s.Contacts), comparePairs) {
		if at := s.Contacts[pair].ErrorAt; at.Seen() && !halted(pair) && !s.Pairs[pair].Seen() {
			cases = append(cases, between(Datagram, pair, &record.Stall{Start: at.Time, End: at.Time}).ended(Failed))
		}
	}
	cases = append(cases, whole.subnetCases(halted)...)
	for _, pair := range comparablePairs(s) {
		cases = append(cases, between(Hosts, pair, noStall))
	}
	return append(cases, whole)
}

// comparablePairs returns the pairs of hosts that have several QPs, one of them busy or troubled.
func comparablePairs(s *record.Snapshot) []record.HostPair {
	pairs := map[record.HostPair]bool{}
	for _, c := range s.Connections {
		for _, r := range record.Roles {
			if side := &c.Sides[r]; (side.Packets >= busyPackets || !side.Requests.Ordinary()) && s.Pairs[c.Pair(r)].Flows > 1 {
				pairs[c.Pair(r)] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(pairs), comparePairs)
}

func compareAddrs(a, b packet.Addr) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

func comparePairs(a, b record.HostPair) int {
	return cmp.Or(compareAddrs(a.Src, b.Src), compareAddrs(a.Dst, b.Dst), cmp.Compare(a.Tunnel, b.Tunnel))
}

// heardFrom reports whether the host that was asked for has spoken since, so that the capture only missed its reply.
func (c *Case) heardFrom() bool {
	back, contact := c.Back(), c.At.Contacts[c.Pair.Reverse()]
	return max(back.Last.Time, back.LastCM.Time, contact.TCP.Time, contact.Echo.Time) > c.Stall.Start
}

// SpeaksRDMA reports whether a host sent any RDMA packet.
func (c *Case) SpeaksRDMA(host packet.Addr) bool { return c.job.vantage(c.At).host(host).sent.Seen() }

// Counts sums up the files of the vantage point.
func (c *Case) Counts() (all record.CaptureCounts) {
	for i := range c.At.Files {
		f := &c.At.Files[i]
		all.Packets, all.IWARP, all.Sampled = all.Packets+f.Packets, all.IWARP+f.IWARP, all.Sampled+f.Sampled
		for kind, n := range f.Kinds {
			all.Kinds[kind] += n
		}
		all.Duplicates.Merge(f.Duplicates)
		all.Truncated.Merge(f.Truncated)
		all.Unfollowed.Merge(f.Unfollowed)
		all.Unjudged.Merge(f.Unjudged)
	}
	return all
}

// Wrapping returns the unknown wrapping that most packets have, if there is one.
func (c *Case) Wrapping() (packet.Wrapping, bool) {
	const firstUserPort = 1024 // those below are DNS, NTP, QUIC and the like
	counts, all := map[packet.Wrapping]uint64{}, c.Counts().Packets
	for i := range c.At.Files {
		for w, n := range c.At.Files[i].Wrappings {
			if counts[w] += n; 2*counts[w] > all {
				return w, w.Field != packet.UDPPort || w.Number >= firstUserPort
			}
		}
	}
	return packet.Wrapping{}, false
}

// PausesHeldNothing reports whether no connection was seen to wait long under pause frames.
func (c *Case) PausesHeldNothing() bool {
	for _, conn := range c.At.Connections {
		for i := range conn.Sides {
			a := conn.Sides[i].Requests.Anomalies
			if a.Ended[record.Paused].Count > 0 || a.Open != nil || a.Pending.Seen() && c.At.Pauses[conn.Sides[i].Wire.Class()].Duration() >= Noticeable {
				return false
			}
		}
	}
	return len(c.At.Connections) > 0
}

// OnlyAsksForNeighbors reports whether the capture holds little but ARP or neighbour discovery, some of it in vain.
func (c *Case) OnlyAsksForNeighbors() bool {
	counts := c.Counts()
	if counts.RDMA() > 0 || counts.Kinds[packet.KindTCP]+counts.Kinds[packet.KindUDP] >= counts.Kinds[packet.KindNeighbor] {
		return false
	}
	for _, n := range c.At.Neighbors {
		if n.Asked.Count >= arpAttempts {
			return true
		}
	}
	return false
}
