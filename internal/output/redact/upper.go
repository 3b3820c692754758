package redact

import "bytes"

// An upper protocol says what stays of its private data and of the start of a
// SEND. Each function returns nothing to keep for bytes that are not its own,
// since a protocol may have been named for its port alone.
type upper struct {
	private func(stage, []byte) layout
	// head is given the captured start of a message, and the length of its first packet.
	head func(b []byte, length int) layout
}

type stage uint8

const (
	request stage = iota
	reply
	reject
)

// uppers goes by a connection's Service. Of any other, nothing stays.
var uppers = map[string]upper{
	"NVMe-oF":       {only(10), nvmeHead},
	"RPC-over-RDMA": {only(8), rpcHead},
	"iSER":          {only(4), iserHead},
	"SRP":           {srpLogin, srpHead},
	"SMB Direct":    {only(8), smbHead},
	"Lustre":        {lustreHello, lustreHead},
	"RDS":           {private: rdsHello},
	"IPoIB-CM":      {private: only(8)},
}

func (r *redactor) privateData(s stage, b []byte) {
	var l layout
	if r.upper.private != nil {
		l = r.upper.private(s, b)
	}
	empty := isZero(b)
	if r.apply(l, b); l.size == 0 && !empty {
		copy(b, removed)
	}
}

func (u upper) messageHead(b []byte, length int) layout {
	if u.head == nil {
		return layout{}
	}
	return u.head(b, length)
}

// only is private data of a few numbers, with nothing after them.
func only(size int) func(stage, []byte) layout {
	return func(_ stage, b []byte) layout {
		if !isZero(from(b, size)) {
			return layout{}
		}
		return keep(size)
	}
}

func nvmeHead(b []byte, length int) layout {
	const completion, command, fused, sgl, sglMetadata, keyAt, sglTypeAt, keyed = 16, 64, 0x03, 0x40, 0x80, 35, 39, 4
	switch flags := u8(b, 1) &^ fused; {
	case length == completion:
		return keep(completion)
	case length < command, flags != sgl && flags != sglMetadata:
		return layout{}
	case u8(b, sglTypeAt)>>4 == keyed, len(b) <= sglTypeAt:
		return keep(command, field{keyAt, memoryKeyLittle})
	}
	return keep(command)
}

// rpcHead keeps RFC 8166's header and the RPC header up to its credentials.
func rpcHead(b []byte, _ int) layout {
	const versionAt, typeAt, listsAt, segment, message, noMessage, failure = 4, 12, 16, 16, 0, 1, 4
	switch kind := u32(b, typeAt); {
	case u32(b, versionAt) != 1:
		return layout{}
	case kind == failure:
		return keep(listsAt + 12)
	case kind != message && kind != noMessage:
		return keep(listsAt)
	}
	l := keep(listsAt)
	word := func() int {
		l.size += 4
		return u32(b, l.size-4)
	}
	segments := func(count int) {
		for ; count > 0 && l.size < len(b); count-- {
			l.fields = append(l.fields, field{l.size, memoryKey})
			l.size += segment
		}
	}
	for word() == 1 { // the read list: a position and a segment each
		word()
		segments(1)
	}
	for word() == 1 { // the write list
		segments(word())
	}
	if word() == 1 { // the reply chunk
		segments(word())
	}
	// A call has six words before its credentials. So has an accepted reply before its results, unless it has a verifier.
	switch rpc := from(b, l.size); {
	case u32(rpc, 0) != u32(b, 0):
	case u32(rpc, 4) == 0, u32(rpc, 16) == 0:
		l.size += 24
	default:
		l.size += 12
	}
	return l
}

// iserHead keeps iSER's header and iSCSI's basic one.
func iserHead(b []byte, _ int) layout {
	const control, size = 1, 28 + 48
	if u8(b, 0)>>4 != control || !isZero(from(upTo(b, 4), 1)) {
		return layout{}
	}
	return keep(size, each(memoryKey, 4, 16)...)
}

func srpLogin(s stage, b []byte) layout {
	const accept, refuse = 0xC0, 0xC2
	switch {
	case s == reply && u8(b, 0) == accept, s == reject && u8(b, 0) == refuse:
		return keep(28, field{8, unused})
	case s != request:
		return layout{}
	case isZero(from(b, 52)): // over the RDMA-CM
		return keep(52, each(guid, 16, 24, 32, 40)...)
	}
	return keep(64, each(guid, 32, 40, 48, 56)...)
}

func srpHead(b []byte, _ int) layout {
	const task, command, response, formatsAt, addedCDBAt, direct, indirect = 0x01, 0x02, 0xC1, 5, 31, 1, 2
	switch u8(b, 0) {
	case response:
		return keep(36)
	case task:
		return keep(48)
	case command:
		size := 48 + u8(b, addedCDBAt)&^3
		switch formats := u8(b, formatsAt); formats {
		case direct, direct << 4:
			return keep(size+16, field{size + 8, memoryKey})
		case indirect, indirect << 4:
			return keep(size+20, field{size + 8, memoryKey})
		}
		return keep(size + 4) // the length of immediate data
	}
	return layout{}
}

// smbHead keeps SMB Direct's header, and SMB2's up to its session ID.
func smbHead(b []byte, length int) layout {
	const version, negotiated, header, padded, sessionAt = 0x00010001, 32, 20, 24, 40
	switch {
	case u32(b, 0) == version && length <= negotiated:
		return keep(negotiated)
	case bytes.HasPrefix(from(b, padded), []byte("\xfeSMB")):
		return keep(padded + sessionAt)
	}
	return keep(header)
}

// lustreNIDs gives the addresses in network identifiers, which are in the sender's byte order.
func lustreNIDs(b []byte, offsets ...int) (fields []field, ok bool) {
	const big, little = 0x0BE91B91, 0x911BE90B
	switch uint32(u32(b, 0)) {
	case big:
		return keep(0, each(ipv4, offsets...)...).behind(4).fields, true
	case little:
		return each(ipv4Little, offsets...), true
	}
	return nil, false
}

// lustreHello leaves out the checksum, which would be of the originals.
func lustreHello(s stage, b []byte) layout {
	nids, ok := lustreNIDs(b, 16, 32)
	switch {
	case !ok:
		return layout{}
	case s == reject:
		return keep(24)
	}
	return keep(56, append(nids, field{12, unusedWord})...)
}

// lustreHead keeps o2iblnd's header, and LNet's where one follows.
func lustreHead(b []byte, _ int) layout {
	const typeAt, immediate, put, get, header, lnetHeader = 6, 0xD1, 0xD2, 0xD6, 48, 72
	size, offsets := header, []int{16, 32}
	if kind := u8(b, typeAt); kind == immediate || kind == put || kind == get {
		size, offsets = header+lnetHeader, append(offsets, header, header+8)
	}
	nids, ok := lustreNIDs(b, offsets...)
	if !ok {
		return layout{}
	}
	// LNet's header is little-endian, whatever the sender is.
	for i := 2; i < len(nids); i++ {
		nids[i] = field{offsets[i], ipv4Little}
	}
	return keep(size, append(nids, field{12, unusedWord})...)
}

func rdsHello(s stage, b []byte) layout {
	const overIPv4, overIPv6 = 28, 52
	switch {
	case s == reject:
		return only(4)(s, b)
	case isZero(from(b, overIPv4)):
		return keep(overIPv4, each(ipv4, 0, 4)...)
	case isZero(from(b, overIPv6)):
		return keep(overIPv6, each(gid, 0, 16)...)
	}
	return layout{}
}
