// Package collective follows hosts rather than QPs: how fast each sends while it has data ready,
// and when it falls silent. That is what it takes to say who waited for whom in a job.
package collective

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	// MaxHosts bounds the busy hosts, at 36 KB each at most.
	MaxHosts = 1 << 10
	// MaxPairs bounds their ordered pairs, at 1 KB each.
	MaxPairs = 1 << 14
	// busy is how many packets of data make a pair worth following.
	busy = 8
	// largestSignal is the size of NCCL's largest grant, which names eight buffers.
	largestSignal = 512
	// fewestHosts is the smallest job in which one host can be told from the rest.
	fewestHosts = 3
)

// Tracker follows one vantage point. The zero value has seen nothing.
type Tracker struct {
	hosts map[record.Host]*host
	links map[record.HostPair]*link
	// order holds the links as they became busy.
	order   []*link
	refused uint64
}

// Pair is the tracker's state for an ordered pair of hosts, which the caller keeps so that no packet needs a look-up.
type Pair struct {
	link    *link
	packets uint8
}

// link is a busy pair, or the reverse of one.
type link struct {
	record.Transfer
	from, to *host
	// span is how many packets the latest WRITE of several takes, or 1.
	span    int
	stretch stretch
}

// Packet is a request, or a READ's response, that has not been seen before.
type Packet struct {
	*record.Sample
	QP ib.QPN
	// Missed is how many of its flow's packets the capture lacks just before it, and Previous the time of the last that it has.
	Missed   int
	Previous int64
}

// position says whether a packet starts its message, and whether it ends it.
func position(s *record.Sample) (starts, ends bool) {
	op := s.Operation()
	if op.IsResponse() {
		return op == bth.ReadResponseFirst || op == bth.ReadResponseOnly, op == bth.ReadResponseLast || op == bth.ReadResponseOnly
	}
	traits := s.Traits()
	return traits.Starts, traits.Ends
}

// Add takes in a packet that went between two hosts. way and back are their state, in its direction and against it.
func (t *Tracker) Add(hosts *record.HostPair, way, back *Pair, p Packet) {
	starts, ends := position(p.Sample)
	data := !starts || !ends || p.Payload > largestSignal
	if way.link == nil && (!data || !t.admit(hosts, way, back)) {
		return
	}
	l := way.link
	// The packets of a message leave together, so it takes a whole one to hide a turn in the conversation.
	blind := p.Missed > 0 && (!data || p.Missed >= l.span)
	if blind {
		l.from.doubtSince(p.Previous)
		l.to.doubtSince(p.Previous)
	} else if silence := p.Time - l.from.last; silence >= shortestLull && len(t.hosts) >= fewestHosts && l.wasIdle(silence, starts, p.Missed) {
		l.from.endLull(p.Moment, data)
	}
	if l.from.last, l.from.starved = p.Time, 0; !data {
		l.to.signalled = p.Time
		return
	}
	missed := uint64(p.Payload) * uint64(p.Missed)
	if l.Missed += missed; max(l.from.sent, l.to.received) > p.Previous {
		l.Overlooked += missed
	}
	bytes := uint64(p.Payload) + missed
	l.from.sent, l.from.bytesOut = p.Time, l.from.bytesOut+bytes
	l.to.receive(p.Time, bytes, ends)
	if l.First.KeepFirst(p.Moment); l.Last.Seen() {
		l.Longest = max(l.Longest, p.Since(l.Last))
	}
	l.Last, l.Bytes = p.Moment, l.Bytes+bytes
	span := 0
	if p.Operation() == bth.WriteFirst && p.Payload > 0 {
		span = int((uint64(p.Length) + uint64(p.Payload) - 1) / uint64(p.Payload))
		l.span = max(span, 1)
	}
	l.time(p, starts, ends, span)
}

// wasIdle reports whether a silence before a packet was the sender's, and neither its usual pace nor a gap in the capture.
func (l *link) wasIdle(silence int64, starts bool, missed int) bool {
	if l.Pace.Gaps.Count == 0 || missed == 0 && !starts {
		return starts && missed == 0
	}
	// The gaps that this packet and the missed ones would take, with a margin for a sniffer that keeps only a few.
	const own, eachMissed = 2, 8
	return silence/int64(own+eachMissed*missed) > int64(l.Pace.Gaps.Mean())
}

// admit counts a packet of data, and reports whether the pair is followed from now on.
func (t *Tracker) admit(hosts *record.HostPair, way, back *Pair) bool {
	if way.packets > busy {
		return false
	}
	if way.packets++; way.packets <= busy || hosts.Src == hosts.Dst {
		return false
	}
	if t.links[*hosts] == nil {
		if t.links == nil {
			t.hosts, t.links = map[record.Host]*host{}, map[record.HostPair]*link{}
		}
		from, to := t.host(hosts.From()), t.host(hosts.To())
		if from == nil || to == nil || len(t.links) >= MaxPairs {
			t.refused++
			return false
		}
		t.link(*hosts, from, to)
		t.link(hosts.Reverse(), to, from)
	}
	way.link, back.link = t.links[*hosts], t.links[hosts.Reverse()]
	return true
}

func (t *Tracker) host(key record.Host) *host {
	if t.hosts[key] == nil && len(t.hosts) < MaxHosts {
		t.hosts[key] = new(host)
	}
	return t.hosts[key]
}

func (t *Tracker) link(key record.HostPair, from, to *host) {
	l := &link{Transfer: record.Transfer{Pair: key}, from: from, to: to, span: 1}
	t.links[key], t.order = l, append(t.order, l)
}

// Snapshot returns what is known so far. That is nothing once a pair has been refused,
// since a host that sends or receives unnoticed would look slow, or late.
func (t *Tracker) Snapshot() (record.Collective, record.Eviction) {
	eviction := record.Eviction{Table: "busy host pairs", Limit: MaxPairs, Count: t.refused}
	if len(t.hosts) == MaxHosts {
		eviction.Table, eviction.Limit = "busy hosts", MaxHosts
	}
	if t.refused > 0 {
		return record.Collective{}, eviction
	}
	c := record.Collective{Lulls: make(map[record.Host][]record.Lull, len(t.hosts))}
	for _, l := range t.order {
		if l.Bytes > 0 {
			c.Transfers = append(c.Transfers, l.Transfer)
		}
	}
	for key, h := range t.hosts {
		c.Lulls[key] = slices.Concat(h.lulls[:]...)
	}
	return c, eviction
}
