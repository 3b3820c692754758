// Package status names the ways in which the verbs and the connection manager
// tell an application that something failed. A finding predicts a code and a
// log reports one, so the two are compared without reading either's prose.
package status

import (
	"iter"
)

// Code is a value of ibv_wc_status or of rdma_cm_event_type. Zero means none.
type Code uint8

// The completion statuses, in the order of ibv_wc_status.
const (
	WCSuccess Code = iota + 1
	WCLocLenErr
	WCLocQPOpErr
	WCLocEECOpErr
	WCLocProtErr
	WCWRFlushErr
	WCMWBindErr
	WCBadRespErr
	WCLocAccessErr
	WCRemInvReqErr
	WCRemAccessErr
	WCRemOpErr
	WCRetryExcErr
	WCRNRRetryExcErr
	WCLocRDDViolErr
	WCRemInvRDReqErr
	WCRemAbortErr
	WCInvEECNErr
	WCInvEECStateErr
	WCFatalErr
	WCRespTimeoutErr
	WCGeneralErr
)

// The connection manager's events, in the order of rdma_cm_event_type.
const (
	CMAddrResolved Code = iota + WCGeneralErr + 1
	CMAddrError
	CMRouteResolved
	CMRouteError
	CMConnectRequest
	CMConnectResponse
	CMConnectError
	CMUnreachable
	CMRejected
	CMEstablished
	CMDisconnected
	CMDeviceRemoval
	CMMulticastJoin
	CMMulticastError
	CMAddrChange
	CMTimewaitExit
	end
)

// kernel is set where Linux words a completion status unlike libibverbs.
var spellings = [end]struct{ name, text, kernel string }{
	WCSuccess:        {"IBV_WC_SUCCESS", "success", ""},
	WCLocLenErr:      {"IBV_WC_LOC_LEN_ERR", "local length error", ""},
	WCLocQPOpErr:     {"IBV_WC_LOC_QP_OP_ERR", "local QP operation error", ""},
	WCLocEECOpErr:    {"IBV_WC_LOC_EEC_OP_ERR", "local EE context operation error", ""},
	WCLocProtErr:     {"IBV_WC_LOC_PROT_ERR", "local protection error", ""},
	WCWRFlushErr:     {"IBV_WC_WR_FLUSH_ERR", "Work Request Flushed Error", "WR flushed"},
	WCMWBindErr:      {"IBV_WC_MW_BIND_ERR", "memory management operation error", "memory bind operation error"},
	WCBadRespErr:     {"IBV_WC_BAD_RESP_ERR", "bad response error", ""},
	WCLocAccessErr:   {"IBV_WC_LOC_ACCESS_ERR", "local access error", ""},
	WCRemInvReqErr:   {"IBV_WC_REM_INV_REQ_ERR", "remote invalid request error", "invalid request error"},
	WCRemAccessErr:   {"IBV_WC_REM_ACCESS_ERR", "remote access error", ""},
	WCRemOpErr:       {"IBV_WC_REM_OP_ERR", "remote operation error", ""},
	WCRetryExcErr:    {"IBV_WC_RETRY_EXC_ERR", "transport retry counter exceeded", ""},
	WCRNRRetryExcErr: {"IBV_WC_RNR_RETRY_EXC_ERR", "RNR retry counter exceeded", ""},
	WCLocRDDViolErr:  {"IBV_WC_LOC_RDD_VIOL_ERR", "local RDD violation error", ""},
	WCRemInvRDReqErr: {"IBV_WC_REM_INV_RD_REQ_ERR", "remote invalid RD request", ""},
	WCRemAbortErr:    {"IBV_WC_REM_ABORT_ERR", "aborted error", "operation aborted"},
	WCInvEECNErr:     {"IBV_WC_INV_EECN_ERR", "invalid EE context number", ""},
	WCInvEECStateErr: {"IBV_WC_INV_EEC_STATE_ERR", "invalid EE context state", ""},
	WCFatalErr:       {"IBV_WC_FATAL_ERR", "fatal error", ""},
	WCRespTimeoutErr: {"IBV_WC_RESP_TIMEOUT_ERR", "response timeout error", ""},
	WCGeneralErr:     {"IBV_WC_GENERAL_ERR", "general error", ""},

	CMAddrResolved:    {"RDMA_CM_EVENT_ADDR_RESOLVED", "address resolved", ""},
	CMAddrError:       {"RDMA_CM_EVENT_ADDR_ERROR", "address error", ""},
	CMRouteResolved:   {"RDMA_CM_EVENT_ROUTE_RESOLVED", "route resolved", ""},
	CMRouteError:      {"RDMA_CM_EVENT_ROUTE_ERROR", "route error", ""},
	CMConnectRequest:  {"RDMA_CM_EVENT_CONNECT_REQUEST", "connect request", ""},
	CMConnectResponse: {"RDMA_CM_EVENT_CONNECT_RESPONSE", "connect response", ""},
	CMConnectError:    {"RDMA_CM_EVENT_CONNECT_ERROR", "connect error", ""},
	CMUnreachable:     {"RDMA_CM_EVENT_UNREACHABLE", "unreachable", ""},
	CMRejected:        {"RDMA_CM_EVENT_REJECTED", "rejected", ""},
	CMEstablished:     {"RDMA_CM_EVENT_ESTABLISHED", "established", ""},
	CMDisconnected:    {"RDMA_CM_EVENT_DISCONNECTED", "disconnected", ""},
	CMDeviceRemoval:   {"RDMA_CM_EVENT_DEVICE_REMOVAL", "device removal", ""},
	CMMulticastJoin:   {"RDMA_CM_EVENT_MULTICAST_JOIN", "multicast join", ""},
	CMMulticastError:  {"RDMA_CM_EVENT_MULTICAST_ERROR", "multicast error", ""},
	CMAddrChange:      {"RDMA_CM_EVENT_ADDR_CHANGE", "address change", ""},
	CMTimewaitExit:    {"RDMA_CM_EVENT_TIMEWAIT_EXIT", "timewait exit", ""},
}

