package scenario

import "github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"

// Answer is a row of truth.tsv that lacks its case and view.
type Answer truth.Row

// Answers says what each view should give. A view with no answer is not judged.
type Answers struct {
	Client, Server, Both Answer
	// Mirror and Hosts take their place for a job of several ranks.
	Mirror, Hosts Answer
}

// The errors that applications get.
const (
	addressError    = "RDMA_CM_EVENT_ADDR_ERROR"
	rejected        = "RDMA_CM_EVENT_REJECTED"
	unreachable     = "RDMA_CM_EVENT_UNREACHABLE"
	retryExceeded   = "IBV_WC_RETRY_EXC_ERR"
	rnrExceeded     = "IBV_WC_RNR_RETRY_EXC_ERR"
	remoteAccess    = "IBV_WC_REM_ACCESS_ERR"
	remoteOperation = "IBV_WC_REM_OP_ERR"
	invalidRequest  = "IBV_WC_REM_INV_REQ_ERR"
)

const anyNumber = truth.NotJudged

// everyView is for a case that looks the same from anywhere.
func everyView(a Answer) Answers { return Answers{Client: a, Server: a, Both: a} }

// clientAndBoth leaves the server's tap alone unjudged.
func clientAndBoth(a Answer) Answers { return Answers{Client: a, Both: a} }

// blind is the answer of a tap that saw nothing go wrong.
var blind = Answer{Checks: truth.Silence, Connections: anyNumber}

func healthy(connections int) Answer {
	return Answer{Severity: "healthy", Checks: truth.Silence, Connections: connections}
}

// noFault is healthy for traffic that gives no proof of delivery.
func noFault(connections int) Answer {
	return Answer{Checks: truth.Silence, Connections: connections}
}

// Each of these takes the checks that may fire, and expects one connection, in trouble.

func fails(checks string) Answer        { return troubled("error", checks) }
func warns(checks string) Answer        { return troubled("warning", checks) }
func failsOrWarns(checks string) Answer { return troubled("error|warning", checks) }
func notes(checks string) Answer        { return troubled("note", checks) }

func troubled(severity, checks string) Answer {
	return Answer{Severity: severity, Checks: checks, Connections: 1, Unhealthy: 1}
}

// with names the error that the application gets.
func (a Answer) with(symptom string) Answer {
	a.Symptom = symptom
	return a
}

// blaming names the first suspect.
func (a Answer) blaming(suspect string) Answer {
	a.Suspect = suspect
	return a
}

// on says how many connections are in trouble, and out of how many.
func (a Answer) on(unhealthy, connections int) Answer {
	a.Unhealthy, a.Connections = unhealthy, connections
	return a
}
