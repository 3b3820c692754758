package evidence

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

const (
	// fewestRanks is the smallest job in which one host can be told from the rest. Two are a client and a server.
	fewestRanks = 3
	// sideTraffic is how many times smaller than a host's largest transfer another must be, to be no part of its job.
	sideTraffic = 16
	// lopsided is how many times more one amount may be than another that a collective makes equal.
	// It allows for captures that start and stop at different times.
	lopsided = 2
	// busiestRank is how many times more than the idlest a rank may send. A tree's inner nodes send three times what leaves do.
	busiestRank = 4
)

// edge is the data that one rank sent to another.
type edge struct {
	pair     record.HostPair
	from, to *rank
	bytes    uint64
	// views has one entry for each vantage point that saw it.
	views []transferView
}

type transferView struct {
	*record.Transfer
	at *record.Snapshot
}

// rank is a host that moves data.
type rank struct {
	record.Host
	in, out, largest uint64
	edges            []*edge
	// home is a vantage point that sees all that the host is known to send and receive, or nil.
	home *record.Snapshot
	// overlooked is the share of its data that home missed beside data that it saw.
	overlooked float64
	// peers are the ranks of its team with which it exchanges data.
	peers []*rank
}

// team is the ranks of one collective job.
type team struct {
	ranks []*rank
	edges []*edge
}

// CollectiveCases returns the hosts that hold up others. A slow link makes those behind it late, and is then the only case.
func (j *Job) CollectiveCases() (cases []*Case) {
	edges, ranks := j.transfers()
	slow := map[*rank]bool{}
	add := func(found []*Slowness) {
		for _, s := range found {
			for _, e := range s.edges {
				slow[e.from], slow[e.to] = true, true
			}
			if !s.explained(j.setbacks()) {
				cases = append(cases, &Case{Topic: Collective, Pair: s.edges[0].pair, Stall: noStall, Tally: record.Tally{Cost: s.Lost}, Slow: s, job: j})
			}
		}
	}
	teams := teamsOf(ranks)
	for _, t := range teams {
		add(t.slowEdges())
	}
	add(j.throttled(edges, slow))
	for _, t := range teams {
		if slices.ContainsFunc(t.ranks, func(r *rank) bool { return slow[r] }) {
			continue
		}
		for _, l := range t.lateRanks(j.clocks) {
			if !l.explained(t, j.setbacks()) {
				pair := record.HostPair{Src: l.rank.Addr, Tunnel: l.rank.Tunnel}
				cases = append(cases, &Case{Topic: Collective, Pair: pair, Stall: noStall, Tally: record.Tally{Cost: l.Lost}, Late: l, job: j})
			}
		}
	}
	return cases
}

// transfers joins what all vantage points saw into one graph, in order of address.
func (j *Job) transfers() (edges []*edge, ranks []*rank) {
	byPair, byHost := map[record.HostPair]*edge{}, map[record.Host]*rank{}
	rankOf := func(h record.Host) *rank {
		if byHost[h] == nil {
			byHost[h] = &rank{Host: h}
			ranks = append(ranks, byHost[h])
		}
		return byHost[h]
	}
	for _, s := range j.all {
		for i := range s.Transfers {
			t := &s.Transfers[i]
			e := cmp.Or(byPair[t.Pair], &edge{pair: t.Pair})
			byPair[t.Pair], e.bytes, e.views = e, max(e.bytes, t.Bytes), append(e.views, transferView{t, s})
		}
	}
	for _, pair := range slices.SortedFunc(maps.Keys(byPair), comparePairs) {
		e := byPair[pair]
		e.from, e.to, edges = rankOf(pair.From()), rankOf(pair.To()), append(edges, e)
		e.from.largest, e.to.largest = max(e.from.largest, e.bytes), max(e.to.largest, e.bytes)
	}
	for _, e := range edges {
		if e.bytes >= max(e.from.largest, e.to.largest)/sideTraffic {
			e.from.out, e.from.edges = e.from.out+e.bytes, append(e.from.edges, e)
			e.to.in, e.to.edges = e.to.in+e.bytes, append(e.to.edges, e)
		}
	}
	for _, r := range ranks {
		r.findHome()
	}
	slices.SortFunc(ranks, func(a, b *rank) int { return cmp.Or(compareAddrs(a.Addr, b.Addr), cmp.Compare(a.Tunnel, b.Tunnel)) })
	return edges, ranks
}

func (r *rank) findHome() {
	seen := map[*record.Snapshot]int{}
	for _, e := range r.edges {
		for _, v := range e.views {
			if seen[v.at]++; seen[v.at] == len(r.edges) && r.home == nil {
				r.home = v.at
			}
		}
	}
	var all, overlooked uint64
	for _, e := range r.edges {
		if i := slices.IndexFunc(e.views, func(v transferView) bool { return v.at == r.home }); i >= 0 {
			all, overlooked = all+e.views[i].Bytes, overlooked+e.views[i].Overlooked
		}
	}
	r.overlooked = float64(overlooked) / float64(max(all, 1))
}

