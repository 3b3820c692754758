// Package scenario declares what the lab records: for each case the programs,
// the fault, and the answer that each view of it should get.
//
// Soft-RoCE takes a retry count of 7 to mean for ever, where hardware gives up,
// so most failures here ask for fewer.
package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

// Scenario is one case. Its fault counts frames, so a value serves for one recording.
type Scenario struct {
	Name string
	// What is the first line of outcome.txt.
	What  string
	Run   Programs
	Fault wire.Fault
	Want  Answers
	// MidStream has each view judged a second time, without so many frames at the start of the client's tap.
	MidStream int

	IWARP bool // Soft-RoCE if false
	MTU   int  // of both hosts' interfaces; 1500 if 0
	// Setup holds a shell line for the client and one for the server, which run before the programs.
	Setup [len(wire.Sides)]string
	// Hide leaves frames out of both captures.
	Hide wire.Match
	// SnapLength is how many bytes of each frame are saved; all if 0.
	SnapLength uint32
	// NeedsReboot is set if the kernels cannot remove their RDMA devices afterwards.
	NeedsReboot bool
}

// All returns every scenario, each with a fault that has seen no frame.
func All() []Scenario {
	return slices.Concat(
		healthyPeers(),
		healthyPrograms(),
		settingUp(),
		refusals(),
		silences(),
		blackHoles(),
		slowness(),
		jobs(),
		iwarp(),
		storage(),
	)
}

// Named returns one scenario, as All does.
func Named(name string) (Scenario, error) {
	for _, s := range All() {
		if s.Name == name {
			return s, nil
		}
	}
	return Scenario{}, fmt.Errorf("no scenario is named %q; -list shows them", name)
}

// Rows returns the scenario's lines of truth.tsv.
func (s Scenario) Rows() []truth.Row {
	var rows []truth.Row
	views := []truth.View{truth.Client, truth.Server, truth.Both, truth.Mirror, truth.Hosts}
	for i, a := range []Answer{s.Want.Client, s.Want.Server, s.Want.Both, s.Want.Mirror, s.Want.Hosts} {
		if a != (Answer{}) {
			a.Case, a.View = s.Name, views[i]
			rows = append(rows, truth.Row(a))
		}
	}
	if s.MidStream == 0 {
		return rows
	}
	for _, row := range slices.Clone(rows) {
		// A connection that has been idle since its handshake is not there to count.
		row.Skip, row.Connections = s.MidStream, anyNumber
		rows = append(rows, row)
	}
	return rows
}

// Mirrored reports whether the case is one capture of several hosts, and not one for each end.
func (s Scenario) Mirrored() bool { return s.Want.Mirror != Answer{} }

// Verify says how an outcome differs from what the scenario is meant to bring
// about. A busy machine can add faults of its own, such as an ACK timeout.
func (s Scenario) Verify(text string) error {
	printed := outcome.Errors(text)
	mayFail, clean := false, true
	for _, row := range s.Rows() {
		if row.Symptom != "" && !slices.Contains(printed, row.Symptom) {
			return fmt.Errorf("the programs did not get %s", row.Symptom)
		}
		mayFail = mayFail || strings.Contains(row.Severity, "error")
		clean = clean && row.Clean()
	}
	if !mayFail && len(printed) > 0 {
		return fmt.Errorf("the programs got %s", strings.Join(printed, " and "))
	}
	if clean && outcome.Counter(text, "completer_retry_err") > 0 {
		return errors.New("a kernel sent packets again")
	}
	return nil
}
