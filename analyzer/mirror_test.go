package analyzer_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/synth"
)

// A busy mirror puts many packets between a copy and its original. One copy in thousands taken for a resend is a false alarm.
func TestBusyMirrorRaisesNoAlarm(t *testing.T) {
	const packets, lag = 21_000, 40500 * time.Nanosecond
	for _, shape := range []string{"writes", "small", "lockstep", "churn"} {
		t.Run(shape, func(t *testing.T) {
			var file bytes.Buffer
			if err := synth.Write(&file, shape, packets); err != nil {
				t.Fatal(err)
			}
			reader, err := capture.NewReader(&file)
			if err != nil {
				t.Fatal(err)
			}
			var frames []capture.Frame
			for frame, err := reader.Next(); err == nil; frame, err = reader.Next() {
				frame.Number, frame.Data = 0, bytes.Clone(frame.Data)
				copied := frame
				copied.Time = frame.Time.Add(lag)
				frames = append(frames, frame, copied)
			}
			slices.SortStableFunc(frames, func(a, b capture.Frame) int { return a.Time.Compare(b.Time) })
			a := analyzer.New(analyzer.Options{})
			for _, frame := range frames {
				a.Add(frame)
			}
			r := a.Report()
			if len(r.Findings) != 1 || r.Findings[0].Check != "capture-duplicates" || r.Captures[0].Duplicates != packets {
				t.Errorf("%d of %d copies found; findings: %+v", r.Captures[0].Duplicates, packets, r.Findings)
			}
		})
	}
}
