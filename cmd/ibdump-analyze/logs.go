package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// logFlags are the flags that bring in logs and the names of hosts.
type logFlags struct {
	logs, names []string
	cmd         *cobra.Command
	// log holds what was read, the names included.
	log *applog.Log
}

func (f *logFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().StringArrayVar(&f.logs, "log", nil, "take errors, names and ranks from this `FILE`: a job's log, dmesg, journalctl's output or opensm.log")
	f.registerNames(cmd)
}

func (f *logFlags) registerNames(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.names, "names", nil, "name hosts from this `FILE`: a hosts file or a node-name map")
}

// files are inputs, which no output may replace.
func (f *logFlags) files() []string { return slices.Concat(f.logs, f.names) }

// hostNames is nil if there is nowhere to take names from.
func (f *logFlags) hostNames() analyzer.Names {
	if f.log == nil || len(f.files()) == 0 {
		return nil
	}
	return &f.log.Names
}

// read reads the names first, so that they win over what the logs say. After
// Ctrl-C it keeps what it has. The other inputs may not share a pipe with a log.
func (f *logFlags) read(e *env, others []string) error {
	if f.log != nil {
		return nil
	}
	if i := slices.Index(f.logs, outfile.Standard); i >= 0 && slices.Contains(slices.Concat(f.logs[i+1:], others), outfile.Standard) {
		return usagef("standard input can be read only once")
	}
	f.log = new(applog.Log)
	for _, name := range f.names {
		warnings, err := f.log.Names.ReadFile(name)
		if err != nil {
			return err
		}
		for _, warning := range warnings {
			e.warnf("%s", warning)
		}
	}
	for _, name := range f.logs {
		err := e.readLog(f.cmd.Context(), f.log, name)
		if errors.Is(err, context.Canceled) {
			e.warnf("interrupted: the logs were not read to their end")
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *env) readLog(ctx context.Context, log *applog.Log, name string) error {
	if name == outfile.Standard {
		if isTerminal(e.stdin) {
			e.warnf("paste the log, then press Ctrl-D")
		}
		return log.Read(ctx, untilDone(ctx, e.stdin), "standard input")
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return usagef("%s is a folder; name the logs in it", name)
	}
	return log.Read(ctx, file, name)
}

// untilDone lets Ctrl-C end a read that waits, as on the output of dmesg -w.
func untilDone(ctx context.Context, source io.Reader) io.Reader {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	return r
}

// addLog ties the logs' errors to the whole report, whatever is selected of it.
func (v *outputFlags) addLog(e *env, r *analyzer.Report, o *view.Options) {
	switch known := &v.analysis.known; {
	case len(known.logs) == 0:
	case v.anonymity.on:
		e.warnf("the logs are left out, since their text cannot be anonymised")
	default:
		log := explain.Logs(known.log, r).Log
		o.Log, o.LogData = log.Remarks(v.all), log
	}
}
