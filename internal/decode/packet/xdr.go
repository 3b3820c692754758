package packet

// xdr reads the encoding of RFC 4506. Past the end it gives zeros, and notes that.
type xdr struct {
	rest  []byte
	short bool
}

// bytes returns the next n bytes, or those that there are, and skips their padding.
func (x *xdr) bytes(n uint32) []byte {
	have := uint64(len(x.rest))
	x.short = x.short || have < uint64(n)
	b := x.rest[:min(have, uint64(n))]
	x.rest = x.rest[min(have, (uint64(n)+3)&^3):]
	return b
}

func (x *xdr) skip(words uint32) { x.bytes(4 * words) }

func (x *xdr) uint32() uint32 {
	if b := x.bytes(4); len(b) == 4 {
		return be.Uint32(b)
	}
	return 0
}

func (x *xdr) opaque() []byte { return x.bytes(x.uint32()) }

// record reads a format number and the structure that it announces.
func (x *xdr) record() (format uint32, body xdr) {
	format = x.uint32()
	return format, xdr{rest: x.opaque()}
}
