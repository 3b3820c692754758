package packet

import (
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
)

// unverified is a packet whose ICRC is in the decoder's row.
type unverified struct {
	result  *CRC
	bytes   []byte
	framing icrc.Framing
}

// DecodeAll is Decode for each frame, and faster, because it verifies the ICRCs in bulk.
func (d *Decoder) DecodeAll(frames []capture.Frame, packets []Packet) {
	if d.row == nil {
		d.row = new(icrc.Bulk)
	}
	d.inBulk = true
	for i := range frames {
		d.Decode(&frames[i], &packets[i])
	}
	d.verifyRow()
	d.inBulk = false
}

func (d *Decoder) verify(framing icrc.Framing, packet []byte, p *Packet) {
	p.CRC = CRCGood
	if d.inBulk {
		if d.row.Add(framing, packet) {
			d.unverified = append(d.unverified, unverified{&p.CRC, packet, framing})
			return
		}
		if len(d.unverified) > 0 {
			d.verifyRow()
			d.verify(framing, packet, p)
			return
		}
	}
	if !d.single.Verify(framing, packet) {
		p.CRC = CRCBad
	}
}

// verifyRow settles the packets that were presumed good.
func (d *Decoder) verifyRow() {
	if !d.row.AllGood() {
		for _, u := range d.unverified {
			if !d.single.Verify(u.framing, u.bytes) {
				*u.result = CRCBad
			}
		}
	}
	d.unverified = d.unverified[:0]
}
