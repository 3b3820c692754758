package scenario

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

func TestMidStreamRepeatsEachRow(t *testing.T) {
	s := Scenario{Name: "slow", Want: Answers{Server: warns("slow-command").blaming(serverIPv4)}, MidStream: 90}
	whole := truth.Row{Case: "slow", View: truth.Server, Severity: "warning", Checks: "slow-command", Connections: 1, Unhealthy: 1, Suspect: serverIPv4}
	cut := whole
	cut.Skip, cut.Connections = 90, truth.NotJudged
	if diff := cmp.Diff([]truth.Row{whole, cut}, s.Rows()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
