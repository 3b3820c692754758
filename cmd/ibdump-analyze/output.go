package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// outputFlags are the flags of the commands that analyse, select and write one output.
type outputFlags struct {
	analysis  analysisFlags
	selection selectionFlags
	anonymity anonymityFlags
	path      string
	// withLog and all say that --log is for more than names, and that nothing of it is left out.
	withLog, all bool
}

func (v *outputFlags) register(cmd *cobra.Command) {
	v.analysis.register(cmd)
	v.selection.register(cmd)
	v.selection.known = &v.analysis.known
	v.anonymity.register(cmd)
	cmd.Flags().StringVarP(&v.path, "output", "o", outfile.Standard, "write to this `FILE`")
}

type renderer func(context.Context, io.Writer, *analyzer.Report, view.Options) error

// run opens the output first, so that a long analysis is not spent on one that
// cannot be written.
func (v *outputFlags) run(ctx context.Context, e *env, args []string, render renderer) error {
	if v.anonymity.answer != "" {
		return v.anonymity.translate(e, args, v.path)
	}
	names, err := v.analysis.inputs(e, args)
	if err != nil {
		return err
	}
	protected, err := v.anonymity.open(append(v.analysis.known.files(), names...))
	if err != nil {
		return err
	}
	var readErr error
	err = e.output(v.path, protected, func(w io.Writer) error {
		rendered := false
		err := v.analyze(ctx, e, names, func(ctx context.Context, r *analyzer.Report) error {
			if err := v.selection.check(r); err != nil {
				return err
			}
			o := e.reportOptions(v.path)
			if v.withLog {
				v.addLog(e, r, &o)
			}
			if v.selection.active() {
				o.SelectedFrom = len(r.Connections)
			}
			err := render(ctx, stoppable{ctx, w}, v.selection.apply(r), o)
			rendered = err == nil
			return err
		})
		if rendered {
			// What was read before a failure is worth keeping.
			readErr, err = err, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return readErr
}

func (v *outputFlags) analyze(ctx context.Context, e *env, names []string, use func(context.Context, *analyzer.Report) error) error {
	options := v.analysis.options()
	if !v.anonymity.on {
		return e.analyze(ctx, names, options, use)
	}
	return e.analyzeToReread(ctx, names, options, func(ctx context.Context, r reread) error {
		r.Partial = r.Partial || r.interrupted
		return v.anonymity.redact(ctx, e, r.Report, options, &v.selection, func(r *analyzer.Report) error { return use(ctx, r) })
	})
}

// reportOptions suits text to the output with that name.
func (e *env) reportOptions(output string) view.Options {
	if output != outfile.Standard {
		return view.Options{Width: widthOf(nil), Color: e.color == "always", ASCII: e.ascii}
	}
	return view.Options{Width: e.width(), Color: e.colored(), ASCII: e.ascii}
}

// warnCaveats is for formats that have no place for them.
func (e *env) warnCaveats(r *analyzer.Report) {
	for _, caveat := range view.Caveats(r) {
		e.warnf("%s", caveat)
	}
}

// warnAboutRows is warnCaveats for a table, which cannot say why it is empty either.
func (e *env) warnAboutRows(r *analyzer.Report, o view.Options) {
	e.warnCaveats(r)
	if o.SelectedFrom > 0 && len(r.Connections) == 0 {
		e.warnf("%s", noMatch(o.SelectedFrom))
	}
}

func noMatch(connections int) error {
	return fmt.Errorf("the selection matches none of %s", words.Count(connections, "connection"))
}
