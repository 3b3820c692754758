// Package alias replaces identifiers by others of the same kind. A secret decides
// which, so that every file and every run with that secret agree, and nobody
// without it can go back.
//
// Two addresses share as long a prefix as they did, and a GUID or link-local
// address that was made from a MAC address is made from its alias. What names
// nobody, such as a broadcast address or fe80::/64, stays.
package alias

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
)

var be = binary.BigEndian

// MaxListed is how many aliases of each kind one run adds to the mapping file.
// Others are replaced all the same, but cannot be translated back.
const MaxListed = 1 << 20

type secret [32]byte

// Map gives aliases. Its methods change bytes in place, and those of a nil Map
// change nothing. It is for one goroutine at a time.
type Map struct {
	file   string
	secret secret
	cipher cipher.Block

	ipv4, macs, guids, prefixes, keys map[uint64]uint64
	gids                              map[[16]byte][16]byte
	// listed holds what the file has or is to get, by the alias's canonical spelling.
	listed  map[string]string
	unsaved []pair
	names   int
}

type pair struct{ alias, original string }

func newMap(s secret) *Map {
	block, _ := aes.NewCipher(s[:]) // The size is right.
	return &Map{
		secret: s, cipher: block, listed: map[string]string{}, gids: map[[16]byte][16]byte{},
		ipv4: map[uint64]uint64{}, macs: map[uint64]uint64{}, guids: map[uint64]uint64{},
		prefixes: map[uint64]uint64{}, keys: map[uint64]uint64{},
	}
}

func (m *Map) list(alias, original string) {
	if key := canonical(alias); alias != original && m.listed[key] == "" {
		m.listed[key], m.unsaved = original, append(m.unsaved, pair{alias, original})
	}
}

// replace changes the big-endian number in b.
func (m *Map) replace(b []byte, known map[uint64]uint64, aliasOf func(uint64) uint64, spell func([]byte) string) {
	var word [8]byte
	number := word[8-len(b):]
	copy(number, b)
	original := be.Uint64(word[:])
	alias, ok := known[original]
	if !ok {
		alias = aliasOf(original)
	}
	be.PutUint64(word[:], alias)
	if !ok && len(known) < MaxListed {
		known[original] = alias
		m.list(spell(append([]byte(nil), number...)), spell(b))
	}
	copy(b, number)
}

func spellIP(b []byte) string {
	ip, _ := netip.AddrFromSlice(b)
	return ip.String()
}
func spellMAC(b []byte) string    { return net.HardwareAddr(b).String() }
func spellNumber(b []byte) string { return fmt.Sprintf("%#x", b) }

// IPv4 replaces an address of 4 bytes.
func (m *Map) IPv4(b []byte) {
	if m != nil {
		m.replace(b[:4], m.ipv4, m.ipv4Alias, spellIP)
	}
}

// MAC replaces an Ethernet address of 6 bytes.
func (m *Map) MAC(b []byte) {
	if m != nil {
		m.replace(b[:6], m.macs, m.macAlias, spellMAC)
	}
}

// GUID replaces a GUID, or the second half of a GID.
func (m *Map) GUID(b []byte) {
	const ipv4Mapped = 0x0000ffff
	switch {
	case m == nil:
	case be.Uint32(b) == ipv4Mapped:
		m.IPv4(b[4:])
	default:
		m.replace(b[:8], m.guids, m.guidAlias, spellNumber)
	}
}

// Prefix replaces a subnet prefix, the first half of a GID.
func (m *Map) Prefix(b []byte) {
	if m != nil {
		m.replace(b[:8], m.prefixes, m.prefixAlias, spellNumber)
	}
}

// MemoryKey replaces an R_Key or STag of 4 bytes.
func (m *Map) MemoryKey(b []byte) {
	if m != nil {
		m.replace(b[:4], m.keys, m.keyAlias, spellNumber)
	}
}

// GID replaces a GID or an IPv6 address.
func (m *Map) GID(b []byte) {
	if m == nil {
		return
	}
	original := [16]byte(b)
	if alias, ok := m.gids[original]; ok {
		copy(b, alias[:])
		return
	}
	const solicitedNode = 0x00000001ff // what precedes the end of the address that is sought
	switch host := be.Uint64(b[8:]); {
	case b[0] == 0xff && host>>deviceBits == solicitedNode:
		be.PutUint64(b[8:], m.withDeviceAlias(host))
	case b[0] == 0xff, netip.AddrFrom16(original) == netip.IPv6Loopback():
	default:
		m.Prefix(b)
		m.GUID(b[8:])
	}
	if len(m.gids) < MaxListed {
		m.gids[original] = [16]byte(b)
		m.list(spellIP(b[:16]), spellIP(original[:]))
	}
}

// Address returns the alias of an IP address or GID in text. Other text, such as a LID, stays.
func (m *Map) Address(text string) string {
	ip, err := netip.ParseAddr(text)
	if err != nil {
		return text
	}
	b := ip.As16()
	m.GID(b[:])
	return netip.AddrFrom16(b).Unmap().String()
}

// Name returns the alias of a name, as in "node-1f3a9c04e2" for the kind "node".
func (m *Map) Name(kind, name string) string {
	if m == nil || name == "" {
		return name
	}
	hash := hmac.New(sha256.New, m.secret[:])
	hash.Write([]byte(name))
	alias := fmt.Sprintf("%s-%x", kind, hash.Sum(nil)[:5])
	if m.names < MaxListed && m.listed[alias] == "" {
		m.names++
		m.list(alias, name)
	}
	return alias
}
