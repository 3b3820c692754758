package bth

import (
	"encoding/binary"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// RDETH is the reliable datagram header.
type RDETH struct {
	EEContext uint32
}

// DETH is the datagram header, the only one that names the sender's queue pair.
type DETH struct {
	QKey     uint32
	SourceQP ib.QPN
}

// XRCETH names the shared receive queue that an XRC request is for.
type XRCETH struct {
	SRQ uint32
}

// FETH says what a FLUSH must achieve.
type FETH struct {
	Selectivity uint8 // 0: the RETH's range; 1: the whole region
	Placement   uint8 // bit 0: global visibility; bit 1: persistence
}

// RETH names the remote memory of a READ, WRITE, FLUSH or ATOMIC WRITE.
type RETH struct {
	Address uint64
	RKey    uint32
	Length  uint32 // of the whole message, not of this packet
}

// AtomicETH holds the operands of a CompareSwap or FetchAdd.
type AtomicETH struct {
	Address uint64
	RKey    uint32
	SwapAdd uint64
	Compare uint64
}

// AETH is the acknowledgement header.
type AETH struct {
	Syndrome Syndrome
	MSN      uint32 // messages that the responder has completed, modulo 2^24
}

// AtomicAckETH holds the result of a CompareSwap or FetchAdd.
type AtomicAckETH struct {
	Original uint64 // the memory's value before the operation
}

// IETH names the key that a SEND invalidates.
type IETH struct {
	RKey uint32
}

const low24 = 1<<24 - 1

func decodeRETH(d []byte) RETH {
	return RETH{Address: wire.U64(d, 0), RKey: wire.U32(d, 8), Length: wire.U32(d, 12)}
}

func decodeAETH(d []byte) AETH {
	word := wire.U32(d, 0)
	return AETH{Syndrome: Syndrome(word >> 24), MSN: word & low24}
}

// decodeExtensions needs d to hold all of h.
func (b *BTH) decodeExtensions(h Headers, d []byte) {
	if h.Has(HasRDETH) {
		b.RDETH.EEContext, d = wire.U24(d, 1), d[wordLen:]
	}
	if h.Has(HasDETH) {
		b.DETH, d = DETH{QKey: wire.U32(d, 0), SourceQP: ib.QPN(wire.U24(d, 5))}, d[dethLen:]
	}
	if h.Has(HasXRCETH) {
		b.XRCETH.SRQ, d = wire.U24(d, 1), d[wordLen:]
	}
	if h.Has(HasFETH) {
		b.FETH, d = FETH{Selectivity: wire.Bits(d[3], 5, 4), Placement: wire.Bits(d[3], 3, 0)}, d[wordLen:]
	}
	if h.Has(HasRETH) {
		b.RETH, d = decodeRETH(d), d[rethLen:]
	}
	if h.Has(HasAtomicETH) {
		b.AtomicETH = AtomicETH{Address: wire.U64(d, 0), RKey: wire.U32(d, 8), SwapAdd: wire.U64(d, 12), Compare: wire.U64(d, 20)}
	}
	if h.Has(HasAETH) {
		b.AETH, d = decodeAETH(d), d[wordLen:]
	}
	// These three come last and exclude one another.
	switch {
	case h.Has(HasAtomicAckETH):
		b.AtomicAckETH.Original = wire.U64(d, 0)
	case h.Has(HasImmDt):
		b.ImmDt = wire.U32(d, 0)
	case h.Has(HasIETH):
		b.IETH.RKey = wire.U32(d, 0)
	}
}

func (b *BTH) appendExtensions(h Headers, d []byte) []byte {
	put32, put64 := binary.BigEndian.AppendUint32, binary.BigEndian.AppendUint64
	if h.Has(HasRDETH) {
		d = put32(d, b.RDETH.EEContext&low24)
	}
	if h.Has(HasDETH) {
		d = put32(put32(d, b.DETH.QKey), uint32(b.DETH.SourceQP)&low24)
	}
	if h.Has(HasXRCETH) {
		d = put32(d, b.XRCETH.SRQ&low24)
	}
	if h.Has(HasFETH) {
		d = append(d, 0, 0, 0, wire.Pack(b.FETH.Selectivity, 5, 4)|wire.Pack(b.FETH.Placement, 3, 0))
	}
	if h.Has(HasRETH) {
		d = put32(put32(put64(d, b.RETH.Address), b.RETH.RKey), b.RETH.Length)
	}
	if h.Has(HasAtomicETH) {
		d = put32(put64(d, b.AtomicETH.Address), b.AtomicETH.RKey)
		d = put64(put64(d, b.AtomicETH.SwapAdd), b.AtomicETH.Compare)
	}
	if h.Has(HasAETH) {
		d = put32(d, uint32(b.AETH.Syndrome)<<24|b.AETH.MSN&low24)
	}
	switch {
	case h.Has(HasAtomicAckETH):
		d = put64(d, b.AtomicAckETH.Original)
	case h.Has(HasImmDt):
		d = put32(d, b.ImmDt)
	case h.Has(HasIETH):
		d = put32(d, b.IETH.RKey)
	}
	return d
}
