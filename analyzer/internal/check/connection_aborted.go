package check

// connectionAborted holds if a request was being resent when the connection was closed. A request
// that is merely unacknowledged in the capture proves nothing: the sniffer may have missed its ACK.
func connectionAborted(q *requester) *Finding {
	e, closed := q.Trouble.Open, q.Closed()
	if e == nil || !closed.Seen() || e.Unanswered == 0 || e.AckedBefore || q.Answers == 0 && !q.back().Seen() {
		return nil
	}
	if q.stuck() && e.Resend.Time < closed.Time {
		return nil // the silence came first, and the close is its effect
	}
	if q.Answers == 0 && e.Progressed {
		return nil
	}
	if q.Handshake.Closer == q.role && q.recoveredFrom(e.Rounds) {
		return nil // it has got past worse, and closes as a sender does once it has its answer
	}
	closer := q.Sides[q.Handshake.Closer].Addr
	f := q.finding(ConnectionAborted, Error, "%v disconnected while a request from %v was still unanswered", closer, q.sender())
	f.cite(e.Original, "never acknowledged")
	f.cite(e.LastResend, "sent again")
	f.citeFrame(closed, "DREQ", "%v disconnects", closer)
	f.Symptom = symptom("sender", wcFlushed, true)
	return f.next("read the log of %v for why it disconnected; to close cleanly, wait for all completions first", closer)
}
