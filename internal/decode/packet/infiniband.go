package packet

import (
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

// maxRecordSlack is how much longer than its packet a record may be: a VCRC,
// and padding to eight bytes.
const maxRecordSlack = lrh.VCRCLen + 7

// infiniBand decodes a packet from its LRH. With exact, the capture states the
// packet's length. ibdump can store one packet's bytes under the next one's
// length, and such a record must not pass for a resend.
func (d *Decoder) infiniBand(frame []byte, exact bool, p *Packet) {
	p.Fabric = InfiniBand
	if len(frame) < lrh.Len {
		d.short(p)
		return
	}
	h := &d.lrh
	if h.DecodeFromBytes(frame, gopacket.NilDecodeFeedback) != nil {
		p.malformed(BadLRHLength)
		return
	}
	d.mark(LayerLRH, h.Contents)
	p.Src, p.Dst, p.Priority = AddrOfLID(h.SLID), AddrOfLID(h.DLID), h.SL
	if h.NextHeader != lrh.NextBTH && h.NextHeader != lrh.NextGRH {
		return
	}
	size := h.PacketBytes()
	if slack := len(frame) + d.missing - size; exact && (slack < 0 || slack > maxRecordSlack) {
		p.malformed(BadRecordLength)
		return
	}
	packet, start := d.bound(frame, size, p), lrh.Len
	if h.NextHeader == lrh.NextGRH {
		if start += grh.Len; !d.globalRoute(packet[lrh.Len:], BadLRHLength, p) {
			return
		}
	}
	if d.transportHeaders(packet[start:], size-start, p) {
		d.verify(icrc.FromLRH, packet, p)
	}
	if !h.NoVCRC {
		d.mark(LayerVCRC, frame[size:size+lrh.VCRCLen])
		if lrh.VCRC(packet) != h.VCRC {
			p.Flags |= BadVCRC
		}
	}
}

func (d *Decoder) roce1(b []byte, p *Packet) {
	p.Fabric = RoCEv1
	if !d.globalRoute(b, ShortFrame, p) {
		return
	}
	size := int(d.grh.PayloadLength)
	p.Src, p.Dst = AddrOfGID(d.grh.SGID), AddrOfGID(d.grh.DGID)
	packet := d.bound(b, grh.Len+size, p)
	if d.transportHeaders(packet[grh.Len:], size, p) {
		d.verify(icrc.FromGRH, packet, p)
	}
}

// globalRoute decodes a GRH into d.grh and reports whether a BTH follows.
func (d *Decoder) globalRoute(b []byte, ifShort Problem, p *Packet) bool {
	h := &d.grh
	if len(b) < grh.Len || h.DecodeFromBytes(b, gopacket.NilDecodeFeedback) != nil {
		d.overrun(ifShort, p)
		return false
	}
	p.TrafficClass, p.HopLimit = h.TrafficClass, h.HopLimit
	p.Flags |= HasGRH
	if d.Trace != nil {
		d.Trace.add(LayerGRH, h.Contents)
		d.Trace.SrcGID, d.Trace.DstGID = AddrOfGID(h.SGID), AddrOfGID(h.DGID)
	}
	if h.NextHeader != grh.NextBTH {
		p.malformed(BadGRH)
		return false
	}
	return true
}
