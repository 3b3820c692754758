package evidence

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

const (
	// standardMTU is what an Ethernet port passes unless someone has raised it.
	standardMTU = 1500
	// alwaysCarried is a size that every IP path passes.
	alwaysCarried = 576
	// roceOverhead is the IPv4, UDP and transport headers and the ICRC.
	roceOverhead = 20 + 8 + 12 + 4
	// fullPayload is the smallest path MTU that Ethernet ports come to.
	fullPayload = 1024
)

// Sizes sets the packets that are lost beside those that pass.
type Sizes struct {
	// Sender sends both. For a READ that is the responder.
	Sender record.Role
	// Lost is the size of what does not arrive, which Estimated says was not seen. Passed is the largest that did.
	Lost, Passed int
	Estimated    bool
	// Suspicious is whether size divides the two, and Decisive whether nothing else can.
	Suspicious, Decisive Fact
}

// Sizes weighs whether the path drops the stalled packets for their size.
func (c *Case) Sizes() Sizes {
	s := c.Stall
	if s.LastRetry.IsRead() && !s.Missing && !c.There().Missing && int(s.Largest) <= alwaysCarried {
		return c.responseSizes()
	}
	z := Sizes{Sender: c.Role, Lost: int(s.Largest), Passed: int(max(c.Out().Delivered, c.Requests().Delivered))}
	p, arrived := c.path(), 0
	if at := p.AtReceiver; at.At != nil && at.At != c.At {
		if arrived = int(at.At.Pairs[c.Pair].Largest); at.Connection != nil {
			arrived = max(arrived, int(at.Sides[c.Role].Requests.Largest))
		}
	}
	if s.Missing { // this capture is past the point of loss
		z.Lost, z.Passed, z.Estimated = c.fullPacket(), int(max(c.Out().Largest, c.Requests().Largest)), true
		short := s.LastRetry.Size < fullPayload+roceOverhead && c.lossless()
		z.Suspicious = All(Is(short || z.Passed < min(z.Lost, fullPayload+roceOverhead) || c.IWARP()), c.Persists())
		z.Decisive = Proven(!c.IWARP() && !s.LastRetry.Traits().Starts && c.Requests().EverAcked() && (!s.WentOn || z.Passed < fullPayload), Elsewhere)
		return z
	}
	if z.Passed = max(z.Passed, arrived); s.Answered || z.Lost <= alwaysCarried {
		return z
	}
	if _, singled := c.SingledOut(); singled.Holds() && !c.Oversize(z).Holds() {
		return z // the dead QPs have something else in common, and this size passes elsewhere
	}
	if z.Lost <= z.Passed { // the route has changed, or size is not the matter
		behind := All(shownBy(c.There().LastRetry), Is(c.There().Missing && c.There().LastRetry.Size < s.Largest))
		z.Suspicious = All(Any(behind, Is(s.Sign == record.SequenceError && z.Lost > standardMTU)), Is(c.lossless() && !c.IWARP()), c.Persists())
		z.Decisive = Any(behind, Unsure(Elsewhere))
		return z
	}
	if tooBig := c.ICMP(packet.TooBig); tooBig.Holds() && c.At.Contacts[c.Pair].Error.MTU < z.Lost {
		z.Suspicious, z.Decisive = tooBig, tooBig
		return z
	}
	// A NAK or duplicate ACK shows that a later packet of this very flow arrived, and so does the other capture.
	own := Any(All(shownBy(s.Signal), Is(s.Signal.Kind != record.EventRequest && (z.Lost > standardMTU || c.IWARP() || s.Unanswered == 0 || c.HostAlive().Holds()))),
		All(shownBy(c.There().LastRetry), Is(c.There().Missing)), All(shownBy(c.LastArrival()), Is(p.Leg != nil && c.sentSince(c.LastArrival()))))
	others := c.HostAlive()
	passes := z.Passed > 0
	if at := p.AtReceiver.At; at != nil && at != c.At {
		traffic := at.Pairs[c.Pair]
		last := event(record.Later(traffic.Last, traffic.LastCM), "small packet")
		since := All(shownBy(last), Is(c.sentSince(last)))
		others, passes = Any(since, others), passes || last.Seen() && c.RetriesArrive().Truth == No
	}
	// That the first large packet is the first to be lost could be chance, unless it crosses the standard MTU, or is a full one while small ones still pass.
	crosses := passes && z.Passed <= standardMTU && z.Lost > standardMTU && !c.IWARP()
	full := z.Lost >= fullPayload+roceOverhead && z.Passed > 0 && !c.IWARP()
	z.Suspicious = All(Any(own, All(Any(Is(crosses), All(others, Is(full))), Any(c.wholeAtEitherEnd(), c.RetriesArrive().Not())), Unsure(Untried)), c.Persists())
	// A receiver NAKs a gap once. To do so again it must have had the packet, and refused it by a NAK that the sniffer missed.
	z.Decisive = All(Any(All(own, Proven(!c.IWARP() && s.Signals <= 1 || arrived > 0, Elsewhere)), All(others, c.RetriesArrive().Not(), c.BlockIsSeen()), Unsure(Untried)), c.wholeAtEitherEnd())
	return z
}

