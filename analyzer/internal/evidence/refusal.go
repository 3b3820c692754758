package evidence

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// plausibleWindow is more packets than a requester has in flight, so a PSN further off belongs to another sequence.
const plausibleWindow = 1 << 12

// refusalCase returns the case of a request that the receiver refused or discarded, or nil.
func (c *Case) refusalCase() *Case {
	var request, response record.Event
	switch a := c.Anomalies(); {
	case c.IWARP():
		return c.streamRefusalCase()
	case a.FatalNAK != nil:
		request, response = a.FatalNAK.Request.Event(c.Role), a.FatalNAK.NAK.Event(c.Role.Peer())
	case !c.TakenForDuplicates().Holds():
		return nil
	case a.Open != nil && a.Open.Retries >= unansweredRetries:
		return c.about(Silence, a.Open).judged()
	case a.Reused.Seen():
		response = a.Reused.Event(c.Role)
	default:
		response = a.GhostACK.First.Event(c.Role.Peer())
	}
	return c.refused(record.RC, request, response)
}

func (c *Case) refused(layer record.Layer, request, response record.Event) *Case {
	return c.about(Refusal, &record.Stall{Layer: layer, Start: response.Time, End: response.Time, First: request, Response: response}).ended(Failed)
}

func (c *Case) streamRefusalCase() *Case {
	if other := c.views.Witness[c.Role.Peer()]; c.Stream.Termination == nil && other.Stream.Termination != nil {
		there := c.job.side(c.views, other, c.Role) // it may not have arrived
		c = &there
	}
	st, broken := c.Stream, c.Framing()
	switch t := st.Termination; {
	case t != nil && t.From != c.Role:
		return c.refused(record.TCP, t.Offending.Event, t.Event)
	case t == nil && broken != nil && !broken.Survived && st.Close.Seen() && st.Close.From != c.Role &&
		broken.Before(st.Close.Moment) && !slow(broken.Moment, st.Close.Moment):
		return c.refused(record.TCP, broken.Event, st.Close)
	}
	return nil
}

// streamEndCase returns the case of work that a stream leaves undone though TCP delivered it, or nil.
func (c *Case) streamEndCase() *Case {
	st := c.Stream
	side, peer, pending := &st.Sides[c.Role], &st.Sides[c.Role.Peer()], c.Anomalies().Pending
	if read := side.OldestRead; read.Seen() && c.delivered(read) {
		s := &record.Stall{Layer: record.TCP, Start: read.Time, First: read}
		if peer.Last.Kind == record.EventResponse && read.Before(peer.Last.Moment) {
			s.Start = c.Peer().Last.Time // responses come in order, and these were still coming
		}
		if wait := c.about(Silence, s); wait.overdue() {
			return wait.judged()
		}
	}
	switch {
	case !st.Close.Seen() || !st.Established() || st.Termination != nil:
	case side.OldestRead.Seen() && (st.Reset.Seen() || peer.Finished):
		return c.refused(record.TCP, side.OldestRead, st.Close)
	case pending.Seen() && st.Reset.Seen() && st.Reset.From != c.Role:
		return c.refused(record.TCP, pending, st.Close)
	case side.Last.Seen() && !side.Last.Whole && side.InStep && side.Finished:
		return c.refused(record.TCP, side.Last.Event, st.Close)
	}
	return nil
}

// Framing returns the first broken MPA frame that the sender's stream shows, or nil.
func (c *Case) Framing() *record.FramingFault {
	if !c.IWARP() {
		return nil
	}
	if f := c.Stream.Sides[c.Role].Framing; f != nil && f.Fault.Kind != iwarp.NotMPA {
		return f
	}
	return nil
}

// FatalNAK returns the NAK that refused the request if it has that syndrome, or else nil.
func (c *Case) FatalNAK(syndromes ...bth.Syndrome) *record.FatalNAK {
	if nak := c.Anomalies().FatalNAK; nak != nil && slices.Contains(syndromes, nak.NAK.Syndrome) {
		return nak
	}
	return nil
}

// Terminate returns the Terminate that refused the request, or nil.
func (c *Case) Terminate() *record.Termination {
	if c.Topic != Refusal || !c.IWARP() || c.Stream.Termination == nil {
		return nil
	}
	t, side := *c.Stream.Termination, &c.Stream.Sides[c.Role]
	// Before any message, only MPA can have found fault.
	if other := t.Cause.Swapped(); t.Ambiguous && other.Layer() == "MPA" && c.Stream.Reply != nil && side.InStep && !side.First.Seen() {
		t.Cause, t.Swapped, t.Ambiguous = other, true, false
	}
	return &t
}

// Terminated is whether a Terminate refused the request for a cause that fits.
func (c *Case) Terminated(fits func(*record.Termination) bool) Fact {
	t := c.Terminate()
	return Is(t != nil && t.Readable && fits(t))
}

