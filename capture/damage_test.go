package capture_test

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func TestMain(m *testing.M) {
	// Properties repeat from run to run, unless the command line gives a seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestCutAtEveryByte(t *testing.T) {
	for _, c := range containers {
		file, bounds := c.build(packets(4, 90))
		for end := bounds[1]; end <= len(file); end++ {
			frames, info := read(t, file[:end])
			whole, clean := slices.BinarySearch(bounds, end)
			var want []capture.Damage
			if !clean {
				whole--
				want = append(want, capture.Damage{Frame: uint64(whole + 1), Offset: int64(bounds[whole]),
					Skipped: int64(end - bounds[whole]), Reason: "the file is cut short in the middle of a record"})
			}
			if len(frames) != whole || !slices.Equal(info.Damage, want) {
				t.Fatalf("%s cut at %d: %d frames, %v; want %d, %v", c.name, end, len(frames), info.Damage, whole, want)
			}
		}
	}
}

func junk(t *rapid.T) []byte {
	n := rapid.OneOf(rapid.IntRange(1, 40), rapid.IntRange(1, 3000), rapid.Just(300_000)).Draw(t, "length")
	switch rapid.IntRange(0, 2).Draw(t, "kind") {
	case 0:
		return make([]byte, n)
	case 1:
		return bytes.Repeat([]byte{0xff}, n)
	}
	return noise(rapid.Uint64().Draw(t, "seed"), n)
}

// Whatever happens to a stretch of a file, the records away from it are read.
// Those that touch it may be lost, and so may one that a shortened record
// reaches into.
func TestDamageStaysLocal(t *testing.T) {
	all := packets(60, 200)
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom(containers).Draw(t, "container")
		file, bounds := c.build(all)
		from := rapid.IntRange(bounds[2], bounds[40]).Draw(t, "from")
		if n, _ := slices.BinarySearch(bounds, from); c.name != "pcapng" && from-bounds[n-1] < 16 {
			from = bounds[n-1] // Half a header can make a whole one that is wrong and looks right.
		}
		to := from + rapid.IntRange(0, 1000).Draw(t, "removed")
		var inserted []byte
		if rapid.Bool().Draw(t, "insert") {
			inserted = junk(t)
		}
		damaged := slices.Concat(file[:from], inserted, file[to:])
		frames, _ := readFrom(t, pieces{bytes.NewReader(damaged), rapid.IntRange(100, 1<<20).Draw(t, "piece")})
		if len(frames) > len(all)+1 {
			t.Fatalf("%d frames out of %d packets", len(frames), len(all))
		}
		for n, data := range all {
			away := bounds[n+1] <= from || bounds[n] >= to+300
			if away && !slices.ContainsFunc(frames, func(f capture.Frame) bool { return index(f) == n && bytes.HasSuffix(f.Data, data) }) {
				t.Fatalf("packet %d is lost", n)
			}
		}
	})
}

func TestJunkBetweenRecordsIsMeasured(t *testing.T) {
	all := packets(20, 200)
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom(containers).Draw(t, "container")
		file, bounds := c.build(all)
		n, inserted := rapid.IntRange(1, len(all)-1).Draw(t, "before"), junk(t)
		if len(inserted) < 16 {
			t.Skip("less than a header can merge with the next one")
		}
		frames, info := read(t, file[:bounds[n]], inserted, file[bounds[n]:])
		if len(frames) != len(all) || len(info.Damage) != 1 {
			t.Fatalf("%d frames, %v", len(frames), info.Damage)
		}
		d := info.Damage[0]
		if want := (capture.Damage{Frame: uint64(n + 1), Offset: int64(bounds[n]), Skipped: int64(len(inserted)), Reason: d.Reason, Resumed: true}); d != want {
			t.Fatalf("got %+v, want %+v", d, want)
		}
	})
}

