package scenario_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/scenario"
)

func committedOutcome(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(testenv.Pcap(name + "/" + outcome.FileName))
	if err != nil {
		t.Fatalf("%v; run go run ./lab -update %s", err, name)
	}
	return string(text)
}

func TestCommittedAnswersAreTheDeclaredOnes(t *testing.T) {
	committed, err := truth.Load(testenv.Pcap("."))
	if err != nil {
		t.Fatal(err)
	}
	var declared []truth.Row
	names := map[string]bool{}
	for _, s := range scenario.All() {
		if names[s.Name] || len(s.Rows()) == 0 {
			t.Errorf("%s is declared twice, or has no answer", s.Name)
		}
		names[s.Name] = true
		declared = append(declared, s.Rows()...)
	}
	if diff := cmp.Diff(committed, declared); diff != "" {
		t.Errorf("-committed +declared:\n%s", diff)
	}
}

func TestCommittedRecordingsAreOfTheDeclaredScenarios(t *testing.T) {
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	for _, s := range scenario.All() {
		text := committedOutcome(t, s.Name)
		wanted := []string{s.What, "client$ " + s.Run.Client, "server$ " + s.Run.Server}
		for _, step := range s.Run.Then {
			wanted = append(wanted, "$ "+step.Line)
		}
		for _, want := range wanted {
			if !strings.Contains(words(text), words(want)) {
				t.Errorf("the recording of %s lacks %q", s.Name, want)
			}
		}
		if err := s.Verify(text); err != nil {
			t.Errorf("%s: %v", s.Name, err)
		}
	}
}

func TestVerifyRefusesTheOutcomeOfAnotherFault(t *testing.T) {
	for _, test := range []struct{ scenario, outcome, want string }{
		{"link-down", "rnr-exceeded", "did not get IBV_WC_RETRY_EXC_ERR"},
		{"loss-writes", "link-down", "got IBV_WC_RETRY_EXC_ERR"},
		{"ok-write", "loss-writes", "sent packets again"},
	} {
		s, err := scenario.Named(test.scenario)
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Verify(committedOutcome(t, test.outcome)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s with the outcome of %s: got %v, want %q", test.scenario, test.outcome, err, test.want)
		}
	}
}
