// Package iser reads iSER (RFC 7145), and the iSCSI (RFC 7143) and SCSI in it.
package iser

import "github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"

// Protocol is iSCSI over iSER.
type Protocol struct{}

var traits = ulp.Traits{Service: ulp.ISER, Key: "iser", Title: "iSER", IDFormat: "task %#x", ReusesIDs: true}

// Traits implements ulp.Protocol.
func (Protocol) Traits() *ulp.Traits { return &traits }

// Offsets in iSER's header and in the iSCSI header that follows it.
const (
	writeKeyAt = 4 // each key is followed by its address
	readKeyAt  = 16
	opcodeAt   = 28
	responseAt = opcodeAt + 2
	statusAt   = opcodeAt + 3
	lengthsAt  = opcodeAt + 4
	tagAt      = opcodeAt + 16
	expectedAt = opcodeAt + 20
	cdbAt      = opcodeAt + 32
	headerLen  = opcodeAt + 48
)

// The opcodes of iSCSI.
const (
	nopOut         = 0x00
	scsiCommand    = 0x01
	taskManagement = 0x02
	login          = 0x03
	text           = 0x04
	dataOut        = 0x05
	logout         = 0x06

	fromTarget   = 0x20 // a response has its request's opcode and this bit
	asyncMessage = 0x32
	reject       = 0x3F
)

// Parse implements ulp.Protocol.
func (Protocol) Parse(h ulp.Head) (m ulp.Message, ok bool) {
	const control, keyFlags, noTag, smallestMTU = 0x10 << 24, 0x0C << 24, 0xFFFFFFFF, 256
	switch {
	case h.Size < headerLen:
		return m, false
	case !h.Has(tagAt + 4):
		return ulp.Message{Kind: ulp.Unread}, true
	case h.Big32(0)&^keyFlags != control:
		return m, false
	}
	h.Header(0, headerLen)
	for i, at := range [...]int{writeKeyAt, readKeyAt} {
		m.Buffers[i] = ulp.Buffer{Key: h.Key(at), Address: h.Big64(at + 4)}
	}
	lengths := h.Big32(lengthsAt)
	m.ID, m.Size = uint64(h.Big32(tagAt)), headerLen+lengths>>24*4+lengths&0xFFFFFF
	if size := uint32(h.Size); (size+3)&^3 == (m.Size+3)&^3 || size < m.Size && size >= smallestMTU {
		m.Proof = ulp.Fits
	}
	switch opcode := h.U8(opcodeAt) & 0x3F; opcode {
	case scsiCommand:
		parseCommand(&h, &m)
	case fromTarget | scsiCommand:
		m.Kind, m.Status = ulp.Response, scsiStatus(&h)
	case nopOut, taskManagement, login, text, logout:
		m.Kind, m.Op, m.Heartbeat = ulp.Command, iscsi|ulp.Op(opcode), opcode == nopOut
	case fromTarget | login:
		if m.Kind = ulp.Response; h.U8(cdbAt+4) != 0 {
			m.Status = loginRefused | uint32(h.U8(cdbAt+4))
		}
	case fromTarget | nopOut, fromTarget | taskManagement, fromTarget | text, fromTarget | logout:
		m.Kind = ulp.Response
	case dataOut, asyncMessage, reject:
	default:
		return m, false
	}
	if m.ID == noTag {
		m.Kind = ulp.Control
	}
	return m, true
}

func parseCommand(h *ulp.Head, m *ulp.Message) {
	const writeKeyValid = 0x08
	m.Kind, m.Op, m.Bytes = ulp.Command, iscsi|scsiCommand, h.Big32(expectedAt)
	for i := range m.Buffers {
		if h.U8(0)&(writeKeyValid>>i) != 0 {
			m.Buffers[i].Length = m.Bytes
		}
	}
	if !h.Has(cdbAt + 1) {
		return
	}
	switch m.Op = ulp.Op(h.U8(cdbAt)); m.Op {
	case read10, write10:
		m.Blocks = uint32(h.Big16(cdbAt + 7))
	case read16, write16:
		m.Blocks = h.Big32(cdbAt + 10)
	case synchronize10, synchronize16:
		m.Flushes = true
	case formatUnit, startStopUnit, sanitize, extendedCopy:
		m.Waits = true
	}
	if m.Proof == ulp.Fits && ulp.Covers(m.Bytes, m.Blocks) {
		m.Proof = ulp.Consistent
	}
}

// scsiStatus gives the sense key in place of CHECK CONDITION, where it was captured.
func scsiStatus(h *ulp.Head) uint32 {
	const senseAt, descriptorFormat = headerLen + 2, 0x72
	status := uint32(h.U8(statusAt))
	switch {
	case h.U8(responseAt) != 0:
		return targetFailure
	case status != checkCondition || !h.Has(senseAt+3):
		return status
	case h.Big16(headerLen) == 0:
		return status
	case h.U8(senseAt)&0x7E == descriptorFormat:
		return sense | uint32(h.U8(senseAt+1)&0x0F)
	}
	return sense | uint32(h.U8(senseAt+2)&0x0F)
}
