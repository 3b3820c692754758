package analyzer

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// window is the time that figures keep to, on the report's clock. A bound that is 0 is none.
type window struct{ since, until int64 }

// narrow keeps the report's figures to the time between since and until, either of which may be zero.
func (r *Report) narrow(since, until time.Time) {
	if !since.IsZero() {
		r.window.since = max(r.window.since, since.UnixNano())
	}
	if !until.IsZero() && (r.window.until == 0 || until.UnixNano() < r.window.until) {
		r.window.until = until.UnixNano()
	}
}

// clip returns what lies in the window of the time between from and to, and what part of the whole that is.
func (w window) clip(from, to int64) (start, end int64, part float64) {
	start, end = from, to
	if w.since != 0 {
		start = max(start, w.since)
	}
	if w.until != 0 {
		end = min(end, w.until)
	}
	switch {
	case end < start:
		return start, start, 0
	case start == from && end == to:
		return start, end, 1
	}
	return start, end, float64(end-start) / float64(to-from)
}

// counts are those figures that add up.
type counts struct {
	bytes, messages, packets, resent, marked, cnps, roundTrips float64
	estimated, approximate                                     bool
}

// outflow is what one side of a connection sent within a window. The trackers' counts give its totals,
// and its timeline, if it has one, says when.
type outflow struct {
	counts
	// spans are the buckets of a timeline. Without one there is only even, over all the time that it sent.
	spans []span
	even  span
	// sending and waiting are parts of its active time.
	sending, waiting time.Duration
	usage            *record.Usage
	// thin is set if the capture lacks some of its packets, or their responses.
	thin bool
	// times holds the round trips, if they were measured.
	times       *record.Histogram
	mean, worst record.RoundTrip
	port        uint16
}

// outflows returns what the client sent, and what the server sent.
func (c *Connection) outflows(w window) (both [2]outflow) {
	views := c.joined.Views()
	if views.Setup.Connection == nil {
		return both
	}
	fullest := [2]join.View{c.joined.Fullest(record.Client, views.Witness[record.Client]), c.joined.Fullest(record.Server, views.Witness[record.Server])}
	for _, r := range record.Roles {
		s, own, reader := &both[r], fullest[r].Sides[r].Requests, fullest[r.Peer()].Sides[r.Peer()].Requests
		if own == record.NoRequests && reader.Verbs[record.Read] == (record.Count{}) {
			continue
		}
		read, fetched := own.Moved(record.Read), reader.Moved(record.Read)
		s.bytes, s.messages = float64(own.Bytes()-read.Bytes+fetched.Bytes), float64(fetched.Messages)
		for _, v := range [...]record.Verb{record.Send, record.Write, record.Atomic} {
			s.messages += float64(own.Moved(v).Messages)
		}
		s.thin = own.Bytes() > read.Bytes && own.Estimated() || fetched.Bytes > 0 && reader.Estimated()
		s.estimated = s.thin
		// The record that has most of the data says when it left, and the one nearest to the sender how long it waited.
		carrier, waiter := fullest[r], views.Witness[r]
		if 2*float64(fetched.Bytes) > s.bytes {
			carrier = fullest[r.Peer()]
		}
		if waiter.Sides[r].Requests.Latency.Count == 0 {
			waiter = fullest[r]
		}
		s.place(carrier, r, views.Clocks, w)
		s.time(waiter, r, views.Clocks, w)
	}
	return both
}

// onReportClock returns a function that turns a record's times into the report's.
func onReportClock(v join.View, clocks join.Clocks) func(int64) int64 {
	return func(t int64) int64 { return clocks.Time(record.Moment{Frame: v.First.Frame, Time: t}) }
}

// place spreads the sender's totals over time, and keeps what lies in the window.
func (s *outflow) place(v join.View, r record.Role, clocks join.Clocks, w window) {
	side, reader := &v.Sides[r], v.Sides[r.Peer()].Requests
	own, a := side.Requests, side.Requests.Anomalies
	s.packets, s.resent, s.marked, s.cnps = float64(own.Packets), float64(a.Retransmitted), float64(a.Marked.Count), float64(a.CNPs.Count)
	if side.Wire.Fabric == packet.RoCEv2 {
		s.port = side.Wire.SrcPort
	}
	if s.usage = side.Usage; s.usage != nil && s.placeBuckets(a.Open != nil || a.FatalNAK != nil, &v.At.Busy, onReportClock(v, clocks), w) {
		return
	}
	first, last, waits := own.First, own.Progress, own.Latency.Sum
	if reader.Verbs[record.Read].Bytes > 0 {
		first, last, waits = v.First, side.Last, waits+reader.Latency.Sum
		if v.Stream == nil && side.Packets > own.Packets {
			s.packets = float64(side.Packets)
		}
	} else if !last.Seen() {
		last = side.Last
	}
	if !first.Seen() {
		first = v.First
	}
	from, to := clocks.Time(first), clocks.Time(record.Later(first, last))
	active := record.ActiveTime(from, to, uint64(s.packets), waits)
	start, end, part := w.clip(from, max(from, to))
	s.scale(part, part, part, part, part)
	s.even, s.waiting = span{from: start, to: end, active: scaled(active, part), bytes: s.bytes}, scaled(min(waits, active), part)
	if s.even.spells = float64(record.Spells(start, end, s.even.active, whole(s.messages))); s.even.spells > 0 {
		s.even.busy = v.At.Busy.Share(first.Time, last.Time)
	}
	s.approximate, s.estimated = s.packets > 1, s.estimated || part > 0 && part < 1
}

