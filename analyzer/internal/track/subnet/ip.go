package subnet

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// An ARP message over IPoIB (RFC 4391) follows four bytes that give its EtherType.
// Its hardware addresses are a QP number in four bytes, and a GID.
const (
	arpAt       = 4
	senderGIDAt = arpAt + 8 + 4
	senderIPAt  = senderGIDAt + 16
)

var (
	etherARP = []byte{0x08, 0x06}
	// arpOverInfiniBand is the two types of address, and their lengths.
	arpOverInfiniBand = []byte{0, 32, 0x08, 0x00, 20, 4}
)

// AddDatagram takes in a UD packet that is no MAD, and the address that it gives away if it is IPoIB's ARP.
func (m *Tracker) AddDatagram(p *packet.Packet, at record.Moment) {
	m.datagrams.add(p, at)
	b := p.Payload
	if lid, ok := p.Src.LID(); ok && p.CRC != packet.CRCBad && len(b) >= senderIPAt+4 &&
		bytes.HasPrefix(b, etherARP) && bytes.HasPrefix(b[arpAt:], arpOverInfiniBand) {
		m.survey.claimIP(lid, ib.GID(b[senderGIDAt:]), netip.AddrFrom4([4]byte(b[senderIPAt:])))
	}
}

// AddCM takes in a MAD of the CM, for the addresses in a REQ.
func (m *Tracker) AddCM(p *packet.Packet, h *mad.MAD) {
	var req cm.REQ
	if !intact(p) || h.Attribute != cm.AttrREQ || req.DecodeFromBytes(h.Payload, gopacket.NilDecodeFeedback) != nil {
		return
	}
	if ip, _, ok := req.IPHeader(); ok && sameSubnet(req.Primary.LocalGID, req.Primary.RemoteGID) {
		m.survey.claimIP(req.Primary.LocalLID, req.Primary.LocalGID, ip.Src)
		m.survey.claimIP(req.Primary.RemoteLID, req.Primary.RemoteGID, ip.Dst)
	}
}

func (g *graph) claimIP(lid ib.LID, gid ib.GID, ip netip.Addr) {
	if p := g.associate(lid, guidOf(gid)); p != nil && ip.IsValid() && !ip.IsUnspecified() && putWithin(&g.budget, addresses, &g.IPs, ip, p) {
		addIP(p, ip)
	}
	g.settle()
}

func addIP(p *record.Port, ip netip.Addr) {
	if len(p.IPs) < maxIPsOfPort && !slices.Contains(p.IPs, ip) {
		p.IPs = append(p.IPs, ip)
	}
}
