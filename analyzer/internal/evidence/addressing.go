package evidence

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// NeverAnswered reports whether the capture holds no response on this QP. Only SawStart makes that "never".
func (c *Case) NeverAnswered() bool { return c.Connection == nil || c.Requests().Responses == 0 }

// Unheeded is whether no copy of the request was answered. If the first ones were, the sniffer may have missed the later answers.
func (c *Case) Unheeded() Fact {
	return Proven(!c.Stall.Answered && !c.Stall.Signal.Syndrome.IsRNR(), TooFew)
}

// Ignored reports whether no request is known to have had a response that the sender accepted.
func (c *Case) Ignored() bool { return !c.Requests().EverAcked() || c.Stall.Answered }

// ICMP is whether an ICMP error of one of the kinds came back about the packets while the sender waited.
// Routers limit their rate, so "too big" counts from any time.
func (c *Case) ICMP(kinds ...packet.ICMPKind) Fact {
	contact := c.At.Contacts[c.Pair]
	timely := contact.ErrorAt.Time >= c.Stall.Start || contact.Error.Kind == packet.TooBig
	return All(shownBy(event(contact.ErrorAt, "ICMP")), Is(timely && !c.IWARP() && slices.Contains(kinds, contact.Error.Kind)))
}

// Corrupt is whether every copy of the request, or the response that the sender ignores, has a bad ICRC.
// If any such packet was ever accepted, the capture altered it, and the wire did not.
func (c *Case) Corrupt() Fact {
	s, there := c.Stall, c.There()
	switch {
	case c.IWARP():
		return Is(false)
	case c.Out().BadICRCAccepted:
	case s.AllCorrupt && !s.Answered:
		return shownBy(s.LastRetry)
	case s.Answered && s.Response.BadICRC() && !s.AllCorrupt && !c.Back().BadICRCAccepted:
		return shownBy(s.Response)
	}
	if there != s && there.AllCorrupt && !there.Answered && !c.path().AtReceiver.At.Pairs[c.Pair].BadICRCAccepted {
		return Any(shownBy(there.LastRetry), shownBy(there.First))
	}
	return All(Is(c.RetriesAnswered().Truth != Yes && c.RetriesArrive().Truth != No), Any(c.ReceiverWatched().Not(), c.RetriesArrive().Not()))
}

// UsesGRH tells from a side's packets, or else from the handshake, whether its QP has a GRH.
// A Linux client adds one for any hop limit above 0, and a Linux server if the REQ packet had one.
func (c *Case) UsesGRH(r record.Role) Fact {
	h := c.Handshake
	switch side := &c.Sides[r]; {
	case side.Packets > 0:
		return Is(side.Wire.Has(packet.HasGRH))
	case h == nil || !h.Offer.Known:
		return Unsure(LateStart)
	case r == record.Client:
		return Is(h.Offer.HopLimit > 0)
	}
	return Is(h.Wire.Has(packet.HasGRH))
}

// Router returns another address than the receiver's that owns the MAC to which the packets go.
func (c *Case) Router() (router packet.Addr, claim Fact) {
	wire := c.Wire()
	for addr, n := range c.At.Neighbors {
		if wire.Has(packet.HasMACs) && n.MAC == wire.DstMAC && addr != c.Receiver() && addr.IP().Is4() == c.Receiver().IP().Is4() &&
			(!claim.Holds() || addr.Less(router)) {
			router, claim = addr, shownBy(event(n.Claimed, "ARP or ND"))
		}
	}
	return router, claim
}

// HopLimitRunsOut is whether the packets cannot survive a router that is on their way.
func (c *Case) HopLimitRunsOut() (sign, proof Fact) {
	wire, h, expired := c.Wire(), c.Connection != nil && c.Handshake != nil, c.ICMP(packet.TimeExceeded)
	switch {
	case c.Connection == nil:
		return expired, expired
	case wire.Fabric != packet.RoCEv2 || !c.NeverAnswered() || c.RetriesArrive().Holds():
		return sign, proof
	case h && c.Role == record.Client && c.Handshake.Saw(record.REQ) && c.Handshake.Saw(record.REP) && c.Handshake.Wire.HopLimit <= wire.HopLimit:
		return sign, proof // the REQ got there with no more hops
	case expired.Holds():
		return expired, expired
	case wire.HopLimit > 1 || c.At.Neighbors[c.Receiver()].Claimed.Seen():
		return sign, proof // an address that is resolved on the link needs no router
	}
	_, routed := c.Router()
	return Any(routed, Proven(!sameSubnet(c.Pair), NotOnWire)), Any(routed, Unsure(NotOnWire))
}

// WrongMAC is whether the packets go to another MAC than the one that the receiver's address last claimed.
func (c *Case) WrongMAC() (sign, proof Fact) {
	wire, n := c.Wire(), c.At.Neighbors[c.Receiver()]
	if !wire.Has(packet.HasMACs) || !n.Claimed.Seen() || n.MAC == wire.DstMAC || c.Requests().Progress.Time > n.Claimed.Time {
		return sign, proof // a MAC that has worked since is a bond's or a router's
	}
	if _, routed := c.Router(); routed.Holds() && n.FormerMAC != wire.DstMAC && !sameSubnet(c.Pair) {
		return sign, proof // a mirror shows both sides of a router
	}
	return shownBy(event(n.Claimed, "ARP or ND")), Proven(n.FormerMAC == wire.DstMAC, NotOnWire)
}

// sameSubnet guesses with the usual prefix lengths, as the real ones are not on the wire.
func sameSubnet(pair record.HostPair) bool {
	bits := 64
	if pair.Src.IP().Is4() {
		bits = 24
	}
	prefix, err := pair.Src.IP().Prefix(bits)
	return err == nil && prefix.Contains(pair.Dst.IP())
}

// HostAlive is whether RDMA from the receiver's host came once the silence was well under way.
func (c *Case) HostAlive() Fact {
	since, back := max(c.Stall.Start, c.Stall.Retry.Time), c.Back()
	for _, e := range []record.Event{event(c.Out().Progress, "another QP"), event(back.LastCM, "CM message"), event(back.Last, "another QP")} {
		if e.Seen() && e.Time > since {
			return shownBy(e)
		}
	}
	return Is(false)
}

// ReachableByIP is whether TCP or ICMP came from the receiver's host during the silence.
func (c *Case) ReachableByIP() Fact {
	contact := c.At.Contacts[c.Pair.Reverse()]
	return Is(max(contact.TCP.Time, contact.Echo.Time) > max(c.Stall.Start, c.Stall.Retry.Time))
}

// ARPUnanswered is whether the receiver's address was asked for in vain during the silence.
func (c *Case) ARPUnanswered() Fact {
	asked := c.At.Neighbors[c.Receiver()].Asked
	return All(shownBy(event(asked.Last, "ARP or ND")), Is(asked.Count >= arpAttempts && asked.Last.Time > c.Stall.Start))
}
