package meter

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// These limits hold for each vantage point. docs/stats.md lists them for users.
const (
	// firstFlows are measured from their first packet, which covers small captures whole.
	firstFlows = 64
	// busyPackets is how many packets a later flow sends before it is measured.
	busyPackets = 128
	// maxMeters bounds the open flows that are measured.
	maxMeters = 256
	// sharedBuckets bounds the timelines of the open flows together, and likewise those of the finished: 1 MB each.
	sharedBuckets = 1 << 13
	// Beyond fullShares captures each gets less of that, down to what one timeline may take.
	fullShares = 8
	// histogramBuckets is about the room that a flow's histograms take, in buckets.
	histogramBuckets = 16
)

// Budget is what the meters of one vantage point share. The zero value has given nothing out.
type Budget struct {
	// Captures is how many are analysed together.
	Captures int

	made, open int
	// buckets is the room that the open timelines may still take, and kept what the finished hold.
	buckets, kept int
	// busy holds the runs of data before the latest, which lasts from began to last. It has drawn on busyBuckets.
	began, last int64
	busy        record.Timeline
	busyBuckets int
}

func (b *Budget) share() int {
	return max(sharedBuckets*fullShares/max(b.Captures, fullShares), record.MaxBuckets)
}

// Tick notes a packet of any flow, measured or not.
func (b *Budget) Tick(now int64) {
	if now-b.last > int64(record.IdleSpell) {
		b.wake(now)
	}
	b.last = now
}

func (b *Budget) wake(now int64) {
	if b.began == 0 {
		b.busyBuckets = record.MaxBuckets
	} else {
		b.busy.Extend(b.last, time.Duration(max(0, b.last-b.began)), &b.busyBuckets)
	}
	b.began = now
}

// Busy returns when there were packets.
func (b *Budget) Busy() record.Busy {
	ended := *b
	ended.busy.Buckets = slices.Clone(b.busy.Buckets)
	ended.wake(0)
	return record.BusyOf(&ended.busy)
}

// Admits reports whether a flow that has sent so many packets is to be measured.
func (b *Budget) Admits(packets uint64) bool {
	return b.made < firstFlows || packets >= busyPackets && b.open < maxMeters
}

// New returns a meter for a flow that has sent some packets and bytes since a time. Release must follow.
func (b *Budget) New(since, now int64, packets, bytes uint64) *Meter {
	if b.made == 0 {
		b.buckets = b.share()
	}
	b.made, b.open = b.made+1, b.open+1
	m := &Meter{budget: b}
	if bytes > 0 {
		bucket := m.usage.Timeline.Extend(now, record.ActiveTime(since, now, packets, 0), &b.buckets)
		bucket.Spells = record.Spells(since, now, bucket.Active, packets)
		bucket.From, bucket.Packets, bucket.Bytes = min(since, now), packets, bytes
	}
	return m
}

// Release frees what New gave. The meter may be nil.
func (b *Budget) Release(m *Meter) {
	if m != nil {
		b.open, b.buckets = b.open-1, b.buckets+m.usage.Timeline.Drawn()
	}
}

// Keep charges for the measurements of a finished connection, or drops them if there is no room.
func (b *Budget) Keep(c *record.Connection) {
	for i := range c.Sides {
		if side := &c.Sides[i]; b.kept+weight(side.Usage) > b.share() {
			side.Usage = nil
		} else {
			b.kept += weight(side.Usage)
		}
	}
}

// Forget undoes Keep.
func (b *Budget) Forget(c *record.Connection) {
	b.kept -= weight(c.Sides[record.Client].Usage) + weight(c.Sides[record.Server].Usage)
}

func weight(u *record.Usage) int {
	if u == nil {
		return 0
	}
	return len(u.Timeline.Buckets) + histogramBuckets
}
