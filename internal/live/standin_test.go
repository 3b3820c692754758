//go:build !noverbs

package live

import (
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// replay ends where the stand-in has no more. The stand-in sends only as fast as it is read, so it is patient.
type replay struct{ source.Source }

func (r replay) Info() source.Info {
	info := r.Source.Info()
	info.Patient = true
	return info
}

func (r replay) Read(b *source.Batch) error {
	if err := r.Source.Read(b); err != nil || !b.Idle {
		return err
	}
	return io.EOF
}

func sniff(tb testing.TB, opts device.Options) source.Source {
	src, _, err := device.Open(standin.Device, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return src
}

func readFile(t *testing.T, name string) *analyzer.Report {
	r, err := analyzer.ReadFiles(t.Context(), []string{name}, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestLiveAgreesWithFile(t *testing.T) {
	opts := device.Options{Library: standin.Build(t), RingBytes: 1 << 20}
	for _, name := range testenv.Pcaps(t) {
		t.Run(filepath.Base(filepath.Dir(name))+"/"+filepath.Base(name), func(t *testing.T) {
			frames, saved := standin.Load(t, name), filepath.Join(t.TempDir(), "saved.pcapng")
			standin.Scenario{Frames: slices.Values(frames)}.Set(t)
			s := Start(t.Context(), replay{sniff(t, opts)}, Config{Count: uint64(len(frames)), Recorder: record(t, recorder.Options{Name: saved})})
			if err := s.Wait(); err != nil || s.Stats() != (Stats{Packets: uint64(len(frames))}) {
				t.Fatalf("error %v, %+v of %d frames", err, s.Stats(), len(frames))
			}
			got := s.Snapshot().Report
			for which, want := range map[string]*analyzer.Report{"the original": readFile(t, name), "the saved file": readFile(t, saved)} {
				diff := cmp.Diff(want.Findings, got.Findings) + cmp.Diff(want.Connections, got.Connections, cmpopts.IgnoreUnexported(analyzer.Connection{}))
				if diff != "" {
					t.Errorf("%s (-) differs from live (+):\n%s", which, diff)
				}
			}
		})
	}
}

func TestOverrunReachesTheStreamAndTheReport(t *testing.T) {
	opts := device.Options{Library: standin.Build(t), RingBytes: 1} // the smallest
	standin.Scenario{Frames: slices.Values(load(t, "ok-perftest/client.pcap")), Fault: "overrun", FaultAt: 10}.Set(t)
	s := Start(t.Context(), replay{sniff(t, opts)}, Config{})
	wantWarning(t, collect(s), "ring ran empty 1 time")
	if got := s.Snapshot().Report.Captures[0]; !strings.Contains(strings.Join(got.Warnings, "\n"), "ring ran empty") || got.Dropped != 5 {
		t.Errorf("the report has %d drops, and warns of %q", got.Dropped, got.Warnings)
	}
}

// BenchmarkSniffer runs small packets from the stand-in's ring to the final report.
func BenchmarkSniffer(b *testing.B) {
	const packets = 3_000_000
	opts := device.Options{Library: standin.Build(b), RingBytes: device.DefaultRingBytes}
	standin.Scenario{Frames: func(yield func(capture.Frame) bool) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(synth.Write(w, "small", packets)) }()
		reader, err := capture.NewReader(r)
		if err != nil {
			b.Fatal(err)
		}
		for f, err := reader.Next(); err == nil && yield(f); f, err = reader.Next() { //nolint:revive // The loop's head does it all.
		}
	}}.Set(b)
	for _, clock := range []string{"adapter", "system"} {
		b.Run("clock="+clock, func(b *testing.B) {
			opts.SystemClock = clock == "system"
			var analysed uint64
			for b.Loop() {
				b.StopTimer()
				src := sniff(b, opts)
				b.StartTimer()
				s := Start(b.Context(), replay{src}, Config{Count: packets})
				if err := s.Wait(); err != nil || s.Stats().Losses() != "" {
					b.Fatalf("error %v, %+v", err, s.Stats())
				}
				analysed += s.Stats().Packets
			}
			b.ReportMetric(float64(analysed)/b.Elapsed().Seconds()/1e6, "Mpackets/s")
		})
	}
}
