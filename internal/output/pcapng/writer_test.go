package pcapng_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var (
	start = time.Unix(1_700_000_000, 123_456_789).UTC()
	// An RC ACK of PSN 7 from LID 1 to LID 2.
	ack = []byte{0, 2, 0, 2, 0, 7, 0, 1, 0x11, 0, 0xff, 0xff, 0, 0, 0, 9, 0, 0, 0, 7, 0x1f, 0, 0, 1, 0, 0, 0, 0, 0, 0}
)

func ethernet(number uint64) capture.Frame {
	return capture.Frame{Number: number, Time: start, Data: make([]byte, 61), Length: 100, Link: capture.LinkEthernet}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Program(t, program), args...).Output()
	must(t, err)
	return string(out)
}

func TestWiresharkReadsIt(t *testing.T) {
	var out bytes.Buffer
	w := pcapng.NewWriter(&out, pcapng.Options{Comment: "all is well", Application: "test", InterfaceNames: []string{"mlx5_0"}, KeepNumbers: true})
	must(t,
		w.WriteFrame(ethernet(1), "first", "second \xff"),
		w.WriteFrame(capture.Frame{Number: 3, Time: start.Add(1), Data: ack, Link: capture.LinkInfiniBand}),
		w.WriteStatistics(0, capture.LinkEthernet, pcapng.Statistics{Time: start, Received: 9, Dropped: 7}),
		w.Flush())
	path := filepath.Join(t.TempDir(), "out.pcapng")
	must(t, os.WriteFile(path, out.Bytes(), 0o600))

	got := run(t, "tshark", "-r", path, "-Y", "frame.interface_name", "-T", "fields", "-e", "frame.number", "-e", "frame.time_epoch",
		"-e", "frame.len", "-e", "frame.interface_name", "-e", "infiniband.bth.psn", "-e", "frame.comment")
	want := "1\t1700000000.123456789\t100\tmlx5_0\t\tfirst,second \uFFFD\n3\t1700000000.123456790\t30\tmlx5_0\t7\t\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if info := run(t, "capinfos", path); !strings.Contains(info, "all is well") || !strings.Contains(info, "Number of stat entries = 1") {
		t.Errorf("capinfos lacks the comment or the statistics:\n%s", info)
	}
}

func TestOversizedCommentsStillLoad(t *testing.T) {
	var out bytes.Buffer
	long := strings.Repeat("€", 30_000)
	w := pcapng.NewWriter(&out, pcapng.Options{Comment: long})
	must(t, w.WriteFrame(ethernet(1), long, long, long, long), w.WriteFrame(ethernet(2)), w.Flush())
	if out.Len() > 200<<10 {
		t.Errorf("wrote %d bytes: comments are not bounded", out.Len())
	}
	path := filepath.Join(t.TempDir(), "out.pcapng")
	must(t, os.WriteFile(path, out.Bytes(), 0o600))
	if got := run(t, "tshark", "-r", path, "-T", "fields", "-e", "frame.number"); got != "1\n2\n" {
		t.Errorf("tshark read frames %q", got)
	}
}

func TestRoundTrip(t *testing.T) {
	want := []capture.Frame{ethernet(1), ethernet(2), ethernet(3), ethernet(7)}
	want[1].Interface = 1
	want[2].Interface, want[2].Link = 2, capture.LinkLinuxSLL2
	var out bytes.Buffer
	w := pcapng.NewWriter(&out, pcapng.Options{KeepNumbers: true})
	must(t, w.AddInterface(0, capture.LinkEthernet))
	for _, f := range want {
		must(t, w.WriteFrame(f, "a comment"))
	}
	must(t, w.WriteStatistics(1, capture.LinkEthernet, pcapng.Statistics{Dropped: 5}), w.Flush())
	if w.Written() != int64(out.Len()) {
		t.Errorf("Written() = %d of %d bytes", w.Written(), out.Len())
	}

	r, err := capture.NewReader(&out)
	must(t, err)
	var got capture.Batch
	must(t, r.ReadBatch(&got))
	if diff := cmp.Diff(want, got.Frames, cmpopts.IgnoreFields(capture.Frame{}, "Offset")); diff != "" {
		t.Error(diff)
	}
	if info := r.Info(); info.Dropped != 5 || len(info.Damage) > 0 {
		t.Errorf("read back %+v", info)
	}
}

func TestInterfaceLimit(t *testing.T) {
	w := pcapng.NewWriter(io.Discard, pcapng.Options{})
	for i := range 1 << 16 {
		must(t, w.AddInterface(i, capture.LinkEthernet))
	}
	if err := w.AddInterface(1<<16, capture.LinkEthernet); err == nil {
		t.Error("no error past the limit")
	}
}

func TestWriteErrorSticks(t *testing.T) {
	r, out := io.Pipe()
	must(t, r.Close())
	w := pcapng.NewWriter(out, pcapng.Options{})
	for _, err := range []error{w.Flush(), w.WriteFrame(ethernet(1)), w.Flush()} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
}

func TestWritingAllocatesNothing(t *testing.T) {
	w, f := pcapng.NewWriter(io.Discard, pcapng.Options{}), ethernet(1)
	if n := testing.AllocsPerRun(100, func() { _ = w.WriteFrame(f) }); n > 0 {
		t.Errorf("%v allocations a frame", n)
	}
}