// All yields the completion statuses and then the events, each by number.
func All() iter.Seq[Code] {
	return func(yield func(Code) bool) {
		for c := WCSuccess; c < end; c++ {
			if !yield(c) {
				return
			}
		}
	}
}

// Completion returns the completion status of this number, or zero.
func Completion(number int) Code { return nth(WCSuccess, CMAddrResolved, number) }

// Event returns the connection manager's event of this number, or zero.
func Event(number int) Code { return nth(CMAddrResolved, end, number) }

func nth(first, limit Code, n int) Code {
	if n < 0 || n >= int(limit-first) {
		return 0
	}
	return first + Code(n)
}

// IsCompletion reports whether c is a completion status.
func (c Code) IsCompletion() bool { return c >= WCSuccess && c < CMAddrResolved }

// IsEvent reports whether c is an event of the connection manager.
func (c Code) IsEvent() bool { return c >= CMAddrResolved && c < end }

// Name is the constant's name in C, such as "IBV_WC_RETRY_EXC_ERR"; "" for none.
func (c Code) Name() string { return spellings[c].name }

// String returns the Name.
func (c Code) String() string { return c.Name() }

// Number is the constant's value in C, such as 12; -1 for none.
func (c Code) Number() int {
	if c.IsEvent() {
		return int(c - CMAddrResolved)
	}
	return int(c) - int(WCSuccess)
}

// Text is what ibv_wc_status_str prints, or for an event Linux's rdma_event_msg.
func (c Code) Text() string { return spellings[c].text }

// KernelText is what Linux's ib_wc_status_msg or rdma_event_msg prints.
func (c Code) KernelText() string {
	if s := spellings[c].kernel; s != "" {
		return s
	}
	return c.Text()
}
