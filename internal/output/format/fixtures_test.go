package format

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := "testdata/" + name
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s: %v\n%s", path, err, diff)
	}
}

var start = time.Date(2025, 3, 1, 14, 3, 22, 0, time.UTC)

// healthy is a report of n healthy connections.
func healthy(n int) *analyzer.Report {
	r := &analyzer.Report{
		Schema:   analyzer.Schema,
		Captures: []analyzer.Capture{{Name: "a.pcap", Start: start, End: start.Add(2 * time.Second), Packets: 1250, RDMAPackets: 1248}},
	}
	for id := 1; id <= n; id++ {
		r.Connections = append(r.Connections, analyzer.Connection{
			ID: id, Verdict: analyzer.VerdictHealthy, Fabric: "RoCE v2", Transport: "RC", Pairing: analyzer.PairingHandshake,
			Client: analyzer.Endpoint{Address: "192.0.2.1", Port: uint16(40111 + id%1000), QP: uint32(0x10 + id)},
			Server: analyzer.Endpoint{Address: "192.0.2.2", Port: 7471, QP: uint32(0x13 + id)},
			Start:  start, End: start.Add(time.Second), Packets: 25, Bytes: uint64(320 * id),
		})
	}
	return r
}

// blame adds a finding, and gives its connections a verdict.
func blame(r *analyzer.Report, check string, verdict analyzer.Verdict, ids ...int) *analyzer.Finding {
	severity := analyzer.SeverityError
	switch verdict {
	case analyzer.VerdictDegraded:
		severity = analyzer.SeverityWarning
	case analyzer.VerdictHealthy:
		severity = analyzer.SeverityNote
	}
	for _, id := range ids {
		if c := &r.Connections[id-1]; verdict.Troubled() {
			c.Verdict, c.Cause, c.Resent = verdict, check, uint64(id)
		}
	}
	r.Findings = append(r.Findings, analyzer.Finding{
		Check: check, Severity: severity, Confidence: analyzer.ConfidenceCertain, Connections: ids,
		Headline: "192.0.2.2 had no receive posted for QP 0x14", Time: start.Add(12 * time.Millisecond), Occurrences: 4, Cost: 655 * time.Millisecond,
		Symptom: `the sender saw IBV_WC_RNR_RETRY_EXC_ERR (13) "RNR retry counter exceeded"`,
		Evidence: []analyzer.Evidence{
			{Frame: 2, Packet: "SEND Only, PSN 0x5e21a7", Label: "first attempt, after 5 that were accepted"},
			{Frame: 3, Packet: "RNR NAK", Label: "wait 655 ms (timer code 0, the rdma_cm default)"},
		},
		Next:            []string{"post receives before accepting, and watch `rdma statistic show`"},
		WiresharkFilter: "frame.number in {2,3}",
	})
	return &r.Findings[len(r.Findings)-1]
}

func refused() *analyzer.Report {
	r := healthy(1)
	blame(r, "receiver-not-ready", analyzer.VerdictFailed, 1)
	return r
}

func twoEnds() *analyzer.Report {
	r := healthy(2)
	r.Captures = append(r.Captures, analyzer.Capture{Name: "b.pcap", Packets: 900, RDMAPackets: 900, Missed: 12, Warnings: []string{"the file is cut short"}})
	r.Relations = []analyzer.Relation{{Kind: analyzer.RelationEnds, Captures: []int{0, 1}, Summary: "a.pcap and b.pcap are two ends of the same traffic"}}
	r.Paths = []analyzer.Path{
		{From: "192.0.2.2", To: "192.0.2.1", Sent: 300, Arrived: 300},
		{From: "192.0.2.1", To: "192.0.2.2", Sent: 948, Arrived: 600, Lost: 336, NotCaptured: 12, Rewrites: []string{"DSCP 26 → 0"}},
	}
	f := blame(r, "no-response", analyzer.VerdictStalled, 2)
	f.Confidence, f.Evidence[1].Capture = analyzer.ConfidenceLikely, 1
	f.Candidates = []analyzer.Candidate{{Cause: "the path is blocked", Why: "nothing else came back either"}}
	return r
}

