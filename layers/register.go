// Package layers connects the InfiniBand and RoCE layers in its subpackages to
// gopacket. After Register, gopacket.NewPacket decodes RDMA like any other
// protocol; Serialize builds packets with correct CRCs.
//
// The layers also work without Register, through their DecodeFromBytes methods.
// Those keep slices of the bytes that they are given, and allocate only to report an error.
package layers

import (
	"sync"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// The numbers by which outer layers announce RDMA.
const (
	LinkTypeInfiniBand golayers.LinkType     = 247 // packets begin with the LRH
	EthernetTypeRoCEv1 golayers.EthernetType = 0x8915
	UDPPortRoCEv2      golayers.UDPPort      = 4791
)

var registered sync.Once

// Register adds the layer types, numbered from 1791 to 1808, and the three
// numbers above to gopacket's global tables. Calling it again does nothing.
// Those tables have no lock, so call it before any goroutine decodes.
func Register() { registered.Do(register) }

func register() {
	add[lrh.LRH]("LRH")
	add[grh.GRH]("GRH")
	add[bth.BTH]("BTH")
	add[mad.MAD]("MAD")
	add[mad.SMP]("SMP")
	add[mad.SA]("SA")
	add[mad.PortCounters]("PortCounters")
	add[cm.REQ]("CM REQ")
	add[cm.MRA]("CM MRA")
	add[cm.REJ]("CM REJ")
	add[cm.REP]("CM REP")
	add[cm.RTU]("CM RTU")
	add[cm.DREQ]("CM DREQ")
	add[cm.DREP]("CM DREP")
	add[cm.SIDRREQ]("CM SIDR_REQ")
	add[cm.SIDRREP]("CM SIDR_REP")
	add[cm.LAP]("CM LAP")
	add[cm.APR]("CM APR")

	golayers.LinkTypeMetadata[LinkTypeInfiniBand] = leadsTo(lrh.LayerType, "InfiniBand")
	golayers.EthernetTypeMetadata[EthernetTypeRoCEv1] = leadsTo(grh.LayerType, "RoCE")
	golayers.RegisterUDPPortLayerType(UDPPortRoCEv2, bth.LayerType)
}

func leadsTo(t gopacket.LayerType, name string) golayers.EnumMetadata {
	return golayers.EnumMetadata{DecodeWith: t, Name: name, LayerType: t}
}

type decodingLayer interface {
	gopacket.Layer
	gopacket.DecodingLayer
}

func add[T any, L interface {
	*T
	decodingLayer
}](name string) {
	gopacket.RegisterLayerType(int(L(new(T)).LayerType()), gopacket.LayerTypeMetadata{
		Name: name,
		Decoder: gopacket.DecodeFunc(func(data []byte, p gopacket.PacketBuilder) error {
			return decode(L(new(T)), data, p)
		}),
	})
}

func decode(l decodingLayer, data []byte, p gopacket.PacketBuilder) error {
	var err error
	if transport, ok := l.(*bth.BTH); ok && isTruncated(p) {
		err = transport.DecodeHeaders(data) // the last four bytes are no ICRC
	} else {
		err = l.DecodeFromBytes(data, p)
	}
	if err != nil {
		return err
	}
	p.AddLayer(l)
	return p.NextDecoder(l.NextLayerType())
}

func isTruncated(p gopacket.PacketBuilder) bool {
	packet, ok := p.(gopacket.Packet)
	return ok && packet.Metadata().Truncated
}
