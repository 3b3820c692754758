package check

// What the application is told. The text in quotes is libibverbs' own, so that it can be searched for in logs.
const (
	wcLocalLength     = `IBV_WC_LOC_LEN_ERR (1) "local length error"`
	wcInvalidRequest  = `IBV_WC_REM_INV_REQ_ERR (9) "remote invalid request error"`
	wcRemoteAccess    = `IBV_WC_REM_ACCESS_ERR (10) "remote access error"`
	wcRemoteOperation = `IBV_WC_REM_OP_ERR (11) "remote operation error"`
	wcRetryExceeded   = `IBV_WC_RETRY_EXC_ERR (12) "transport retry counter exceeded"`
	wcRNRExceeded     = `IBV_WC_RNR_RETRY_EXC_ERR (13) "RNR retry counter exceeded"`
	wcFlushed         = `IBV_WC_WR_FLUSH_ERR (5) "Work Request Flushed Error"`

	cmAddressError = "RDMA_CM_EVENT_ADDR_ERROR (1)"
	cmRouteError   = "RDMA_CM_EVENT_ROUTE_ERROR (3)"
	cmUnreachable  = "RDMA_CM_EVENT_UNREACHABLE (7), status -110"
	cmRejected     = "RDMA_CM_EVENT_REJECTED (8)"
	cmDisconnected = "RDMA_CM_EVENT_DISCONNECTED (10), status -110"
)

// symptom says who got a status, or will if the retries run out.
func symptom(who, status string, happened bool) string {
	if happened {
		return "the " + who + " saw " + status
	}
	return "once its retries run out, the " + who + " sees " + status
}
