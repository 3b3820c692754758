package track

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"

// Every table is bounded. docs/performance.md lists these limits for users.
const (
	// DefaultMaxConnections is above the QP count of the largest jobs' hosts.
	DefaultMaxConnections = 250_000
	// maxRoutes bounds the ordered pairs of hosts whose facts are kept.
	maxRoutes = 1 << 17
	// maxRestarts bounds the reused QP numbers that a second reading is told about.
	maxRestarts = 1 << 18

	// lingering is how many closed connections stay open to their stragglers.
	lingering = 512
	// maxWindow bounds one flow's unacknowledged packets, and sharedWindowSlots
	// those of all flows. Past either, the oldest can no longer be cited.
	maxWindow         = 1 << 12
	sharedWindowSlots = 1 << 17
	// maxTrails is how many flows keep their latest trailLength packets.
	maxTrails   = 1 << 10
	trailLength = 64

	// Pairing scans the unpaired flows between two hosts. The credit, in flows
	// looked at, covers 10,000 QPs in lockstep several times over and then grows
	// with each packet, so that no input makes the work quadratic.
	initialScanCredit   = 400_000_000
	scanCreditPerPacket = 32
)

// Table names a table that gives up entries when it is full.
type Table uint8

// The tables.
const (
	FinishedConnections Table = iota
	OpenConnections
	HostPairs
	tables
)

func (t *Tracker) evictions() []record.Eviction {
	all := [tables]record.Eviction{
		FinishedConnections: {Table: "finished connections", Limit: t.config.MaxConnections},
		OpenConnections:     {Table: "open connections", Limit: t.config.MaxConnections},
		HostPairs:           {Table: "host pairs", Limit: maxRoutes},
	}
	var found []record.Eviction
	for table, e := range all {
		if e.Count = t.evicted[table]; e.Count > 0 {
			found = append(found, e)
		}
	}
	return found
}
