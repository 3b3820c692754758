//go:build linux

package main

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
	"github.com/ibdump-analyze/ibdump-analyze/layers"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Places and sizes within what follows the MAD header.
const (
	rmppLen     = 12
	saDataAt    = 32
	saHeaderLen = saDataAt - rmppLen
	segmentLen  = mad.DataLen - saDataAt
	smpDataAt   = 40
	pathAt      = 104
)

// segments cuts an SA's table into RMPP segments, with the ACKs that Linux would
// send for them. Any other datagram is returned as it is.
func segments(d datagram) (all []datagram) {
	const (
		active, first, last = 1, 2, 4
		window              = 64
	)
	if d.header.Class != mad.ClassSA || !d.header.Method.IsResponse() || d.body[2]&active == 0 {
		return []datagram{d}
	}
	part := func(kind mad.RMPPType, flags byte, number, length int, data []byte) datagram {
		p := d
		p.body = binary.BigEndian.AppendUint32([]byte{1, byte(kind), active | flags, 0}, uint32(number))
		p.body = slices.Concat(binary.BigEndian.AppendUint32(p.body, uint32(length)), d.body[rmppLen:saDataAt], data)
		return p
	}
	table, allowed := d.body[saDataAt:], 1
	count := max(1, (len(table)+segmentLen-1)/segmentLen)
	for n := 1; n <= count; n++ {
		data := table[(n-1)*segmentLen : min(n*segmentLen, len(table))]
		flags, length := byte(0), 0
		if n == 1 {
			flags, length = first, count*saHeaderLen+len(table)
		}
		if n == count {
			flags, length = flags|last, saHeaderLen+len(data)
		}
		if all = append(all, part(mad.RMPPData, flags, n, length, data)); n < count && n < allowed {
			continue
		}
		if n < count {
			allowed += window
		}
		ack := part(mad.RMPPACK, 0, n, allowed, nil)
		ack.from, ack.to, ack.header.Method, ack.header.Status = d.to, d.from, d.header.Method&^0x80, 0
		all = append(all, ack)
	}
	return all
}

// withBadMKeyTraps adds a trap 256 and its repression after each SMP to the
// guarded host that was never answered, at most once a second. ibsim has no M_Keys.
func (s *simulation) withBadMKeyTraps(crossed []datagram) (all []datagram) {
	answered := map[uint64]bool{}
	for _, d := range crossed {
		answered[d.header.TransactionID] = d.header.Method.IsResponse()
	}
	var latest time.Time
	for i, d := range crossed {
		all = append(all, d)
		h := &d.header
		_, hops, _ := h.Route()
		if h.Class != mad.ClassSMPDirected || answered[h.TransactionID] || d.time.Sub(latest) < time.Second {
			continue
		}
		entered := s.tapped().walk(d.body[pathAt+1:][:hops])
		if len(entered) == 0 || entered[len(entered)-1].node != s.guarded {
			continue
		}
		latest = d.time
		notice := mad.Notice{Generic: true, Type: mad.NoticeSecurity, Producer: uint32(mad.NodeAdapter), Trap: mad.TrapBadMKey, IssuerLID: s.guarded.lid}
		notice.Details = [54]byte{2: 0xFF, 0xFF, 0xFF, 0xFF, byte(h.Method), 23: 0x80 | hops}
		binary.BigEndian.PutUint16(notice.Details[8:], uint16(h.Attribute))
		binary.BigEndian.PutUint32(notice.Details[10:], h.Modifier)
		for hop, port := range entered {
			notice.Details[25+hop] = byte(port.port)
		}
		data, err := notice.MarshalBinary()
		s.fail(err)
		trap := datagram{d.time, s.guarded.lid, s.tapped().lid, mad.MAD{
			BaseVersion: 1, Class: mad.ClassSMP, ClassVersion: 1, Method: mad.MethodTrap, TransactionID: uint64(i), Attribute: mad.AttrNotice,
		}, append(make([]byte, smpDataAt), data...)}
		repress := trap
		repress.from, repress.to, repress.header.Method = trap.to, trap.from, mad.MethodTrapRepress
		all = append(all, trap, repress)
	}
	return all
}

// ibdump gives the datagrams their headers and CRCs, and returns the file.
func ibdump(datagrams []datagram) ([]byte, error) {
	const managementVL = 15
	packets, psns := make([]pcap.Packet, len(datagrams)), map[ib.LID]ib.PSN{}
	var latest time.Time
	for i, d := range datagrams {
		local := lrh.LRH{NextHeader: lrh.NextBTH, SLID: d.from, DLID: d.to, VL: managementVL}
		transport := bth.BTH{Opcode: bth.NewOpcode(bth.UD, bth.SendOnly), PKey: ib.DefaultPKey, PSN: psns[d.from]}
		if psns[d.from]++; !d.header.Class.IsSMP() {
			local.VL, transport.DestQP = 0, ib.QPGeneralServices
			transport.DETH = bth.DETH{QKey: mad.QKey, SourceQP: ib.QPGeneralServices}
		}
		buffer := gopacket.NewSerializeBuffer()
		options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
		if err := layers.Serialize(buffer, options, &local, &transport, &d.header, gopacket.Payload(d.body)); err != nil {
			return nil, err
		}
		if latest = latest.Add(time.Microsecond); d.time.After(latest) {
			latest = d.time
		}
		packets[i] = pcap.Packet{Time: latest, Data: buffer.Bytes()}
	}
	return pcap.IBDump(packets)
}
