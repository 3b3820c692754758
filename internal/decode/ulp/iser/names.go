package iser

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// An operation is a SCSI command's code, or iSCSI's own opcode with this bit.
const iscsi ulp.Op = 1 << 8

const (
	formatUnit    ulp.Op = 0x04
	startStopUnit ulp.Op = 0x1B
	read10        ulp.Op = 0x28
	write10       ulp.Op = 0x2A
	synchronize10 ulp.Op = 0x35
	sanitize      ulp.Op = 0x48
	extendedCopy  ulp.Op = 0x83
	read16        ulp.Op = 0x88
	write16       ulp.Op = 0x8A
	synchronize16 ulp.Op = 0x91
)

// names leaves out the length of the CDB, which means nothing for how a command is served.
var names = map[ulp.Op]string{
	0x08: "READ", read10: "READ", 0xA8: "READ", read16: "READ",
	0x0A: "WRITE", write10: "WRITE", 0xAA: "WRITE", write16: "WRITE",
	synchronize10: "SYNCHRONIZE CACHE", synchronize16: "SYNCHRONIZE CACHE", 0x41: "WRITE SAME", 0x93: "WRITE SAME",
	0x1A: "MODE SENSE", 0x5A: "MODE SENSE", 0x15: "MODE SELECT", 0x55: "MODE SELECT", 0x2F: "VERIFY", 0x8F: "VERIFY",
	0x00: "TEST UNIT READY", 0x03: "REQUEST SENSE", formatUnit: "FORMAT UNIT", 0x12: "INQUIRY", startStopUnit: "START STOP UNIT",
	0x25: "READ CAPACITY", 0x42: "UNMAP", sanitize: "SANITIZE", 0x4D: "LOG SENSE",
	0x5E: "PERSISTENT RESERVE IN", 0x5F: "PERSISTENT RESERVE OUT", extendedCopy: "EXTENDED COPY", 0x89: "COMPARE AND WRITE",
	0x9E: "SERVICE ACTION IN", 0xA0: "REPORT LUNS", 0xA3: "MAINTENANCE IN",

	iscsi | nopOut: "NOP-Out", iscsi | scsiCommand: "SCSI Command", iscsi | taskManagement: "Task Management",
	iscsi | login: "Login", iscsi | text: "Text", iscsi | logout: "Logout",
}

// Name implements ulp.Protocol.
func (Protocol) Name(op ulp.Op) string {
	if name, known := names[op]; known {
		return name
	}
	return fmt.Sprintf("opcode %#02x", uint8(op))
}

// A status is SCSI's, a sense key, or one of iSCSI's own.
const (
	checkCondition = 0x02
	sense          = 1 << 8
	illegalRequest = sense | 0x5
	targetFailure  = 2 << 8
	loginRefused   = 3 << 8
)

var statuses = ulp.Statuses{
	checkCondition: {Name: "CHECK CONDITION", Fault: ulp.Everyday},
	0x04:           {Name: "CONDITION MET", Fault: ulp.Success},
	0x08:           {Name: "BUSY", Fault: ulp.ServerFault},
	0x18:           {Name: "RESERVATION CONFLICT", Fault: ulp.Everyday},
	0x28:           {Name: "TASK SET FULL", Fault: ulp.Everyday}, // it is how an initiator finds the queue's depth
	0x40:           {Name: "TASK ABORTED", Fault: ulp.Everyday},

	sense | 0x1:    {Name: "RECOVERED ERROR", Fault: ulp.Everyday},
	sense | 0x2:    {Name: "NOT READY", Fault: ulp.ServerFault},
	sense | 0x3:    {Name: "MEDIUM ERROR", Fault: ulp.ServerFault},
	sense | 0x4:    {Name: "HARDWARE ERROR", Fault: ulp.ServerFault},
	illegalRequest: {Name: "ILLEGAL REQUEST", Fault: ulp.Everyday},
	sense | 0x6:    {Name: "UNIT ATTENTION", Fault: ulp.Everyday},
	sense | 0x7:    {Name: "DATA PROTECT", Fault: ulp.Everyday},
	sense | 0xB:    {Name: "ABORTED COMMAND", Fault: ulp.ServerFault},
	sense | 0xE:    {Name: "MISCOMPARE", Fault: ulp.Everyday},

	targetFailure:    {Name: "Target Failure", Fault: ulp.ServerFault},
	loginRefused | 1: {Name: "Redirection", Fault: ulp.Everyday},
	loginRefused | 2: {Name: "Initiator Error", Fault: ulp.ClientFault},
	loginRefused | 3: {Name: "Target Error", Fault: ulp.ServerFault},
}

// Status implements ulp.Protocol.
func (Protocol) Status(op ulp.Op, code uint32) ulp.Status {
	s := statuses.Of(code)
	switch {
	case code == illegalRequest && (op == read10 || op == read16 || op == write10 || op == write16):
		s.Fault = ulp.ClientFault // initiators probe with other commands
	case op == 0 && s.Fault == ulp.ServerFault:
		s.Fault = ulp.Everyday // TEST UNIT READY asks just that, of standby paths too
	}
	return s
}
