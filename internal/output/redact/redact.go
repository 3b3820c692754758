// Package redact makes captures fit to hand on. It removes secrets and user data,
// and can replace identifiers, while what a diagnosis rests on stays.
//
// Only what is known to be harmless is kept. User data becomes zeros, so that a
// packet keeps its length and its CRC can be right; Wireshark calls an RDMA packet
// that was cut malformed. Frames of other protocols are cut after their headers.
package redact

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/alias"
)

// Report analyses redacted copies of the captures of r, so that nothing in the
// result can hold what was removed. With aliases, identifiers are replaced too.
// The options are those that r was made with. The copies are temporary files,
// which remove deletes.
func Report(ctx context.Context, r *analyzer.Report, options analyzer.Options, aliases *alias.Map) (redacted *analyzer.Report, remove func(), err error) {
	folder, err := os.MkdirTemp("", "ibdump-analyze-")
	if err != nil {
		return nil, nil, fmt.Errorf("making a temporary folder (TMPDIR chooses where): %w", err)
	}
	remove = func() { _ = os.RemoveAll(folder) }
	files := make([]string, len(r.Captures))
	for i := range files {
		files[i] = filepath.Join(folder, strconv.Itoa(i)+".pcapng.zst")
	}
	if err = copyAll(ctx, r, files, aliases); err == nil {
		redacted, err = analyzer.ReadFiles(ctx, files, options)
	}
	if err != nil {
		remove()
		return nil, nil, err
	}
	redacted.Partial = r.Partial
	describeOriginals(redacted, r, aliases)
	return redacted, remove, nil
}

func copyAll(ctx context.Context, r *analyzer.Report, files []string, aliases *alias.Map) error {
	redactor := newRedactor(r, aliases)
	if err := redactor.readStreams(ctx); err != nil {
		return err
	}
	out := copies{report: r, files: files, done: make([]bool, len(files))}
	var failure error
	err := r.Replay(ctx, nil, func(e *analyzer.Event, f *capture.Frame) bool {
		failure = out.add(e.Capture, redactor.frame(e, f))
		return failure == nil
	})
	return cmp.Or(failure, err, out.close(), ctx.Err())
}

// describeOriginals restores what is true of the files and not of their copies.
func describeOriginals(redacted, r *analyzer.Report, aliases *alias.Map) {
	var renames []string
	for i, name := range shortNames(r.Captures) {
		c, original := &redacted.Captures[i], &r.Captures[i]
		renames = append(renames, c.Name)
		c.Name, c.Format, c.Warnings = name, original.Format, original.Warnings
		if aliases != nil {
			c.Name = aliases.Name("capture", name)
		}
		renames = append(renames, c.Name)
	}
	// A finding about one of several captures names it in a note.
	rename := strings.NewReplacer(renames...)
	for _, f := range redacted.Findings {
		for i, note := range f.Notes {
			f.Notes[i] = rename.Replace(note)
		}
	}
}

// shortNames keeps as little of the paths as tells them apart.
func shortNames(captures []analyzer.Capture) []string {
	for depth := 1; ; depth++ {
		names, deeper := make([]string, len(captures)), false
		for i, c := range captures {
			parts := strings.Split(filepath.ToSlash(c.Name), "/")
			names[i], deeper = strings.Join(parts[max(len(parts)-depth, 0):], "/"), deeper || len(parts) > depth
		}
		if !deeper || len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names) {
			return names
		}
	}
}
