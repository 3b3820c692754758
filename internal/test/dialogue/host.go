package dialogue

import (
	"encoding/binary"
	"net"
	"net/netip"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Host is a machine or a router with one port.
type Host struct {
	IP  netip.Addr
	MAC net.HardwareAddr
	LID ib.LID

	wire *Wire
	ipID uint16
	qps  int
	// queries counts its management requests.
	queries uint64
}

// Host returns the host with LID n and the address 192.0.2.n or 2001:db8::n.
// From 256 on, each further 256 are in another subnet.
func (w *Wire) Host(n int) *Host {
	if w.hosts[n] == nil {
		ip := netip.AddrFrom4([4]byte{192, byte(n >> 16), byte(2 + n>>8), byte(n)})
		if w.fabric == RoCEv2IPv6 {
			ip = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0D, 0xB8, 6: byte(n >> 16), 7: byte(n >> 8), 15: byte(n)})
		}
		w.hosts[n] = &Host{IP: ip, MAC: net.HardwareAddr{2, 0, 0, byte(n >> 16), byte(n >> 8), byte(n)}, LID: ib.LID(n), wire: w}
	}
	return w.hosts[n]
}

func (h *Host) gid() ib.GID {
	if h.wire.fabric.native() {
		return ib.GID{0xFE, 0x80, 14: byte(h.LID >> 8), 15: byte(h.LID)}
	}
	return h.IP.As16()
}

func (h *Host) etherType() golayers.EthernetType {
	if h.IP.Is6() {
		return golayers.EthernetTypeIPv6
	}
	return golayers.EthernetTypeIPv4
}

func (h *Host) pathTo(to *Host) Path {
	path := Path{From: h, To: to, Fabric: h.wire.fabric, SrcPort: 0xC000, HopLimit: 64}
	if path.Fabric == InfiniBand {
		path.HopLimit = 0
	}
	return path
}

// AskFor sends an ARP request or a neighbour solicitation.
func (h *Host) AskFor(target *Host) *Packet {
	if h.IP.Is4() {
		return h.arp(target, golayers.ARPRequest)
	}
	return h.icmp(target, golayers.ICMPv6TypeNeighborSolicitation, 0, 0, h.discovery(target, golayers.ICMPv6OptSourceAddress))
}

// Identify sends an ARP reply or a neighbour advertisement.
func (h *Host) Identify(to *Host) *Packet {
	if h.IP.Is4() {
		return h.arp(to, golayers.ARPReply)
	}
	const solicited = 0x60 << 24
	return h.icmp(to, golayers.ICMPv6TypeNeighborAdvertisement, 0, solicited, h.discovery(h, golayers.ICMPv6OptTargetAddress))
}

func (h *Host) discovery(target *Host, option golayers.ICMPv6Opt) []byte {
	return append(append(target.IP.AsSlice(), byte(option), 1), h.MAC...)
}

func (h *Host) arp(to *Host, operation uint16) *Packet {
	return h.wire.send(Packet{Path: h.pathTo(to), etherType: golayers.EthernetTypeARP, body: []gopacket.SerializableLayer{&golayers.ARP{
		AddrType: golayers.LinkTypeEthernet, Protocol: golayers.EthernetTypeIPv4, Operation: operation,
		SourceHwAddress: h.MAC, SourceProtAddress: h.IP.AsSlice(), DstHwAddress: make([]byte, len(to.MAC)), DstProtAddress: to.IP.AsSlice(),
	}}})
}

// ICMP is a message's type and code in ICMP and in ICMPv6.
type ICMP struct{ v4, v6 [2]uint8 }

// The errors that a host or a router can report.
var (
	PortUnreachable = ICMP{[2]uint8{3, 3}, [2]uint8{1, 4}}
	Prohibited      = ICMP{[2]uint8{3, 13}, [2]uint8{1, 1}}
	TimeExceeded    = ICMP{[2]uint8{11, 0}, [2]uint8{3, 0}}

	tooBig    = ICMP{[2]uint8{3, 4}, [2]uint8{2, 0}}
	echoReply = ICMP{[2]uint8{0, 0}, [2]uint8{129, 0}}
)

// Report tells the sender of a RoCE v2 packet of an error.
func (h *Host) Report(kind ICMP, about *Packet) *Packet { return h.report(kind, about, 0) }

// TooBig tells the sender of a RoCE v2 packet that the path has a smaller MTU.
func (h *Host) TooBig(about *Packet, mtu uint32) *Packet { return h.report(tooBig, about, mtu) }

// Pong answers a ping.
func (h *Host) Pong(to *Host) *Packet { return h.sendICMP(echoReply, to, 0, nil) }

func (h *Host) report(kind ICMP, about *Packet, word uint32) *Packet {
	const ethernetLen, quoted = 14, 64
	data, _ := about.render()
	return h.sendICMP(kind, about.From, word, data[ethernetLen:min(len(data), ethernetLen+quoted)])
}

func (h *Host) sendICMP(kind ICMP, to *Host, word uint32, data []byte) *Packet {
	if h.IP.Is4() {
		return h.icmp(to, kind.v4[0], kind.v4[1], word, data)
	}
	return h.icmp(to, kind.v6[0], kind.v6[1], word, data)
}

func (h *Host) icmp(to *Host, kind, code uint8, word uint32, data []byte) *Packet {
	p := Packet{Path: h.pathTo(to), etherType: h.etherType()}
	if h.IP.Is4() {
		header := &golayers.ICMPv4{TypeCode: golayers.CreateICMPv4TypeCode(kind, code), Id: uint16(word >> 16), Seq: uint16(word)}
		p.body = []gopacket.SerializableLayer{p.ip(golayers.IPProtocolICMPv4), header, gopacket.Payload(data)}
		return h.wire.send(p)
	}
	p.HopLimit = 255
	ip, header := p.ip(golayers.IPProtocolICMPv6), &golayers.ICMPv6{TypeCode: golayers.CreateICMPv6TypeCode(kind, code)}
	must(header.SetNetworkLayerForChecksum(ip))
	p.body = []gopacket.SerializableLayer{ip, header, gopacket.Payload(append(binary.BigEndian.AppendUint32(nil, word), data...))}
	return h.wire.send(p)
}

// Pause sends a PFC frame for one priority. A time of 0 ends the pause.
func (h *Host) Pause(to *Host, priority uint8, quanta uint16) *Packet {
	const etherTypeMACControl = 0x8808
	frame := make([]byte, 20)
	frame[0], frame[1], frame[3] = 1, 1, 1<<priority
	binary.BigEndian.PutUint16(frame[4+2*priority:], quanta)
	p := Packet{Path: h.pathTo(to), etherType: etherTypeMACControl, body: []gopacket.SerializableLayer{gopacket.Payload(frame)}}
	p.NextHop = net.HardwareAddr{0x01, 0x80, 0xC2, 0, 0, 1}
	return h.wire.send(p)
}
