package packet

import (
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
	"github.com/ibdump-analyze/ibdump-analyze/internal/prefetch"
)

// DecodeAll is Decode for each frame, and faster, because it presumes that the ICRCs
// are good and verifies them together. If one is bad, it starts over to find which.
func (d *Decoder) DecodeAll(frames []capture.Frame, packets []Packet) {
	if d.bulk == nil {
		d.bulk = new(icrc.Bulk)
	}
	// A mirror that spoils one batch's ICRCs will spoil the next one's too.
	if !d.sawBadICRC {
		d.inBulk = true
		d.decodeEach(frames, packets)
		if d.inBulk = false; d.bulk.AllGood() {
			return
		}
	}
	d.sawBadICRC = false
	d.decodeEach(frames, packets)
}

func (d *Decoder) decodeEach(frames []capture.Frame, packets []Packet) {
	packets = packets[:len(frames)]
	for i := range frames {
		prefetch.Ahead(packets, i)
		d.Decode(&frames[i], &packets[i])
	}
}

func (d *Decoder) verify(framing icrc.Framing, packet []byte, p *Packet) {
	if d.inBulk && d.bulk.Add(framing, packet) || d.single.Verify(framing, packet) {
		p.CRC = CRCGood
	} else {
		p.CRC, d.sawBadICRC = CRCBad, true
	}
}
