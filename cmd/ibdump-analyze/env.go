package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/term"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// defaultWidth is for files and pipes.
	defaultWidth = 100
	outputBuffer = 64 << 10
)

// env is what every command is given: the streams and the flags that all share.
type env struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	color          string
	ascii          bool
	// skipped are the files that were given and are no captures.
	skipped []analyzer.SkippedFile
}

// warnf writes one line to standard error. Its arguments need not be trusted.
func (e *env) warnf(format string, args ...any) {
	fmt.Fprintf(e.stderr, "%s: %s\n", program, words.Safe(fmt.Sprintf(format, args...)))
}

// colored reports whether standard output is to have colour.
func (e *env) colored() bool {
	if e.color != "auto" {
		return e.color == "always"
	}
	return isTerminal(e.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// width is the number of columns that text on standard output is to fit.
func (e *env) width() int { return widthOf(e.stdout) }

func widthOf(stream any) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	if file, ok := stream.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			return columns
		}
	}
	return defaultWidth
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// output hands write a buffered writer for the file called name, or for standard
// output if that is "-". The file appears only if write succeeds, and never in
// place of an input or any other capture.
func (e *env) output(name string, inputs []string, write func(io.Writer) error) error {
	out, err := outfile.Create(name, e.stdout, inputs...)
	if err != nil {
		return err
	}
	defer out.Abort()
	buffered := bufio.NewWriterSize(out, outputBuffer)
	err = write(buffered)
	if flushErr := buffered.Flush(); err == nil {
		err = flushErr
	}
	if err != nil {
		return err
	}
	return out.Commit()
}

// stoppable is a writer that fails once its context is done.
type stoppable struct {
	ctx context.Context
	io.Writer
}

func (s stoppable) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.Writer.Write(p)
}
