package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// reread is an analysis whose captures can be read again, even those that were pipes.
type reread struct {
	*analyzer.Report
	// files holds where each capture is read from.
	files []string
	// piped and interrupted say that some input was a pipe, and that Ctrl-C ended the reading.
	piped, interrupted bool
}

// analyzeToReread is analyze for what goes on to copy the packets.
func (e *env) analyzeToReread(ctx context.Context, names []string, options analyzer.Options, use func(context.Context, reread) error) error {
	if err := needPackets(names); err != nil {
		return err
	}
	// The report's captures must go with the names, so none may be left out later.
	names, err := e.inputs(names)
	if err != nil {
		return err
	}
	files, remove, err := annotate.Spool(ctx, names, e.stdin)
	if err != nil {
		return err
	}
	defer remove()
	signalled, piped := ctx, !slices.Equal(files, names)
	if piped && ctx.Err() != nil {
		// Ctrl-C has ended a pipe; what came through is still to be analysed.
		var stop context.CancelFunc
		ctx, stop = interruptible(context.WithoutCancel(ctx))
		defer stop()
	}
	err = e.analyze(ctx, files, options, func(ctx context.Context, r *analyzer.Report) error {
		for i := range r.Captures {
			if files[i] != names[i] {
				r.Captures[i].Name = names[i]
			}
		}
		return use(ctx, reread{r, files, piped, signalled.Err() != nil})
	})
	return withOwnNames(err, files, names)
}

// withOwnNames makes an error name the input, and not its temporary copy.
func withOwnNames(err error, files, names []string) error {
	for i, file := range files {
		if err != nil && file != names[i] && strings.Contains(err.Error(), file) {
			name := names[i]
			if name == outfile.Standard {
				name = "standard input"
			}
			return errors.New(strings.ReplaceAll(err.Error(), file, name))
		}
	}
	return err
}
