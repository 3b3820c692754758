// Command ibdump-analyze reads InfiniBand, RoCE and iWARP captures and says why
// an RDMA connection failed, stalled or crawled.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Exit codes.
const (
	exitOK       = 0
	exitFindings = 1
	exitTrouble  = 2
)

var (
	// errFindings ends a command with exitFindings and no message.
	errFindings = errors.New("findings at or above --fail-on")

	errInterrupted = errors.New("interrupted")
)

// usageError is a mistake in the command line, which earns a pointer to the help.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	// A closed pipe then shows as an error of the write, which can be explained.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := interruptible(context.Background())
	code := run(ctx, &env{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}, os.Args[1:])
	stop()
	os.Exit(code)
}

// interruptible returns a context that the next Ctrl-C cancels. The one after
// that ends the program, unless another such context takes it.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func run(ctx context.Context, e *env, args []string) int {
	root := newRootCommand(e)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFindings):
		return exitFindings
	case errors.Is(err, context.Canceled):
		err = errInterrupted
	}
	e.warnf("%s", err)
	if errors.As(err, new(usageError)) {
		fmt.Fprintf(e.stderr, "Run '%s --help' for usage.\n", words.Safe(cmd.CommandPath()))
	}
	return exitTrouble
}
