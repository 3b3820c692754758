package outfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var (
	// ErrIsInput means that the output would have overwritten an input.
	ErrIsInput = errors.New("it is also an input; choose another name")
	// ErrIsCapture means that the output would have overwritten a capture, as
	// "-o *.pcap" asks for.
	ErrIsCapture = errors.New("it is a capture; choose another name, or remove it first")

	errDirectory = errors.New("it is a folder")
	errNoName    = errors.New("the file name is empty")
)

// Error is a failure to write an output. It never names the temporary file.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string {
	name := words.Safe(e.Name)
	if name == "" {
		name = "the output"
	}
	return "cannot write " + name + ": " + cause(e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func cause(err error) string {
	switch {
	case IsClosedPipe(err):
		return "the program reading it closed the pipe"
	case errors.Is(err, syscall.ENOSPC), isWindows(err, windowsHandleDiskFull, windowsDiskFull):
		return "the disk is full"
	case errors.Is(err, fs.ErrNotExist):
		return "its folder does not exist"
	case errors.Is(err, fs.ErrPermission):
		return "permission denied, for the file or its folder"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err.Error()
	}
	return err.Error()
}

// IsClosedPipe tells whether err comes from writing to a pipe that nobody reads.
// On standard output a Go program sees that only if it ignores SIGPIPE.
func IsClosedPipe(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, io.ErrClosedPipe) || isWindows(err, windowsBrokenPipe, windowsNoData)
}

// Windows error codes, which errors.Is does not match with their Unix kin.
const (
	windowsHandleDiskFull syscall.Errno = 39
	windowsBrokenPipe     syscall.Errno = 109
	windowsDiskFull       syscall.Errno = 112
	windowsNoData         syscall.Errno = 232
)

func isWindows(err error, codes ...syscall.Errno) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && runtime.GOOS == "windows" && slices.Contains(codes, errno)
}