// placeBuckets is place for a side that was measured. It reports whether the timeline has the sender's data.
func (s *outflow) placeBuckets(unfinished bool, busy *record.Busy, clock func(int64) int64, w window) bool {
	buckets := s.usage.Timeline.Buckets
	var all, within counts
	var unseen float64
	for i := range buckets {
		b := &buckets[i]
		all.addBucket(b, 1)
		all.bytes, unseen = all.bytes+float64(b.Bytes), unseen+float64(b.Unseen)
	}
	if all.bytes == 0 && s.bytes > 0 {
		return false
	}
	// What the capture lacks goes where its PSNs were skipped. What was not delivered comes off the end.
	perUnseen, factor := 0.0, 1.0
	switch missing := s.bytes - all.bytes; {
	case missing > 0 && unseen > 0:
		perUnseen = missing / unseen
	case missing > 0, missing < 0 && !unfinished:
		factor = s.bytes / all.bytes
	}
	left := s.bytes
	s.spans = make([]span, 0, len(buckets))
	for i := range buckets {
		b := &buckets[i]
		bytes := min(left, float64(b.Bytes)*factor+float64(b.Unseen)*perUnseen)
		left -= bytes
		from := clock(b.From)
		start, end, part := w.clip(from, from+b.To-b.From)
		if part == 0 {
			continue
		}
		within.addBucket(b, part)
		within.bytes, s.estimated = within.bytes+bytes*part, s.estimated || part < 1 && bytes > 0
		s.sending, s.waiting = s.sending+scaled(b.Sending, part), s.waiting+scaled(b.Waiting, part)
		if s.bytes > 0 {
			s.spans = append(s.spans, span{start, end, scaled(b.Active, part), bytes * part, float64(b.Spells) * part, busy.Share(b.From, b.To)})
		}
	}
	s.packets = max(s.packets, all.packets) // with READ responses
	if w != (window{}) {
		packets := share(within.packets, all.packets)
		part := func(within, all float64) float64 {
			if all == 0 {
				return packets
			}
			return within / all
		}
		s.scale(part(within.bytes, s.bytes), packets, part(within.resent, all.resent), part(within.marked, all.marked), part(within.cnps, all.cnps))
	}
	return true
}

func (c *counts) addBucket(b *record.Bucket, part float64) {
	c.packets, c.resent = c.packets+float64(b.Packets)*part, c.resent+float64(b.Resent)*part
	c.marked, c.cnps = c.marked+float64(b.Marked)*part, c.cnps+float64(b.CNPs)*part
}

func (c *counts) scale(bytes, packets, resent, marked, cnps float64) {
	c.bytes, c.messages, c.packets = c.bytes*bytes, c.messages*bytes, c.packets*packets
	c.resent, c.marked, c.cnps = c.resent*resent, c.marked*marked, c.cnps*cnps
}

// time takes the round trips that lie in the window.
func (s *outflow) time(v join.View, r record.Role, clocks join.Clocks, w window) {
	side := &v.Sides[r]
	latency := &side.Requests.Latency
	if latency.Count == 0 {
		return
	}
	_, _, part := w.clip(clocks.Time(v.First), clocks.Time(v.Last))
	if side.Usage == nil || side.Usage.RoundTrips.Count == 0 {
		if s.roundTrips = float64(latency.Count) * part; part > 0 {
			s.mean.Time, s.worst.Time, s.approximate = latency.Mean(), latency.Max, s.approximate || latency.Count > 1
		}
		return
	}
	s.times, s.roundTrips = &side.Usage.RoundTrips, float64(latency.Count)
	if part < 1 {
		s.times = new(record.Histogram)
	}
	clock := onReportClock(v, clocks)
	for i := range side.Usage.Timeline.Buckets {
		b := &side.Usage.Timeline.Buckets[i]
		if _, _, inside := w.clip(clock(b.From), clock(b.To)); inside == 0 || b.RoundTrips == 0 {
			continue
		}
		if b.Worst.Time >= s.worst.Time {
			s.worst = b.Worst
		}
		if part < 1 {
			s.times.Add(uint64(b.Worst.Time))
			s.times.AddMany(uint64(b.Typical.Time), b.RoundTrips-1)
			s.approximate = s.approximate || b.RoundTrips > 1
		}
	}
	if part < 1 {
		s.roundTrips = float64(s.times.Count)
	} else if latency.Max > s.worst.Time { // from before it was measured
		s.worst = record.RoundTrip{Time: latency.Max}
	}
}

func scaled(d time.Duration, part float64) time.Duration {
	return time.Duration(math.Round(float64(d) * part))
}

func whole(x float64) uint64 { return uint64(math.Round(x)) }

func share(part, all float64) float64 {
	if all <= 0 {
		return 0
	}
	return min(part/all, 1)
}

func perSecond(bytes float64, d time.Duration) float64 {
	if d <= 0 {
		return 0
	}
	return bytes / d.Seconds()
}
