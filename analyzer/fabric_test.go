package analyzer_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

var fabricFolder = testenv.Path("testdata", "fabric")

func eachFabric(t *testing.T, test func(*testing.T, truth.Row, recording)) {
	rows, err := truth.Load(fabricFolder)
	if err != nil || len(rows) == 0 {
		t.Fatalf("%d rows, error %v", len(rows), err)
	}
	for _, row := range rows {
		t.Run(row.Case, func(t *testing.T) {
			t.Parallel()
			test(t, row, testenv.Frames(t, filepath.Join(fabricFolder, row.Case)))
		})
	}
}

// culpritsOf returns what a case's findings must name. "|" separates choices.
func culpritsOf(t *testing.T, name string) []string {
	table, err := os.ReadFile(filepath.Join(fabricFolder, "culprits.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		if columns := strings.Split(strings.TrimSpace(line), "\t"); columns[0] == name {
			return columns[1:]
		}
	}
	return nil
}

func TestFabricKnownAnswers(t *testing.T) {
	eachFabric(t, func(t *testing.T, row truth.Row, frames recording) {
		r := frames.analyzed()
		text, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		if err := row.Judge(text); err != nil {
			t.Error(err)
		}
		said := ""
		for _, f := range r.Findings {
			if said += f.Headline + "\n"; len(f.Hosts) == 0 || slices.Contains(f.Hosts, "LID 65535") {
				t.Errorf("%s has the hosts %v", f.Check, f.Hosts)
			}
			if f.Severity != analyzer.SeverityNote && !marks(&r.Subnets[0], f.Check) {
				t.Errorf("nothing in the subnet is the suspect of %s", f.Check)
			}
		}
		for _, culprit := range culpritsOf(t, row.Case) {
			if !regexp.MustCompile("(" + culprit + `)(\D|$)`).MatchString(said) {
				t.Errorf("no headline names %s:\n%s", culprit, said)
			}
		}
	})
}

func marks(s *analyzer.Subnet, check string) bool {
	return slices.ContainsFunc(s.Links, func(l analyzer.Link) bool { return l.Suspect == check }) ||
		slices.ContainsFunc(s.Nodes, func(n analyzer.Node) bool { return n.Suspect == check })
}

func TestFabricsCutAndThinned(t *testing.T) {
	eachFabric(t, func(t *testing.T, _ truth.Row, whole recording) {
		dice := diceFor(t)
		checkParts(t, whole, func(yield func(string, recording) bool) {
			for _, percent := range []int{1, 5, 30, 60, 90} {
				from, to := dice.IntN(len(whole)), dice.IntN(len(whole))
				from, to = min(from, to), max(from, to)+1
				thinned := slices.DeleteFunc(slices.Clone(whole), func(capture.Frame) bool { return dice.IntN(100) < percent })
				for _, part := range []recording{whole[:to], whole[from:], whole[from:to], thinned} {
					if !yield("frames "+part.numbers(), part) {
						return
					}
				}
			}
		})
	})
}

func TestTheMasterIsTheLastToActAsOne(t *testing.T) {
	for name, want := range map[string]string{"ok-standby": "master standby", "sm-handover": "master standby", "sm-master-hung": "master replaced"} {
		r := readNamed(t, analyzer.Options{}, filepath.Join(fabricFolder, name+".pcap.gz"))
		var states []string
		for _, m := range r.Subnets[0].Managers {
			if states = append(states, m.State); m.State == "replaced" && m.Label != r.Findings[0].Suspects[0].Name {
				t.Errorf("%s: %s is replaced, but %s", name, m.Label, r.Findings[0].Headline)
			}
		}
		if slices.Sort(states); strings.Join(states, " ") != want {
			t.Errorf("%s: got %v, want %s", name, r.Subnets[0].Managers, want)
		}
	}
}

type namesByGUID map[string]string

func (n namesByGUID) Name(address string) string { return n[address] }
func (namesByGUID) Ranks(string) []int           { return nil }

func TestNodeNameMapNamesTheFabric(t *testing.T) {
	name := filepath.Join(fabricFolder, "uplink-flapping-late.pcap.gz")
	names := namesByGUID{}
	for i, n := range readNamed(t, analyzer.Options{}, name).Subnets[0].Nodes {
		names[n.GUID] = fmt.Sprint("rack", i)
	}
	headline := readNamed(t, analyzer.Options{Names: names}, name).Findings[0].Headline
	if !regexp.MustCompile(`between rack\d+ port \d+ and rack\d+ port`).MatchString(headline) {
		t.Error(headline)
	}
}
