package evidence

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// setupCase returns the case of a set-up that did not go smoothly, or nil.
func (c *Case) setupCase() *Case {
	h := c.Handshake
	switch {
	case c.IWARP():
		return c.streamSetupCase()
	case h == nil || h.Smooth() && !slow(h.First(record.REQ), h.First(record.REP)):
		return nil
	}
	req, rep := h.Copies(record.REQ), h.Copies(record.REP)
	// A REJ can also be a side's way to say that it has waited long enough.
	gaveUp := h.Reason == cm.RejectTimeout || h.Rejecter == record.Client && (rep.Count > 1 || rep.Count == 0 && h.Reason != cm.RejectConsumer || rep.Count == 0 && req.Count > 0)
	switch asked := cmStall(h, record.REQ, record.REP); {
	case h.Saw(record.REJ) && (!gaveUp || h.Rejecter == record.Server && rep.Count < 2):
		return c.rejected(c.Message(record.REQ), c.Message(record.REJ))
	case rep.Count > 1 && (!asked.Signal.Seen() || rep.Count > 2 && !c.CarriedData().Holds()), rep.Count == 1 && (rep.First.Before(req.Last) || h.Saw(record.REJ)) && !c.established():
		server := c.job.side(c.views, c.View, record.Server)
		confirming := server.about(Confirming, cmStall(h, record.REP, record.RTU))
		if c.CarriedData().Holds() {
			return confirming.ended(Recovered)
		}
		return confirming.answeredOrJudged()
	case rep.Count > 0 || c.established():
		// A gap between two files may be one between two clocks.
		untimed := req.First.Frame.Capture() != rep.First.Frame.Capture()
		if asked.Answered, asked.End = false, max(asked.End, rep.First.Time); asked.Retries == 0 && (untimed || asked.Cost() <= SlowApplication) {
			return nil
		}
		return c.about(Connecting, asked).ended(Recovered)
	case asked.Retries > 0 || asked.Signal.Seen() || h.Saw(record.REJ):
		return c.about(Connecting, asked).judged()
	}
	return nil
}

// slow leaves out exactly SlowApplication, which is one tick of the coarsest clocks.
func slow(from, to record.Moment) bool {
	return from.Seen() && to.Seen() && to.Since(from) > SlowApplication
}

// established reports whether anything shows that the client took the connection for made.
func (c *Case) established() bool {
	return c.Handshake.Saw(record.RTU) || c.Handshake.Saw(record.DREQ) || c.CarriedData().Holds()
}

// CarriedData is whether the QPs were used.
func (c *Case) CarriedData() Fact {
	used := func(r record.Role) bool { return c.views.Witness[r].Sides[r].Requests.Responses > 0 }
	return Proven(used(record.Client) || used(record.Server), EarlyEnd)
}

// copiesOf returns the first and the latest copy of a CM message. The handshake may be nil.
func copiesOf(h *record.Handshake, step record.Step) (first, last record.Event) {
	if h == nil {
		return first, last
	}
	copies := h.Copies(step)
	first, last = step.Event(copies.First, h.Sender(step), false), step.Event(copies.Last, h.Sender(step), copies.Count > 1)
	if h.Datagram {
		first.Name = [2]string{record.Client: "SIDR_REQ", record.Server: "SIDR_REP"}[first.From]
		last.Name = first.Name
	}
	return first, last
}

// repeated returns the wait that the copies of a message show.
func repeated(layer record.Layer, first, last record.Event, copies int) *record.Stall {
	s := &record.Stall{Layer: layer, Start: first.Time, End: first.Time, First: first}
	if copies > 1 {
		s.Retry, s.LastRetry, s.End, s.Retries, s.Unanswered = last, last, last.Time, copies-1, copies-1
		mean := s.Cost() / time.Duration(s.Retries)
		s.Intervals = record.Spread{Count: uint64(s.Retries), Min: mean, Max: mean, Sum: s.Cost()}
	}
	return s
}

// cmStall returns the wait of a CM message for another.
func cmStall(h *record.Handshake, asking, answering record.Step) *record.Stall {
	first, last := copiesOf(h, asking)
	s := repeated(record.CM, first, last, h.Copies(asking).Count)
	firstResponse, response := copiesOf(h, answering)
	if s.Response, s.Answered = response, firstResponse.Seen() && firstResponse.Before(last.Moment); last.Before(response.Moment) {
		s.Unanswered = 0
	}
	if asking == record.REQ {
		s.Response, s.AllCorrupt = firstResponse, h.BadICRC
		if h.Delayer == record.Server {
			s.Signal, s.LastSignal = copiesOf(h, record.MRA)
		}
		if !s.First.Seen() {
			s.Start, s.End = h.Began().Time, h.Began().Time
		}
	}
	return s
}

// answeredOrJudged is judged, but for a wait whose only response came after its last retry.
func (c *Case) answeredOrJudged() *Case {
	if s := c.Stall; s.Response.Seen() && !s.Answered && s.Retries > 0 {
		s.End = s.Response.Time
		return c.ended(Recovered)
	}
	return c.judged()
}

