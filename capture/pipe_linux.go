package capture

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a pipe hold a whole batch. At the usual 64 KiB its two ends
// mostly wait for each other, which halves the rate of large packets.
// Any other source, and a pipe that may not grow, is left as it is.
func widenPipe(src io.Reader) {
	file, ok := src.(*os.File)
	if !ok {
		return
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		if size, err := unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0); err == nil && size < batchBytes {
			_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, batchBytes)
		}
	})
}
