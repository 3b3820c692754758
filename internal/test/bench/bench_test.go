package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// The test binary is also the launcher and a stand-in for ibdump-analyze.
func TestMain(m *testing.M) {
	switch {
	case slices.Contains(os.Args, launchFlag):
		os.Exit(launch(os.Args[2:]))
	case slices.Contains(os.Args, "report"):
		os.Exit(standIn(os.Args[2:]))
	}
	os.Exit(m.Run())
}

// standIn counts the packets of its files and calls everything healthy.
func standIn(args []string) int {
	r := report{Connections: []struct{ Verdict string }{{"healthy"}}}
	for _, arg := range args {
		switch arg {
		case "--format", "json":
		case "-":
			info, _ := os.Stdin.Stat()
			if n, _ := io.Copy(io.Discard, os.Stdin); n == 0 || info.Mode().IsRegular() {
				return 2
			}
		case "hungry":
			runtime.KeepAlive(bytes.Repeat([]byte{1}, 200e6))
		default:
			n, err := count(arg)
			if err != nil {
				fmt.Fprintln(os.Stderr, err)
				return 2
			}
			r.Captures = append(r.Captures, struct{ Packets int }{n})
		}
	}
	if json.NewEncoder(os.Stdout).Encode(r) != nil {
		return 2
	}
	return 0
}

func runBench(t *testing.T, dir string, args ...string) (string, error) {
	t.Helper()
	testenv.Program(t, "tcpdump")
	var out bytes.Buffer
	common := []string{"-binary", os.Args[0], "-dir", dir, "-scale", "0.001", "-runs", "1", "-tshark", "0"}
	err := run(t.Context(), append(common, args...), &out, io.Discard)
	return out.String(), err
}

func wantRows(t *testing.T, out string, rows ...string) {
	t.Helper()
	for _, row := range rows {
		if !strings.Contains(out, row) {
			t.Errorf("no %q in:\n%s", row, out)
		}
	}
}

func TestTables(t *testing.T) {
	dir := t.TempDir()
	out, err := runBench(t, dir, "-shapes", "churn,small-ends")
	if err != nil {
		t.Fatal(err)
	}
	wantRows(t, out, "| churn | 700 |", "≤ 96 MB", "| small-ends | 4,000 |", "| right |", "| churn | file | 210 → 2,100 |", "| churn | pipe | 210 → 2,100 |")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestWrongAnswerFailsTheRun(t *testing.T) {
	out, err := runBench(t, t.TempDir(), "-shapes", "lossy,small", "-growth", "0")
	if err == nil || err.Error() != "lossy, 2000 packets: the report misses the fault" {
		t.Errorf("got %v", err)
	}
	wantRows(t, out, "| **wrong** |\n| small |")
}

func TestKeptAndGivenFilesStay(t *testing.T) {
	dir := t.TempDir()
	kept := filepath.Join(dir, "small-2000-at0.pcap")
	var out string
	for _, args := range [][]string{{"-keep"}, {}, {kept}} {
		var err error
		if out, err = runBench(t, dir, append([]string{"-shapes", "small", "-growth", "0"}, args...)...); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(kept); err != nil {
			t.Fatal(err)
		}
	}
	wantRows(t, out, "| small-2000-at0.pcap | 2,000 |", "| count right |")
}

func TestPeakIsTheCommandsOwn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not report it")
	}
	ballast := bytes.Repeat([]byte{1}, 200e6)
	lean, err := command{args: []string{os.Args[0], "report"}}.run(t.Context())
	hungry, hungryErr := command{args: []string{os.Args[0], "report", "hungry"}}.run(t.Context())
	if err != nil || hungryErr != nil || lean.Peak > 100e6 || hungry.Peak < 200e6 {
		t.Errorf("peaks of %d and %d bytes; errors %v, %v", lean.Peak, hungry.Peak, err, hungryErr)
	}
	runtime.KeepAlive(ballast)
}

func TestCheckRefusesWrongReports(t *testing.T) {
	for _, c := range []struct {
		outcome     synth.Outcome
		json, wants string
	}{
		{synth.Healthy, `{"captures":[]}`, "0 captures"},
		{synth.Healthy, `{"captures":[{"packets":8}]}`, "counts 8"},
		{synth.Healthy, `{"captures":[{"packets":9}]}`, "no connections"},
		{synth.Healthy, `{"captures":[{"packets":9}],"connections":[{"verdict":"healthy"},{"verdict":"unknown"}]}`, "1 of 2"},
		{synth.Faulty, `{"captures":[{"packets":9}],"connections":[{"verdict":"unknown"}]}`, "misses"},
		{synth.NoRDMA, `{"captures":[{"packets":9}],"connections":[{"verdict":"healthy"}]}`, "without RDMA"},
	} {
		var r report
		if err := json.Unmarshal([]byte(c.json), &r); err != nil {
			t.Fatal(err)
		}
		if err := r.check(input{files: []string{"a"}, packets: 9, outcome: c.outcome}); err == nil || !strings.Contains(err.Error(), c.wants) {
			t.Errorf("%s: got %v", c.json, err)
		}
	}
}

func TestEachTargetIsJudged(t *testing.T) {
	for ours, want := range map[usage]string{
		{750 * time.Millisecond, 32e6}: "≤ 0.75×: met; ≤ 32 MB: met",
		{751 * time.Millisecond, 1}:    "≤ 0.75×: **missed**; ≤ 32 MB: met",
		{1, 33e6}:                      "≤ 0.75×: met; ≤ 32 MB: **missed**",
	} {
		var out bytes.Buffer
		speed{workload: allWorkloads()[0], ours: ours, tcpdump: usage{Wall: time.Second}}.print(&out)
		wantRows(t, out.String(), want)
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]time.Duration{9, 1, 2}), median([]time.Duration{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %d and %d", odd, even)
	}
}
