package redact

import (
	"bytes"
	"encoding/binary"
	"slices"
)

var be = binary.BigEndian

// removed stands where there was a secret or private data, which tells that from
// there having been none.
const removed = "REDACTED"

// A layout is the part of a structure that stays, and the fields in it that change.
type layout struct {
	size   int
	fields []field
}

type field struct {
	at   int
	kind kind
}

type kind uint8

const (
	password   kind = iota // M_Key, SM_Key and their like
	unused                 // 8 bytes that no diagnosis needs
	unusedWord             // 4 such bytes
	unusedByte
	guid
	prefix
	gid
	mac
	ipv4
	ipv4Little
	memoryKey
	memoryKeyLittle
	serviceID
	nodeName
	serviceName
)

var sizes = [...]int{
	password: 8, unused: 8, unusedWord: 4, unusedByte: 1, guid: 8, prefix: 8, gid: 16, mac: 6, ipv4: 4, ipv4Little: 4,
	memoryKey: 4, memoryKeyLittle: 4, serviceID: 8, nodeName: 64, serviceName: 64,
}

func keep(size int, fields ...field) layout { return layout{size, fields} }

// each lists fields of one kind.
func each(k kind, offsets ...int) []field {
	fields := make([]field, len(offsets))
	for i, at := range offsets {
		fields[i] = field{at, k}
	}
	return fields
}

// array is count fields of one kind, after a header.
func array(header int, k kind, count int) layout {
	l := keep(header + count*sizes[k])
	for i := range count {
		l.fields = append(l.fields, field{header + i*sizes[k], k})
	}
	return l
}

// behind is the layout with a header before it.
func (l layout) behind(header int, fields ...field) layout {
	for _, f := range l.fields {
		fields = append(fields, field{header + f.at, f.kind})
	}
	return layout{header + l.size, fields}
}

// apply redacts b, which begins with the structure and may be shorter or longer.
func (r *redactor) apply(l layout, b []byte) { r.applyFrom(l, b, 0) }

// applyFrom is apply for the bytes that begin at an offset in the structure.
func (r *redactor) applyFrom(l layout, b []byte, offset int) {
	clear(from(b, l.size-offset))
	for _, f := range l.fields {
		r.change(f.kind, b, f.at-offset)
	}
}

// change redacts the field at b[at:], of which b may hold only a part, or none.
func (r *redactor) change(k kind, b []byte, at int) {
	end := at + sizes[k]
	part := from(upTo(b, end), at)
	switch whole := len(part) == sizes[k]; {
	case isZero(part):
	case k == password:
		copy(part, removed[max(-at, 0):])
	case k == unused, k == unusedWord, k == unusedByte:
		clear(part)
	case r.aliases == nil:
	case k == gid && !whole:
		r.change(prefix, b, at)
		r.change(guid, b, at+sizes[prefix])
	case k == nodeName && at >= 0:
		r.rename("node", part)
	case k == serviceName && at >= 0:
		r.rename("service", part)
	case whole:
		r.replace(k, part)
	default:
		clear(part)
	}
}

func (r *redactor) replace(k kind, b []byte) {
	if k == ipv4Little || k == memoryKeyLittle {
		slices.Reverse(b)
		defer slices.Reverse(b)
	}
	switch k {
	case guid:
		r.aliases.GUID(b)
	case prefix:
		r.aliases.Prefix(b)
	case gid:
		r.aliases.GID(b)
	case mac:
		r.aliases.MAC(b)
	case ipv4, ipv4Little:
		r.aliases.IPv4(b)
	case memoryKey, memoryKeyLittle:
		r.aliases.MemoryKey(b)
	case serviceID:
		// The well-known ranges have a number in the first byte alone. SRP targets use their GUID.
		if !isZero(b[1:4]) {
			r.aliases.GUID(b)
		}
	}
}

func (r *redactor) rename(kind string, b []byte) {
	name, _, _ := bytes.Cut(b, []byte{0})
	clear(b[copy(b, r.aliases.Name(kind, string(name))):])
}

// from and upTo slice as far as b allows.
func from(b []byte, at int) []byte  { return b[min(max(at, 0), len(b)):] }
func upTo(b []byte, end int) []byte { return b[:min(max(end, 0), len(b))] }

// u8, u16 and u32 read big-endian numbers, and 0 past the end.
func u8(b []byte, at int) int  { return number(b, at, 1) }
func u16(b []byte, at int) int { return number(b, at, 2) }
func u32(b []byte, at int) int { return number(b, at, 4) }

func number(b []byte, at, size int) (v int) {
	if at+size > len(b) {
		return 0
	}
	for _, c := range b[at : at+size] {
		v = v<<8 | int(c)
	}
	return v
}

func isZero(b []byte) bool { return !slices.ContainsFunc(b, func(c byte) bool { return c != 0 }) }
