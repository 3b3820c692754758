package capture_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

const epoch = 1_700_000_000

var (
	le = binary.LittleEndian
	be = binary.BigEndian
)

// pack encodes fixed-size values and byte slices one after another.
func pack(o binary.ByteOrder, values ...any) []byte {
	var b []byte
	for _, v := range values {
		var err error
		if b, err = binary.Append(b, o, v); err != nil {
			panic(err)
		}
	}
	return b
}

func pcapHeader(o binary.ByteOrder, magic uint32, link capture.LinkType) []byte {
	return pack(o, magic, uint16(2), uint16(4), uint64(0), uint32(65535), uint32(link))
}

func pcapRecord(o binary.ByteOrder, second, fraction uint32, data []byte) []byte {
	return pack(o, second, fraction, uint32(len(data)), uint32(len(data)), data)
}

func pad(b []byte) []byte { return slices.Concat(b, make([]byte, -len(b)&3)) }

func block(o binary.ByteOrder, kind uint32, values ...any) []byte {
	body := pad(pack(o, values...))
	return pack(o, kind, uint32(len(body)+12), body, uint32(len(body)+12))
}

func option(o binary.ByteOrder, code uint16, value any) []byte {
	b := pack(o, value)
	return pad(pack(o, code, uint16(len(b)), b))
}

func section(o binary.ByteOrder) []byte {
	return block(o, 0x0A0D0D0A, uint32(0x1A2B3C4D), uint16(1), uint16(0), int64(-1))
}

func describeInterface(o binary.ByteOrder, link capture.LinkType, options ...[]byte) []byte {
	return block(o, 1, uint16(link), uint16(0), uint32(0), slices.Concat(options...))
}

func packetBlock(o binary.ByteOrder, id uint32, stamp uint64, data []byte, options ...[]byte) []byte {
	return block(o, 6, id, uint32(stamp>>32), uint32(stamp), uint32(len(data)), uint32(len(data)), pad(data), slices.Concat(options...))
}

func erfRecord(stamp uint64, kind byte, lost uint16, data []byte) []byte {
	return append(pack(le, stamp), pack(be, kind, byte(4), uint16(16+len(data)), lost, uint16(len(data)), data)...)
}

// container writes packets in one format, packet n at n microseconds.
type container struct {
	name   string
	header []byte
	record func(n int, data []byte) []byte
}

var (
	pcapFile = container{"pcap", pcapHeader(le, 0xA1B2C3D4, capture.LinkEthernet), func(n int, data []byte) []byte {
		return pcapRecord(le, epoch, uint32(n), data)
	}}
	pcapngFile = container{"pcapng", slices.Concat(section(le), describeInterface(le, capture.LinkEthernet)), func(n int, data []byte) []byte {
		return packetBlock(le, 0, epoch*1e6+uint64(n), data)
	}}
	erfFile = container{"erf", nil, func(n int, data []byte) []byte {
		return erfRecord(epoch<<32+uint64(n)<<32/1e6, 21, 0, data)
	}}
	containers = []container{pcapFile, pcapngFile, erfFile}
)

// build returns a file, and where each record starts and the last one ends.
func (c container) build(packets [][]byte) (file []byte, bounds []int) {
	file = slices.Clone(c.header)
	for n, data := range packets {
		bounds = append(bounds, len(file))
		file = append(file, c.record(n, data)...)
	}
	return file, append(bounds, len(file))
}

func (c container) file(packets ...[]byte) []byte {
	file, _ := c.build(packets)
	return file
}

// index tells which packet of a container a frame is.
func index(f capture.Frame) int { return int(f.Time.Sub(time.Unix(epoch, 0)) / time.Microsecond) }

func noise(seed uint64, n int) []byte {
	var key [32]byte
	le.PutUint64(key[:], seed)
	b := make([]byte, n)
	_, _ = rand.NewChaCha8(key).Read(b)
	return b
}

// packets makes n packets of up to size bytes. Half of each is zeros and small
// numbers, which look more like record headers than noise does.
func packets(n, size int) [][]byte {
	all := make([][]byte, n)
	for i := range all {
		all[i] = noise(uint64(i), size-i*7%(size/2))
		for j := range len(all[i]) / 2 {
			if j%4 != 0 {
				all[i][j] = 0
			}
		}
	}
	return all
}

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func drain(t failer, r *capture.Reader) []capture.Frame {
	t.Helper()
	var frames []capture.Frame
	for {
		f, err := r.Next()
		if errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			t.Fatalf("after %d frames: %v", len(frames), err)
		}
		f.Data = bytes.Clone(f.Data)
		frames = append(frames, f)
	}
}

func readFrom(t failer, src io.Reader) ([]capture.Frame, capture.Info) {
	t.Helper()
	r, err := capture.NewReader(src)
	if err != nil {
		t.Fatalf("%v", err)
	}
	frames := drain(t, r)
	return frames, r.Info()
}

func read(t failer, parts ...[]byte) ([]capture.Frame, capture.Info) {
	t.Helper()
	return readFrom(t, bytes.NewReader(slices.Concat(parts...)))
}

func sameFrames(a, b []capture.Frame) bool {
	return slices.EqualFunc(a, b, func(x, y capture.Frame) bool {
		return x.Number == y.Number && x.Time.Equal(y.Time) && bytes.Equal(x.Data, y.Data) &&
			x.Length == y.Length && x.Offset == y.Offset && x.Interface == y.Interface && x.Link == y.Link
	})
}

// pieces delivers at most size bytes a call, as a pipe might.
type pieces struct {
	io.Reader
	size int
}

func (p pieces) Read(b []byte) (int, error) { return p.Reader.Read(b[:min(len(b), p.size)]) }
