package track

// Every table is bounded. docs/performance.md lists these limits for users.
const (
	// DefaultMaxConnections is above the QP count of the largest jobs' hosts.
	DefaultMaxConnections = 250_000
	// maxRoutes bounds the ordered pairs of hosts whose facts are kept.
	maxRoutes = 1 << 17
	// maxContacts bounds the pairs for which TCP and ICMP are noted.
	maxContacts = 1 << 15
	// maxNeighbors bounds the addresses for which ARP and neighbour discovery are followed.
	maxNeighbors = 1 << 15
	// maxOpenMADs is far above what a subnet manager keeps in flight.
	maxOpenMADs = 1 << 14
	// maxFailedMADs and recentMADs bound the exchanges that are kept for the report.
	maxFailedMADs = 1 << 12
	recentMADs    = 1 << 8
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
	OpenMADs
	FailedMADs
	Neighbors
	tables
)

// Eviction counts the entries that a table gave up.
type Eviction struct {
	Table string
	Limit int
	Count uint64
}

func (t *Tracker) evictions() []Eviction {
	all := [tables]Eviction{
		FinishedConnections: {Table: "finished connections", Limit: t.config.MaxConnections},
		OpenConnections:     {Table: "open connections", Limit: t.config.MaxConnections},
		HostPairs:           {Table: "host pairs", Limit: maxRoutes},
		OpenMADs:            {Table: "open MADs", Limit: maxOpenMADs},
		FailedMADs:          {Table: "failed MADs", Limit: maxFailedMADs},
		Neighbors:           {Table: "neighbour addresses", Limit: maxNeighbors},
	}
	var found []Eviction
	for table, e := range all {
		if e.Count = t.evicted[table]; e.Count > 0 {
			found = append(found, e)
		}
	}
	return append(found, t.streams.evictions()...)
}
