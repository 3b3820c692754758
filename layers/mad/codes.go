package mad

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/wire"
)

// Class says which manager or agent a datagram is for.
type Class uint8

// The classes.
const (
	ClassSMP         Class = 0x01 // subnet management, routed by LID
	ClassSA          Class = 0x03
	ClassPerformance Class = 0x04
	ClassBaseboard   Class = 0x05
	ClassDevice      Class = 0x06
	ClassCM          Class = 0x07
	ClassSNMP        Class = 0x08
	ClassCongestion  Class = 0x21
	ClassSMPDirected Class = 0x81 // subnet management, by directed route
)

var classNames = map[Class]string{
	ClassSMP: "SMP", ClassSA: "SA", ClassPerformance: "performance", ClassBaseboard: "baseboard",
	ClassDevice: "device", ClassCM: "CM", ClassSNMP: "SNMP", ClassCongestion: "congestion",
	ClassSMPDirected: "directed-route SMP",
}

// IsSMP reports whether c is subnet management, however routed.
func (c Class) IsSMP() bool { return c == ClassSMP || c == ClassSMPDirected }

// String returns the name, or the number of a class that has none.
func (c Class) String() string {
	if c >= 0x09 && c <= 0x0F || c >= 0x30 && c <= 0x4F {
		return fmt.Sprintf("vendor class 0x%02x", uint8(c))
	}
	return wire.Name(classNames, c, "class 0x%02x")
}

// Method says what to do with an attribute. Its top bit marks a response.
type Method uint8

// The methods. Those from GetTable on belong to ClassSA.
const (
	MethodGet           Method = 0x01
	MethodSet           Method = 0x02
	MethodSend          Method = 0x03
	MethodTrap          Method = 0x05
	MethodReport        Method = 0x06
	MethodTrapRepress   Method = 0x07
	MethodGetTable      Method = 0x12
	MethodGetTraceTable Method = 0x13
	MethodGetMulti      Method = 0x14
	MethodDelete        Method = 0x15

	MethodGetResp      Method = 0x81 // also answers a Set
	MethodReportResp   Method = 0x86
	MethodGetTableResp Method = 0x92
	MethodGetMultiResp Method = 0x94
	MethodDeleteResp   Method = 0x95
)

var methodNames = map[Method]string{
	MethodGet: "Get", MethodSet: "Set", MethodSend: "Send", MethodTrap: "Trap", MethodReport: "Report",
	MethodTrapRepress: "TrapRepress", MethodGetTable: "GetTable", MethodGetTraceTable: "GetTraceTable",
	MethodGetMulti: "GetMulti", MethodDelete: "Delete", MethodGetResp: "GetResp", MethodReportResp: "ReportResp",
	MethodGetTableResp: "GetTableResp", MethodGetMultiResp: "GetMultiResp", MethodDeleteResp: "DeleteResp",
}

// IsResponse reports whether the response bit is set. TrapRepress answers a Trap without it.
func (m Method) IsResponse() bool { return m&0x80 != 0 }

// String returns the name, or the number of a value that has none.
func (m Method) String() string { return wire.Name(methodNames, m, "method 0x%02x") }

// Status is the outcome of a request. The low byte is common to all classes, and the high byte is the class's own.
type Status uint16

// The common statuses. Busy and redirect are bits; the others are values of one field.
const (
	StatusBusy         Status = 1 << 0
	StatusRedirect     Status = 1 << 1
	StatusBadVersion   Status = 1 << 2
	StatusBadMethod    Status = 2 << 2
	StatusBadAttribute Status = 3 << 2
	StatusBadValue     Status = 7 << 2
)

// The statuses of ClassSA.
const (
	StatusSANoResources Status = (iota + 1) << 8
	StatusSAInvalidRequest
	StatusSANoRecords
	StatusSATooManyRecords
	StatusSABadGID
	StatusSATooFewComponents
	StatusSADenied
	StatusSAPrioritySuggested
)

const (
	statusInvalidField Status = 7 << 2
	statusReserved     Status = 7 << 5
	statusOfClass      Status = 0xFF00
	statusReturning    Status = 1 << 15
)

var commonStatusNames = map[Status]string{
	StatusBusy: "busy", StatusRedirect: "redirect", StatusBadVersion: "unsupported version",
	StatusBadMethod: "unsupported method", StatusBadAttribute: "unsupported method for the attribute",
	StatusBadValue: "invalid value",
}

var saStatusNames = map[Status]string{
	StatusSANoResources: "no resources", StatusSAInvalidRequest: "invalid request", StatusSANoRecords: "no records",
	StatusSATooManyRecords: "too many records", StatusSABadGID: "invalid GID",
	StatusSATooFewComponents: "too few components", StatusSADenied: "denied",
	StatusSAPrioritySuggested: "priority suggested",
}

// Name says in words what the status means in a class.
func (s Status) Name(c Class) string {
	if c == ClassSMPDirected {
		s &^= statusReturning
	}
	var words []string
	for _, field := range []Status{StatusBusy, StatusRedirect, statusInvalidField, statusReserved, statusOfClass} {
		names := commonStatusNames
		if field == statusOfClass && c == ClassSA {
			names = saStatusNames
		}
		if s&field != 0 {
			words = append(words, wire.Name(names, s&field, "status 0x%04x"))
		}
	}
	if words == nil {
		return "success"
	}
	return strings.Join(words, ", ")
}

// String names the common part of the status only. Prefer Name.
func (s Status) String() string { return s.Name(0) }
