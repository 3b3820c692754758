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

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// How ibdump wraps a packet.
const (
	LinkTypeERF  golayers.LinkType = 197
	ERFHeaderLen int               = 16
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

// capturedSeeds returns the input of one layer of each kind for each sort of packet in the captures.
func capturedSeeds(tb testing.TB, kinds map[gopacket.LayerType]Layer) [][]byte {
	var seeds [][]byte
	seen := map[variety]bool{}
	for _, path := range testenv.Pcaps(tb) {
		for _, packet := range Packets(tb, path) {
			input, v := packet.Data(), varietyOf(packet)
			for _, l := range packet.Layers() {
				if v.layer = l.LayerType(); kinds[v.layer] != nil && !seen[v] {
					seen[v] = true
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

type variety struct {
	layer     gopacket.LayerType
	opcode    bth.Opcode
	method    mad.Method
	attribute mad.Attribute
}

func varietyOf(packet gopacket.Packet) (v variety) {
	if b, ok := packet.Layer(bth.LayerType).(*bth.BTH); ok {
		v.opcode = b.Opcode
	}
	if m, ok := packet.Layer(mad.LayerType).(*mad.MAD); ok {
		v.method, v.attribute = m.Method, m.Attribute
	}
	return v
}
