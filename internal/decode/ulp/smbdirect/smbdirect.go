// Package smbdirect reads SMB Direct (MS-SMBD), and the SMB2 in it. Numbers are little-endian.
package smbdirect

import (
	"fmt"
	"math"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Protocol is SMB2 over SMB Direct.
type Protocol struct{}

var traits = ulp.Traits{Service: ulp.SMBDirect, Key: "smb", Title: "SMB", IDFormat: "message %d"}

// Traits implements ulp.Protocol.
func (Protocol) Traits() *ulp.Traits { return &traits }

// Offsets in the messages that negotiate.
const (
	versions = "\x00\x01\x00\x01" // the least and the greatest

	requestReceiveAt, requestLen   = 12, 20
	responseReceiveAt, responseLen = 24, 32
)

// Offsets in a data transfer.
const (
	flagsAt     = 4
	remainingAt = 8
	offsetAt    = 12
	lengthAt    = 16
	headerLen   = 20
	dataAt      = 24
)

// Offsets in SMB2's header, from the start of the transfer.
const (
	statusAt   = dataAt + 8
	commandAt  = dataAt + 12
	smbFlagsAt = dataAt + 16
	idAt       = dataAt + 24
	sessionAt  = dataAt + 40
	bodyAt     = dataAt + 64
)

const (
	flush        ulp.Op = 0x07
	read         ulp.Op = 0x08
	write        ulp.Op = 0x09
	lock         ulp.Op = 0x0A
	cancel       ulp.Op = 0x0C
	echo         ulp.Op = 0x0D
	changeNotify ulp.Op = 0x0F
)

// Parse implements ulp.Protocol.
func (Protocol) Parse(h ulp.Head) (m ulp.Message, ok bool) {
	switch {
	case h.Size < headerLen:
		return m, false
	case !h.Has(headerLen):
		return ulp.Message{Kind: ulp.Unread}, true
	case h.Size == requestLen && h.Matches(0, versions) && h.Little32(requestReceiveAt) != 0:
		h.Header(0, requestLen)
		return ulp.Message{Proof: ulp.Fits, MaxReceive: h.Little32(requestReceiveAt)}, true
	case h.Size == responseLen && h.Matches(0, versions) && h.Little16(flagsAt) > 1:
		h.Header(0, responseLen)
		return ulp.Message{Proof: ulp.Consistent, MaxReceive: h.Little32(responseReceiveAt)}, true
	}
	offset, length := h.Little32(offsetAt), h.Little32(lengthAt)
	if h.Little32(flagsAt) > 1 || length > 0 && offset != dataAt {
		return m, false
	}
	h.Header(0, headerLen)
	m.Size, m.More = dataAt+min(length, math.MaxInt32), h.Little32(remainingAt) > 0
	switch {
	case length == 0:
		m.Size = headerLen // it only grants credits
	case !h.Has(min(idAt+8, h.Size)):
		m.Kind = ulp.Unread
	case h.Matches(dataAt, "\xfdSMB"), h.Matches(dataAt, "\xfcSMB"):
		h.Header(dataAt, 4)
		m.Kind, m.Proof = ulp.Sealed, ulp.Certain
	case h.Matches(dataAt, "\xfeSMB\x40\x00"):
		parseSMB2(&h, &m)
	}
	return m, true
}

// parseSMB2 goes by the first of a compound.
func parseSMB2(h *ulp.Head, m *ulp.Message) {
	const isResponse, related, pending, unsolicited = 1, 4, 0x103, math.MaxUint64
	h.Header(dataAt, sessionAt-dataAt)
	m.Proof, m.ID, m.Op = ulp.Certain, h.Little64(idAt), ulp.Op(h.Little16(commandAt))
	switch {
	case m.ID == unsolicited, m.Op == cancel, h.Little32(smbFlagsAt)&related != 0:
	case h.Little32(smbFlagsAt)&isResponse != 0:
		if m.Kind, m.Status = ulp.Response, h.Little32(statusAt); m.Status == pending {
			m.Kind = ulp.Interim
		}
		if m.Status != 0 {
			h.Header(bodyAt, 2) // the size of the structure, which says whether it is that of an error
		}
	default:
		m.Kind, m.Waits, m.Heartbeat = ulp.Command, m.Op == changeNotify || m.Op == lock, m.Op == echo
		m.Flushes = m.Op == flush
		if m.Op == read || m.Op == write {
			parseTransfer(h, m)
		}
	}
}

// parseTransfer reads the length of a READ or a WRITE, and its buffer if the data goes by RDMA.
func parseTransfer(h *ulp.Head, m *ulp.Message) {
	channelAt := bodyAt + 32
	if m.Op == read {
		channelAt += 4
	}
	h.Header(bodyAt, 2) // the structure's size
	if m.Bytes = h.Little32(bodyAt + 4); h.Little32(channelAt) == 0 {
		return
	}
	m.Bytes = max(m.Bytes, h.Little32(channelAt+4))
	if at := dataAt + int(h.Little16(channelAt+8)); at > channelAt+8 && h.Little16(channelAt+10) >= 16 {
		m.Buffers[0] = ulp.Buffer{Address: h.Little64(at), Key: h.LittleKey(at + 8), Length: h.Little32(at + 12)}
	}
}

var names = [...]string{
	"NEGOTIATE", "SESSION_SETUP", "LOGOFF", "TREE_CONNECT", "TREE_DISCONNECT", "CREATE", "CLOSE", "FLUSH", "READ", "WRITE",
	"LOCK", "IOCTL", "CANCEL", "ECHO", "QUERY_DIRECTORY", "CHANGE_NOTIFY", "QUERY_INFO", "SET_INFO", "OPLOCK_BREAK",
}

// Name implements ulp.Protocol.
func (Protocol) Name(op ulp.Op) string {
	if int(op) < len(names) {
		return names[op]
	}
	return fmt.Sprintf("command %#x", uint32(op))
}

var statuses = ulp.Statuses{
	0x80000005: {Name: "BUFFER_OVERFLOW", Fault: ulp.Everyday},
	0x80000006: {Name: "NO_MORE_FILES", Fault: ulp.Success},
	0xC000000D: {Name: "INVALID_PARAMETER", Fault: ulp.Everyday},
	0xC000000F: {Name: "NO_SUCH_FILE", Fault: ulp.Everyday},
	0xC0000011: {Name: "END_OF_FILE", Fault: ulp.Everyday},
	0xC0000016: {Name: "MORE_PROCESSING_REQUIRED", Fault: ulp.Success},
	0xC0000017: {Name: "NO_MEMORY", Fault: ulp.ServerFault},
	0xC0000022: {Name: "ACCESS_DENIED", Fault: ulp.Everyday},
	0xC0000032: {Name: "DISK_CORRUPT_ERROR", Fault: ulp.ServerFault},
	0xC0000034: {Name: "OBJECT_NAME_NOT_FOUND", Fault: ulp.Everyday},
	0xC0000035: {Name: "OBJECT_NAME_COLLISION", Fault: ulp.Everyday},
	0xC000003A: {Name: "OBJECT_PATH_NOT_FOUND", Fault: ulp.Everyday},
	0xC000003E: {Name: "DATA_ERROR", Fault: ulp.ServerFault},
	0xC000003F: {Name: "CRC_ERROR", Fault: ulp.ServerFault},
	0xC0000043: {Name: "SHARING_VIOLATION", Fault: ulp.Everyday},
	0xC000006D: {Name: "LOGON_FAILURE", Fault: ulp.ClientFault},
	0xC000007F: {Name: "DISK_FULL", Fault: ulp.ServerFault},
	0xC000009A: {Name: "INSUFFICIENT_RESOURCES", Fault: ulp.ServerFault},
	0xC000009C: {Name: "DEVICE_DATA_ERROR", Fault: ulp.ServerFault},
	0xC00000A3: {Name: "DEVICE_NOT_READY", Fault: ulp.ServerFault},
	0xC00000B5: {Name: "IO_TIMEOUT", Fault: ulp.ServerFault},
	0xC00000BB: {Name: "NOT_SUPPORTED", Fault: ulp.Everyday},
	0xC00000C9: {Name: "NETWORK_NAME_DELETED", Fault: ulp.ServerFault},
	0xC00000E5: {Name: "INTERNAL_ERROR", Fault: ulp.ServerFault},
	0xC00000E9: {Name: "UNEXPECTED_IO_ERROR", Fault: ulp.ServerFault},
	0xC0000102: {Name: "FILE_CORRUPT_ERROR", Fault: ulp.ServerFault},
	0xC0000120: {Name: "CANCELLED", Fault: ulp.Everyday},
	0xC0000185: {Name: "IO_DEVICE_ERROR", Fault: ulp.ServerFault},
	0xC0000203: {Name: "USER_SESSION_DELETED", Fault: ulp.ServerFault},
	0xC0000205: {Name: "INSUFF_SERVER_RESOURCES", Fault: ulp.ServerFault},
	0xC0000225: {Name: "NOT_FOUND", Fault: ulp.Everyday},
}

// Status implements ulp.Protocol.
func (Protocol) Status(_ ulp.Op, code uint32) ulp.Status {
	const warning = 0x80000000
	if code < warning {
		return ulp.Status{}
	}
	return statuses.Of(code)
}
