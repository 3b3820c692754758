package track

// The limits, for the tests that exceed them.
const (
	MaxRoutes         = maxRoutes
	MaxRestarts       = maxRestarts
	Lingering         = lingering
	MaxWindow         = maxWindow
	SharedWindowSlots = sharedWindowSlots
	MaxTrails         = maxTrails
)

// SpendScanCredit brings on the state of a tracker that has scanned all that it may.
func (t *Tracker) SpendScanCredit() { t.scanCredit = 0 }
