//go:build linux && (amd64 || arm64) && !noverbs

package verbs_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// TestSniffer holds the tests that share one build of the stand-in.
func TestSniffer(t *testing.T) {
	opts := verbs.Options{Library: standin.Build(t), Device: standin.Device, Port: 1, MTU: 1500, RingBytes: 1 << 20}
	for name, test := range map[string]func(*testing.T, verbs.Options){
		"delivery": testDelivery, "refusals": testRefusals, "failures": testFailures,
		"overrun": testOverrun, "port events": testPortEvents,
	} {
		t.Run(name, func(t *testing.T) { test(t, opts) })
	}
}

// traffic makes frames that all differ, 32 µs apart.
func traffic(n int, link capture.LinkType) []capture.Frame {
	frames := make([]capture.Frame, n)
	for i := range frames {
		data := bytes.Repeat(binary.BigEndian.AppendUint32(nil, uint32(i)), 15+i%365)
		frames[i] = capture.Frame{Time: time.Unix(1_700_000_000, int64(i)*32_000), Data: data, Link: link}
	}
	return frames
}

// play sets the scenario, and fails the test if it leaves a descriptor or a ring behind.
func play(t *testing.T, s standin.Scenario) {
	s.Set(t)
	count := func() (descriptors, rings int) {
		fds, _ := os.ReadDir("/proc/self/fd")
		maps, _ := os.ReadFile("/proc/self/smaps")
		return len(fds), bytes.Count(maps, []byte(" dc ")) // the mark of MADV_DONTFORK
	}
	descriptors, rings := count()
	t.Cleanup(func() {
		if d, r := count(); d != descriptors || r != rings {
			t.Errorf("leaked %d descriptors and %d rings", d-descriptors, r-rings)
		}
	})
}

type result struct {
	source.Info
	frames   []capture.Frame
	warnings []string
	overruns uint64
	err      error
}

// sniff reads until the port is idle or the capture fails.
func sniff(t *testing.T, opts verbs.Options) (r result) {
	src, err := verbs.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	for r.Info = src.Info(); ; {
		var b source.Batch
		r.err = src.Read(&b)
		r.frames, r.warnings, r.overruns = append(r.frames, b.Frames...), append(r.warnings, b.Warnings...), r.overruns+b.Overruns
		if b.Idle || r.err != nil {
			break
		}
	}
	if err := src.Close(); r.err == nil {
		r.err = err
	}
	return r
}

func wantFrames(t *testing.T, got, want []capture.Frame) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b capture.Frame) bool { return a.Link == b.Link && bytes.Equal(a.Data, b.Data) }) {
		t.Fatalf("got %d frames that are not the %d wanted", len(got), len(want))
	}
}

func testDelivery(t *testing.T, opts verbs.Options) {
	for _, c := range []struct {
		name, clock, fault string
		link               capture.LinkType
		system             bool
		method             string
	}{
		{name: "Ethernet", link: capture.LinkEthernet, method: "RAW_PACKET, 512 buffers of 1664 bytes, times from the adapter's wall clock"},
		{name: "InfiniBand", link: capture.LinkInfiniBand, method: "UD, 128 buffers of 4224 bytes, times from the adapter's wall clock"},
		{name: "ticks that wrap", clock: "raw", link: capture.LinkEthernet, method: "tick counter"},
		{name: "no extended CQ", clock: "none", link: capture.LinkEthernet, method: "system clock"},
		{name: "an old library", fault: "short-extensions", link: capture.LinkEthernet, method: "system clock"},
		{name: "system clock by choice", system: true, link: capture.LinkEthernet, method: "system clock"},
	} {
		t.Run(c.name, func(t *testing.T) {
			sent := traffic(3000, c.link)
			play(t, standin.Scenario{Frames: slices.Values(sent), Clock: c.clock, Fault: c.fault})
			opts.SystemClock = c.system
			start := time.Now()
			r := sniff(t, opts)
			if r.err != nil || r.overruns != 0 || len(r.warnings) != 0 || !strings.Contains(r.Method, c.method) {
				t.Fatalf("error %v, %d overruns, warnings %q, through %s", r.err, r.overruns, r.warnings, r.Method)
			}
			wantFrames(t, r.frames, sent)
			first := r.frames[0].Time
			if strings.Contains(c.method, "wall") != first.Equal(sent[0].Time) || !first.Equal(sent[0].Time) && first.Before(start) {
				t.Errorf("the first frame is at %v", first)
			}
			for i := 0; c.method != "system clock" && i < len(sent); i++ {
				if got, want := r.frames[i].Time.Sub(first), sent[i].Time.Sub(sent[0].Time); got != want {
					t.Fatalf("frame %d is %v after the first, want %v", i, got, want)
				}
			}
		})
	}
}

