package grade

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	reportformat "github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
)

func (c Comparison) String() string {
	switch {
	case !c.Made:
		return "not made"
	case c.Difference != nil:
		return "differs"
	}
	return "agrees"
}

func TestCompare(t *testing.T) {
	const failed = "completion status 13\ncounters: sent_pkts=9 rcvd_rnr_err=3\ncounters: sent_pkts=9 out_of_seq_request=1 send_rnr_err=4\n"
	report := func(severity, symptom string, sequence, rnr int) string {
		return fmt.Sprintf(`{"findings":[{"severity":%q,"symptom":%q}],
			"connections":[{"directions":[{"sequence_naks":%d,"rnr_naks":1},{"rnr_naks":%d}]}]}`, severity, symptom, sequence, rnr-1)
	}
	right := report("error", "IBV_WC_RNR_RETRY_EXC_ERR (13)", 1, 4)
	tests := []struct{ name, report, said, want string }{
		{"right", right, failed, "agrees, agrees"},
		{"another error", report("error", "IBV_WC_RETRY_EXC_ERR (12)", 1, 4), failed, "differs, agrees"},
		{"a warning's forecast", report("warning", "IBV_WC_RETRY_EXC_ERR (12)", 1, 4), failed, "not made, agrees"},
		{"an RNR NAK short", report("error", "", 1, 3), failed, "not made, differs"},
		{"a sequence NAK over", report("error", "", 2, 4), failed, "not made, differs"},
		{"no error and no counters", right, "counters: \n", "not made, not made"},
		{"no counts in the report", `{"connections":[{}]}`, failed, "not made, not made"},
		{"not JSON", "", failed, "differs, differs"},
	}
	for _, test := range tests {
		symptom, counters := compare([]byte(test.report), test.said, truth.Both)
		if got := fmt.Sprintf("%v, %v", symptom, counters); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestATapAnswersForItsOwnHostsErrors(t *testing.T) {
	const said = "A fault.\n\nclient$ peer\ncompletion status 12\n\nserver$ peer\nRDMA_CM_EVENT_REJECTED status 4\n"
	for view, want := range map[truth.View][]string{
		truth.Client: {"IBV_WC_RETRY_EXC_ERR"},
		truth.Server: {"RDMA_CM_EVENT_REJECTED"},
		truth.Both:   {"IBV_WC_RETRY_EXC_ERR", "RDMA_CM_EVENT_REJECTED"},
	} {
		if diff := cmp.Diff(want, errorsAt(view, said)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", view, diff)
		}
	}
}

func TestCommittedCapturesAgreeWithTheirOutcomes(t *testing.T) {
	corpus := testenv.Pcap(".")
	rows, err := truth.Load(corpus)
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, row := range rows {
		said, err := os.ReadFile(filepath.Join(corpus, row.Case, outcome.FileName))
		if err != nil {
			t.Fatal(err)
		}
		symptom, counters := compare(reportOn(t, corpus, row), string(said), row.View)
		if err := errors.Join(symptom.Difference, counters.Difference); err != nil {
			t.Errorf("%s: %v", row, err)
		}
		if symptom.Made {
			compared++
		}
	}
	if compared == 0 {
		t.Error("no symptom was compared")
	}
}

func reportOn(t *testing.T, corpus string, row truth.Row) []byte {
	t.Helper()
	files, err := row.Files(corpus, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	result, err := analyzer.ReadFiles(t.Context(), files, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text bytes.Buffer
	if err := reportformat.JSON(&text, result); err != nil {
		t.Fatal(err)
	}
	return text.Bytes()
}

func TestTable(t *testing.T) {
	of := func(name string, view truth.View, checks string) Case {
		return Case{Row: truth.Row{Case: name, View: view, Checks: checks}, Synthetic: view == truth.File}
	}
	results := Results{
		{Case: of("loss", truth.Client, "packet-loss"), Compared: true, Flagged: true, Counters: Comparison{Made: true}},
		{Case: of("loss", truth.Server, "packet-loss"), Compared: true, Miss: errors.New("missed packet-loss")},
		{Case: of("ok", truth.Client, truth.Silence), Compared: true, Miss: truth.ErrFalseAlarm},
		{Case: of("loss", truth.Both, "packet-loss"), Counters: Comparison{true, errors.New("3 sequence NAKs")}},
		{Case: of("ok.pcap", truth.File, truth.Silence), Compared: true, Flagged: true},
	}
	const want = `loss/server: missed packet-loss
ok/client: false alarm
loss/both: 3 sequence NAKs

| Captures | Rows right | Faults named | False alarms | tshark flags, of faulty | tshark flags, of clean |
|---|--:|--:|--:|--:|--:|
| Real, one capture | 1 of 3 | 1 of 2 | 1 | 1 of 2 | 0 of 1 |
| Real, both ends | 1 of 1 | 1 of 1 | 0 | not measured | not measured |
| Synthetic | 1 of 1 | not measured | 0 | not measured | 1 of 1 |

Reports whose symptom is the error that the programs printed: not measured
Reports whose NAK and RNR NAK counts are the kernels': 1 of 2
`
	if diff := cmp.Diff(want, results.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	for i, want := range []bool{true, false, false, false, true} {
		if got := results[i : i+1].Right(); got != want {
			t.Errorf("%s: right is %v, want %v", results[i].Row, got, want)
		}
	}
}

func TestExpertFlags(t *testing.T) {
	grader := Grader{tshark: testenv.Program(t, "tshark"), scratch: t.TempDir()}
	// Every version warns of a TCP reset.
	for name, want := range map[string]bool{"iwarp-no-listener": true, "cm-no-arp": false} {
		if got, err := grader.expertFlags(t.Context(), testenv.Pcap(name+"/client.pcap")); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}
