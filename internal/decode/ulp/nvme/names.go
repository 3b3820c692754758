package nvme

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// An operation is its opcode and its command set.
const (
	admin   ulp.Op = 1 << 8
	fabrics ulp.Op = 2 << 8

	flush       ulp.Op = 0x00
	write       ulp.Op = 0x01
	read        ulp.Op = 0x02
	compare     ulp.Op = 0x05
	writeZeroes ulp.Op = 0x08
	verify      ulp.Op = 0x0C

	identify            = admin | 0x06
	asyncEvent          = admin | 0x0C
	namespaceManagement = admin | 0x0D
	firmwareCommit      = admin | 0x10
	keepAlive           = admin | 0x18
	format              = admin | 0x80
	sanitize            = admin | 0x84

	connect = fabrics | 0x01
)

var names = [3 << 8]string{
	flush: "Flush", write: "Write", read: "Read", 0x04: "Write Uncorrectable", compare: "Compare",
	writeZeroes: "Write Zeroes", 0x09: "Dataset Management", verify: "Verify", 0x0D: "Reservation Register",
	0x0E: "Reservation Report", 0x11: "Reservation Acquire", 0x15: "Reservation Release", 0x19: "Copy",
	0x79: "Zone Management Send", 0x7A: "Zone Management Receive", 0x7D: "Zone Append",

	admin | 0x02: "Get Log Page", identify: "Identify", admin | 0x08: "Abort", admin | 0x09: "Set Features",
	admin | 0x0A: "Get Features", asyncEvent: "Asynchronous Event Request", namespaceManagement: "Namespace Management",
	firmwareCommit: "Firmware Commit", admin | 0x11: "Firmware Image Download", admin | 0x14: "Device Self-test",
	admin | 0x15: "Namespace Attachment", keepAlive: "Keep Alive", format: "Format NVM",
	admin | 0x81: "Security Send", admin | 0x82: "Security Receive", sanitize: "Sanitize",

	fabrics: "Property Set", connect: "Connect", fabrics | 0x04: "Property Get",
	fabrics | 0x05: "Authentication Send", fabrics | 0x06: "Authentication Receive", fabrics | 0x08: "Disconnect",
}

// Name implements ulp.Protocol.
func (Protocol) Name(op ulp.Op) string {
	if name := names[op]; name != "" {
		return name
	}
	return fmt.Sprintf("opcode %#02x", uint8(op))
}

// A status is its type and its code.
const (
	statusType     = 0x700
	mediaError     = 0x200
	pathRelated    = 0x300
	vendorSpecific = 0x700

	invalidOpcode    = 0x01
	invalidField     = 0x02
	invalidNamespace = 0x0B
)

var statuses = ulp.Statuses{
	invalidOpcode:    {Name: "Invalid Command Opcode", Fault: ulp.Everyday},
	invalidField:     {Name: "Invalid Field in Command", Fault: ulp.Everyday},
	0x03:             {Name: "Command ID Conflict", Fault: ulp.ClientFault},
	0x04:             {Name: "Data Transfer Error", Fault: ulp.ServerFault},
	0x05:             {Name: "Aborted due to Power Loss", Fault: ulp.ServerFault},
	0x06:             {Name: "Internal Error", Fault: ulp.ServerFault},
	0x07:             {Name: "Abort Requested", Fault: ulp.Everyday},
	0x08:             {Name: "Aborted due to SQ Deletion", Fault: ulp.Everyday},
	invalidNamespace: {Name: "Invalid Namespace or Format", Fault: ulp.Everyday},
	0x0C:             {Name: "Command Sequence Error", Fault: ulp.ClientFault},
	0x0F:             {Name: "Data SGL Length Invalid", Fault: ulp.ClientFault},
	0x11:             {Name: "SGL Descriptor Type Invalid", Fault: ulp.ClientFault},
	0x16:             {Name: "SGL Offset Invalid", Fault: ulp.ClientFault},
	0x19:             {Name: "Keep Alive Timer Expired", Fault: ulp.ClientFault},
	0x20:             {Name: "Namespace is Write Protected", Fault: ulp.Everyday},
	0x22:             {Name: "Transient Transport Error", Fault: ulp.ServerFault},
	0x80:             {Name: "LBA Out of Range", Fault: ulp.ClientFault},
	0x81:             {Name: "Capacity Exceeded", Fault: ulp.ServerFault},
	0x82:             {Name: "Namespace Not Ready", Fault: ulp.ServerFault},
	0x83:             {Name: "Reservation Conflict", Fault: ulp.Everyday},

	mediaError | 0x80: {Name: "Write Fault", Fault: ulp.ServerFault},
	mediaError | 0x81: {Name: "Unrecovered Read Error", Fault: ulp.ServerFault},
	mediaError | 0x82: {Name: "End-to-end Guard Check Error", Fault: ulp.ServerFault},
	mediaError | 0x83: {Name: "End-to-end Application Tag Check Error", Fault: ulp.ServerFault},
	mediaError | 0x84: {Name: "End-to-end Reference Tag Check Error", Fault: ulp.ServerFault},
	mediaError | 0x85: {Name: "Compare Failure", Fault: ulp.Everyday},
	mediaError | 0x86: {Name: "Access Denied", Fault: ulp.ServerFault},
	mediaError | 0x87: {Name: "Deallocated or Unwritten Logical Block", Fault: ulp.Everyday},

	pathRelated:        {Name: "Internal Path Error", Fault: ulp.ServerFault},
	pathRelated | 0x01: {Name: "Asymmetric Access Persistent Loss", Fault: ulp.ServerFault},
	pathRelated | 0x02: {Name: "Asymmetric Access Inaccessible", Fault: ulp.ServerFault},
	pathRelated | 0x03: {Name: "Asymmetric Access Transition", Fault: ulp.Everyday},
	pathRelated | 0x60: {Name: "Controller Pathing Error", Fault: ulp.ServerFault},
}

// connectStatuses are specific to Connect.
var connectStatuses = ulp.Statuses{
	0x180: {Name: "Incompatible Format", Fault: ulp.ClientFault},
	0x181: {Name: "Controller Busy", Fault: ulp.ServerFault},
	0x182: {Name: "Connect Invalid Parameters", Fault: ulp.ClientFault},
	0x183: {Name: "Connect Restart Discovery", Fault: ulp.Everyday},
	0x184: {Name: "Connect Invalid Host", Fault: ulp.ClientFault},
}

// Status implements ulp.Protocol.
func (Protocol) Status(op ulp.Op, code uint32) ulp.Status {
	if s, listed := connectStatuses[code]; listed && op == connect {
		return s
	}
	s := statuses.Of(code)
	// Hosts probe with other commands, but a Read or a Write has to work.
	if op == read || op == write {
		switch code {
		case invalidOpcode, invalidField:
			s.Fault = ulp.ClientFault
		case invalidNamespace:
			s.Fault = ulp.ServerFault
		}
	}
	return s
}
