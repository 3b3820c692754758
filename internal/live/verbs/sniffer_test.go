//go:build linux && (amd64 || arm64) && !noverbs

package verbs_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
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
		"overrun": testOverrun, "port events": testPortEvents, "times": testTimes, "clock step": testClockStep,
		"oversize": testOversize, "ring size": testRingSize,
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
	s.MTU = cmp.Or(s.MTU, 1024)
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
	drops    []source.Drop
	err      error
}

// sniff reads until the port is idle or the capture fails.
func sniff(t *testing.T, opts verbs.Options) (r result) {
	src, err := verbs.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	for {
		var b source.Batch
		r.err = src.Read(&b)
		for _, d := range b.Drops {
			r.drops = append(r.drops, source.Drop{After: len(r.frames) + d.After, Count: d.Count})
		}
		r.frames, r.warnings, r.overruns = append(r.frames, b.Frames...), append(r.warnings, b.Warnings...), r.overruns+b.Overruns
		if b.Idle || r.err != nil {
			break
		}
	}
	r.Info = src.Info()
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
	const adapter, system = "times from the adapter's clock", "times from the system clock"
	for name, c := range map[string]struct {
		standin.Scenario
		infiniBand, system bool
		method             string
	}{
		"Ethernet":   {method: "RAW_PACKET; 1.0 MiB in 630 buffers of 1664 bytes; " + adapter},
		"InfiniBand": {Scenario: standin.Scenario{MTU: 4096}, infiniBand: true, method: "UD; 1.0 MiB in 128 buffers of 8192 bytes; " + adapter},

		"the kernel updates the clock":   {Scenario: standin.Scenario{Fault: "clock-busy", FaultAt: 700}, method: adapter},
		"a provider that ignores a size": {Scenario: standin.Scenario{Clock: "mlx4", Fault: "old-provider"}, method: adapter},
		"no format but real time":        {Scenario: standin.Scenario{Clock: "only-real-time"}, method: system},
		"no extended CQ":                 {Scenario: standin.Scenario{Clock: "none"}, method: system},
		"an old library":                 {Scenario: standin.Scenario{Fault: "short-extensions"}, method: system},
		"system clock by choice":         {system: true, method: system},
	} {
		t.Run(name, func(t *testing.T) {
			sent := traffic(3000, capture.LinkEthernet)
			if c.infiniBand {
				sent = traffic(3000, capture.LinkInfiniBand)
			}
			c.Frames, opts.SystemClock = slices.Values(sent), c.system
			play(t, c.Scenario)
			r := sniff(t, opts)
			r.wantNoTrouble(t)
			wantFrames(t, r.frames, sent)
			if !strings.Contains(r.Method, c.method) {
				t.Errorf("captured through %s, want %s", r.Method, c.method)
			}
			wantTimes(t, r.frames, sent, 10*time.Millisecond) // A burst lasts less.
		})
	}
}

func (r result) wantNoTrouble(t *testing.T) {
	t.Helper()
	if r.err != nil || r.overruns != 0 || len(r.drops) != 0 || len(r.warnings) != 0 {
		t.Fatalf("error %v, %d overruns, drops %v, warnings %q", r.err, r.overruns, r.drops, r.warnings)
	}
}

func wantTimes(t *testing.T, got, want []capture.Frame, within time.Duration) {
	t.Helper()
	for i := range got {
		if got[i].Time.Sub(want[i].Time).Abs() > within {
			t.Fatalf("frame %d is at %v, want %v", i, got[i].Time, want[i].Time.UTC())
		}
	}
}

// spread makes the frames come at that interval.
func spread(frames []capture.Frame, gap time.Duration) []capture.Frame {
	for i := range frames {
		frames[i].Time = frames[0].Time.Add(time.Duration(i) * gap)
	}
	return frames
}

func testTimes(t *testing.T, opts verbs.Options) {
	const counter, completions = ", anchored on the adapter's counter", ", anchored on completions"
	for _, c := range []struct{ clock, fault, method string }{
		{"", "", "ticks at 1000000 kHz" + counter},
		{"", "no-clock-page", "ticks at 1000000 kHz" + completions},
		{"either", "", "ticks at 1000000 kHz" + counter},
		{"real-time", "", "seconds and nanoseconds" + completions},
		{"real-time", "no-clock-page", "seconds and nanoseconds" + completions},
		{"mlx4", "", "ticks at 156250 kHz" + counter},
		{"mlx4", "no-clock-page", "ticks at 156250 kHz" + completions},
	} {
		// Left alone, such a drift comes to 5 ms in the 100 s of the run. A burst lasts 1.3 s.
		for drift, within := range map[int]time.Duration{0: 10 * time.Nanosecond, 50: 150 * time.Microsecond, -50: 150 * time.Microsecond} {
			t.Run(fmt.Sprintf("%s %s %+d ppm", c.clock, c.fault, drift), func(t *testing.T) {
				sent := spread(traffic(20_000, capture.LinkEthernet), 5*time.Millisecond)
				play(t, standin.Scenario{Frames: slices.Values(sent), Clock: c.clock, Fault: c.fault, DriftPPM: drift})
				r := sniff(t, opts)
				r.wantNoTrouble(t)
				wantFrames(t, r.frames, sent)
				wantTimes(t, r.frames, sent, within)
				if gain := r.Clock.Span * time.Duration(drift) / 1e6; r.Clock.Method != c.method || (r.Clock.Gain-gain).Abs() > within {
					t.Errorf("the clock is %+v, want %s and a gain of %v", r.Clock, c.method, gain)
				}
			})
		}
	}
}

