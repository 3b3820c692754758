package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Symptom is what the application is told.
type Symptom struct {
	// Status is 0 if it gets no error.
	Status status.Code
	// Sentence is a whole clause. It says "saw" only if Happened is set.
	Sentence string
	Happened bool
}

// spell writes a status so that it can be searched for in logs.
func spell(code status.Code) string {
	if code.IsCompletion() {
		return fmt.Sprintf("%s (%d) %q", code.Name(), code.Number(), code.Text())
	}
	return fmt.Sprintf("%s (%d)", code.Name(), code.Number())
}

func saw(who string, code status.Code, detail string) Symptom {
	return Symptom{code, who + " saw " + spell(code) + detail, true}
}

func noError(sentence string) Symptom { return Symptom{Sentence: sentence} }

// whenRetriesEnd is the symptom of a side whose retries run out, or would.
func whenRetriesEnd(c *Case, who string, code status.Code, detail string) Symptom {
	switch {
	case c.RetriesRanOut().Holds():
		return saw(who, code, detail)
	case c.Outcome == evidence.CutShort && !c.Close().Seen():
		return Symptom{code, "if no retry gets through, " + who + " will see " + spell(code) + detail, false}
	case c.Close().Seen():
		return Symptom{code, "the connection was closed; if its retries ran out first, " + who + " got " + spell(code) + detail, false}
	}
	return Symptom{code, "once its retries run out, " + who + " will see " + spell(code) + detail, false}
}

// streamEnded is what applications see when an established stream fails. No status names the cause.
var streamEnded = ", and " + spell(status.WCWRFlushErr) + " for work that was outstanding"

func symptomOf(c *Case) Symptom {
	const timedOut = ", status -110"
	who := "the " + c.Role.String()
	switch s := c.Stall; {
	case c.Topic == evidence.Rejection:
		return rejectionSymptom(c)
	case c.Outcome <= evidence.Recovered, c.Topic == evidence.Datagram:
	case c.Topic == evidence.Refusal:
		return refusalSymptom(c)
	case c.Topic == evidence.Neighbor:
		return Symptom{status.CMAddrError, "an application that connects there gets " + spell(status.CMAddrError) + ", or error 110 from ibv_modify_qp", false}
	case c.Topic == evidence.Management && c.Exchange.Class == mad.ClassSA && c.Exchange.Attribute == mad.AttrPathRecord:
		return Symptom{status.CMRouteError, "an RDMA-CM client that needs this path gets " + spell(status.CMRouteError), false}
	case c.Topic&(evidence.Management|evidence.Subnet) != 0:
	case c.Topic == evidence.Command:
		return noError("there is no RDMA error: the sender's " + c.Service.String() + " layer waits until it times out")
	case c.Topic == evidence.Closing && !c.IWARP():
		return whenRetriesEnd(c, who, status.CMDisconnected, timedOut)
	case c.Topic == evidence.Closing:
	case c.Topic&(evidence.Connecting|evidence.Confirming) != 0 && c.IWARP():
		return Symptom{status.CMUnreachable, "when its wait ends, the client gets " + spell(status.CMUnreachable) + ", or ETIMEDOUT from rdma_connect", false}
	case c.Topic == evidence.Confirming && c.Handshake.Saw(record.REJ):
		return saw("the "+c.Handshake.Rejecter.Peer().String(), status.CMRejected, fmt.Sprintf(", status %d", uint16(c.Handshake.Reason)))
	case c.Topic&(evidence.Connecting|evidence.Confirming) != 0:
		return whenRetriesEnd(c, who, status.CMUnreachable, timedOut)
	case s.Sign == record.RNR && c.RetriesForever().Holds() && c.Outcome == evidence.CutShort:
	case s.Sign == record.ZeroWindow, s.Sign == record.RNR && c.RetriesForever().Holds():
		return noError("the sender sees no error: its request does not complete")
	case s.Sign == record.RNR && c.RetriesForever().Truth == evidence.Unknown && !c.RetriesRanOut().Holds():
		return whenRetriesEnd(c, "the sender", status.WCRNRRetryExcErr, ", unless its RNR retry count is 7")
	case s.Sign == record.RNR:
		return whenRetriesEnd(c, "the sender", status.WCRNRRetryExcErr, "")
	case c.IWARP():
		return Symptom{status.CMDisconnected, "work hangs with no error; when TCP or the application gives up, it gets " + spell(status.CMDisconnected) + streamEnded, false}
	case c.Abandoned().Holds():
		return Symptom{status.WCWRFlushErr, "the request completes with " + spell(status.WCWRFlushErr), false}
	default:
		return whenRetriesEnd(c, "the sender", status.WCRetryExcErr, "")
	}
	return Symptom{}
}

func rejectionSymptom(c *Case) Symptom {
	switch h, st := c.Handshake, c.Stream; {
	case st == nil && h.Datagram:
		return saw("the client", status.CMUnreachable, fmt.Sprintf(", status %d", uint8(h.Status)))
	case st == nil && h.Reason != 0:
		return saw("the "+h.Rejecter.Peer().String(), status.CMRejected, fmt.Sprintf(", status %d", uint16(h.Reason)))
	case st == nil, st.Reply != nil && st.Reply.Rejected:
		return saw("the client", status.CMRejected, "")
	case !st.Proven:
		return saw("the client", status.CMRejected, ", status -111, or rdma_connect failed with ECONNREFUSED")
	case c.NotMPA().Holds():
		return Symptom{status.CMRejected, "the client's connect fails, with " + spell(status.CMRejected) + " or " + spell(status.CMConnectError), false}
	case st.Reply != nil:
		return Symptom{status.CMDisconnected, "the connect fails, or is followed at once by " + spell(status.CMDisconnected), false}
	}
	return saw("the client", status.CMRejected, ", status -104")
}

var nakStatus = map[bth.Syndrome]status.Code{
	bth.NAKInvalidRequest: status.WCRemInvReqErr, bth.NAKRemoteAccess: status.WCRemAccessErr,
	bth.NAKRemoteOperation: status.WCRemOpErr, bth.NAKInvalidRD: status.WCRemInvRDReqErr,
}

func refusalSymptom(c *Case) Symptom {
	switch nak, t := c.Anomalies().FatalNAK, c.Terminate(); {
	case nak != nil:
		return saw("the sender", nakStatus[nak.NAK.Syndrome], "")
	case !c.IWARP():
		return noError("the sender's requests may complete without error, while the receiver gets nothing")
	case t != nil && t.Cause == iwarp.MessageTooLong:
		return saw("the receiver", status.WCLocLenErr, "; both sides saw "+spell(status.CMDisconnected)+streamEnded)
	case t != nil && t.Cause == iwarp.NoReceive && t.Swapped:
		return saw("both sides", status.CMDisconnected, streamEnded+"; if a receive was too small, it completed with "+spell(status.WCLocLenErr))
	}
	return saw("both sides", status.CMDisconnected, streamEnded)
}
