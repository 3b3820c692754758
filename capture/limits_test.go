package capture_test

import (
	"bytes"
	"errors"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// wantLimit checks that a file at a limit reads whole, and that in one past it
// the given number of frames survives a warning.
func wantLimit(t *testing.T, at, past []byte, frames int, says string) {
	t.Helper()
	if _, info := read(t, at); len(info.Damage) > 0 {
		t.Errorf("at the limit: %v", info.Damage)
	}
	got, info := read(t, past)
	if len(got) != frames || len(info.Damage) != 1 || !strings.Contains(info.Damage[0].Reason, says) {
		t.Errorf("past the limit: %d frames, %v", len(got), info.Damage)
	}
}

func TestPacketLimit(t *testing.T) {
	for _, c := range []container{pcapFile, pcapngFile} {
		file := func(n int) []byte { return c.file(payload, make([]byte, n), payload) }
		wantLimit(t, file(1<<20), file(1<<20+1), 2, "limit of 1 MiB")
	}
}

func TestBlockLimit(t *testing.T) {
	file := func(n int) []byte {
		return slices.Concat(pcapngFile.header, block(le, 10, make([]byte, n-12)), pcapngFile.record(0, payload))
	}
	wantLimit(t, file(16<<20), file(16<<20+4), 1, "limit of 16 MiB")
}

func TestInterfaceLimit(t *testing.T) {
	file := func(n uint32) []byte {
		return slices.Concat(section(le), bytes.Repeat(describeInterface(le, capture.LinkEthernet), int(n)),
			packetBlock(le, n-1, 0, payload), packetBlock(le, 0, 0, payload))
	}
	wantLimit(t, file(65536), file(65537), 1, "limit of 65536")
}

func TestDamageListLimit(t *testing.T) {
	file := pcapngFile.file()
	for n := range 130 {
		file = slices.Concat(file, make([]byte, 20), pcapngFile.record(n, payload))
	}
	frames, info := read(t, file)
	if len(frames) != 130 || len(info.Damage) != 100 || info.MoreDamage != 30 {
		t.Errorf("%d frames, %d listed and %d more", len(frames), len(info.Damage), info.MoreDamage)
	}
}

// zstdWith stores data in a frame that asks for a window of 2^bits bytes.
func zstdWith(bits byte, data []byte) []byte {
	const lastRawBlock = 1
	return slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (bits - 10) << 3}, pack(le, uint32(len(data)<<3|lastRawBlock))[:3], data)
}

// xzWith stores data in an unfinished stream that asks for a dictionary of 2^bits bytes.
func xzWith(bits byte, data []byte) []byte {
	summed := func(b ...byte) []byte { return pack(le, b, crc32.ChecksumIEEE(b)) }
	return slices.Concat([]byte("\xfd7zXZ\x00"), summed(0, 0), summed(2, 0, 0x21, 1, (bits-12)*2, 0, 0, 0),
		pack(be, byte(1), uint16(len(data)-1), data))
}

func TestWindowLimit(t *testing.T) {
	file := pcapFile.file(payload)
	for _, wrap := range []func(byte, []byte) []byte{zstdWith, xzWith} {
		if frames, _ := read(t, wrap(27, file)); len(frames) != 1 {
			t.Errorf("%d frames at the limit", len(frames))
		}
		_, err := capture.NewReader(bytes.NewReader(wrap(28, file)))
		if !errors.Is(err, capture.ErrFormat) || !strings.Contains(err.Error(), "limit of 128 MiB") {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestLengthFieldsSizeNothing(t *testing.T) {
	huge := bytes.Repeat(pack(le, uint32(0x7ffffff0)), 1000)
	for _, c := range containers {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		read(t, c.file(payload), huge)
		runtime.ReadMemStats(&after)
		if n := after.TotalAlloc - before.TotalAlloc; n > 2<<20 {
			t.Errorf("%s: allocated %d bytes", c.name, n)
		}
	}
}