func testRefusals(t *testing.T, opts verbs.Options) {
	for fault, want := range map[string]string{
		"no-kernel":        "load the adapter's driver and ib_uverbs",
		"no-provider":      "install its provider",
		"no-access":        "access to /dev/infiniband/uverbs*",
		"pd":               "cannot allocate a protection domain: input/output error",
		"cq":               "cannot create a completion queue",
		"qp-permission":    "a RAW_PACKET QP needs CAP_NET_RAW",
		"qp-unsupported":   "cannot sniff: it refused a RAW_PACKET QP",
		"memlock":          "choose a smaller --buffer",
		"rtr":              "cannot make the sniffer QP ready",
		"flow-permission":  "a sniffer flow needs CAP_NET_RAW",
		"flow-unsupported": "cannot sniff: it refused a sniffer flow",
		"no-extensions":    "cannot sniff: it refused a sniffer flow",
		"flow-taken":       "stop any other sniffer",
	} {
		t.Run(fault, func(t *testing.T) {
			play(t, standin.Scenario{Fault: fault})
			_, err := verbs.Open(opts)
			wantError(t, err, want)
			if errors.Is(err, verbs.ErrCannotSniff) != strings.HasPrefix(want, "cannot sniff") {
				t.Errorf("%v is of the wrong kind", err)
			}
		})
	}
	t.Run("no such port", func(t *testing.T) {
		play(t, standin.Scenario{})
		opts.Port = 257
		_, err := verbs.Open(opts)
		wantError(t, err, "has no port 257")
	})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func testFailures(t *testing.T, opts verbs.Options) {
	const good = 700
	for fault, want := range map[string]string{
		"oversized":  "a frame longer than the 1664-byte buffers",
		"protection": `stopped with "local protection error"`,
		"bad-length": "outside its buffers",
		"cq-error":   "error state",
		"removed":    "was removed or reset",
	} {
		for _, clock := range []string{"wall", "none"} {
			t.Run(fault+", clock "+clock, func(t *testing.T) {
				sent := traffic(2*good, capture.LinkEthernet)
				if fault == "oversized" {
					sent[good].Data = make([]byte, 9000)
				}
				play(t, standin.Scenario{Frames: slices.Values(sent), Clock: clock, Fault: fault, FaultAt: good})
				r := sniff(t, opts)
				wantError(t, r.err, want)
				wantFrames(t, r.frames, sent[:good])
				if r.overruns != 0 {
					t.Errorf("flushed buffers counted as %d overruns", r.overruns)
				}
			})
		}
	}
}

func testOverrun(t *testing.T, opts verbs.Options) {
	sent := traffic(3000, capture.LinkEthernet)
	play(t, standin.Scenario{Frames: slices.Values(sent), Fault: "overrun", FaultAt: 600})
	if r := sniff(t, opts); r.err != nil || r.overruns != 1 || len(r.frames) != len(sent)-5 {
		t.Errorf("error %v, %d overruns, %d of %d frames", r.err, r.overruns, len(r.frames), len(sent))
	}
}

func testPortEvents(t *testing.T, opts verbs.Options) {
	for fault, want := range map[string][]string{
		"port-flap":     {"the port went down", "the port came up"},
		"port-inactive": {"the port is not active, so it may carry nothing until it is"},
	} {
		t.Run(fault, func(t *testing.T) {
			sent := traffic(20, capture.LinkEthernet)
			play(t, standin.Scenario{Frames: slices.Values(sent), Fault: fault, FaultAt: 10})
			r := sniff(t, opts)
			wantFrames(t, r.frames, sent)
			if r.err != nil || !slices.Equal(r.warnings, want) {
				t.Errorf("error %v, warnings %q", r.err, r.warnings)
			}
		})
	}
}

func TestMissingLibrary(t *testing.T) {
	_, err := verbs.Open(verbs.Options{Library: "libibverbs-absent.so.1"})
	wantError(t, err, "install libibverbs1")
	_, err = verbs.Open(verbs.Options{Library: "libc.so.6"})
	wantError(t, err, "libc.so.6 lacks ibv_")
}

// The real library must have every symbol, whether or not the machine has a device.
func TestRealLibrary(t *testing.T) {
	_, err := verbs.Open(verbs.Options{Library: verbs.Library, Device: "no-such-device", Port: 1})
	if err != nil && strings.Contains(err.Error(), "cannot load") {
		testenv.Missing(t, "libibverbs")
	}
	wantError(t, err, "ib_uverbs")
}
