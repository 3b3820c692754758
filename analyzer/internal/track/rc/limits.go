package rc

// Every table is bounded. docs/performance.md lists these limits for users.
const (
	// MaxHostPairs bounds the ordered pairs of hosts whose facts are kept.
	MaxHostPairs = 1 << 17
	// MaxRestarts bounds the reused QP numbers that a second reading is told about.
	MaxRestarts = 1 << 18
	// MaxWindow bounds one flow's unacknowledged packets. Past it, the oldest can no longer be cited.
	MaxWindow = 1 << 12
	// SharedWindowSlots bounds those of all flows likewise.
	SharedWindowSlots = 1 << 17

	// Pairing scans the unpaired flows between two hosts. The credit, in flows
	// looked at, covers 10,000 QPs in lockstep several times over and then grows
	// with each packet, so that no input makes the work quadratic.
	initialScanCredit   = 400_000_000
	scanCreditPerPacket = 32
)
