// Package nvme reads the capsules of NVMe over Fabrics.
package nvme

import (
	"math"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Protocol is NVMe over Fabrics.
type Protocol struct{}

var traits = ulp.Traits{Service: ulp.NVMe, Key: "nvme", Title: "NVMe", IDFormat: "CID %d", ReusesIDs: true}

// Traits implements ulp.Protocol.
func (Protocol) Traits() *ulp.Traits { return &traits }

// Offsets in a command. Numbers are little-endian.
const (
	opcodeAt     = 0
	flagsAt      = 1
	idAt         = 2
	namespaceAt  = 4 // or the type of a Fabrics command
	metadataAt   = 16
	addressAt    = 24
	lengthAt     = 32
	keyAt        = 35
	descriptorAt = 39
	dword10At    = 40
	dword12At    = 48
	commandLen   = 64
)

// Offsets in a completion.
const (
	completionIDAt = 12
	statusAt       = 14
	completionLen  = 16
)

// The SGL descriptors that RDMA uses.
const (
	inCapsule       = 0x01
	keyed           = 0x40
	keyedInvalidate = 0x4F
)

// Parse implements ulp.Protocol.
func (Protocol) Parse(h ulp.Head) (ulp.Message, bool) {
	const fused, sgl, sglMetadata = 0x03, 0x40, 0x80
	if h.Size == completionLen {
		return parseCompletion(&h)
	}
	if h.Size < commandLen {
		return ulp.Message{}, false
	}
	if !h.Has(namespaceAt + 4) {
		return ulp.Message{Kind: ulp.Unread}, true
	}
	// Over a fabric a command describes its data by an SGL, and the flags' middle bits are reserved.
	if flags := h.U8(flagsAt) &^ fused; flags != sgl && flags != sglMetadata {
		return ulp.Message{}, false
	}
	return parseCommand(&h), true
}

func parseCompletion(h *ulp.Head) (ulp.Message, bool) {
	const codeAndType = 0x7FF
	if h.Header(0, completionLen); !h.Has(completionLen) {
		return ulp.Message{Kind: ulp.Unread}, true
	}
	m := ulp.Message{Kind: ulp.Response, ID: uint64(h.Little16(completionIDAt)), Status: uint32(h.Little16(statusAt) >> 1 & codeAndType)}
	if kind := m.Status & statusType; kind <= pathRelated || kind == vendorSpecific {
		m.Proof = ulp.Fits
	}
	return m, true
}

func parseCommand(h *ulp.Head) ulp.Message {
	h.Header(0, commandLen)
	m := ulp.Message{Kind: ulp.Command, ID: uint64(h.Little16(idAt))}
	described := false
	switch descriptor := h.U8(descriptorAt); {
	case descriptor == inCapsule:
		m.Bytes = h.Little32(lengthAt)
		if described = h.Size > commandLen; described {
			m.Size = commandLen + min(m.Bytes, math.MaxInt32)
		}
	case descriptor == keyed, descriptor == keyedInvalidate, !h.Has(descriptorAt + 1):
		m.Bytes = h.Little32(lengthAt) & 0xFFFFFF
		m.Buffers[0] = ulp.Buffer{Address: h.Little64(addressAt), Key: h.LittleKey(keyAt), Length: m.Bytes}
		described = h.Size == commandLen && descriptor != 0
	}
	m.Op = operation(h, m.Bytes)
	if described && h.Little64(metadataAt) == 0 && names[m.Op] != "" {
		m.Proof = ulp.Fits
	}
	switch m.Op {
	case read, write, compare, writeZeroes, verify:
		if h.Has(dword12At + 2) {
			m.Blocks = uint32(h.Little16(dword12At)) + 1
		}
		if m.Proof == ulp.Fits && ulp.Covers(m.Bytes, m.Blocks) {
			m.Proof = ulp.Consistent
		}
	case asyncEvent, format, sanitize, firmwareCommit, namespaceManagement:
		m.Waits = true
	case identify:
		const controller = 1
		m.Identifies = h.U8(dword10At) == controller
	case flush:
		m.Flushes = true
	case keepAlive:
		m.Heartbeat = true
	}
	return m
}

// operation tells admin commands from I/O commands, which share opcodes, without knowing the queue.
func operation(h *ulp.Head, bytes uint32) ulp.Op {
	const opFabrics, allNamespaces = 0x7F, 0xFFFFFFFF
	op := ulp.Op(h.U8(opcodeAt))
	switch namespace := h.Little32(namespaceAt); {
	case op == opFabrics:
		return fabrics | ulp.Op(h.U8(namespaceAt))
	case op == flush:
		return op
	case namespace == 0, namespace == allNamespaces, names[op] == "" && names[admin|op] != "":
		return admin | op
	case op == read && asksForLog(h, bytes):
		return admin | op
	}
	return op
}

// asksForLog knows a Get Log Page by its count of dwords, where a Read has its first block.
func asksForLog(h *ulp.Head, bytes uint32) bool {
	const specific = 0x7F00
	dword10 := h.Little32(dword10At)
	return (dword10>>16+1)*4 == bytes && dword10&specific == 0 && uint8(dword10) != 0 && h.Little32(dword12At)%4 == 0
}
