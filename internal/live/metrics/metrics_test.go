package metrics_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/metrics"
)

type session struct{}

func (session) Stats() live.Stats {
	return live.Stats{Packets: 100, Dropped: 7, Discarded: 3, Overruns: 1}
}

func (session) Snapshot() *live.Snapshot {
	return &live.Snapshot{
		Report: &analyzer.Report{
			Captures:    []analyzer.Capture{{RDMAPackets: 90}},
			Connections: []analyzer.Connection{{Verdict: analyzer.VerdictFailed}},
		},
		Totals: live.Totals{
			Findings: map[live.Label]uint64{{Check: "no-listener", Severity: analyzer.SeverityError}: 2},
			Verdicts: map[analyzer.Verdict]uint64{analyzer.VerdictFailed: 5},
		},
	}
}

func TestServe(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer metrics.Serve(listener, session{}).Close()
	response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"# HELP ibdump_analyze_packets_total Packets captured and passed to the analysis.",
		"# TYPE ibdump_analyze_packets_total counter",
		"ibdump_analyze_packets_total 100",
		"ibdump_analyze_rdma_packets_total 90",
		`ibdump_analyze_dropped_packets_total{where="source"} 7`,
		`ibdump_analyze_dropped_packets_total{where="queue"} 3`,
		"ibdump_analyze_ring_overruns_total 1",
		"# TYPE ibdump_analyze_connections gauge",
		`ibdump_analyze_connections{verdict="failed"} 1`,
		`ibdump_analyze_verdicts_total{verdict="failed"} 5`,
		`ibdump_analyze_findings_total{check="no-listener",severity="error"} 2`,
		`ibdump_analyze_findings_total{check="packet-loss",severity="warning"} 0`,
	} {
		if !strings.Contains("\n"+string(body), "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
}
