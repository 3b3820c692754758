package analyzer

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// streamFilter selects an iWARP connection's frames in the capture where it begins.
func streamFilter(*track.Connection) string { return "" }

// describeStream fills in an iWARP connection's parameters, private data and lost time.
func (*Detail) describeStream(*check.Subject) {}