func TestLengthPastTheEnd(t *testing.T) {
	file, bounds := pcapFile.build(packets(9, 100))
	copy(file[bounds[3]+8:], pack(le, uint32(50_000), uint32(50_000)))
	frames, info := read(t, file)
	if len(frames) != 8 || len(info.Damage) != 1 || !strings.Contains(info.Damage[0].Reason, "past the end") {
		t.Errorf("%d frames, %v", len(frames), info.Damage)
	}
}

func TestUnusableBlocksAreOneStretch(t *testing.T) {
	stray := packetBlock(le, 5, 0, payload)
	frames, info := read(t, pcapngFile.file(payload), stray, stray, stray, pcapngFile.record(1, payload))
	if len(frames) != 2 || len(info.Damage) != 1 || info.Damage[0].Skipped != int64(3*len(stray)) {
		t.Errorf("%d frames, %v", len(frames), info.Damage)
	}
}

func TestDamageReadsAsAWarning(t *testing.T) {
	for want, d := range map[string]capture.Damage{
		"at frame 7, byte offset 900: why; skipped 1 byte to the next good record, so frame numbers from here differ from Wireshark's": {Skipped: 1, Resumed: true},
		"at frame 7, byte offset 900: why; skipped the last 12 bytes and read everything before":                                       {Skipped: 12},
		"at frame 7, byte offset 900: why; read everything before":                                                                     {},
	} {
		d.Frame, d.Offset, d.Reason = 7, 900, "why"
		if d.String() != want {
			t.Errorf("got %q", d)
		}
	}
}

func TestResyncWithTimesFromZero(t *testing.T) {
	simulated := pcapFile
	simulated.record = func(n int, data []byte) []byte { return pcapRecord(le, 0, uint32(n), data) }
	file, bounds := simulated.build(slices.Repeat([][]byte{payload, noise(1, 500)}, 20))
	for n := range 30 {
		frames, info := read(t, file[:bounds[n]], bytes.Repeat([]byte{0xff}, 16), file[bounds[n]+16:])
		if len(frames) != 39 || len(info.Damage) != 1 || info.Damage[0].Skipped != int64(bounds[n+1]-bounds[n]) {
			t.Fatalf("record %d spoiled: %d frames, %v", n, len(frames), info.Damage)
		}
	}
}

func TestArrayInAPayloadIsNoRecord(t *testing.T) {
	array := bytes.Repeat(pack(le, uint32(64)), 1024)
	file := pcapFile.file(array, array, array)
	if frames, info := read(t, file[:len(file)-96]); len(frames) != 2 || info.Damage[0].Resumed {
		t.Errorf("%d frames, %v", len(frames), info.Damage)
	}
}

func TestOneFlippedBitInAHeader(t *testing.T) {
	all := packets(12, 200)
	for _, c := range []container{pcapFile, pcapngFile} {
		file, bounds := c.build(all)
		for bit := range 8 * (bounds[6] - bounds[5] - len(all[5])) {
			damaged := bytes.Clone(file)
			damaged[bounds[5]+bit/8] ^= 1 << (bit % 8)
			frames, _ := read(t, damaged)
			last := frames[len(frames)-6:]
			if len(frames) < 11 || len(frames) > 12 || index(last[0]) != 6 || !bytes.Equal(last[0].Data, all[6]) {
				t.Errorf("%s, bit %d: %d frames", c.name, bit, len(frames))
			}
		}
	}
}

// Read one byte early, a header shows two equal lengths, 256 times too large.
// With packets of 64 bytes they lead to another header read one byte early.
func TestOneStrayByte(t *testing.T) {
	for size := 60; size < 70; size++ {
		file, bounds := pcapFile.build(slices.Repeat([][]byte{make([]byte, size)}, 900))
		frames, info := read(t, file[:bounds[2]], []byte{0}, file[bounds[2]:])
		if len(frames) != 900 || len(info.Damage) != 1 {
			t.Errorf("packets of %d bytes: %d frames, %v", size, len(frames), info.Damage)
		}
	}
}
