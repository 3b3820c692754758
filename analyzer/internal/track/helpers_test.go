package track_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks try other and more cases.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func analyze(frames []capture.Frame) *analyzer.Report { return analyzeWith(analyzer.Options{}, frames) }

func analyzeWith(opts analyzer.Options, frames []capture.Frame) *analyzer.Report {
	a := analyzer.New(opts)
	for _, f := range frames {
		a.Add(f)
	}
	return a.Report()
}

// faults returns the warnings and errors, as in "warning packet-loss".
func faults(r *analyzer.Report) (found []string) {
	for _, f := range r.Findings {
		if f.Severity != analyzer.SeverityNote {
			found = append(found, string(f.Severity)+" "+f.Check)
		}
	}
	return slices.Compact(found)
}

// troubled returns the connections that are degraded, stalled or failed.
func troubled(r *analyzer.Report) []analyzer.Connection {
	return slices.DeleteFunc(slices.Clone(r.Connections), func(c analyzer.Connection) bool { return !c.Verdict.Troubled() })
}

// transcript shows a report and the frames behind it, for a test that fails.
func transcript(r *analyzer.Report, frames []capture.Frame) string {
	const most = 150
	var b strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "\n%s %s %v: %s; %s", f.Severity, f.Check, f.Connections, f.Headline, f.WiresharkFilter)
	}
	for _, c := range r.Connections[:min(len(r.Connections), most)] {
		fmt.Fprintf(&b, "\nconnection %d: QP %#x to %#x, %s, pairing %s", c.ID, c.Client.QP, c.Server.QP, c.Verdict, c.Pairing)
	}
	var decoder packet.Decoder
	for i, frame := range frames[:min(len(frames), most)] {
		var p packet.Packet
		decoder.Decode(&frame, &p)
		fmt.Fprintf(&b, "\n%3d %9v to QP %v %v PSN %v", i+1, frame.Time.Sub(frames[0].Time), p.DestQP, p.Opcode, p.PSN)
		if p.Opcode.Operation().IsResponse() {
			fmt.Fprintf(&b, " %#x MSN %d", uint8(p.Syndrome), p.MSN)
		} else if p.Length > 0 {
			fmt.Fprintf(&b, " length %d", p.Length)
		}
	}
	return b.String()
}