// RefusalIsPlain is whether the refusal can be read in one way only, and is of the request that is shown.
func (c *Case) RefusalIsPlain() Fact {
	if t := c.Terminate(); t != nil {
		return All(Proven(t.Readable, Truncated), Proven(!t.Ambiguous, NotOnWire))
	}
	return Any(Is(c.Topic != Refusal || !c.Stall.First.Seen()), c.Paired())
}

// TakenForDuplicates is whether the receiver acknowledges new requests without delivering them.
func (c *Case) TakenForDuplicates() Fact {
	a := c.Anomalies()
	ghost := &a.GhostACK
	// A capture that starts amid a retry also shows one ACK again and again, but only a little ahead, and after earlier messages.
	distance := ghost.First.PSN.Sub(ghost.Request.PSN)
	return Is(a.Reused.Seen() || ghost.Repeats > 0 && (ghost.First.MSN() == 0 || max(distance, -distance) > plausibleWindow && ghost.Repeats > 1))
}

// ExpectsAnotherPSN is whether the receiver asks for a PSN from before the first request, and has never accepted any.
// It is unknown if so few packets lie between that they may have been sent, and lost every time.
func (c *Case) ExpectsAnotherPSN() (sign, proof Fact) {
	const fewPackets = 16
	s, r, nak := c.Stall, c.Requests(), &c.Anomalies().FirstNAK
	if s.Layer != record.RC || !s.Missing || r.EverAcked() || s.Sign != record.SequenceError || nak.MSN() > 0 || !s.LastRetry.Traits().Starts {
		return sign, proof
	}
	gap := r.FirstPSN.Sub(nak.PSN)
	if declared, known := c.Handshake.FirstPSN(c.Role); known && declared == nak.PSN && gap > 0 && gap < plausibleWindow {
		return sign, proof // the two agree, and the first packets go missing
	}
	near := gap > 0 && gap <= fewPackets
	return Any(Is(!near && s.Retries > 0), c.Persists()), Proven(!near, Elsewhere)
}

// ReadLimit returns how many READs and atomics the receiver takes at once, if the refused one was one more.
// Without a handshake, that is the most that it accepted.
func (c *Case) ReadLimit() (limit int, exceeded Fact) {
	nak := c.FatalNAK(bth.NAKInvalidRequest)
	if nak == nil || !nak.Request.Seen() || !nak.Request.Traits().UsesReadDepth() {
		return 0, Is(false)
	}
	open, accepted := int(nak.Request.OpenReads), int(c.Requests().ReadDepth)
	if limit, known := c.Handshake.ReadDepth(c.Role); known && open > limit {
		return limit, Is(true)
	}
	return accepted, Is(nak.Accepted[nak.Request.Traits().Verb] && open > accepted && accepted > 0)
}

// ReceiversMTU returns the path MTU that the receiver uses on this connection or another to the sender, or else the declared one, or 0.
func (c *Case) ReceiversMTU() (mtu uint32, known Fact) {
	if mtu := c.Peer().Requests.MTU; mtu != 0 {
		return uint32(mtu), Is(true)
	}
	if h := c.Handshake; h != nil && h.Offer.Known {
		return uint32(h.Offer.MTU.Bytes()), Is(true)
	}
	for _, s := range c.job.vantage(c.At).between(c.Pair.Reverse()).senders {
		// NCCL sends data one way on each QP, with one MTU for all.
		if r := s.Requests; r.MTU != 0 {
			return uint32(r.MTU), Proven(r.Anomalies.FatalNAK != nil, NotOnWire)
		}
	}
	return 0, Unsure(NotOnWire)
}

// WrongSize is whether the refused packet is the first whose size depends on the path MTU, and that is another than the receiver's.
func (c *Case) WrongSize() Fact {
	const smallestMTU = 256
	nak := c.FatalNAK(bth.NAKInvalidRequest)
	if nak == nil {
		return Is(false)
	}
	s, traits := &nak.Request, nak.Request.Traits()
	theirs, _ := c.ReceiversMTU()
	switch {
	case !s.Seen():
		return Unsure(Missed)
	case traits.UsesReadDepth() || traits.Ends && s.Payload <= smallestMTU:
		return Is(false)
	case theirs != 0:
		return Is(s.Payload > theirs || !traits.Ends && s.Payload != theirs)
	case s.Size <= c.Requests().Delivered:
		return Is(false)
	}
	// A WRITE has no receive buffer to overrun, so if small ones work, size is what is left.
	return Proven(traits.Verb == record.Write && nak.Accepted[record.Write] && traits.Starts, NotOnWire)
}

// NeedsNoReceive reports whether the request that drew an RNR NAK is one that takes no receive, as after a page fault.
func (c *Case) NeedsNoReceive() (record.Verb, bool) {
	s := c.Stall
	for _, e := range []*record.Event{&s.First, &s.LastRetry} {
		if traits := e.Traits(); e.Seen() && e.BTH && e.Sequence == s.Signal.Sequence {
			return traits.Verb, traits.Verb != record.Send && !traits.Receive
		}
	}
	return 0, false
}
