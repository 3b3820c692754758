package redact_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/alias"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/redact"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func analyse(t *testing.T, names ...string) *analyzer.Report {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{})
	must(t, err)
	return r
}

func analyseFrames(t *testing.T, frames []capture.Frame) *analyzer.Report {
	t.Helper()
	name := filepath.Join(t.TempDir(), "made.pcap")
	must(t, dialogue.SavePcap(name, frames))
	return analyse(t, name)
}

func aliasesOf(t *testing.T, seed uint64) *alias.Map {
	t.Helper()
	name := filepath.Join(t.TempDir(), "mapping.txt")
	must(t, os.WriteFile(name, fmt.Appendf(nil, "secret %064x\n", rand.New(rand.NewPCG(seed, 0)).Uint64()), 0o600))
	aliases, err := alias.Read(name)
	must(t, err)
	return aliases
}

func redacted(t *testing.T, r *analyzer.Report, aliases *alias.Map) *analyzer.Report {
	t.Helper()
	out, remove, err := redact.Report(t.Context(), r, analyzer.Options{}, aliases)
	must(t, err)
	t.Cleanup(remove)
	return out
}

func framesOf(t *testing.T, r *analyzer.Report) (frames []capture.Frame) {
	t.Helper()
	must(t, r.Replay(t.Context(), nil, func(_ *analyzer.Event, f *capture.Frame) bool {
		frames = append(frames, *f)
		frames[len(frames)-1].Data = slices.Clone(f.Data)
		return true
	}))
	return frames
}

func bytesOf(frames []capture.Frame) (all []byte) {
	for _, f := range frames {
		all = append(all, f.Data...)
	}
	return all
}

// holds looks for a value in either byte order.
func holds(data, value []byte) bool {
	reversed := slices.Clone(value)
	slices.Reverse(reversed)
	return bytes.Contains(data, value) || bytes.Contains(data, reversed)
}

// diagnosis is all of a report that names nobody.
func diagnosis(r *analyzer.Report) (lines []string) {
	for _, c := range r.Captures {
		lines = append(lines, fmt.Sprint("capture ", c.Packets, c.RDMAPackets, c.Duplicates, c.Missed, c.Dropped, c.ICRCChecked, c.ICRCBad))
	}
	for _, p := range r.Paths {
		lines = append(lines, fmt.Sprint("path ", p.FromCapture, p.Sent, p.Arrived, p.Lost, p.Reordered))
	}
	for _, c := range r.Connections {
		lines = append(lines, fmt.Sprintln("connection", c.ID, c.Verdict, c.Cause, c.Service, c.Client.QP, c.Server.QP, c.Packets, c.Bytes, c.Resent))
	}
	for _, f := range r.Findings {
		line := fmt.Sprintln(f.Check, f.Severity, f.Confidence, f.Connections, f.Occurrences, f.Cost, len(f.Notes), len(f.Candidates))
		for _, e := range f.Evidence {
			line += fmt.Sprintf(" %d:%d", e.Capture, e.Frame)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}
