package alias

import "math"

// A domain has a permutation of its own.
type domain struct {
	id   byte
	bits int
	// kept are prefixes that stay, and that nothing else is given.
	kept []prefix
}

type prefix struct {
	value uint64 // as wide as the domain
	bits  int
}

// A MAC address is a vendor and a device. A GUID has a filler between the two.
const (
	deviceBits = 24
	deviceMask = 1<<deviceBits - 1
)

var (
	// "This network", loopback, link-local, and multicast and above.
	ipv4Domain = domain{1, 32, []prefix{{0, 8}, {127 << 24, 8}, {0xa9fe << 16, 16}, {224 << 24, 3}}}
	// No prefix, the one for discarding, link-local, and multicast.
	prefixDomain = domain{2, 64, []prefix{{0, 64}, {0x0100 << 48, 64}, {0xfe80 << 48, 64}, {0xff << 56, 8}}}
	vendorDomain = domain{3, 22, []prefix{{0, 22}}}
	fillerDomain = domain{4, 16, []prefix{{0, 16}, {0xfffe, 16}}}
	deviceDomain = domain{5, deviceBits, nil}
	keyDomain    = domain{6, 32, nil}
)

// permute flips each bit or not as the secret and the bits before it decide, which
// keeps common prefixes common (Xu, Fan, Ammar and Moon's construction).
func (m *Map) permute(d *domain, v uint64) uint64 {
	var flips uint64
	block := make([]byte, m.cipher.BlockSize())
	for done := range d.bits {
		flips <<= 1
		if before := v >> (d.bits - done); !d.keeps(before, done) {
			clear(block)
			block[0], block[1] = d.id, byte(done)
			be.PutUint64(block[8:], before)
			m.cipher.Encrypt(block, block)
			flips |= uint64(block[0] & 1)
		}
	}
	return v ^ flips
}

// keeps reports whether the first bits of a value could still lead to a kept prefix.
func (d *domain) keeps(before uint64, bits int) bool {
	for _, p := range d.kept {
		if bits < p.bits && before == p.value>>(d.bits-bits) {
			return true
		}
	}
	return false
}

func (m *Map) ipv4Alias(ip uint64) uint64 {
	if first := ip >> 24; first == 0 || first == 127 || first >= 224 {
		return ip
	}
	return m.permute(&ipv4Domain, ip)
}

func (m *Map) prefixAlias(p uint64) uint64 {
	if p>>56 == 0xff {
		return p
	}
	return m.permute(&prefixDomain, p)
}

// vendorAlias leaves the two flags of the first byte, one of which a link-local address inverts.
func (m *Map) vendorAlias(vendor uint64) uint64 {
	const flags, low = 0x030000, 0xffff
	alias := m.permute(&vendorDomain, vendor>>18<<16|vendor&low)
	return alias>>16<<18 | vendor&flags | alias&low
}

func (m *Map) withDeviceAlias(v uint64) uint64 {
	return v&^deviceMask | m.permute(&deviceDomain, v&deviceMask)
}

func (m *Map) macAlias(mac uint64) uint64 {
	const group, solicitedNode = 1 << 40, 0x3333ff
	switch {
	case mac>>deviceBits == solicitedNode:
		return m.withDeviceAlias(mac)
	case mac == 0, mac&group != 0:
		return mac
	}
	return m.withDeviceAlias(m.vendorAlias(mac>>deviceBits)<<deviceBits | mac&deviceMask)
}

func (m *Map) guidAlias(guid uint64) uint64 {
	if guid == 0 || guid == math.MaxUint64 {
		return guid
	}
	filler := m.permute(&fillerDomain, guid>>deviceBits&0xffff)
	return m.withDeviceAlias(m.vendorAlias(guid>>40)<<40 | filler<<deviceBits | guid&deviceMask)
}

// keyAlias keeps together the keys of one region, which differ in their last byte.
func (m *Map) keyAlias(key uint64) uint64 {
	if key == 0 {
		return 0
	}
	return m.permute(&keyDomain, key)
}
