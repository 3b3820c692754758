package analyzer_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
)

// These tests put healthy traffic through a busy mirror. What goes wrong once in thousands of packets shows only at this scale.

const mirroredPackets = 21_000

// eachMirrored analyses every healthy shape, with each frame replaced by what the mirror makes of it.
func eachMirrored(t *testing.T, mirror func(capture.Frame) []capture.Frame, check func(t *testing.T, plain, mirrored *analyzer.Report)) {
	t.Helper()
	for _, shape := range []string{"writes", "small", "lockstep", "churn"} {
		t.Run(shape, func(t *testing.T) {
			var file bytes.Buffer
			if err := synth.Write(&file, shape, mirroredPackets); err != nil {
				t.Fatal(err)
			}
			reader, err := capture.NewReader(&file)
			if err != nil {
				t.Fatal(err)
			}
			plain, mirrored := analyzer.New(analyzer.Options{}), analyzer.New(analyzer.Options{})
			var frames []capture.Frame
			for frame, err := reader.Next(); err == nil; frame, err = reader.Next() {
				plain.Add(frame)
				frame.Number, frame.Data = 0, bytes.Clone(frame.Data)
				frames = append(frames, mirror(frame)...)
			}
			slices.SortStableFunc(frames, func(a, b capture.Frame) int { return a.Time.Compare(b.Time) })
			for _, frame := range frames {
				mirrored.Add(frame)
			}
			r := mirrored.Report()
			for _, f := range r.Findings {
				if f.Severity != analyzer.SeverityNote {
					t.Errorf("false alarm: %s: %s", f.Check, f.Headline)
				}
			}
			check(t, plain.Report(), r)
		})
	}
}

func delayed(f capture.Frame, by time.Duration) capture.Frame {
	f.Time = f.Time.Add(by)
	return f
}

func TestCopiesFarBehindTheirOriginals(t *testing.T) {
	twice := func(f capture.Frame) []capture.Frame { return []capture.Frame{f, delayed(f, 40500*time.Nanosecond)} }
	eachMirrored(t, twice, func(t *testing.T, _, r *analyzer.Report) {
		if got := r.Captures[0].Duplicates; got != mirroredPackets {
			t.Errorf("found %d of %d copies", got, mirroredPackets)
		}
	})
}

func TestCutPacketsAreNoCopies(t *testing.T) {
	cut := func(f capture.Frame) []capture.Frame {
		f.Data = f.Data[:min(len(f.Data), 96)]
		return []capture.Frame{f}
	}
	eachMirrored(t, cut, func(t *testing.T, _, r *analyzer.Report) {
		if got := r.Captures[0].Duplicates; got != 0 {
			t.Errorf("took %d packets for copies", got)
		}
	})
}

func TestMirrorThatShufflesPackets(t *testing.T) {
	dice := diceFor(t)
	shuffle := func(f capture.Frame) []capture.Frame {
		return []capture.Frame{delayed(f, time.Duration(dice.IntN(8000)))}
	}
	eachMirrored(t, shuffle, func(t *testing.T, plain, r *analyzer.Report) {
		if len(r.Connections) != len(plain.Connections) {
			t.Errorf("%d connections, want %d", len(r.Connections), len(plain.Connections))
		}
	})
}

func TestAnswersBeforeTheirRequests(t *testing.T) {
	const firstSourceByte, clients = 26, 192
	lag := func(f capture.Frame) []capture.Frame {
		if f.Data[firstSourceByte] == clients {
			f = delayed(f, 300*time.Microsecond)
		}
		return []capture.Frame{f}
	}
	eachMirrored(t, lag, func(t *testing.T, plain, r *analyzer.Report) {
		withoutCM := plain.Connections[0].Pairing != analyzer.PairingHandshake
		if extra := len(r.Connections) - len(plain.Connections); withoutCM && (extra < 0 || extra > 1) {
			t.Errorf("%d connections, want %d", len(r.Connections), len(plain.Connections))
		}
	})
}
