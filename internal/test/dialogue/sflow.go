package dialogue

import (
	"encoding/binary"
	"slices"

	"github.com/google/gopacket"
	golayers "github.com/google/gopacket/layers"
)

// Sample has a switch send an sFlow sample of a packet, which stands for so many.
func (h *Host) Sample(p *Packet, rate uint32) *Packet {
	const flowSample = 1
	return h.sflow(flowSample, p, 1, 1, rate, rate, 0, 1, 2)
}

// ReportDrop has a switch send a drop notification for a packet that it could not queue at a port.
func (h *Host) ReportDrop(p *Packet, port uint32) *Packet {
	const discardedPacket, noBufferSpace = 5, 259
	return h.sflow(discardedPacket, p, 1, 0, 1, 0, 1, port, noBufferSpace)
}

// UDP sends a datagram of zeros.
func (h *Host) UDP(to *Host, port uint16) *Packet { return h.udp(to, port, zeros[:64]) }

func (h *Host) sflow(format uint32, p *Packet, fields ...uint32) *Packet {
	const version, ipv4, sampledHeader, ethernet, kept, port = 5, 1, 1, 1, 128, 6343
	frame, _ := p.render()
	header := slices.Concat(xdr(ethernet, uint32(len(frame)), 0), opaque(frame[:min(len(frame), kept)]))
	sample := slices.Concat(xdr(fields...), xdr(1, sampledHeader), opaque(header))
	agent := xdr(ipv4 + 1)
	if h.IP.Is4() {
		agent = xdr(ipv4)
	}
	return h.udp(h, port, slices.Concat(xdr(version), agent, h.IP.AsSlice(), xdr(0, 1, 1, 1, format), opaque(sample)))
}

func (h *Host) udp(to *Host, port uint16, data []byte) *Packet {
	p := Packet{Path: h.pathTo(to), etherType: h.etherType()}
	ip, udp := p.ip(golayers.IPProtocolUDP), &golayers.UDP{SrcPort: 0xC000, DstPort: golayers.UDPPort(port)}
	must(udp.SetNetworkLayerForChecksum(ip))
	p.body = []gopacket.SerializableLayer{ip, udp, gopacket.Payload(data)}
	return h.wire.send(p)
}

func xdr(values ...uint32) (b []byte) {
	for _, v := range values {
		b = binary.BigEndian.AppendUint32(b, v)
	}
	return b
}

func opaque(b []byte) []byte { return slices.Concat(xdr(uint32(len(b))), b, zeros[:-len(b)&3]) }
