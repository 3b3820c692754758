package packet

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// IsDC reports whether the packet is of NVIDIA's Dynamically Connected transport.
func (p *Packet) IsDC() bool { return p.Opcode.IsDC() }

// TransportName returns a name such as "RC" or "DC".
func (p *Packet) TransportName() string {
	if p.IsDC() {
		return "DC"
	}
	return p.Opcode.Transport().String()
}

// OpcodeName is Opcode.String, but for DC, where it names only an operation whose layout is known.
func (p *Packet) OpcodeName() string {
	switch {
	case !p.IsDC():
		return p.Opcode.String()
	case p.Has(HasDCHeader):
		return "DC " + p.Opcode.Operation().String()
	}
	return fmt.Sprintf("DC opcode %#x", uint8(p.Opcode))
}

// Headers returns the extension headers whose fields are set in a KindRDMA
// packet. For DC, Opcode.Headers would give those of RD.
func (p *Packet) Headers() bth.Headers {
	switch {
	case !p.IsDC():
		return p.Opcode.Headers()
	case p.Has(HasDCHeader):
		return bth.NewOpcode(bth.RC, p.Opcode.Operation()).Headers()
	}
	return 0
}

// dc is transportHeaders for a DC packet whose base header was captured.
func (d *Decoder) dc(b []byte, size int, p *Packet) bool {
	h := &d.bth
	headers, ok := h.DecodeDC(b, size)
	if !ok {
		p.malformed(ShortRDMA)
		return false
	}
	if p.setTransport(h, headers); headers != 0 {
		p.Flags |= HasDCHeader
	}
	p.Payload, p.ICRC = h.Payload, h.ICRC
	p.PayloadLen = uint32(size - len(h.Contents) - int(h.PadCount) - bth.ICRCLen)
	d.mark(LayerBTH, h.Contents)
	d.mark(LayerPayload, h.Payload)
	if len(b) < size {
		return false
	}
	d.mark(LayerICRC, b[size-bth.ICRCLen:])
	return true
}
