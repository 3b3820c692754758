package mad

import (
	"bytes"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// A codec moves fields between a struct and bytes, in one direction or the
// other, so that each layout is written down once. Offsets are in bytes.
type codec struct {
	data    []byte
	writing bool
}

func reader(data []byte) codec { return codec{data: data} }

// writer needs data to be zero.
func writer(data []byte) codec { return codec{data: data, writing: true} }

func marshal(size int, layout func(codec)) []byte {
	data := make([]byte, size)
	layout(writer(data))
	return data
}

func unmarshal(data []byte, name string, size int, layout func(codec)) error {
	if len(data) < size {
		return wire.Short(nil, name, size, len(data))
	}
	layout(reader(data))
	return nil
}

// from is the codec of an attribute that lies within another.
func (c codec) from(at int) codec { return codec{c.data[at:], c.writing} }

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// field moves bits high down to low of the big-endian number of size bytes at an offset.
func field[T unsigned](c codec, at, size, high, low int, v *T) {
	d, mask := c.data[at:at+size], uint64(1)<<(high-low+1)-1
	if c.writing {
		for i := range d {
			d[i] |= byte(uint64(*v) & mask << low >> (8 * (size - 1 - i)))
		}
		return
	}
	var n uint64
	for _, b := range d {
		n = n<<8 | uint64(b)
	}
	*v = T(n >> low & mask)
}

func bits[T ~uint8](c codec, at, high, low int, v *T) { field(c, at, 1, high, low, v) }
func u8[T ~uint8](c codec, at int, v *T)              { field(c, at, 1, 7, 0, v) }
func u16[T ~uint16](c codec, at int, v *T)            { field(c, at, 2, 15, 0, v) }
func u24[T ~uint32](c codec, at int, v *T)            { field(c, at, 3, 23, 0, v) }
func u32[T ~uint32](c codec, at int, v *T)            { field(c, at, 4, 31, 0, v) }
func u64[T ~uint64](c codec, at int, v *T)            { field(c, at, 8, 63, 0, v) }

func flag(c codec, at, bit int, v *bool) {
	if c.writing {
		c.data[at] |= wire.Flag(*v, bit)
	} else {
		*v = wire.Bit(c.data[at], bit)
	}
}

func array(c codec, at int, v []byte) {
	if c.writing {
		copy(c.data[at:], v)
	} else {
		copy(v, c.data[at:])
	}
}

// text returns the bytes before the first zero.
func text(field []byte) string {
	before, _, _ := bytes.Cut(field, []byte{0})
	return string(before)
}
