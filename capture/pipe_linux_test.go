package capture_test

import (
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func TestPipeGrowsAndNeverShrinks(t *testing.T) {
	for _, c := range []struct{ before, after int }{{64 << 10, 256 << 10}, {512 << 10, 512 << 10}} {
		r, w, err := os.Pipe()
		must(t, err)
		_, err = unix.FcntlInt(w.Fd(), unix.F_SETPIPE_SZ, c.before)
		must(t, err)
		_, err = w.Write(pcapHeader(binary.LittleEndian, 0xa1b2c3d4, capture.LinkEthernet))
		must(t, err, w.Close())

		readFrom(t, r)

		size, err := unix.FcntlInt(r.Fd(), unix.F_GETPIPE_SZ, 0)
		must(t, err, r.Close())
		if size != c.after {
			t.Errorf("a pipe of %d bytes now holds %d, want %d", c.before, size, c.after)
		}
	}
}
