package diff

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// trend is the way in which a property must differ to be a cause.
type trend uint8

const (
	either trend = iota
	larger
	smaller
)

// cause is a way in which a difference can bring about a finding.
type cause struct {
	name  string
	trend trend
	why   string
}

func (c cause) fits(d *Difference) bool {
	return c.name == d.Name && (c.trend == either || c.trend == larger && d.larger || c.trend == smaller && d.smaller)
}

var (
	tooLarge = []cause{
		{packetSize, larger, "the good run never sent a packet this large, so it does not show that the path carries one"},
		{"path MTU", larger, "a larger path MTU needs larger frames on every link and at the peer"},
	}
	addressing = []cause{
		{"address type", either, "the GID index picks the address, and not every kind is routed"},
		{"fabric", either, "the GID index picks the RoCE version, and v1 is not routed"},
		{"GRH", either, "both sides must agree on whether packets carry a GRH"},
		{"VLAN", either, "a switch drops frames of a VLAN that its port does not carry"},
	}
	hops      = []cause{{"hop limit", smaller, "each router takes one off the hop limit, and drops the packet at 0"}}
	partition = []cause{{"P_Key", either, "ports drop packets of a partition that they are not in"}}
	queueing  = []cause{
		{"DSCP", either, "switches pick the queue by DSCP, and only some queues are lossless or allowed"},
		{"priority", either, "switches pick the queue by priority, and only some queues are lossless"},
		{"ECN", either, "a congested switch drops the packets that it cannot mark"},
	}
	otherHosts = []cause{{address, either, "the good run says nothing about the path between these hosts"}}
	listener   = []cause{
		{serverPort, either, "the good run asked for another port"},
		{address, either, "a listener may be bound to one address only"},
		{service, either, "another service decides what to accept"},
	}
	load = []cause{
		{goodput, larger, "more traffic fills queues that the good run left empty"},
		{messageSize, larger, "longer messages arrive in longer bursts"},
	}
	timers = []cause{
		{"ACK timeout", either, "the timeout must outlast the slowest round trip"},
		{latency, larger, "answers take longer than in the good run"},
	}
	verbs    = []cause{{operations, either, "each operation needs its own permission on the QP and the memory region"}}
	receives = []cause{
		{operations, either, "SENDs and WRITEs with immediate data use up receives; other operations do not"},
		{"RNR retry count", smaller, "the sender gives up after fewer refusals"},
		{"RNR timer", either, "the timer sets what each refusal costs"},
		{"SRQ", either, "a shared receive queue can be emptied by other connections"},
		{goodput, larger, "receives are used up faster"},
	}
	buffers = []cause{{messageSize, larger, "a longer message may not fit the buffer or region that it is sent to"}}
	reads   = []cause{
		{readLimit, smaller, "the responder accepts fewer READs and atomics at once"},
		{readsOpen, larger, "more READs and atomics were open at once"},
	}
	framing = []cause{
		{"MPA CRC", either, "both sides must frame alike"},
		{"MPA markers", either, "both sides must frame alike"},
		{"MPA revision", either, "not every adapter speaks both revisions"},
	}

	// A CM message is small, so its size explains nothing.
	unreachable = slices.Concat(addressing, hops, partition, queueing[:2], otherHosts)
	silence     = slices.Concat(tooLarge, unreachable)
	crowding    = slices.Concat(queueing, load, otherHosts)
)

// causes lists for each check what can bring it about, the likeliest first.
var causes = map[string][]cause{
	"no-listener":            listener,
	"connect-rejected":       slices.Concat(listener, partition, addressing, reads[:1], framing),
	"connect-unanswered":     unreachable,
	"handshake-incomplete":   unreachable,
	"handshake-retried":      queueing,
	"connection-unused":      reads[:1],
	"no-response":            silence,
	"path-blocked":           silence,
	"ecmp-path-dead":         otherHosts,
	"peer-qp-silent":         slices.Concat(partition, addressing, []cause{{transport, either, "a QP drops packets of another transport"}}),
	"mtu-black-hole":         slices.Concat(tooLarge, []cause{{messageSize, larger, "only a long message fills a packet"}}),
	"grh-mismatch":           slices.Concat(addressing[2:3], []cause{{"hop limit", either, "a hop limit above 0 makes Linux add a GRH"}}),
	"wrong-gid":              addressing,
	"wrong-next-hop":         slices.Concat(addressing, otherHosts),
	"hop-limit-too-low":      slices.Concat(hops, otherHosts),
	"pkey-mismatch":          partition,
	"icrc-error":             otherHosts,
	"receiver-not-ready":     slices.Concat(receives, buffers),
	"credit-stall":           slices.Concat(receives[:1], []cause{{"flow control", either, "only a sender that is given credits waits for them"}}),
	"remote-access-error":    slices.Concat(verbs, buffers),
	"path-mtu-mismatch":      slices.Concat([]cause{{"path MTU", either, "both QPs must be given the same path MTU"}}, tooLarge[:1]),
	"read-depth-exceeded":    reads,
	"invalid-request":        slices.Concat(verbs, buffers, reads),
	"remote-operation-error": slices.Concat(buffers, verbs),
	"iwarp-terminate":        slices.Concat(verbs, buffers, reads),
	"iwarp-framing-error":    framing,
	"packet-loss":            crowding,
	"congestion":             crowding,
	"pfc-pause":              crowding,
	"reordering":             otherHosts,
	"ack-timeout-too-short":  timers,
	"slow-command":           storageLoad,
	"command-unanswered":     storageLoad,
}

// causesOf returns the causes of a finding, then those of its candidates.
func causesOf(f analyzer.Finding) []cause {
	all := causes[f.Check]
	for _, candidate := range f.Candidates {
		all = slices.Concat(all, causes[candidate.Check])
	}
	return all
}
