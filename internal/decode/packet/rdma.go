package packet

import (
	"errors"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

const atomicSize = 8

// roce2 decodes the size bytes that follow the UDP header.
func (d *Decoder) roce2(ip *datagram, size int, p *Packet) {
	p.Fabric = RoCEv2
	start := ip.headerSize + udpSize
	packet := ip.bytes[:min(len(ip.bytes), start+size)]
	if !d.transportHeaders(packet[start:], size, p) || !ip.plain {
		return
	}
	framing := icrc.FromIPv4
	if ip.headerSize == ipv6Size {
		framing = icrc.FromIPv6
	}
	d.verify(framing, packet, p)
}

// transportHeaders decodes b, the captured part of the size bytes from the BTH
// to the end of the ICRC. It reports whether there is an ICRC to verify.
func (d *Decoder) transportHeaders(b []byte, size int, p *Packet) bool {
	if len(b) >= bth.BaseLen && bth.Opcode(b[0]).IsDC() {
		return d.dc(b, size, p)
	}
	if len(b) < size {
		d.cutTransport(b, size, p)
		return false
	}
	// The layer would check this too, but its error is an allocation.
	h := &d.bth
	if len(b) < bth.BaseLen || payloadSize(b, size) < 0 || h.DecodeFromBytes(b, gopacket.NilDecodeFeedback) != nil {
		p.malformed(ShortRDMA)
		return false
	}
	p.setTransport(h, h.Opcode.Headers())
	p.Payload, p.PayloadLen, p.ICRC = h.Payload, uint32(len(h.Payload)), h.ICRC
	if d.Trace != nil {
		d.Trace.add(LayerBTH, h.Contents)
		d.Trace.add(LayerPayload, h.Payload)
		d.Trace.add(LayerICRC, b[size-bth.ICRCLen:])
	}
	return true
}

func (d *Decoder) cutTransport(b []byte, size int, p *Packet) {
	h := &d.bth
	err := h.DecodeHeaders(b)
	if errors.Is(err, bth.ErrBaseCut) {
		p.Kind = KindCut
		return
	}
	payload := payloadSize(b, size)
	if payload < 0 {
		p.malformed(ShortRDMA)
		return
	}
	p.setTransport(h, h.Opcode.Headers())
	p.PayloadLen = uint32(payload)
	if err != nil {
		p.Kind, p.Length = KindCut, 0
		d.mark(LayerBTH, b[:bth.BaseLen])
		return
	}
	p.Payload = h.Payload[:min(payload, len(h.Payload))]
	d.mark(LayerBTH, h.Contents)
	d.mark(LayerPayload, p.Payload)
}

// payloadSize is negative if size cannot hold what the base header announces.
func payloadSize(base []byte, size int) int {
	pad := int(base[1] >> 4 & 3)
	return size - bth.Opcode(base[0]).HeaderLen() - pad - bth.ICRCLen
}

func (p *Packet) setTransport(h *bth.BTH, headers bth.Headers) {
	p.Kind, p.Opcode, p.PKey, p.DestQP, p.PSN = KindRDMA, h.Opcode, h.PKey, h.DestQP, h.PSN
	if h.AckReq {
		p.Flags |= AckRequested
	}
	if h.FECN {
		p.Flags |= FECN
	}
	if h.BECN {
		p.Flags |= BECN
	}
	if headers == 0 {
		return
	}
	p.Syndrome, p.MSN, p.SrcQP = h.AETH.Syndrome, h.AETH.MSN, h.DETH.SourceQP
	switch {
	case headers.Has(bth.HasRETH):
		p.Address, p.Key, p.Length = h.RETH.Address, h.RETH.RKey, h.RETH.Length
	case headers.Has(bth.HasAtomicETH):
		p.Address, p.Key, p.Length = h.AtomicETH.Address, h.AtomicETH.RKey, atomicSize
	case headers.Has(bth.HasIETH):
		p.Key = h.IETH.RKey
	default:
		p.Key = h.DETH.QKey
	}
}