// relays reports whether the host receives about as much as it sends, as every rank of an all-reduce or an all-to-all does.
func (r *rank) relays() bool { return r.in > 0 && max(r.in, r.out) <= lopsided*min(r.in, r.out) }

func (e *edge) other(r *rank) *rank {
	if e.from == r {
		return e.to
	}
	return e.from
}

// teamsOf returns the groups of hosts that exchange data as the ranks of a collective do.
func teamsOf(ranks []*rank) (teams []*team) {
	// side colours the graph. Clients and servers make one in which every edge joins the two colours.
	side := map[*rank]int{}
	for _, first := range ranks {
		if side[first] != 0 || !first.relays() {
			continue
		}
		t, bipartite, firstSide := &team{ranks: []*rank{first}}, true, 0
		side[first] = 1
		for i := 0; i < len(t.ranks); i++ {
			r, met := t.ranks[i], map[*rank]bool{}
			firstSide += max(side[r], 0)
			for _, e := range r.edges {
				peer := e.other(r)
				if !peer.relays() {
					continue
				}
				if side[peer] == 0 {
					side[peer], t.ranks = -side[r], append(t.ranks, peer)
				}
				if bipartite = bipartite && side[peer] != side[r]; e.from == r {
					t.edges = append(t.edges, e)
				}
				if !met[peer] {
					met[peer], r.peers = true, append(r.peers, peer)
				}
			}
		}
		if len(t.ranks) >= fewestRanks && within(t.ranks, busiestRank, func(r *rank) uint64 { return r.out }) && (!bipartite || !t.serves(firstSide)) {
			teams = append(teams, t)
		}
	}
	return teams
}

// serves reports whether a bipartite team, with so many ranks on one side, may be clients and servers.
// Trees and even rings are bipartite too, but carry the same on every edge, and do not join each to each.
func (t *team) serves(oneSide int) bool {
	otherSide := len(t.ranks) - oneSide
	eachToEach := t.neighbors() == oneSide*otherSide && !t.isRing()
	return eachToEach || !within(t.edges, lopsided, func(e *edge) uint64 { return e.bytes })
}

// neighbors counts the pairs of ranks that exchange data, either way.
func (t *team) neighbors() (n int) {
	for _, r := range t.ranks {
		n += len(r.peers)
	}
	return n / 2
}

func (t *team) isRing() bool {
	return !slices.ContainsFunc(t.ranks, func(r *rank) bool { return len(r.peers) != 2 })
}

func (t *team) isAllToAll() bool { return 2*t.neighbors() == len(t.ranks)*(len(t.ranks)-1) }

// within reports whether no amount is more than factor times another.
func within[T any](items []T, factor uint64, amount func(T) uint64) bool {
	byAmount := func(a, b T) int { return cmp.Compare(amount(a), amount(b)) }
	return amount(slices.MaxFunc(items, byAmount)) <= factor*amount(slices.MinFunc(items, byAmount))
}

// quantile returns the value that a share q of some values lie below. It sorts them.
func quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}

func median[T cmp.Ordered](values []T) T { return quantile(values, 0.5) }

// setback is what befell the requests from one host to another, which other checks explain.
type setback struct {
	stalled                    time.Duration
	packets, resent, congested uint64
	roundTrips                 record.Spread
}

// setbacks returns, for each pair of hosts, the worst that any vantage point saw.
func (j *Job) setbacks() map[record.HostPair]setback {
	if j.setbacksByPair != nil {
		return j.setbacksByPair
	}
	j.setbacksByPair = map[record.HostPair]setback{}
	for _, s := range j.all {
		here := map[record.HostPair]setback{}
		for _, c := range s.Connections {
			for _, role := range record.Roles {
				here[c.Pair(role)] = here[c.Pair(role)].plus(c.Sides[role].Requests)
			}
		}
		for pair, b := range here {
			j.setbacksByPair[pair] = j.setbacksByPair[pair].worst(b)
		}
	}
	return j.setbacksByPair
}

func (b setback) plus(r *record.Requests) setback {
	a := r.Anomalies
	for sign := range record.Signs {
		if sign != record.OutOfOrder { // which adaptive routing makes the rule
			b.stalled += a.Ended[sign].Cost
		}
	}
	if a.Open != nil {
		b.stalled += a.Open.Cost()
	}
	b.packets, b.resent, b.congested = b.packets+r.Packets, b.resent+a.Retransmitted, b.congested+a.Marked.Count+a.CNPs.Count
	b.roundTrips.Count, b.roundTrips.Sum = b.roundTrips.Count+r.Latency.Count, b.roundTrips.Sum+r.Latency.Sum
	return b
}

func (b setback) worst(other setback) setback {
	if other.roundTrips.Mean() >= b.roundTrips.Mean() && other.roundTrips.Count > 0 {
		b.roundTrips = other.roundTrips
	}
	return setback{max(b.stalled, other.stalled), max(b.packets, other.packets), max(b.resent, other.resent), max(b.congested, other.congested), b.roundTrips}
}
