package capture_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// labPackets returns the start of a few real captures, small enough to mutate well.
func labPackets(f *testing.F) (seeds [][][]byte) {
	for _, name := range []string{"ok-write/client.pcap", "ok-ipv6/client.pcap", "iwarp-no-listener/client.pcap"} {
		file, err := os.ReadFile(testenv.Pcap(name))
		must(f, err)
		frames, _ := read(f, file)
		var seed [][]byte
		for _, frame := range frames[:min(len(frames), 6)] {
			seed = append(seed, frame.Data)
		}
		seeds = append(seeds, seed)
	}
	return seeds
}

func fuzzContainer(f *testing.F, c container, more ...[]byte) {
	for _, seed := range labPackets(f) {
		f.Add(c.file(seed...))
	}
	for _, seed := range more {
		f.Add(seed)
	}
	f.Fuzz(checkPlain)
}

// checkPlain holds for any bytes: frames lie in the file, in order and outside
// the damage, however the bytes arrive.
func checkPlain(t *testing.T, file []byte) {
	r, err := capture.NewReader(bytes.NewReader(file))
	if err != nil || r.Info().Compression != "" {
		return
	}
	frames := drain(t, r)
	damage := r.Info().Damage
	var end int64
	var number uint64
	for _, f := range frames {
		if f.Offset < end || f.Number <= number || f.Length < len(f.Data) || !bytes.HasPrefix(file[f.Offset:], f.Data) {
			t.Fatalf("frame %+v after byte %d", f, end)
		}
		end, number = f.Offset+int64(len(f.Data)), f.Number
		for _, d := range damage {
			if d.Offset < end && f.Offset < d.Offset+d.Skipped {
				t.Fatalf("frame %d lies in %v", f.Number, d)
			}
		}
	}
	again, info := readFrom(t, pieces{bytes.NewReader(file), 7})
	if !sameFrames(again, frames) || !slices.Equal(info.Damage, damage) {
		t.Fatalf("in pieces: %d frames, %v; whole: %d frames, %v", len(again), info.Damage, len(frames), damage)
	}
}

func FuzzPcap(f *testing.F) {
	fuzzContainer(f, pcapFile, oddRecords()[:400],
		slices.Concat(pcapHeader(le, 0xA1B2C3D4, capture.LinkERF), pcapRecord(le, epoch, 0, erfRecord(epoch<<32, 21, 1, payload))))
}

func FuzzPcapng(f *testing.F) {
	fuzzContainer(f, pcapngFile, everyBlock(), slices.Concat(pcapngFile.header, block(le, 3, uint32(61), payload)))
}

func FuzzERF(f *testing.F) { fuzzContainer(f, erfFile, everyRecord()) }

func FuzzCompressed(f *testing.F) {
	file := pcapFile.file(labPackets(f)[0]...)
	var out bytes.Buffer
	for _, w := range []io.WriteCloser{gzip.NewWriter(&out), lz4.NewWriter(&out)} {
		_, err := w.Write(file)
		must(f, err, w.Close())
		f.Add(bytes.Clone(out.Bytes()))
		out.Reset()
	}
	f.Add(zstdWith(16, file))
	f.Add(xzWith(16, file))
	f.Fuzz(func(t *testing.T, packed []byte) {
		r, err := capture.NewReader(bytes.NewReader(packed))
		if err == nil {
			drain(t, r)
		} else if !errors.Is(err, capture.ErrFormat) && !errors.Is(err, capture.ErrEmpty) {
			t.Fatal(err)
		}
	})
}
