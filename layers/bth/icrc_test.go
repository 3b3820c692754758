package bth_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// A framing, with the bits that the network may change on the way.
var framings = []struct {
	name    string
	framing bth.Framing
	start   string
	variant string // up to the end of the BTH
	standIn int    // bytes of ones that precede the packet
}{
	{"InfiniBand", bth.FromLRH, "0002", "f0 @12 ff @20", 0},
	{"InfiniBand with GRH", bth.FromLRH, "0003", "ffffffffffffffff 0fffffff 000000ff @52 ff @60", 0},
	{"RoCE v1", bth.FromGRH, "60", "0fffffff 000000ff @44 ff @52", 8},
	{"IPv4", bth.FromIPv4, "45", "00ff @8 ff00ffff @26 ffff @32 ff @40", 8},
	{"IPv6", bth.FromIPv6, "60", "0fffffff 000000ff @46 ffff @52 ff @60", 8},
}

// A Checksummer converts its Framing by number.
func TestFramingsAreThoseOfPackageICRC(t *testing.T) {
	for public, own := range map[bth.Framing]icrc.Framing{
		bth.FromLRH: icrc.FromLRH, bth.FromGRH: icrc.FromGRH, bth.FromIPv4: icrc.FromIPv4, bth.FromIPv6: icrc.FromIPv6,
	} {
		if icrc.Framing(public) != own {
			t.Errorf("framing %d is icrc's %d", public, own)
		}
	}
}

func TestICRCOfCapturedPackets(t *testing.T) {
	for framing, text := range map[bth.Framing]string{
		bth.FromLRH:  "0002000400070001 1140ffff0087040800d40a55 1f000001 a8035550",
		bth.FromGRH:  "6020000000141b40 @18 ffff0f000002 @34 ffff0f000002 1140ffff0000010900a788c0 00000005 25f0c038",
		bth.FromIPv4: "45c2003c718c4000401191610a0011010a001201 000012b700280000 8100ffff4000011800000000 @56 82fd002a",
	} {
		var c bth.Checksummer
		packet := hex(text)
		if !c.Verify(framing, packet) {
			t.Errorf("%s does not verify", text)
		}
		packet[len(packet)-5] ^= 1
		if c.Verify(framing, packet) {
			t.Errorf("%s verifies with a flipped bit", text)
		}
		if !c.Seal(framing, packet) || !c.Verify(framing, packet) {
			t.Errorf("%s does not verify once sealed", text)
		}
	}
}

// One Checksummer takes every length in random order, so stale scratch bytes would show.
func TestICRCAgreesWithItsDefinition(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	var c bth.Checksummer
	for _, f := range framings {
		variant := hex(f.variant)
		for _, length := range rand.New(source).Perm(700) {
			packet := make([]byte, length)
			_, _ = source.Read(packet)
			copy(packet, hex(f.start))
			before := bytes.Clone(packet)
			got, ok := c.Compute(f.framing, packet)
			if ok != (length >= len(variant)+bth.ICRCLen) || !bytes.Equal(packet, before) {
				t.Fatalf("%s, %d bytes: ok is %v, or the packet changed", f.name, length, ok)
			}
			if !ok {
				continue
			}
			for i, mask := range variant {
				packet[i] |= mask
			}
			want := crc32.ChecksumIEEE(slices.Concat(bytes.Repeat([]byte{0xFF}, f.standIn), packet[:length-bth.ICRCLen]))
			if got != want {
				t.Fatalf("%s, %d bytes: %#x, want %#x", f.name, length, got, want)
			}
		}
	}
}

func TestICRCDoesNotAllocate(t *testing.T) {
	c, packet := new(bth.Checksummer), hex("45 @4096")
	if n := testing.AllocsPerRun(10, func() { c.Verify(bth.FromIPv4, packet[:60]); c.Verify(bth.FromIPv4, packet) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzICRC(f *testing.F) {
	for _, seed := range framings {
		f.Add(uint8(seed.framing), hex(seed.start+" @64"))
	}
	f.Add(uint8(bth.FromIPv4), hex("4f @600"))
	f.Fuzz(func(t *testing.T, framing uint8, data []byte) {
		var c bth.Checksummer
		packet := bytes.Clone(data)
		if sealed := c.Seal(bth.Framing(framing), packet); c.Verify(bth.Framing(framing), packet) != sealed {
			t.Errorf("Seal said %v, and Verify disagrees", sealed)
		}
	})
}

func BenchmarkICRC(b *testing.B) {
	for _, size := range []int{48, 124, 316, 516, 520, 1084, 4156} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			c, packet := new(bth.Checksummer), hex(fmt.Sprint("45 @", size))
			for b.Loop() {
				c.Verify(bth.FromIPv4, packet)
			}
		})
	}
}
