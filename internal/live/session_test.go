package live

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// wire plays frames at their own pace, and then stays silent. Tests run it on
// synctest's clock, so they take no time.
type wire struct {
	frames  []capture.Frame
	patient bool
	shift   time.Duration // from the frames' clock to ours
	closed  bool
}

func newWire(frames []capture.Frame) *wire {
	return &wire{frames: frames, shift: time.Since(frames[0].Time)}
}

func (w *wire) Info() source.Info { return source.Info{Name: "wire", Patient: w.patient} }
func (w *wire) Close() error      { w.closed = true; return nil }

func (w *wire) Read(b *source.Batch) error {
	due := func() time.Duration { return time.Until(w.frames[0].Time.Add(w.shift)) }
	if b.Idle = len(w.frames) == 0 || due() > source.Wait; b.Idle {
		time.Sleep(source.Wait)
		return nil
	}
	time.Sleep(due())
	for ; len(w.frames) > 0 && due() <= 0 && !b.Full(); w.frames = w.frames[1:] {
		b.Add(w.frames[0].Time, w.frames[0].Link, w.frames[0].Data, w.frames[0].Length)
	}
	return nil
}

// filler makes frames that are not RDMA.
func filler(n int, from time.Time, gap time.Duration) []capture.Frame {
	frames, data := make([]capture.Frame, n), make([]byte, 1000)
	data[12], data[13] = 0x88, 0xb5
	for i := range frames {
		frames[i] = capture.Frame{Time: from.Add(time.Duration(i) * gap), Data: data, Length: len(data), Link: capture.LinkEthernet}
	}
	return frames
}

func load(t *testing.T, name string) []capture.Frame { return standin.Load(t, testenv.Pcap(name)) }

func collect(s *Session) (updates []Update) {
	for u := range s.Updates() {
		updates = append(updates, u)
	}
	return updates
}

// story tells the updates about errors and warnings.
func story(updates []Update) (lines []string) {
	for _, u := range updates {
		if u.Finding != nil && u.Finding.Severity != analyzer.SeverityNote {
			lines = append(lines, string(u.Kind)+" "+string(u.Finding.Severity)+" "+u.Finding.Check)
		}
	}
	return lines
}

func wantWarning(t *testing.T, updates []Update, text string) {
	t.Helper()
	if !slices.ContainsFunc(updates, func(u Update) bool { return u.Kind == KindWarning && strings.Contains(u.Message, text) }) {
		t.Errorf("no warning with %q among %v", text, updates)
	}
}

func record(t *testing.T, opts recorder.Options) *recorder.Recorder {
	rec, err := recorder.Create(opts)
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func TestFindingsAppearAndAreUpdated(t *testing.T) {
	for name, want := range map[string][]string{
		"ok-send":        nil,
		"ok-idle":        nil,
		"cm-no-listener": {"finding error no-listener"},
		"rnr-exceeded":   {"finding error receiver-not-ready", "changed error receiver-not-ready"},
		"rnr-slow":       {"finding error receiver-not-ready", "changed warning receiver-not-ready"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWire(load(t, name+"/client.pcap"))
				s := Start(t.Context(), w, Config{Duration: time.Minute})
				if got := story(collect(s)); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
				if err := s.Wait(); err != nil || !w.closed || s.Snapshot().Report.Partial {
					t.Errorf("error %v, source closed: %t", err, w.closed)
				}
			})
		})
	}
}

func TestStallIsReportedThoughNoPacketArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frames := load(t, "synthetic/nvme-command-hangs.pcap")
		// Cut where a file could not yet tell.
		a := analyzer.New(analyzer.Options{})
		for i, f := range frames {
			if a.Add(f); slices.ContainsFunc(a.Report().Findings, func(f analyzer.Finding) bool { return f.Severity == analyzer.SeverityError }) {
				frames = frames[:i]
				break
			}
		}
		s := Start(t.Context(), newWire(frames), Config{Duration: 5 * time.Minute})
		if got, want := story(collect(s)), []string{"finding warning command-unanswered", "changed error command-unanswered"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestCountSnapLengthAndCancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		name := filepath.Join(t.TempDir(), "out.pcapng")
		s := Start(t.Context(), newWire(filler(5000, time.Now(), 0)), Config{Count: 700, SnapLength: 96, Recorder: record(t, recorder.Options{Name: name})})
		err := s.Wait()
		saved := standin.Load(t, name)
		if err != nil || len(saved) != 700 || s.Stats().Packets != 700 || len(saved[0].Data) != 96 || saved[0].Length != 1000 {
			t.Errorf("error %v, %d frames saved, %+v", err, len(saved), s.Stats())
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		s = Start(ctx, newWire(filler(3, time.Now(), 0)), Config{})
		if err := s.Wait(); err != nil || s.Snapshot().Report.Captures[0].Packets != 3 {
			t.Errorf("after cancelling: error %v, %+v", err, s.Snapshot().Report.Captures)
		}
	})
}

func TestFlightRecorderKeepsTheFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := load(t, "cm-no-listener/client.pcap")
		first, last := failure[0].Time, failure[len(failure)-1].Time
		// The flood after the failure would turn the ring over many times between two snapshots.
		frames := slices.Concat(filler(500, first.Add(-time.Second), time.Millisecond), failure, filler(2000, last, 0))
		ring := record(t, recorder.Options{Name: filepath.Join(t.TempDir(), "ring.pcapng"), RingBytes: 64 << 10, RingFiles: 4})
		s := Start(t.Context(), newWire(frames), Config{Recorder: ring, StopOn: analyzer.SeverityError, StopDelay: time.Second, Duration: time.Hour})
		wantWarning(t, collect(s), "because of error[no-listener]")
		if err := s.Wait(); err != nil {
			t.Fatal(err)
		}
		final := s.Snapshot()
		if last := final.Files[len(final.Files)-1]; s.Stats().Packets != last.First+last.Frames-1 {
			t.Errorf("%d packets were counted, and the ring ends with %+v", s.Stats().Packets, last)
		}
		f := final.Report.Findings[0]
		for _, e := range f.Evidence {
			name, number, ok := ring.Locate(e.Frame)
			if !ok || !bytes.Equal(standin.Load(t, name)[number-1].Data, frames[e.Frame-1].Data) {
				t.Errorf("frame %d is not number %d of %q", e.Frame, number, name)
			}
			if !slices.ContainsFunc(f.Notes, func(note string) bool { return strings.Contains(note, name) }) {
				t.Errorf("no note names %s: %q", name, f.Notes)
			}
		}
	})
}

// disk takes its first write, and then stalls for a while or fails.
type disk struct {
	bytes.Buffer
	stall   time.Duration
	err     error
	stalled atomic.Bool
}

func (d *disk) Write(p []byte) (int, error) {
	if d.Len() > 0 && d.err != nil {
		return 0, d.err
	}
	if d.Len() > 0 && !d.stalled.Swap(true) {
		time.Sleep(d.stall)
	}
	return d.Buffer.Write(p)
}

func TestSlowDiskIsNeverSilent(t *testing.T) {
	const sent = 60_000
	for _, patient := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w, out := newWire(filler(sent, time.Now(), 50*time.Microsecond)), &disk{stall: 5 * time.Second}
			w.patient = patient
			s := Start(t.Context(), w, Config{Duration: 10 * time.Second, SnapLength: 900, Recorder: record(t, recorder.Options{Stream: out})})
			updates, stats := collect(s), s.Stats()
			if patient {
				wantWarning(t, updates, "the disk is holding up the pipe")
			} else {
				wantWarning(t, updates, "now waiting for the disk")
			}
			c := s.Snapshot().Report.Captures[0]
			if stats.Packets+stats.Discarded != sent || (stats.Discarded == 0) != patient || c.Packets != stats.Packets || c.Dropped != stats.Discarded {
				t.Errorf("patient %t: %+v, and the report has %d packets and %d drops", patient, stats, c.Packets, c.Dropped)
			}
			if frames, dropped := count(t, out); frames != stats.Packets || dropped != stats.Discarded {
				t.Errorf("the file has %d frames and %d drops; want %+v", frames, dropped, stats)
			}
		})
	}
}

func count(t *testing.T, file io.Reader) (frames, dropped uint64) {
	r, err := capture.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := r.Next(); err == nil; _, err = r.Next() {
		frames++
	}
	return frames, r.Info().Dropped
}

func TestFullDiskEndsWithTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rec := record(t, recorder.Options{Name: "out.pcapng", Stream: &disk{err: syscall.ENOSPC}})
		s := Start(t.Context(), newWire(load(t, "ok-send/client.pcap")), Config{Recorder: rec})
		if err := s.Wait(); !errors.Is(err, syscall.ENOSPC) || s.Snapshot().Report.Captures[0].Packets == 0 {
			t.Errorf("error %v, %+v", err, s.Snapshot().Report.Captures)
		}
	})
}
