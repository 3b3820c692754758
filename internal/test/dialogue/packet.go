package dialogue

import (
	"net"
	"slices"
	"time"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

// Path is how a packet is addressed.
type Path struct {
	From, To *Host
	// NextHop is the destination MAC, if that is not the receiver's.
	NextHop      net.HardwareAddr
	Fabric       Fabric
	SrcPort      uint16
	VLAN         uint16 // 0 for no tag
	Priority     uint8
	TrafficClass uint8
	HopLimit     uint8
}

// Packet is one packet that was sent. It may be changed until the wire is sniffed.
type Packet struct {
	Path
	bth.BTH
	// Frame is its number in the latest capture, or 0 if it is not there.
	Frame uint64
	// Delay is how long it takes to arrive.
	Delay time.Duration
	// SnapLen, if not 0, is how much of it the sniffer keeps.
	SnapLen int
	// Lost packets do not arrive, Missed ones escape the sniffer, and Corrupt ones have a bad ICRC.
	Lost, Missed, Corrupt bool

	sent time.Duration
	ipID uint16
	// body follows the BTH, unless the packet is no RDMA and has an etherType.
	body      []gopacket.SerializableLayer
	etherType golayers.EthernetType
	// message holds the packets that were sent with this one, and number counts its sender's messages from 1.
	message []*Packet
	number  uint32
}

// Lose makes the path drop the packet.
func (p *Packet) Lose() *Packet {
	p.Lost = true
	return p
}

// Miss makes the sniffer drop the packet.
func (p *Packet) Miss() *Packet {
	p.Missed = true
	return p
}

// Damage gives the packet a bad ICRC.
func (p *Packet) Damage() *Packet {
	p.Corrupt = true
	return p
}

// Part returns a packet of the same message, counted from 0.
func (p *Packet) Part(i int) *Packet { return p.message[i] }

// Last returns the last packet of the same message.
func (p *Packet) Last() *Packet { return p.message[len(p.message)-1] }

const etherTypeRoCE, rocePort = 0x8915, 4791

func (p *Packet) render() ([]byte, capture.LinkType) {
	if p.etherType != 0 {
		return serialize(append(p.ethernet(p.etherType), p.body...)...), capture.LinkEthernet
	}
	header := p.BTH
	data := serialize(slices.Concat(p.routing(), []gopacket.SerializableLayer{&header}, p.body)...)
	link, icrcEnd := capture.LinkEthernet, len(data)
	if p.Fabric.native() {
		link, icrcEnd = capture.LinkInfiniBand, len(data)-lrh.VCRCLen
	}
	if p.Corrupt {
		data[icrcEnd-bth.ICRCLen] ^= 1
	}
	return data, link
}

// routing returns the headers before the BTH.
func (p *Packet) routing() []gopacket.SerializableLayer {
	local := &lrh.LRH{SL: p.Priority, NextHeader: lrh.NextBTH, SLID: p.From.LID, DLID: p.To.LID}
	global := &grh.GRH{
		Version: grh.Version, NextHeader: grh.NextBTH, TrafficClass: p.TrafficClass, HopLimit: p.HopLimit,
		SGID: p.From.gid(), DGID: p.To.gid(),
	}
	switch p.Fabric {
	case InfiniBand:
		return []gopacket.SerializableLayer{local}
	case InfiniBandGRH:
		local.NextHeader = lrh.NextGRH
		return []gopacket.SerializableLayer{local, global}
	case RoCEv1:
		return append(p.ethernet(etherTypeRoCE), global)
	}
	udp := &golayers.UDP{SrcPort: golayers.UDPPort(p.SrcPort), DstPort: rocePort}
	return append(p.ethernet(p.From.etherType()), p.ip(golayers.IPProtocolUDP), udp)
}

func (p *Packet) ethernet(next golayers.EthernetType) []gopacket.SerializableLayer {
	header := &golayers.Ethernet{SrcMAC: p.From.MAC, DstMAC: p.To.MAC, EthernetType: next}
	if p.NextHop != nil {
		header.DstMAC = p.NextHop
	}
	if p.VLAN == 0 {
		return []gopacket.SerializableLayer{header}
	}
	header.EthernetType = golayers.EthernetTypeDot1Q
	return []gopacket.SerializableLayer{header, &golayers.Dot1Q{Priority: p.Priority, VLANIdentifier: p.VLAN, Type: next}}
}

type ipLayer interface {
	gopacket.SerializableLayer
	gopacket.NetworkLayer
}

func (p *Packet) ip(next golayers.IPProtocol) ipLayer {
	src, dst := p.From.IP.AsSlice(), p.To.IP.AsSlice()
	if p.From.IP.Is6() {
		return &golayers.IPv6{Version: 6, TrafficClass: p.TrafficClass, HopLimit: p.HopLimit, NextHeader: next, SrcIP: src, DstIP: dst}
	}
	return &golayers.IPv4{
		Version: 4, TOS: p.TrafficClass, Id: p.ipID, Flags: golayers.IPv4DontFragment, TTL: p.HopLimit,
		Protocol: next, SrcIP: src, DstIP: dst,
	}
}

func serialize(stack ...gopacket.SerializableLayer) []byte {
	buf := gopacket.NewSerializeBuffer()
	must(layers.Serialize(buf, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, stack...))
	return buf.Bytes()
}

// must stops at a dialogue that cannot be written, which is a mistake in its test.
func must(err error) {
	if err != nil {
		panic("dialogue: " + err.Error())
	}
}