// responseSizes is Sizes for a READ, whose request is small and whose responses may not be.
func (c *Case) responseSizes() Sizes {
	s := c.Stall
	z := Sizes{Sender: c.Role.Peer(), Lost: min(c.fullPacket(), int(s.LastRetry.Length)+roceOverhead), Passed: int(c.Back().Largest), Estimated: true}
	if s.LastRetry.Length == 0 { // the capture cut it off
		z.Lost = c.fullPacket()
	}
	var sent int // the largest response, as a capture at the responder has it
	if there := c.path().AtReceiver.At; there != nil && there != c.At && c.There().Answered {
		sent = int(there.Pairs[c.Pair.Reverse()].Largest)
	}
	switch {
	case s.Answered && s.Response.Opcode.Operation() == bth.ReadResponseLast && c.Peer().Requests.MTU == 0 && !s.Incomplete:
		z.Suspicious, z.Decisive = All(shownBy(s.Response), c.Persists()), Unsure(Missed) // no response ever has its first packet
	case s.Answered && !s.Incomplete: // this capture is before the point of loss
		z.Lost, z.Passed, z.Estimated = z.Passed, 0, false
		z.Suspicious, z.Decisive = All(Is(z.Lost > standardMTU), Unsure(Elsewhere)), Unsure(Elsewhere)
	case s.Incomplete && s.Witness.Opcode.Operation() == bth.ReadResponseLast && (z.Lost > z.Passed || int(s.Witness.Size) < z.Passed && c.lossless()):
		z.Suspicious, z.Decisive = All(shownBy(s.Witness), c.Persists()), All(shownBy(s.Witness), c.Whole())
	case c.Peer().Requests.MTU != 0 || z.Lost <= max(z.Passed, alwaysCarried) || c.RetriesAnswered().Truth == No:
	case sent > max(z.Passed, standardMTU):
		z.Lost, z.Estimated = sent, false
		z.Suspicious, z.Decisive = c.Persists(), Any(c.HostAlive(), Unsure(Untried))
	default:
		// Nothing shows that a response was sent at all. That the first large READ is the first to fail is only a sign.
		_, known := c.ReceiversMTU()
		first := All(Is(c.Requests().EverAcked() && z.Passed <= standardMTU), known, c.Whole(), c.Persists())
		z.Suspicious = All(Any(first, Unsure(Untried)), Is(z.Lost > standardMTU && c.RetriesArrive().Truth != No))
		z.Decisive = Unsure(Elsewhere)
	}
	return z
}

// lossless reports whether the side has lost nothing before. If it has, one packet's bad luck says little of its size.
func (c *Case) lossless() bool {
	ended := &c.Anomalies().Ended
	return ended[record.SequenceError].Count+ended[record.Timeout].Count == 0
}

// fullPacket returns the size of a full packet: by the declared path MTU, or else the largest there is.
func (c *Case) fullPacket() int {
	const largestMTU = 4096
	if h := c.Handshake; h != nil && h.Offer.MTU.Bytes() > 0 {
		return h.Offer.MTU.Bytes() + roceOverhead
	}
	return largestMTU + roceOverhead
}

// Oversize is whether the lost packets exceed the standard MTU, and no packet as large has reached the receiver from anywhere.
func (c *Case) Oversize(z Sizes) Fact {
	return Is(z.Lost > standardMTU && z.Lost > int(c.job.vantage(c.At).host(c.Sides[z.Sender.Peer()].Addr).delivered))
}
