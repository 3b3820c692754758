package evidence

import (
	"bytes"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// rejected returns the case of a set-up that was refused. It has recovered if another attempt was accepted.
func (c *Case) rejected(request, refusal record.Event) *Case {
	s := &record.Stall{Layer: record.CM, Start: refusal.Time, End: refusal.Time, First: request, Response: refusal}
	if c.IWARP() {
		s.Layer = record.TCP
	}
	r := c.about(Rejection, s)
	if later := c.job.acceptedAfter(c.Connection, refusal); later != nil && !r.anotherQueue(later) {
		if s.Witness, _ = copiesOf(later.Handshake, record.REP); c.IWARP() {
			s.Witness = later.Stream.Reply.Event
		}
		return r.ended(Recovered)
	}
	return r.ended(Failed)
}

// attempt identifies the tries of one client at one service.
type attempt struct {
	pair    record.HostPair
	service cm.ServiceID
}

func attemptOf(c *record.Connection) attempt {
	if c.Stream != nil {
		return attempt{c.Pair(record.Client), cm.ServiceID(c.Sides[record.Server].Port)}
	}
	return attempt{c.Pair(record.Client), c.Handshake.Service}
}

// acceptedAfter returns a connection of the same client and service that was accepted after a refusal, or nil.
func (j *Job) acceptedAfter(refused *record.Connection, refusal record.Event) *record.Connection {
	if j.accepted == nil {
		j.accepted = map[attempt]*record.Connection{}
		for _, v := range j.all {
			for _, c := range v.Connections {
				if h, st := c.Handshake, c.Stream; h != nil && h.Saw(record.REP) && !h.Saw(record.REJ) || st != nil && st.Reply != nil && !st.Reply.Rejected {
					j.accepted[attemptOf(c)] = c
				}
			}
		}
	}
	if c := j.accepted[attemptOf(refused)]; c != nil && (c.Stream == nil) == (refused.Stream == nil) && j.clocks.Time(c.First) > j.clocks.Time(refusal.Moment) {
		return c
	}
	return nil
}

// Private returns the private data of the request and of its refusal, as far as they were captured.
func (c *Case) Private() (request, refusal []byte) { return privateOf(c.Connection) }

func privateOf(c *record.Connection) (request, refusal []byte) {
	if c.Stream == nil {
		return c.Handshake.Private(ulp.Request), c.Handshake.Private(ulp.Reject)
	}
	if f := c.Stream.Request; f != nil {
		request = f.Private
	}
	if f := c.Stream.Reply; f != nil && f.Rejected {
		refusal = f.Private
	}
	return request, refusal
}

// anotherQueue reports whether a later connection is for another of an NVMe host's queues, which repairs nothing.
func (c *Case) anotherQueue(later *record.Connection) bool {
	const queueIDEnd = 4
	var ours, theirs [queueIDEnd]byte
	asked, _ := c.Private()
	again, _ := privateOf(later)
	copy(ours[:], asked)
	copy(theirs[:], again)
	return c.Service == ulp.NVMe && ours != theirs && !c.NothingListens().Holds()
}

// Renegotiated is whether the attempt that was accepted asked for other values, which is how protocols negotiate.
func (c *Case) Renegotiated() Fact {
	if c.Outcome != Recovered {
		return Is(false)
	}
	later := c.job.acceptedAfter(c.Connection, c.Stall.Response)
	asked, _ := c.Private()
	again, _ := privateOf(later)
	if c.IWARP() {
		a, b := c.Stream.Request, later.Stream.Request
		return Is(a != nil && b != nil && !a.Cut && !b.Cut && (!bytes.Equal(asked, again) || mpaOptionsOf(a) != mpaOptionsOf(b)))
	}
	h, offer := c.Handshake, later.Handshake.Offer
	offer.PSN = h.Offer.PSN
	return Is(h.Reason == cm.RejectPortRedirect || h.Reason == cm.RejectPortAndCMRedirect || !bytes.Equal(asked, again) || offer != h.Offer)
}

// NothingListens is whether the server's kernel refused for want of an RDMA listener.
func (c *Case) NothingListens() Fact {
	switch h := c.Handshake; {
	case c.IWARP():
		// A plain TCP service would close on bytes that it does not understand.
		return Any(Is(!c.Stream.Proven), c.NotMPA(), All(Is(c.Stream.Reply == nil), Unsure(NotOnWire)))
	case h.Datagram:
		return Is(h.Status == cm.SIDRUnsupported)
	case h.Reason == 0:
		return Unsure(Truncated)
	}
	return Is(c.Handshake.Rejecter == record.Server && c.Handshake.Reason == cm.RejectInvalidServiceID)
}
