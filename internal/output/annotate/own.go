package annotate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// maxOwnBytes bounds the comments that are carried over from one input.
const maxOwnBytes = 256 << 20

// entrySize is what a comment takes beside its text.
const entrySize = 100

const copyOf = "This is a copy of "

var errManyComments = fmt.Errorf("its comments exceed the limit of %d MiB; editcap --discard-packet-comments removes them", maxOwnBytes>>20)

// ours matches the comments of an earlier run, which this one writes anew: evidence,
// led by a check's name, then marks and numbers.
var ours = regexp.MustCompile(`^([a-z0-9-]+: .*\[(error|warning|note): .*\]$|[a-z]+(-[a-z]+)+: |connection \d+: |frame \d+ of the original$)`)

// own is what a capture holds beside its frames.
type own struct {
	// comments are what people wrote, by frame, with the file's under 0.
	comments map[uint64][]string
	info     capture.Info
}

func readOwn(ctx context.Context, name string) (own, error) {
	r, err := capture.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return own{}, nil // A report changes a name that is unsafe to print.
	} else if err != nil {
		return own{}, err
	}
	defer r.Close()
	comments, size, annotated := map[uint64][]string{}, 0, false
	r.OnComment(func(frame uint64, text string) {
		switch {
		case frame == 0 && isSummary(text):
			annotated = true
		case frame == 0 || !annotated || !ours.MatchString(text):
			comments[frame], size = append(comments[frame], text), size+len(text)+entrySize
		}
	})
	for batch := new(capture.Batch); r.Info().Format == "pcapng" && ctx.Err() == nil; {
		if err := r.ReadBatch(batch); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return own{}, err
		}
		if size > maxOwnBytes {
			return own{}, fmt.Errorf("%s: %w", name, errManyComments)
		}
	}
	return own{comments, r.Info()}, ctx.Err()
}

func isSummary(comment string) bool { return strings.Contains(comment, "\n"+copyOf) }

// isOriginal reports whether a file is a capture that this package did not write.
func isOriginal(name string) bool {
	r, err := capture.Open(name)
	if err != nil {
		return false
	}
	defer r.Close()
	annotated := false
	r.OnComment(func(frame uint64, text string) { annotated = annotated || frame == 0 && isSummary(text) })
	_, _ = r.Next() // The file's comment comes before any frame.
	return !annotated
}
