package capture_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func TestOpenSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		name    string
		content []byte
		is      error
		says    string
	}{
		{"missing", nil, fs.ErrNotExist, ""},
		{".", nil, nil, "is a folder"},
		{"empty", []byte{}, capture.ErrEmpty, "empty"},
		{"text", bytes.Repeat([]byte("12:00:00.000 IP 192.0.2.1\n"), 9999), capture.ErrFormat, "holds text"},
		{"noise", noise(1, 1<<20), capture.ErrFormat, "starts with the bytes"},
		{"zeros", make([]byte, 999), capture.ErrFormat, "starts with the bytes 00"},
		{"one-byte", []byte{0xd4}, capture.ErrFormat, "d4"},
		{"cut-pcap", pcapFile.header[:23], capture.ErrFormat, "cut short in its pcap header"},
		{"cut-pcapng", pcapngFile.header[:10], capture.ErrFormat, "cut short in its pcapng header"},
		{"cut-gzip", []byte("\x1f\x8b\x08\x00"), capture.ErrFormat, "gzip stream is cut short"},
	} {
		path := filepath.Join(dir, c.name)
		if c.content != nil {
			must(t, os.WriteFile(path, c.content, 0o600))
		}
		_, err := capture.Open(path)
		if err == nil || c.is != nil && !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.says) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

func TestHeaderAloneIsACapture(t *testing.T) {
	for _, header := range [][]byte{pcapFile.header, pcapngFile.header, section(be)} {
		if frames, info := read(t, header); len(frames) > 0 || len(info.Damage) > 0 {
			t.Errorf("got %d frames and %+v", len(frames), info)
		}
	}
}

func TestFramesDoNotDependOnHowBytesArrive(t *testing.T) {
	for _, c := range containers {
		// Batches end for want of bytes in one half, and of frames in the other.
		all := append(packets(100, 9000), packets(5000, 20)...)
		file := c.file(all...)
		want, info := read(t, file)
		if len(want) != len(all) || info.Format != c.name || info.BytesRead != int64(len(file)) || len(info.Damage) > 0 {
			t.Fatalf("%s: %d frames, %+v", c.name, len(want), info)
		}
		for n, f := range want {
			if f.Number != uint64(n+1) || index(f) != n || !bytes.HasSuffix(f.Data, all[n]) || !bytes.HasPrefix(file[f.Offset:], f.Data) || f.Length != len(f.Data) {
				t.Fatalf("%s: frame %d is %+v", c.name, n+1, f)
			}
		}
		for _, src := range []io.Reader{pieces{bytes.NewReader(file), 37}, pieces{bytes.NewReader(file), 65536}, iotest.DataErrReader(bytes.NewReader(file))} {
			if got, _ := readFrom(t, src); !sameFrames(got, want) {
				t.Errorf("%s: frames differ through %T", c.name, src)
			}
		}
	}
}

func TestBatchesOutliveLaterReads(t *testing.T) {
	all := append(packets(5000, 20), packets(4, 1<<20)...)
	file := pcapFile.file(append(all, packets(500, 2000)...)...)
	want, _ := read(t, file)

	r, err := capture.NewReader(bytes.NewReader(file))
	must(t, err)
	first, err := r.Next()
	must(t, err)
	first.Data = bytes.Clone(first.Data)
	got := []capture.Frame{first}
	for {
		var b capture.Batch
		err := r.ReadBatch(&b)
		if (err == nil) == (len(b.Frames) == 0) || len(b.Frames) > 1024 {
			t.Fatalf("%d frames and error %v", len(b.Frames), err)
		}
		if err != nil {
			break
		}
		got = append(got, b.Frames...)
	}
	if !sameFrames(got, want) {
		t.Error("frames changed after their batch was returned")
	}
}

// trickle is a live pipe that fails the test where a real one would block.
type trickle struct {
	bytes.Buffer
	t *testing.T
}

func (p *trickle) Read(b []byte) (int, error) {
	if p.Len() == 0 {
		p.t.Fatal("waits for more although it has a whole frame")
	}
	return p.Buffer.Read(b)
}

func TestLivePipeIsNotWaitedFor(t *testing.T) {
	for _, c := range containers {
		file, bounds := c.build(packets(5, 100))
		pipe := &trickle{t: t}
		pipe.Write(file[:bounds[1]])
		r, err := capture.NewReader(pipe)
		must(t, err)
		var b capture.Batch
		sent := bounds[1]
		for n := range 4 {
			must(t, r.ReadBatch(&b))
			if len(b.Frames) != 1 || index(b.Frames[0]) != n {
				t.Fatalf("%s: batch %d is %v", c.name, n, b.Frames)
			}
			end := min(bounds[n+2]+n*9, len(file))
			pipe.Write(file[sent:end])
			sent = end
		}
	}
}

func TestSourceErrorFollowsTheFrames(t *testing.T) {
	failure := errors.New("disk on fire")
	file := pcapFile.file(packets(3, 100)...)
	r, err := capture.NewReader(io.MultiReader(bytes.NewReader(file[:len(file)-1]), iotest.ErrReader(failure)))
	must(t, err)
	for _, want := range []error{nil, nil, failure, failure} {
		if _, err := r.Next(); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	if _, err := capture.NewReader(iotest.ErrReader(failure)); !errors.Is(err, failure) {
		t.Errorf("NewReader: got %v", err)
	}
}

// endless is a header followed by the same records for ever.
type endless struct {
	records []byte
	at      int
}

func (e *endless) Read(b []byte) (int, error) {
	n := copy(b, e.records[e.at:])
	e.at = (e.at + n) % len(e.records)
	return n, nil
}

func endlessReader(tb testing.TB, c container, size int) *capture.Reader {
	records := c.file(packets(4096, size)...)[len(c.header):]
	r, err := capture.NewReader(io.MultiReader(bytes.NewReader(c.header), &endless{records: records}))
	must(tb, err)
	return r
}

func TestReadingAllocatesNothing(t *testing.T) {
	for _, c := range containers {
		r := endlessReader(t, c, 120)
		var b capture.Batch
		if n := testing.AllocsPerRun(20, func() { _ = r.ReadBatch(&b) }); n > 0 || len(b.Frames) == 0 {
			t.Errorf("%s: %v allocations for a batch of %d", c.name, n, len(b.Frames))
		}
	}
}

// The time is for one packet of about 90 bytes, with a copy in place of the read call.
func BenchmarkReadBatch(b *testing.B) {
	for _, c := range containers {
		b.Run(c.name, func(b *testing.B) {
			r := endlessReader(b, c, 120)
			var batch capture.Batch
			b.ReportAllocs()
			b.ResetTimer()
			for n := 0; n < b.N; n += len(batch.Frames) {
				must(b, r.ReadBatch(&batch))
			}
		})
	}
}

func BenchmarkNext(b *testing.B) {
	r := endlessReader(b, pcapFile, 120)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.Next(); err != nil {
			b.Fatal(err)
		}
	}
}
