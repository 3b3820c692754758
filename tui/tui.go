// Package tui is the terminal viewer. It lists a capture's findings and
// connections, and opens a connection as a ladder with its packets beside it.
//
// It draws from snapshots of an analysis, so files and live captures feed it alike.
package tui

import (
	"context"
	"io"

	tea "charm.land/bubbletea/v2"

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
	// Live says that the source is a running capture. The viewer then starts by
	// following the latest packets.
	Live bool
	// Application names the program in the pcapng files that the viewer saves.
	Application string
}

// Run shows the source until the user quits, and restores the terminal. It
// returns the context's error if that ends it first. It does not stop the
// source, and shows the source's error without returning it.
func Run(ctx context.Context, source Source, options Options) error {
	_, err := tea.NewProgram(verdict{source}, tea.WithContext(ctx)).Run()
	return err
}
