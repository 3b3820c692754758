package ledger

import (
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

func TestAReplayKeepsNoFinishedConnection(t *testing.T) {
	for replay, want := range map[bool]int{false: 1, true: 0} {
		l := &Ledger{Config: Config{Replay: replay}}
		if l.Keep(new(record.Connection)); len(l.Finished) != want {
			t.Errorf("with Replay %v, %d were kept", replay, len(l.Finished))
		}
	}
}