func testClockStep(t *testing.T, opts verbs.Options) {
	sent := traffic(3000, capture.LinkEthernet)
	play(t, standin.Scenario{Frames: slices.Values(sent), Clock: "real-time", Fault: "clock-step", FaultAt: 700})
	r := sniff(t, opts)
	wantFrames(t, r.frames, sent)
	wantTimes(t, r.frames, sent, 10*time.Microsecond)
	if r.Clock.Jumps != 1 || len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "jumped") {
		t.Errorf("the clock is %+v, with warnings %q", r.Clock, r.warnings)
	}
}

func testOversize(t *testing.T, opts verbs.Options) {
	for _, clock := range []string{"either", "none"} {
		t.Run("goes on, clock "+clock, func(t *testing.T) {
			sent := traffic(3000, capture.LinkEthernet)
			// The second fits the larger buffers that the first brought, and the third fits none.
			sent[700].Data, sent[701].Data, sent[2000].Data = make([]byte, 9000), make([]byte, 9000), make([]byte, 20_000)
			play(t, standin.Scenario{Frames: slices.Values(sent), Clock: clock})
			r := sniff(t, opts)
			if want := []source.Drop{{After: 700, Count: 1}, {After: 1999, Count: 1}}; r.err != nil || !slices.Equal(r.drops, want) || r.overruns != 2 {
				t.Fatalf("error %v, drops %v, %d overruns", r.err, r.drops, r.overruns)
			}
			kept := slices.Concat(sent[:700], sent[701:2000], sent[2001:])
			wantFrames(t, r.frames, kept)
			wantTimes(t, r.frames, kept, 10*time.Millisecond)
			if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "a frame longer than 1664 bytes") {
				t.Errorf("warnings %q", r.warnings)
			}
		})
	}
	t.Run("the port's MTU is the larger", func(t *testing.T) {
		sent := traffic(10, capture.LinkEthernet)
		sent[5].Data = make([]byte, 4096+110)
		play(t, standin.Scenario{Frames: slices.Values(sent), MTU: 4096})
		r := sniff(t, opts)
		r.wantNoTrouble(t)
		wantFrames(t, r.frames, sent)
	})
}

func testRingSize(t *testing.T, opts verbs.Options) {
	for mebibytes, want := range map[int]string{
		32:  "32.0 MiB in 20,164 buffers of 1664 bytes;",
		512: "52.0 MiB in 32,768 buffers of 1664 bytes, as the adapter takes no more;",
	} {
		t.Run(strconv.Itoa(mebibytes), func(t *testing.T) {
			play(t, standin.Scenario{})
			opts.RingBytes = mebibytes << 20
			if r := sniff(t, opts); r.err != nil || !strings.Contains(r.Method, want) {
				t.Errorf("error %v, through %s", r.err, r.Method)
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
		"qp-invalid":       "cannot sniff: it refused a RAW_PACKET QP",

		"negative-errno flow-permission": "a sniffer flow needs CAP_NET_RAW",
		"negative-errno rtr":             "ready: input/output error",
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
		"protection": `stopped with "local protection error"`,
		"bad-length": "outside its buffers",
		"cq-error":   "error state",
		"removed":    "was removed or reset",
	} {
		for _, clock := range []string{"either", "none"} {
			t.Run(fault+", clock "+clock, func(t *testing.T) {
				sent := traffic(2*good, capture.LinkEthernet)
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

func readCounter() (uint64, bool) {
	text, _ := os.ReadFile(standin.OutOfBuffer())
	n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	return n, err == nil
}

func testOverrun(t *testing.T, opts verbs.Options) {
	const lost = 5
	opts.OutOfBuffer = readCounter
	for driver, counts := range map[string]bool{"mlx5_core": true, "mlx4_core": false} {
		t.Run(driver, func(t *testing.T) {
			sent := traffic(3000, capture.LinkEthernet)
			play(t, standin.Scenario{Frames: slices.Values(sent), Fault: "overrun", FaultAt: 600, Driver: driver})
			r := sniff(t, opts)
			if r.err != nil || r.overruns != 1 || len(r.frames) != len(sent)-lost {
				t.Fatalf("error %v, %d overruns, %d of %d frames", r.err, r.overruns, len(r.frames), len(sent))
			}
			var want []source.Drop
			for i := 0; counts && want == nil; i++ {
				if !bytes.Equal(r.frames[i].Data, sent[i].Data) {
					want = []source.Drop{{After: i, Count: lost}}
				}
			}
			if !slices.Equal(r.drops, want) {
				t.Errorf("drops %v, want %v", r.drops, want)
			}
		})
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

// BenchmarkPoll takes small frames from the stand-in, whose own work is in the figure.
func BenchmarkPoll(b *testing.B) {
	const packets = 2_000_000
	opts := verbs.Options{Library: standin.Build(b), Device: standin.Device, Port: 1, MTU: 1500, RingBytes: 64 << 20}
	standin.Scenario{MTU: 1024, Frames: func(yield func(capture.Frame) bool) {
		f := capture.Frame{Time: time.Unix(1_700_000_000, 0), Data: make([]byte, 122), Link: capture.LinkEthernet}
		for i := 0; i < packets && yield(f); i++ {
			f.Time = f.Time.Add(300 * time.Nanosecond)
		}
	}}.Set(b)
	for _, clock := range []string{"adapter", "system"} {
		b.Run("clock="+clock, func(b *testing.B) {
			opts.SystemClock = clock == "system"
			var batch source.Batch
			var used time.Duration
			for b.Loop() {
				src, err := verbs.Open(opts)
				start := processorTime(b)
				for read := 0; err == nil && read < packets; read += len(batch.Frames) {
					batch.Reset()
					err = src.Read(&batch)
				}
				if used += processorTime(b) - start; err != nil || src.Close() != nil {
					b.Fatal("the capture failed:", err)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N)*packets/used.Seconds()/1e6, "Mpackets/cpu-s")
		})
	}
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
