package analyzer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Stats says what moved and how fast. docs/stats.md gives the method. Its slices are never nil,
// and but for the commands have the busiest first. [Report.ConnectionStats] has the same for one connection.
type Stats struct {
	Schema  int     `json:"schema"`
	Partial bool    `json:"partial"`
	Total   Figures `json:"total"`
	// Timeline is that of Total.
	Timeline Timeline `json:"timeline"`
	// Hosts has what each host sent, and Pairs what it sent to each other host.
	Hosts []HostStats `json:"hosts"`
	Pairs []PairStats `json:"pairs"`
	// SourcePorts divides each RoCE v2 pair's bytes by the UDP source port, by which switches choose a path.
	SourcePorts []SourcePortStats `json:"source_ports"`
	Commands    []CommandStats    `json:"commands"`
}

// Figures describe what one sender, or several together, sent. The data of a READ is sent by the side that responds.
type Figures struct {
	// Bytes is the payload that was delivered, each byte once, whether or not the capture has it.
	Bytes uint64 `json:"sent_bytes"`
	// Estimated is set if some of Bytes was worked out from sequence numbers, or was not seen to be acknowledged.
	Estimated bool `json:"estimated"`
	// Approximate is set if the other figures rest on a sample, or on traffic that is taken to have been even.
	Approximate bool `json:"approximate"`
	// Active is the time in which data was on its way: idle spells are left out.
	Active time.Duration `json:"active_ns"`
	// Rate is in bytes a second while active, and PeakRate in the busiest millisecond. They are 0 if unknown.
	Rate      float64      `json:"active_send_rate"`
	PeakRate  float64      `json:"peak_send_rate"`
	Messages  MessageSizes `json:"messages"`
	RoundTrip RoundTrip    `json:"round_trip"`
	// Packets counts the requests and READ responses in the capture. The three shares are of them, from 0 to 1.
	Packets     uint64  `json:"packets"`
	ResentShare float64 `json:"resent_share"`
	MarkedShare float64 `json:"ecn_marked_share"`
	CNPShare    float64 `json:"cnp_share"`
	// Timeline is the bytes against time.
	Timeline Timeline `json:"-"`
}

// MessageSizes describes messages by their bytes. P50 and Max are 0 if no size is known.
type MessageSizes struct {
	Count uint64 `json:"count"`
	Mean  uint64 `json:"mean_bytes"`
	P50   uint64 `json:"p50_bytes"`
	Max   uint64 `json:"max_bytes"`
}

// RoundTrip describes the times from a request to its response, at the point of capture. Resent requests are left out.
type RoundTrip struct {
	Samples uint64        `json:"samples"`
	P50     time.Duration `json:"p50_ns"`
	P99     time.Duration `json:"p99_ns"`
	Max     time.Duration `json:"max_ns"`
	// MaxCapture and MaxFrame are the request that waited longest. The frame is 0 if unknown.
	MaxCapture int    `json:"max_capture"`
	MaxFrame   uint64 `json:"max_frame"`
}

// HostStats is what one host sent.
type HostStats struct {
	Address string `json:"address"`
	Figures
	ReceivedBytes uint64 `json:"received_bytes"`
}

// PairStats is what one host sent to another.
type PairStats struct {
	From string `json:"from"`
	To   string `json:"to"`
	Figures
}

// SourcePortStats is what one host sent to another from one UDP port.
type SourcePortStats struct {
	From        string `json:"from"`
	To          string `json:"to"`
	Port        uint16 `json:"port"`
	Connections int    `json:"connections"`
	Bytes       uint64 `json:"sent_bytes"`
	// Share is its part of the pair's bytes, from 0 to 1.
	Share float64 `json:"share"`
}

// Total returns the figures of all connections together, for less work than [Report.Stats].
func (r *Report) Total() Figures {
	var total sum
	for i := range r.Connections {
		for _, s := range r.Connections[i].outflows(r.window) {
			total.add(&s)
		}
	}
	return total.figures()
}

// Delivered returns the Bytes of [Report.ConnectionStats], for less work.
func (r *Report) Delivered(c *Connection) uint64 {
	if r.window == (window{}) || r.Saved {
		return c.Bytes
	}
	both := c.outflows(r.window)
	return whole(both[record.Client].bytes + both[record.Server].bytes)
}

// Stats works out the figures of the report's connections. After [Report.Select], they keep to its Since and Until.
// A report that is Saved has none.
func (r *Report) Stats() *Stats {
	type pair struct{ from, to string }
	type path struct {
		pair
		port uint16
	}
	var total sum
	hosts, pairs, ports, received := sums[string]{}, sums[pair]{}, map[path]SourcePortStats{}, map[string]float64{}
	for i := range r.Connections {
		c := &r.Connections[i]
		ends := [2]string{c.Client.Address, c.Server.Address}
		for role, s := range c.outflows(r.window) {
			between := pair{ends[role], ends[record.Role(role).Peer()]}
			total.add(&s)
			hosts.of(between.from).add(&s)
			received[between.to] += s.bytes
			if s.packets > 0 || s.bytes > 0 {
				pairs.of(between).add(&s)
			}
			if key := (path{between, s.port}); s.port != 0 && s.bytes > 0 {
				ports[key] = SourcePortStats{From: key.from, To: key.to, Port: key.port, Connections: ports[key].Connections + 1, Bytes: ports[key].Bytes + whole(s.bytes)}
			}
		}
	}
	stats := &Stats{
		Schema: Schema, Partial: r.Partial, Total: total.figures(), Commands: r.commandStats(),
		Hosts: []HostStats{}, Pairs: []PairStats{}, SourcePorts: slices.AppendSeq([]SourcePortStats{}, maps.Values(ports)),
	}
	stats.Timeline = stats.Total.Timeline
	for address, s := range hosts {
		stats.Hosts = append(stats.Hosts, HostStats{address, s.figures(), whole(received[address])})
	}
	for key, s := range pairs {
		stats.Pairs = append(stats.Pairs, PairStats{key.from, key.to, s.figures()})
	}
	for i := range stats.SourcePorts {
		p := &stats.SourcePorts[i]
		p.Share = share(float64(p.Bytes), pairs[pair{p.From, p.To}].bytes)
	}
	stats.sort()
	return stats
}

// CountRoundTrips sorts the round trips of the connections that were measured by some ascending bounds, which hold to
// within 3%. Each count is of those up to a bound and above the one before, and the last is of the rest. Total is their sum.
func (r *Report) CountRoundTrips(bounds []time.Duration) (counts []uint64, total time.Duration) {
	counts, limits := make([]uint64, len(bounds)+1), make([]uint64, len(bounds))
	for i, bound := range bounds {
		limits[i] = uint64(max(bound, 0))
	}
	for i := range r.Connections {
		for _, s := range r.Connections[i].outflows(r.window) {
			if s.times != nil {
				total += time.Duration(s.times.Divide(limits, counts))
			}
		}
	}
	return counts, total
}

func (s *Stats) sort() {
	slices.SortFunc(s.Hosts, func(a, b HostStats) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Address, b.Address))
	})
	slices.SortFunc(s.Pairs, func(a, b PairStats) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	slices.SortFunc(s.SourcePorts, func(a, b SourcePortStats) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Port, b.Port))
	})
}

type sums[K comparable] map[K]*sum

func (m sums[K]) of(key K) *sum {
	if m[key] == nil {
		m[key] = new(sum)
	}
	return m[key]
}
