// Package ledger holds what the trackers of one vantage point share: their
// settings and budgets, the counts, the recent packets and the finished connections.
package ledger

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/command"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/meter"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

const (
	// TimeWait is how many closed connections stay open to their late packets.
	TimeWait = 512
	// MaxTrails is how many flows keep their latest TrailLength packets.
	MaxTrails = 1 << 10
	// TrailLength is enough for a screen of ladder.
	TrailLength = 64
	// EvictionShare is the part of a full table that goes at once, which spreads the cost of choosing.
	EvictionShare = 8
)

// Config adjusts tracking.
type Config struct {
	// NodeName, unless nil, returns the user's name for a GUID, or "".
	NodeName func(guid string) string
	// IWARPPorts are TCP ports, beyond the well-known ones, on which a SYN counts as RDMA.
	IWARPPorts []uint16
	// Service, unless nil, is the storage protocol of every connection whose commands can be read as its.
	Service ulp.Protocol
	// MaxConnections bounds the finished connections that are kept, and likewise the open ones.
	MaxConnections int
	// Files is how many captures are analysed together, and so share the budgets for measuring.
	Files int
	// ScanCredit, unless 0, is the budget that pairing starts with.
	ScanCredit int
	// Trails keeps the latest packets of connections, for input that cannot be read twice.
	Trails bool
	// Replay marks a second reading, which yields a Sighting for each packet.
	// Restarts is then the first reading's Snapshot.Restarts.
	Replay   bool
	Restarts map[record.Ref]bool
}

// Ledger is shared by the trackers of one vantage point, on one goroutine.
type Ledger struct {
	Config
	// Counts are those of the file that is being read.
	Counts *record.CaptureCounts
	// Sighting is what became of the latest packet. It needs Config.Replay.
	Sighting record.Sighting
	// Stalled is set once any stall has begun.
	Stalled bool
	Holes   record.Holes

	Finished []*record.Connection
	// openTrails and finishedTrails count those that are kept.
	openTrails, finishedTrails int

	Meters   meter.Budget
	Recent   Duplicates
	Commands command.Tracker
}

// TakeTrail reports whether a new flow may keep its latest packets. If so, ReturnTrail must follow.
func (l *Ledger) TakeTrail() bool {
	if !l.Trails || l.openTrails == MaxTrails {
		return false
	}
	l.openTrails++
	return true
}

// ReturnTrail frees what TakeTrail gave.
func (l *Ledger) ReturnTrail() { l.openTrails-- }

// Keep takes in a finished connection, unless this is a replay: the first reading has its record.
func (l *Ledger) Keep(c *record.Connection) {
	if l.Replay {
		return
	}
	if c.Trail != nil && l.finishedTrails >= MaxTrails {
		c.Trail = nil
	} else if c.Trail != nil {
		l.finishedTrails++
	}
	l.Meters.Keep(c)
	if n := len(l.Finished); n == cap(l.Finished) {
		l.Finished = slices.Grow(l.Finished, n) // append grows by a quarter, which leaves more garbage
	}
	l.Finished = append(l.Finished, c)
}

// Forget drops the first n finished connections.
func (l *Ledger) Forget(n int) {
	for _, c := range l.Finished[:n] {
		l.Meters.Forget(c)
		if c.Trail != nil {
			l.finishedTrails--
		}
	}
	l.Finished = slices.Delete(l.Finished, 0, n)
}

// ByInterest puts first the connections that can best be spared.
func ByInterest(a, b *record.Connection) int {
	switch {
	case a.Uneventful() == b.Uneventful():
		return 0
	case a.Uneventful():
		return -1
	}
	return 1
}
