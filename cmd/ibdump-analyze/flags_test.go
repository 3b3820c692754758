package main

import (
	"runtime/debug"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestMoment(t *testing.T) {
	start := time.Date(2025, 3, 1, 23, 50, 0, 0, time.UTC)
	end := start.Add(20 * time.Minute)
	for text, want := range map[string]time.Duration{
		"1.5s": 1500 * time.Millisecond, "+2m": 2 * time.Minute, "0.25": 250 * time.Millisecond, "0": 0,
		"23:55": 5 * time.Minute, "23:50:01.5": 1500 * time.Millisecond,
		"00:05:00":                    15 * time.Minute, // after midnight
		"23:00":                       -50 * time.Minute,
		"01:00":                       70 * time.Minute,
		"00:55+01:00":                 5 * time.Minute,
		"2025-03-02":                  10 * time.Minute,
		"2025-03-02T00:51:00+01:00":   time.Minute,
		"2025-03-01 23:51:00.000 UTC": time.Minute, // as reports write it
		"1740873060":                  time.Minute,
	} {
		var m moment
		if err := m.Set(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := m.within(start, end).Sub(start); got != want {
			t.Errorf("%s is %v into the capture, want %v", text, got, want)
		}
	}
	for _, text := range []string{"", "soon", "25:00", "-1s", "1.2.3", "2025-13-01"} {
		if new(moment).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestParseQP(t *testing.T) {
	for text, want := range map[string]uint32{"26": 26, "0x1a": 26, "0X00001A": 26, "026": 26} {
		if got, err := parseQP(text); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1a", "-1", "0x1000000"} {
		if _, err := parseQP(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestProgressLine(t *testing.T) {
	for want, p := range map[string]analyzer.Progress{
		"read 20% of 10 GB, 1,500 packets, 1 GB/s, 8 s left":      {Bytes: 2e9, Total: 10e9, Packets: 1500},
		"read 2 GB, 1,500 packets, 1 GB/s; Ctrl-C reports so far": {Bytes: 2e9, Packets: 1500},
		"read 0 B, 0 packets, 0 B/s; Ctrl-C reports so far":       {Total: 1},
	} {
		if got := progressLine(p, 2*time.Second); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDescribeBuild(t *testing.T) {
	recorded := &debug.BuildInfo{
		Main:     debug.Module{Version: "v0.3.0"},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}},
	}
	for _, c := range [][2]string{
		{describeBuild("", "", recorded), "v0.3.0 (commit 0123456789ab)"},
		{describeBuild("v1.0.0", "abc", recorded), "v1.0.0 (commit abc)"},
		{describeBuild("", "", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}), "devel"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
