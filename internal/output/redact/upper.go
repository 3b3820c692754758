package redact

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/storage"
)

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
	"NVMe-oF":       {only(10), parsedHead(ulp.NVMe)},
	"RPC-over-RDMA": {only(8), parsedHead(ulp.RPC)},
	"iSER":          {only(4), parsedHead(ulp.ISER)},
	"SRP":           {srpLogin, srpHead},
	"SMB Direct":    {only(8), parsedHead(ulp.SMBDirect)},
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

// parsedHead keeps the bytes that a protocol's parser reads, so the copy has the same commands and nothing more.
func parsedHead(service ulp.Service) func([]byte, int) layout {
	protocol := storage.Of(service)
	return func(b []byte, length int) (l layout) {
		var trace ulp.Trace
		if _, ok := protocol.Parse(ulp.Head{Bytes: b, Size: length, Trace: &trace}); !ok {
			return l
		}
		for at, read := range trace.Read {
			for ; read && l.size <= at; l.size++ {
				if l.size < at {
					l.fields = append(l.fields, field{l.size, unusedByte})
				}
			}
		}
		l.fields = slices.Concat(l.fields, each(memoryKey, trace.Keys...), each(memoryKeyLittle, trace.LittleKeys...))
		return l
	}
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
