package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// logFlags are the flags that bring in logs and the names of hosts.
type logFlags struct {
	logs, names []string
}

func (f *logFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.logs, "log", nil, "read the errors in this `FILE`: a job's log, dmesg, journalctl's output or opensm.log")
	cmd.Flags().StringArrayVar(&f.names, "names", nil, "name hosts from this `FILE`: a hosts file or a node-name map")
}

// read reads the names first, so that they win over what the logs say. After
// Ctrl-C it returns what it has.
func (f *logFlags) read(ctx context.Context, e *env) (*applog.Log, error) {
	log := new(applog.Log)
	for _, name := range f.names {
		warnings, err := log.Names.ReadFile(name)
		if err != nil {
			return nil, err
		}
		for _, warning := range warnings {
			e.warnf("%s", warning)
		}
	}
	for _, name := range f.logs {
		err := e.readLog(ctx, log, name)
		if errors.Is(err, context.Canceled) {
			e.warnf("interrupted: the logs were not read to their end")
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return log, nil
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