func (c *Case) streamSetupCase() *Case {
	st := c.Stream
	syn, lastSYN := st.Events(record.Client)
	synAck, lastSYNACK := st.Events(record.Server)
	server := c.job.side(c.views, c.View, record.Server)
	connecting := c.about(Connecting, repeated(record.TCP, syn, lastSYN, st.SYN.Count))
	confirming := server.about(Confirming, repeated(record.TCP, synAck, lastSYNACK, st.SYNACK.Count))
	switch mpa := c.mpaCase(); {
	case !st.Proven && st.Reset.Seen():
		return c.rejected(syn, st.Reset)
	case !st.Proven && st.SYNACK.Count == 0:
		return connecting.judged()
	case !st.Proven:
		return confirming.judged()
	case mpa != nil:
		return mpa
	case connecting.Stall.Cost() >= shortestSYNTimer:
		return connecting.ended(Recovered)
	case confirming.Stall.Cost() >= shortestSYNTimer:
		return confirming.ended(Recovered)
	}
	return nil
}

// mpaCase returns the case of what a server made of an MPA request, or nil.
func (c *Case) mpaCase() *Case {
	st, served := c.Stream, c.views.Witness[record.Server]
	var request, receipt record.Event
	if st.Request != nil {
		request, receipt = st.Request.Event, st.Request.Acknowledged
	}
	// Counting from the acknowledgement leaves out the time that a lost request took.
	arrived := receipt.Moment
	if c.Anomalies().Retransmitted == 0 {
		arrived = request.Moment
	}
	silent := st.Reply == nil && !st.Established() && !st.Sides[record.Server].Spoke
	switch notMPA := c.NotMPA(); {
	case st.Reply != nil && st.Reply.Rejected:
		return c.rejected(request, st.Reply.Event)
	case st.Request == nil:
		return nil
	case notMPA.Holds():
		return c.rejected(request, notMPA.Witness)
	case silent && st.Close.Seen() && st.Close.From == record.Server && !slow(arrived, st.Close.Moment), c.withdrewAfterReply():
		return c.rejected(request, st.Close)
	case !receipt.Seen():
		return nil
	}
	wait := c.about(Connecting, &record.Stall{Layer: record.TCP, Start: arrived.Time, End: receipt.Time, First: request, Signal: receipt})
	switch {
	case silent && served.Stream.Reply == nil && wait.overdue():
		return wait.judged()
	case st.Reply == nil || !slow(receipt.Moment, st.Reply.Event.Moment) || served.Sides[record.Server].Requests.Anomalies.Retransmitted > 0:
		return nil
	}
	if wait.Stall.Response, wait.Stall.End = st.Reply.Event, st.Reply.Event.Time; st.Close.Seen() && st.Close.Before(st.Reply.Event.Moment) {
		return wait.ended(Failed)
	}
	return wait.ended(Recovered)
}

// NotMPA is whether the server answered an MPA request with something else.
func (c *Case) NotMPA() Fact {
	if !c.IWARP() || c.Stream.Established() {
		return Is(false)
	}
	if f := c.Stream.Sides[record.Server].Framing; f != nil && f.Fault.Kind == iwarp.NotMPA {
		return shownBy(f.Event)
	}
	return Is(false)
}

// withdrewAfterReply reports whether the MPA frames disagree, and the stream ends before it has done anything.
func (c *Case) withdrewAfterReply() bool {
	st := c.Stream
	used := c.Sides[record.Client].Requests.Messages() > 1 || st.Sides[record.Server].First.Seen()
	return !used && st.Termination == nil && st.Close.Seen() && len(c.MPADisagreements()) > 0 && !slow(st.Reply.Event.Moment, st.Close.Moment)
}

// ServerHoldsRequest is whether the server's kernel has the request, and waits for its application.
// Without an MRA, a reply that is slow and yet came before the client would have asked again shows the same.
func (c *Case) ServerHoldsRequest() Fact {
	s := c.Stall
	if s.Signal.Seen() {
		return shownBy(s.Signal)
	}
	if c.Outcome != Recovered || s.Layer != record.CM || c.RepliedPromptly().Holds() {
		return Is(false)
	}
	offer := c.Handshake.Offer
	return Is(!offer.Known || s.Response.Since(record.Later(s.First.Moment, s.LastRetry.Moment)) <= offer.CMTimeout.Duration()+offer.ACKTimeout.Duration())
}

// RepliedPromptly is whether the response followed the last copy at once, so that the copies before had been lost.
func (c *Case) RepliedPromptly() Fact {
	s := c.Stall
	return Proven((s.Response.Seen() || c.Topic != Connecting) && !slow(record.Later(s.First.Moment, s.LastRetry.Moment), s.Response.Moment), Missed)
}

// OtherRequestsAnswered is whether the server's CM has spoken to this client since the request.
func (c *Case) OtherRequestsAnswered() Fact {
	last := c.Back().LastCM
	return All(shownBy(event(last, "CM message")), Is(last.Time > c.Stall.Start))
}

// TransferEnded is whether the capture shows that the connection's work was done before it was closed.
func (c *Case) TransferEnded() Fact {
	for _, r := range record.Roles {
		side := c.job.side(c.views, c.views.Witness[r], r)
		if request := side.Anomalies().Pending; request.Seen() && !side.acknowledgedThere(request) {
			return Is(false)
		}
	}
	return All(Any(c.SawStart(), c.CarriedData()), c.wholeAtEitherEnd())
}

// StillAsking is whether the client repeated its request after the server's first reply.
func (c *Case) StillAsking() Fact {
	_, last := copiesOf(c.Handshake, record.REQ)
	if c.IWARP() {
		_, last = c.Stream.Events(record.Client)
	}
	return All(shownBy(last), Is(c.Stall.First.Before(last.Moment)))
}
