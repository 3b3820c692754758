package layertest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibdump-analyze/ibdump-analyze/internal/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

// How ibdump wraps a packet.
const (
	LinkTypeERF  golayers.LinkType = 197
	ERFHeaderLen                   = 16
)

// Packets decodes a capture of Ethernet frames or of ibdump's records.
func Packets(tb testing.TB, path string) []gopacket.Packet {
	tb.Helper()
	layers.Register()
	file, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	r, err := pcapgo.NewReader(bytes.NewReader(file))
	if err != nil {
		tb.Fatalf("%s: %v", path, err)
	}
	var packets []gopacket.Packet
	for {
		data, _, err := r.ReadPacketData()
		switch {
		case errors.Is(err, io.EOF):
			return packets
		case err != nil:
			tb.Fatalf("%s: %v", path, err)
		case r.LinkType() == LinkTypeERF:
			packets = append(packets, gopacket.NewPacket(data[ERFHeaderLen:], lrh.LayerType, gopacket.NoCopy))
		default:
			packets = append(packets, gopacket.NewPacket(data, r.LinkType(), gopacket.NoCopy))
		}
	}
}

// capturedSeeds returns the input of a few layers of each kind: one for each first byte, up to a limit.
func capturedSeeds(tb testing.TB, kinds map[gopacket.LayerType]Layer) [][]byte {
	const maxSeeds = 64
	type variety struct {
		kind  gopacket.LayerType
		first byte
	}
	var seeds [][]byte
	seen, count := map[variety]bool{}, map[gopacket.LayerType]int{}
	for _, path := range testenv.Pcaps(tb) {
		for _, packet := range Packets(tb, path) {
			input := packet.Data()
			for _, l := range packet.Layers() {
				if kind := l.LayerType(); kinds[kind] != nil && !seen[variety{kind, input[0]}] && count[kind] < maxSeeds/len(kinds) {
					seen[variety{kind, input[0]}] = true
					count[kind]++
					seeds = append(seeds, input)
				}
				input = l.LayerPayload()
			}
		}
	}
	if len(seeds) == 0 {
		tb.Fatal("the captures hold none of these layers")
	}
	return seeds
}
