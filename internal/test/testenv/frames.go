package testenv

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// Frames returns every frame of a capture, each with its own bytes.
func Frames(tb testing.TB, path string) (frames []capture.Frame) {
	tb.Helper()
	r, err := capture.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer r.Close()
	for {
		f, err := r.Next()
		if errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			tb.Fatal(err)
		}
		f.Data = slices.Clone(f.Data)
		frames = append(frames, f)
	}
}
