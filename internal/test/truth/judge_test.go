package truth_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

func finding(severity, check string, connection int) string {
	return fmt.Sprintf(`{"check":%q,"severity":%q,"connections":[%d],"symptom":"IBV_WC_RETRY_EXC_ERR (12)","evidence":[{"frame":3}]}`,
		check, severity, connection)
}

func report(verdict string, findings ...string) string {
	return fmt.Sprintf(`{"connections":[{"verdict":%q}],"findings":[%s]}`, verdict, strings.Join(findings, ","))
}

func row(severity, checks string) truth.Row {
	return truth.Row{Severity: severity, Checks: checks, Connections: truth.NotJudged, Unhealthy: truth.NotJudged}
}

func with(finding, field string) string { return strings.Replace(finding, "{", "{"+field+",", 1) }

func TestJudge(t *testing.T) {
	silent := finding("error", "no-response", 1)
	healthy, dead, noted := row("healthy", "-"), row("error", "no-response|path-blocked"), row("note", "congestion")
	exact := truth.Row{Severity: "error", Checks: "no-response", Connections: 1, Unhealthy: 1, Symptom: "IBV_WC_RETRY_EXC_ERR"}
	hedged, blamed := row("error", "path-blocked|no-response?"), dead
	blamed.Suspect = "leaf-3;0"
	const culprit, other = `{"address":"LID 4","name":"leaf-3","port":0}`, `{"name":"leaf-3"}`
	suspects := func(f string, list ...string) string { return with(f, `"suspects":[`+strings.Join(list, ",")+"]") }
	tests := []struct {
		name   string
		row    truth.Row
		report string
		want   string // the start of the error; empty if the report is right
	}{
		{"healthy", healthy, report("healthy"), ""},
		{"notes are no faults", healthy, report("healthy", finding("note", "congestion", 1)), ""},
		{"capture flaws are no faults", healthy, report("healthy", finding("warning", "capture-loss", 1)), ""},
		{"fault in a healthy capture", healthy, report("failed", silent), "false alarm"},
		{"capture flaw as an error", dead, report("failed", silent, finding("error", "no-rdma-traffic", 1)), "false alarm"},
		{"unknown is not healthy", healthy, report("unknown"), "a healthy connection"},
		{"silence allows unknown", row("", "-"), report("unknown"), ""},
		{"either cause", dead, report("failed", finding("error", "path-blocked", 1)), ""},
		{"another cause", dead, report("failed", silent, finding("warning", "packet-loss", 1)), "wrong cause"},
		{"missed", dead, report("healthy"), "missed"},
		{"optional fault", row("warning", "packet-loss|-"), report("healthy"), ""},
		{"too mild", dead, report("degraded", finding("warning", "no-response", 1)), "said warning no-response"},
		{"said twice", dead, report("failed", silent, silent), "one cause"},
		{"said of two connections", dead, report("failed", silent, finding("error", "no-response", 2)), ""},
		{"note", noted, report("healthy", finding("note", "congestion", 1)), ""},
		{"note missing", noted, report("healthy"), "no note"},
		{"note as an error", noted, report("failed", finding("error", "congestion", 1)), "no note"},
		{"fault beside a note", noted, report("failed", silent), "false alarm"},
		{"no evidence", dead, report("failed", `{"check":"no-response","severity":"error"}`), "no-response cites no frame"},
		{"frame 0", dead, report("failed", strings.Replace(silent, ":3", ":0", 1)), "no-response cites no frame"},
		{"exact", exact, report("stalled", silent), ""},
		{"other symptom", exact, report("failed", strings.Replace(silent, "RETRY_EXC", "REM_OP", 1)), "symptom"},
		{"too few connections", exact, `{"connections":[],"findings":[` + silent + `]}`, "0 connections"},
		{"too few unhealthy", exact, report("unknown", silent), "0 unhealthy"},
		{"unsure", hedged, report("failed", with(silent, `"confidence":"likely"`)), ""},
		{"too sure", hedged, report("failed", with(silent, `"confidence":"certain"`)), "certain of no-response"},
		{"rightly sure", dead, report("failed", with(silent, `"confidence":"certain"`)), ""},
		{"suspect", blamed, report("failed", suspects(silent, culprit, other)), ""},
		{"no suspect", blamed, report("failed", silent), "suspects []"},
		{"suspect in second place", blamed, report("failed", suspects(silent, other, culprit)), "suspects [[leaf-3]]"},
		{"suspect of another check", blamed, report("failed", silent, suspects(finding("note", "congestion", 1), culprit)), "suspects []"},
		{"null array", healthy, `{"connections":null,"findings":[]}`, "not the agreed JSON"},
		{"no verdict", healthy, report(""), "not the agreed JSON"},
		{"no check", healthy, report("healthy", `{"severity":"note"}`), "not the agreed JSON"},
		{"not JSON", healthy, "panic", "not the agreed JSON"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			err := test.row.Judge([]byte(test.report))
			if (err == nil) != (test.want == "") || err != nil && !strings.HasPrefix(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if got, want := errors.Is(err, truth.ErrFalseAlarm), test.want == "false alarm"; got != want {
				t.Errorf("false alarm: got %v, want %v", got, want)
			}
		})
	}
}
