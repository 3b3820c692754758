package applog

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

const corpus = "../../testdata/pcaps"

// TestLab gives what the lab's programs and kernels printed to each view of each scenario.
func TestLab(t *testing.T) {
	rows, err := truth.Load(corpus)
	if err != nil {
		t.Fatal(err)
	}
	landed := map[string]bool{}
	for _, row := range rows {
		output, err := os.ReadFile(filepath.Join(corpus, row.Case, "outcome.txt"))
		if err != nil {
			continue // a synthetic case
		}
		files, err := row.Files(corpus, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		report, err := analyzer.ReadFiles(t.Context(), files, analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if saved, err := json.Marshal(report); err != nil || row.Judge(saved) != nil {
			continue // a wrong diagnosis is for the analyzer's tests to report
		}
		_, printed, _ := strings.Cut(string(output), "\n") // after the scenario's description
		all, _ := read(t, printed).Errors()
		if row.Symptom != "" && (len(all) == 0 || all[0].Role != Cause) {
			t.Errorf("%v: no error was recognised", row)
		}
		for i, e := range all {
			if e.Role != Cause {
				continue
			}
			m := NewMatcher(report, nil).Match(e)
			if m.By&ByStatus == 0 && !row.Faulty() {
				continue // this tap cannot see the fault, and nothing is claimed
			}
			if m.By&ByStatus == 0 || !slices.Contains(strings.Split(strings.ReplaceAll(row.Checks, truth.Unsure, ""), "|"), m.Findings[0].Check) {
				t.Errorf("%v: %q lands by %q on %+v", row, e.Text, m.By.Words(), m.Findings)
				continue
			}
			// Only a storage controller, with its several queues, may fit more than one.
			for _, c := range m.Connections {
				hasQP := e.Local.QP == 0 || slices.Contains([]uint32{c.Client.QP, c.Server.QP}, e.Local.QP) || c.Client.QP == 0
				if !c.Verdict.Troubled() || !hasQP || len(m.Connections) > 1 && c.Service == "" {
					t.Errorf("%v: %q lands on %+v", row, e.Text, c)
				}
			}
			if i == 0 {
				landed[row.Case] = true
			}
		}
	}
	t.Logf("%d scenarios landed", len(landed))
	if len(landed) < 40 {
		t.Errorf("only %d scenarios landed", len(landed))
	}
}

func TestMatch(t *testing.T) {
	start := time.Date(2026, 3, 1, 14, 0, 0, 0, time.UTC)
	end := func(host int, qp uint32) analyzer.Endpoint {
		return analyzer.Endpoint{Address: fmt.Sprint("192.0.2.", host), QP: qp}
	}
	failed := func(check string, id int) analyzer.Finding {
		return analyzer.Finding{Check: check, Severity: analyzer.SeverityError, Connections: []int{id}}
	}
	report := &analyzer.Report{
		Captures: []analyzer.Capture{{Start: start, End: start.Add(10 * time.Second)}},
		Connections: []analyzer.Connection{
			{ID: 1, Client: end(1, 17), Server: end(2, 18), Verdict: analyzer.VerdictHealthy},
			{ID: 2, Client: end(1, 18), Server: end(3, 19), Verdict: analyzer.VerdictFailed},
			{ID: 3, Client: end(4, 0), Server: end(5, 20), Verdict: analyzer.VerdictFailed},
			{ID: 4, Client: end(1, 21), Server: end(3, 22), Verdict: analyzer.VerdictFailed},
			{ID: 5, Client: end(1, 23), Server: end(6, 24), Verdict: analyzer.VerdictDegraded},
		},
		Findings: []analyzer.Finding{
			failed("no-response", 2), failed("path-blocked", 3), failed("remote-access-error", 4),
			{Check: "packet-loss", Severity: analyzer.SeverityWarning, Connections: []int{5}},
		},
	}
	for i := range report.Connections {
		report.Connections[i].Start, report.Connections[i].End = start, report.Captures[0].End
	}
	report.Findings[0].Time = start.Add(9 * time.Second)
	report.Findings[2].Check, report.Findings[2].Status = "any-check", "IBV_WC_REM_ACCESS_ERR"
	report.Findings = append(report.Findings, analyzer.Finding{
		Check: "any-check", Severity: analyzer.SeverityWarning, Hosts: []string{"LID 1"}, Suspects: []analyzer.Suspect{{Address: "LID 8"}},
	})
	gids := func(local, remote int) string {
		return fmt.Sprintf("%s localGid ::ffff:192.0.2.%d remoteGids::ffff:192.0.2.%d", retry, local, remote)
	}
	for line, want := range map[string]string{
		gids(1, 3):                             "[2] [address status]",
		gids(3, 1):                             "[2] [address status]",
		gids(1, 2):                             "[1] [address]",
		gids(1, 6):                             "[5] [address status]",
		gids(1, 9):                             "[] []",
		gids(2, 3):                             "[] []",
		gids(1, 3) + " qp_num=19":              "[] []",
		retry:                                  "[2 3] [status]",
		"gpu4:1:1 [0] " + retry:                "[3] [host status]",
		"Failed status 10: wr_id":              "[4] [status]",
		"gpu4:1:1 [0] Failed status 10: wr_id": "[] []",
		"Generic Notice type:1 num:128 from LID:8": "[] [address]",
		"Generic Notice type:1 num:128 from LID:9": "[] []",
		"Failed status 13: wr_id":                  "[] []",
		"Failed status 5: wr_id 0":                 "[2 3 4] [status]",

		"qp#18 non-flush error status = 12":                   "[2] [QP status]",
		"qp#17 non-flush error status = 12":                   "[3] [status]",
		"qp#17 non-flush error status = 13":                   "[1] [QP]",
		strings.Replace(retry, "203.0.113.9", "192.0.2.5", 1): "[3] [peer status]",
		strings.Replace(retry, "203.0.113.9", "10.0.0.4", 1):  "[3] [peer status]",

		"2026-03-01T14:00:05Z " + retry:                                                              "[3] [status time] 0s",
		"2026-03-01T14:00:05Z Failed status 10: wr_id":                                               "[4] [status time] 0s",
		"2026-03-01T14:00:40Z Failed status 10: wr_id":                                               "[4] [status time] 30s",
		"2026-03-01T13:59:00Z Failed status 10: wr_id":                                               "[] [] -1m0s",
		"2026-03-01T15:00:10Z Failed status 10: wr_id":                                               "[] [] 1h0m0s",
		"2026-03-01T15:00:10Z " + gids(1, 3):                                                         "[2] [address status] 1h0m0s",
		"2026-02-01T09:00:00Z Failed status 10: wr_id\n2026-03-01T14:00:40Z Failed status 10: wr_id": "[4] [status time] 30s",

		"Mar  1 23:30:05 Failed status 10: wr_id": "[4] [status time] 0s",
	} {
		l := read(t, line)
		l.Names.Add("192.0.2.4", "gpu4")
		l.Names.Add("10.0.0.4", "gpu4")
		l.Names.Add("192.0.2.1", "gpu1")
		l.Names.Add("192.0.2.3", "gpu3")
		all, _ := l.Errors()
		m := NewMatcher(report, &l.Names).Match(all[0])
		var ids []int
		for _, c := range m.Connections {
			ids = append(ids, c.ID)
		}
		got := fmt.Sprint(ids, m.By.Words())
		if m.Timed {
			got += fmt.Sprint(" ", m.Outside)
		}
		if got != want {
			t.Errorf("%s: %s, want %s", line, got, want)
		}
	}
}

func TestMatchOnInfiniBand(t *testing.T) {
	report, err := analyzer.ReadFiles(t.Context(), []string{filepath.Join(corpus, "synthetic", "ib-grh-one-side.pcap")}, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	c := report.Connections[0]
	request := func(lid string) string {
		return fmt.Sprintf("RC QP %#x wqe[7]: SEND [rqpn %#x dlid=%s sl=0]", c.Client.QP, c.Server.QP, lid)
	}
	for line, want := range map[string]bool{
		request(strings.TrimPrefix(c.Server.Address, "LID ")): true,
		request("999"):                       false,
		"Timed out RDMA with 192.0.2.2@o2ib": true, // by the REQ
		"Timed out RDMA with 192.0.2.9@o2ib": false,
	} {
		all, _ := read(t, line).Errors()
		if m := NewMatcher(report, nil).Match(all[0]); (m.By&ByAddress != 0) != want || (len(m.Connections) == 1) != want {
			t.Errorf("%s: %d connections, by %q", line, len(m.Connections), m.By.Words())
		}
	}
}

// TestFabric gives OpenSM's log of each recorded fault to its capture.
func TestFabric(t *testing.T) {
	const fabric = "../../testdata/fabric"
	rows, err := truth.Load(fabric)
	if err != nil {
		t.Fatal(err)
	}
	landed := 0
	for _, row := range rows {
		printed, err := os.ReadFile(filepath.Join(fabric, strings.TrimSuffix(row.Case, ".pcap.gz")+".txt"))
		if err != nil {
			t.Fatal(err)
		}
		all, _ := read(t, string(printed)).Errors()
		all = slices.DeleteFunc(all, func(e *Error) bool { return e.Meanings()[0].Term == "OpenSM error" }) // whose code is not known
		if !row.Faulty() || len(all) == 0 || all[0].Role != Cause {
			continue
		}
		report, err := analyzer.ReadFiles(t.Context(), []string{filepath.Join(fabric, row.Case)}, analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		m := NewMatcher(report, nil).Match(all[0])
		if landed++; m.By&ByStatus == 0 || !slices.Contains(strings.Split(row.Checks, "|"), m.Findings[0].Check) {
			t.Errorf("%v: %q lands by %q on %d findings", row, all[0].Text, m.By.Words(), len(m.Findings))
		}
	}
	if landed < 6 {
		t.Errorf("only %d logs have an error", landed)
	}
}