// job has more of everything than fits a screen.
func job(connections int) *analyzer.Report {
	r := healthy(connections)
	r.Partial, r.Evictions = true, []analyzer.Eviction{{Table: "connections", Limit: 250000, Count: 31}}
	for i := range 255 {
		r.Captures = append(r.Captures, analyzer.Capture{Name: fmt.Sprintf("node%d.pcap", i), Packets: 10, Warnings: []string{"the file is cut short"}})
		r.Relations = append(r.Relations, analyzer.Relation{Summary: "these belong together"})
		r.Paths = append(r.Paths, analyzer.Path{From: "192.0.2.1", To: "192.0.2.2", Sent: 300, Lost: uint64(i)})
	}
	blame(r, "path-blocked", analyzer.VerdictFailed, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61)
	for i := range 40 {
		blame(r, fmt.Sprint("check-", i), analyzer.VerdictDegraded, i+1)
	}
	return r
}

func pageOf(r *analyzer.Report) page {
	c := &r.Connections[0]
	b := ladder.NewBuilder(r, c, ladder.Options{})
	for i, e := range []analyzer.Event{
		{Kind: analyzer.EventSetup, Name: "REQ", FromClient: true},
		{Kind: analyzer.EventRequest, Name: "SEND Only", FromClient: true, Sequence: 0x5e21a7, Length: 64},
		{Kind: analyzer.EventRefusal, Name: "RNR NAK", Sequence: 0x5e21a7},
		{Kind: analyzer.EventRequest, Name: "SEND Only", FromClient: true, Sequence: 0x5e21a7, Length: 64, Marks: analyzer.MarkResent},
	} {
		e.Frame, e.Time = uint64(i+1), start.Add(time.Duration(i)*time.Millisecond+time.Duration(i/3)*654*time.Millisecond)
		b.Add(&e)
	}
	return page{c, analyzer.Detail{
		Directions: [2]analyzer.Direction{{
			Packets: 9, Operations: []analyzer.Operation{{Name: "SEND", Messages: 5, Bytes: 320}}, Goodput: 1.2e6,
			FirstPSN: 0x5e21a2, LastPSN: 0x5e21a7, Resent: 3, RNRNAKs: 4,
			Latency: analyzer.Latency{Samples: 5, Min: 11 * time.Microsecond, Mean: 14 * time.Microsecond, Max: 21 * time.Microsecond},
		}, {Packets: 9}},
		Parameters: []analyzer.Parameter{
			{Name: "path MTU", Side: "both", Declared: "1024"},
			{Name: "ACK timeout", Side: "client", Declared: "1.07 s", Observed: "67.1 ms", Differs: true, Note: "the application set its own"},
		},
		PrivateData:     []analyzer.PrivateData{{Message: "REQ", Name: "text", Value: "hello"}},
		TimeLost:        []analyzer.TimeLost{{Cause: "RNR waits", Count: 1, Duration: 655 * time.Millisecond}},
		Captures:        []int{0},
		WiresharkFilter: "ip.dst == 192.0.2.2 && infiniband.bth.destqp == 0x14",
	}, b.Ladder()}
}

// poison puts text into every place that a file name or the wire can reach.
func poison(text string) (*analyzer.Report, page) {
	r := refused()
	f := &r.Findings[0]
	r.Captures[0].Name, r.Captures[0].Warnings, r.Connections[0].Service = text, []string{text}, text
	f.Headline, f.Symptom, f.Notes, f.Evidence[0].Label, f.Evidence[0].Packet = text, text, []string{text}, text, text
	p := pageOf(r)
	p.detail.PrivateData[0].Value, p.detail.Parameters[0].Note = text, text
	return r, p
}
