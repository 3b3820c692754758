package ulp

import (
	"encoding/binary"
	"fmt"
)

// Offsets in a command capsule and in a completion. Numbers are little-endian.
const (
	capsuleOpcode       = 0
	capsuleFlags        = 1
	capsuleID           = 2
	capsuleNamespace    = 4 // or the type of a Fabrics command
	capsuleConnectQueue = 42
	completionID        = 12
)

const (
	opFlush      = 0x00
	opAsyncEvent = 0x0C
	opFabrics    = 0x7F
	opFormat     = 0x80

	fabricsConnect = 0x01
	allNamespaces  = 0xFFFFFFFF
)

var (
	ioCommands = map[uint8]string{
		opFlush: "Flush", 0x01: "Write", 0x02: "Read", 0x04: "Write Uncorrectable", 0x05: "Compare",
		0x08: "Write Zeroes", 0x09: "Dataset Management", 0x0C: "Verify", 0x0D: "Reservation Register",
		0x0E: "Reservation Report", 0x11: "Reservation Acquire", 0x15: "Reservation Release", 0x19: "Copy",
	}
	adminCommands = map[uint8]string{
		0x02: "Get Log Page", 0x06: "Identify", 0x08: "Abort", 0x09: "Set Features", 0x0A: "Get Features",
		0x0D: "Namespace Management", 0x10: "Firmware Commit", 0x11: "Firmware Image Download",
		0x15: "Namespace Attachment", 0x18: "Keep Alive",
	}
	fabricsCommands = map[uint8]string{
		0x00: "Property Set", fabricsConnect: "Connect", 0x04: "Property Get",
		0x05: "Authentication Send", 0x06: "Authentication Receive", 0x08: "Disconnect",
	}
)

// nvmeQueue is the kind of queue that a connection is. The two kinds give the
// same opcodes different meanings.
type nvmeQueue uint8

const (
	queueUnknown nvmeQueue = iota
	queueAdmin
	queueIO
)

type nvmeOperation struct {
	opcode, fabricsType uint8
	queue               nvmeQueue
}

// waits reports whether silence is normal: an event request is answered only by
// an event, and a format takes as long as the medium does.
func (o nvmeOperation) waits() bool {
	return o.opcode == opAsyncEvent && o.queue == queueAdmin || o.opcode == opFormat && o.queue != queueIO
}

func (o nvmeOperation) name(id uint32) string {
	var name string
	switch {
	case o.opcode == opFabrics:
		name = fabricsCommands[o.fabricsType]
	case o.queue == queueAdmin, o.queue == queueUnknown && ioCommands[o.opcode] == "":
		name = adminCommands[o.opcode]
	default:
		name = ioCommands[o.opcode]
	}
	if name == "" {
		name = fmt.Sprintf("opcode %#02x", o.opcode)
	}
	return fmt.Sprintf("NVMe %s, command ID %#x", name, id)
}

func (c *Commands) observeNVMeCommand(head []byte, at Mark) {
	if len(head) < capsuleNamespace+4 || !isCapsule(head) {
		return
	}
	op := nvmeOperation{opcode: head[capsuleOpcode], fabricsType: head[capsuleNamespace], queue: c.queue}
	if op.opcode == opFabrics && op.fabricsType == fabricsConnect && len(head) >= capsuleConnectQueue+2 {
		c.queue = queueIO
		if binary.LittleEndian.Uint16(head[capsuleConnectQueue:]) == 0 {
			c.queue = queueAdmin
		}
	}
	// Without the Connect: I/O commands other than Flush address exactly one namespace.
	namespace := binary.LittleEndian.Uint32(head[capsuleNamespace:])
	if op.queue == queueUnknown && op.opcode != opFlush && (namespace == 0 || namespace == allNamespaces) {
		op.queue = queueAdmin
	}
	// A host reuses an ID only after its completion, so the earlier command is done.
	key := keyOf(true, uint32(binary.LittleEndian.Uint16(head[capsuleID:])))
	delete(c.open, key)
	if !op.waits() {
		c.ask(key, pending{at: at, nvme: op})
	}
}

// isCapsule keeps out other programs that use NVMe's port. Over a fabric a
// command describes its data by an SGL, and the flags' middle bits are reserved.
func isCapsule(head []byte) bool {
	const fused, sgl, sglMetadata = 0x03, 0x40, 0x80
	flags := head[capsuleFlags] &^ fused
	return flags == sgl || flags == sglMetadata
}

func (c *Commands) observeNVMeCompletion(head []byte, at Mark) {
	if len(head) < completionID+2 {
		clear(c.open) // it may be the reply to any of them
		return
	}
	c.answer(keyOf(true, uint32(binary.LittleEndian.Uint16(head[completionID:]))), at)
}
