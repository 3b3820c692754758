package packet

import "github.com/ibdump-analyze/ibdump-analyze/layers/bth"
import "github.com/ibdump-analyze/ibdump-analyze/layers/ib"

const (
	lrhSize = 8
	grhSize = 40
)

func (d *Decoder) infiniBand(frame []byte, _ bool, p *Packet) {
	if len(frame) < lrhSize {
		d.short(p)
		return
	}
	next, size := frame[1]&3, 4*int(be.Uint16(frame[4:])&0x7ff)
	if next < 2 {
		return
	}
	p.Fabric, p.Priority = InfiniBand, frame[1]>>4
	p.Src, p.Dst = AddrOfLID(ib.LID(be.Uint16(frame[6:]))), AddrOfLID(ib.LID(be.Uint16(frame[2:])))
	b, start := d.bound(frame, size, p), lrhSize
	if next == 3 {
		start += grhSize
	}
	if len(b) < start {
		d.overrun(BadLRHLength, p)
		return
	}
	if next == 3 {
		p.Flags |= HasGRH
		p.TrafficClass, p.HopLimit = uint8(be.Uint16(b[8:])>>4), b[15]
	}
	if d.transportHeaders(b[start:], size-start, p) {
		d.verify(bth.FromLRH, b, p)
	}
}

func (d *Decoder) roce1(b []byte, p *Packet) {
	p.Fabric = RoCEv1
	if len(b) < grhSize {
		d.short(p)
		return
	}
	size := int(be.Uint16(b[4:]))
	p.Flags |= HasGRH
	p.Src, p.Dst, p.TrafficClass, p.HopLimit = addrOf16(b[8:]), addrOf16(b[24:]), uint8(be.Uint16(b)>>4), b[7]
	b = d.bound(b, grhSize+size, p)
	if d.transportHeaders(b[grhSize:], size, p) {
		d.verify(bth.FromGRH, b, p)
	}
}
