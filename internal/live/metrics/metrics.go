// Package metrics serves the counters of a live capture to Prometheus.
package metrics

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
)

const (
	prefix = "ibdump_analyze_"
	// timeout and maxHeaderBytes bound what one client can hold.
	timeout        = 10 * time.Second
	maxHeaderBytes = 8 << 10
)

var (
	severities = []analyzer.Severity{analyzer.SeverityError, analyzer.SeverityWarning, analyzer.SeverityNote}
	verdicts   = []analyzer.Verdict{
		analyzer.VerdictFailed, analyzer.VerdictStalled, analyzer.VerdictDegraded, analyzer.VerdictUnknown, analyzer.VerdictHealthy,
	}
)

// Session is what is measured; [live.Session] is one.
type Session interface {
	Stats() live.Stats
	Snapshot() *live.Snapshot
}

// Serve answers at /metrics until the returned server is closed.
func Serve(listener net.Listener, s Session) io.Closer {
	mux, moved := http.NewServeMux(), new(traffic)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(w, expose(s.Stats(), s.Snapshot(), moved)) // A client that left needs no answer.
	})
	server := &http.Server{
		Handler: mux, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: log.New(io.Discard, "", 0), // It would write over the viewer.
	}
	go func() { _ = server.Serve(listener) }() // It ends when the server is closed.
	return server
}

// page is the text exposition format. Its labels are our own words, never the wire's.
type page struct {
	strings.Builder
	name string
}

func (p *page) family(name, help string) *page {
	if strings.HasSuffix(name, "_total") {
		return p.describe(name, help, "counter")
	}
	return p.describe(name, help, "gauge")
}

func (p *page) describe(name, help, kind string) *page {
	p.name = prefix + name
	fmt.Fprintf(p, "# HELP %[1]s %s\n# TYPE %[1]s %[3]s\n", p.name, help, kind)
	return p
}

func (p *page) sample(labels string, value uint64) {
	fmt.Fprintf(p, "%s%s %d\n", p.name, labels, value)
}

func (p *page) byVerdict(counts map[analyzer.Verdict]uint64) {
	for _, verdict := range verdicts {
		p.sample(fmt.Sprintf("{verdict=%q}", verdict), counts[verdict])
	}
}

// byCheck has a series for every check from the start, since increase() misses
// the step with which a series appears, and the first failure is the one that matters.
func (p *page) byCheck(counts map[live.Label]uint64) {
	for _, check := range analyzer.Checks() {
		for _, severity := range severities {
			p.sample(fmt.Sprintf("{check=%q,severity=%q}", check, severity), counts[live.Label{Check: check, Severity: severity}])
		}
	}
}

func expose(stats live.Stats, s *live.Snapshot, moved *traffic) string {
	var rdma, missed, evicted uint64
	for _, c := range s.Report.Captures {
		rdma, missed = rdma+c.RDMAPackets, missed+c.Missed
	}
	for _, e := range s.Report.Evictions {
		evicted += e.Count
	}
	connections := map[analyzer.Verdict]uint64{}
	for i := range s.Report.Connections {
		connections[s.Report.Connections[i].Verdict]++
	}
	var p page
	p.family("packets_total", "Packets captured and passed to the analysis.").sample("", stats.Packets)
	p.family("rdma_packets_total", "InfiniBand, RoCE and iWARP packets analysed.").sample("", rdma)
	p.family("dropped_packets_total", "Packets known to be lost by the capture.").sample(`{where="source"}`, stats.Dropped)
	p.sample(`{where="queue"}`, stats.Discarded)
	p.family("ring_overruns_total", "Times that the sniffer QP ran out of buffers.").sample("", stats.Overruns)
	p.family("missed_packets", "Packets that were acknowledged and not captured.").sample("", missed)
	p.family("evictions_total", "Entries forgotten to stay within the memory limits.").sample("", evicted)
	p.family("connections", "Remembered connections, by their present verdict.").byVerdict(connections)
	p.family("verdicts_total", "Connections that have been seen with each verdict.").byVerdict(s.Totals.Verdicts)
	p.family("findings_total", "Findings announced, by check and severity.").byCheck(s.Totals.Findings)
	moved.expose(&p, s.Report)
	return p.String()
}
