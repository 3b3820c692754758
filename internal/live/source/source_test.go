package source_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestBatchCopiesAndCuts(t *testing.T) {
	b := source.Batch{SnapLength: 1 << 19}
	small, huge := []byte("frame"), bytes.Repeat([]byte{7}, 1<<20)
	b.Add(time.Time{}, capture.LinkEthernet, small, len(small))
	b.Add(time.Time{}, capture.LinkEthernet, huge, len(huge))
	clear(small)
	if f := b.Frames; string(f[0].Data) != "frame" || !bytes.Equal(f[1].Data, huge[:1<<19]) || f[1].Length != len(huge) || !b.Full() {
		t.Errorf("got %q, and %d of %d bytes", f[0].Data, len(f[1].Data), f[1].Length)
	}
	if b.Discard(); b.Dropped() != 2 || b.Full() {
		t.Errorf("discarding left %d frames and %d drops", len(b.Frames), b.Dropped())
	}
}

func readAll(in io.Reader) (b source.Batch, err error) {
	pipe := source.NewPipe(in)
	defer pipe.Close()
	for err == nil {
		err = pipe.Read(&b)
	}
	return b, err
}

func TestPipe(t *testing.T) {
	name := testenv.Pcap("ok-send/client.pcap")
	whole, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	want := standin.Load(t, name)

	t.Run("cut in a record", func(t *testing.T) {
		b, err := readAll(bytes.NewReader(whole[:len(whole)-5]))
		if !errors.Is(err, io.EOF) || len(b.Frames) != len(want)-1 || len(b.Warnings) != 1 {
			t.Errorf("error %v, %d frames, warnings %q", err, len(b.Frames), b.Warnings)
		}
	})
	t.Run("the writer's drops", func(t *testing.T) {
		var file bytes.Buffer
		w := pcapng.NewWriter(&file, pcapng.Options{})
		if err := errors.Join(w.WriteFrame(want[0]), w.WriteStatistics(0, want[0].Link, pcapng.Statistics{Dropped: 9}), w.Flush()); err != nil {
			t.Fatal(err)
		}
		if b, _ := readAll(&file); b.Dropped() != 9 || len(b.Frames) != 1 {
			t.Errorf("%d frames, %d drops", len(b.Frames), b.Dropped())
		}
	})
	for input, message := range map[string]string{"": "closed before a capture began", "ssh: connection refused, and more text\n": "not a pcap"} {
		if _, err := readAll(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q gave error %v", input, err)
		}
	}
	for cut, idle := range map[int]bool{0: true, 5: false} {
		silence, w := io.Pipe()
		pipe := source.NewPipe(io.MultiReader(bytes.NewReader(whole[:len(whole)-cut]), silence))
		var b source.Batch
		for err = nil; err == nil && len(b.Frames) < len(want)-min(cut, 1); {
			err = pipe.Read(&b)
		}
		b.Reset()
		if err := errors.Join(err, pipe.Read(&b), pipe.Close(), w.Close()); err != nil || b.Idle != idle {
			t.Errorf("with %d bytes held back by the writer: error %v, idle %t", cut, err, b.Idle)
		}
	}
}
