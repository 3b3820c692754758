package record

// Anomalies is whatever was out of the ordinary about one side's requests.
type Anomalies struct {
	Retransmitted uint64
	// Ended sums up the stalls that ended, by sign.
	Ended [Signs]Tally
	// Open is the stall under way, and ZeroWindow one that TCP's flow control holds. Either may be nil.
	Open, ZeroWindow *Stall
	// Timeouts are the waits for a timer, and RNRWaits those after an RNR NAK.
	Timeouts, RNRWaits Spread

	// Holes are what the capture missed of these requests and their responses.
	Holes Holes
	// Late packets filled a gap without being sent twice.
	Late   Counted
	Marked Counted // ECN CE or FECN
	// Pending is the oldest request that is owed a response. It is marked if it has been sent again.
	Pending Event
	// Unacknowledged is the bytes that have no response yet, and the messages that they belong to.
	Unacknowledged [Verbs]Count
	// Unseen is an estimate of what was delivered and is not in the capture.
	Unseen [Verbs]Count
	// Reused is a request with a PSN that an earlier READ, ReusedFrom, had taken.
	Reused, ReusedFrom Sample

	Feedback
}

// Feedback is what the responder sent besides ordinary ACKs. It is recorded on the
// flow that carried it, so that it holds whichever requester that flow belongs to.
type Feedback struct {
	SequenceNAKs, RNRNAKs, CNPs Counted
	// FirstNAK and FirstRNR matter where the requests themselves were not captured.
	FirstNAK, FirstRNR Sample
	FatalNAK           *FatalNAK
	GhostACK           GhostACK
}

// costly reports whether anything failed or cost time.
func (a *Anomalies) costly() bool {
	for i := range a.Ended {
		if a.Ended[i].Count > 0 {
			return true
		}
	}
	return a.Open != nil || a.ZeroWindow != nil || a.FatalNAK != nil || a.GhostACK.Repeats > 0 || a.Reused.Seen()
}

// GhostACK is a run of identical ACKs for a PSN that the requester had not sent.
type GhostACK struct {
	First, Last Sample
	// Request and LastRequest are the newest requests at those two moments.
	Request, LastRequest Sample
	// Repeats counts those after the first, each of which followed a further request.
	Repeats int
}

// FatalNAK is a NAK that ends the connection, with what bears on its cause.
type FatalNAK struct {
	NAK Sample
	// Request is the refused packet, and Start the first of its message. Either may not have been seen.
	Request, Start Sample
	// Accepted says which verbs had worked.
	Accepted [Verbs]bool
	// Key is the history of the request's R_Key, and OtherKey that of another that worked.
	Key, OtherKey KeyUse
	// KeysForgotten is set if the history no longer reaches back to the first request.
	KeysForgotten bool
}

// KeyUse is the history of one R_Key on one connection.
type KeyUse struct {
	Key uint32
	// Uses counts the accepted requests, Verbs says of which kinds, and Last is the latest.
	Uses  int
	Verbs [Verbs]bool
	Last  Sample
	// Low and High bound the addresses that were accepted; High is one past the end.
	Low, High uint64
	// Invalidated is the SEND that invalidated the key, if one did.
	Invalidated Sample
}
