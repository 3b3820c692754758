// Package tui is the terminal viewer. It lists a capture's findings and
// connections, and opens a connection as a ladder with its packets beside it.
//
// It draws from snapshots of an analysis, so files and live captures feed it alike.
package tui

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// Source is an analysis that may still be running, such as [analyzer.Files].
// Its methods are called from several goroutines.
type Source interface {
	// Report returns a snapshot, which is final once Done is closed. It may be
	// slow: the longer it takes, the less often it is called.
	Report() *analyzer.Report
	// Progress says how far reading has come. It must be quick.
	Progress() analyzer.Progress
	// Done is closed when there is no more to read.
	Done() <-chan struct{}
	// Err says what cut the reading short. It is called only after Done is closed.
	Err() error
}

// Options adjust the viewer. The zero value draws on standard output without colour.
type Options struct {
	// Input is where keys come from. If it is nil they come from the terminal,
	// even while standard input is a pipe.
	Input io.Reader
	// Output is the terminal to draw on, or nil for standard output.
	Output io.Writer
	// Color allows the terminal's 16 standard colours.
	Color bool
	// ASCII draws lines and arrows with ASCII only.
	ASCII bool
	// Live says that the source is a running capture. A connection without
	// findings then opens at its latest packet, and follows it.
	Live bool
	// Application names the program in the pcapng files that the viewer saves.
	Application string
}

// Run shows the source until the user quits, and restores the terminal. If the
// context or a signal ends it first, it returns the context's error or
// [context.Canceled]. It does not stop the source, and shows the source's error
// without returning it.
func Run(ctx context.Context, source Source, options Options) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	m := newModel(ctx, source, captures{}, options)
	defer m.workers.stop()

	// The theme has already settled what colour there is to be.
	settings := []tea.ProgramOption{tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI)}
	if options.Input != nil {
		settings = append(settings, tea.WithInput(options.Input))
	}
	if options.Output != nil {
		settings = append(settings, tea.WithOutput(options.Output))
	}
	if _, err := tea.NewProgram(m, settings...).Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("running the viewer: %w", err)
	}
	return ctx.Err()
}
