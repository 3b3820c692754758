package bth

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// Opcode is the first byte of a BTH: a Transport plus an Operation.
type Opcode uint8

// The congestion notification packets.
const (
	OpcodeCNP     Opcode = 0x80 // native InfiniBand
	OpcodeRoCECNP Opcode = 0x81 // RoCE v2
)

// NewOpcode joins a transport and an operation. The result may not be Known.
func NewOpcode(t Transport, op Operation) Opcode { return Opcode(t) | Opcode(op) }

// Transport returns the service that the opcode belongs to.
func (o Opcode) Transport() Transport { return Transport(o & 0xE0) }

// Operation returns what the packet does, or NoOperation for a CNP and for an
// opcode that is not Known, so that neither is mistaken for a SEND.
func (o Opcode) Operation() Operation { return opcodes[o].operation }

// Known reports whether the protocol defines the opcode. CNPs are known.
func (o Opcode) Known() bool { return opcodes[o].operation != NoOperation || o.IsCNP() }

// IsCNP reports whether the packet is a congestion notification of either kind.
func (o Opcode) IsCNP() bool { return o&^1 == OpcodeCNP }

// Headers returns the extension headers that follow the base header. An unknown opcode has none.
func (o Opcode) Headers() Headers { return opcodes[o].headers }

// HeaderLen returns the size of the base header and its extension headers.
func (o Opcode) HeaderLen() int { return int(opcodes[o].headerLen) }

// String returns a name such as "RC WRITE Only", "CNP" or "unknown opcode 0x1f".
func (o Opcode) String() string {
	switch {
	case o.IsCNP():
		return "CNP"
	case !o.Known():
		return fmt.Sprintf("unknown opcode 0x%02x", uint8(o))
	}
	return o.Transport().String() + " " + o.Operation().String()
}

// Transport is the top three bits of an opcode, left in place.
type Transport uint8

// The transports. The two values above XRC are left to vendors.
const (
	RC  Transport = 0x00 // reliable connection
	UC  Transport = 0x20 // unreliable connection
	RD  Transport = 0x40 // reliable datagram
	UD  Transport = 0x60 // unreliable datagram
	CNP Transport = 0x80 // congestion notification
	XRC Transport = 0xA0 // extended reliable connection
)

var transportNames = map[Transport]string{RC: "RC", UC: "UC", RD: "RD", UD: "UD", CNP: "CNP", XRC: "XRC"}

// String returns the name, or the number of a value that has none.
func (t Transport) String() string { return wire.Name(transportNames, t, "vendor transport 0x%02x") }

// Operation is the low five bits of an opcode.
type Operation uint8

// The operations.
const (
	SendFirst Operation = iota
	SendMiddle
	SendLast
	SendLastImm
	SendOnly
	SendOnlyImm
	WriteFirst
	WriteMiddle
	WriteLast
	WriteLastImm
	WriteOnly
	WriteOnlyImm
	ReadRequest
	ReadResponseFirst
	ReadResponseMiddle
	ReadResponseLast
	ReadResponseOnly
	Acknowledge
	AtomicAcknowledge
	CompareSwap
	FetchAdd
	Resync
	SendLastInvalidate
	SendOnlyInvalidate
	Flush       Operation = 0x1C
	AtomicWrite Operation = 0x1D

	// NoOperation stands for the operation of a CNP or an unknown opcode.
	NoOperation Operation = 0x1F
)

// IsResponse reports whether a responder sends the operation. Its PSN then
// belongs to the sequence of the opposite direction.
func (op Operation) IsResponse() bool { return op >= ReadResponseFirst && op <= AtomicAcknowledge }

// String returns the name, or the number of an operation that has none.
func (op Operation) String() string {
	if int(op) < len(operations) && operations[op].name != "" {
		return operations[op].name
	}
	return "unknown operation"
}
