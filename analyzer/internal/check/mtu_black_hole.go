package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

const (
	// standardMTU is what an Ethernet port passes unless someone has raised it.
	standardMTU = 1500
	// smallestPathMTU is a size that every IP path passes.
	smallestPathMTU = 576
)

// mtuBlackHole holds if what is lost is larger than anything that got through, and size is the reason that fits.
func mtuBlackHole(s *silence) *Finding {
	e, stuck := s.episode, s.episode.LastResend
	icmp := s.At.Contacts[s.Route(s.role)]
	delivered, size := s.out().Delivered, max(stuck.Size, e.Original.Size)
	switch {
	case stuck.IsRead():
		return readBlackHole(s)
	case e.AckedBefore:
		return nil
	case e.Absent:
		return onlyTailsArrive(s)
	case size <= delivered || size <= smallestPathMTU:
		return nil
	}
	tooBig := icmp.ErrorAt.Seen() && icmp.Error.Kind == packet.TooBig && icmp.Error.MTU < int(size)
	alive, overtaken := s.aliveAfter(), e.NAKs > 0
	// That the first large packet is the first to be lost could be chance, unless
	// it crosses the standard MTU, or is a full one while small ones still pass.
	telling := delivered > 0 && (size > standardMTU && delivered <= standardMTU || alive.Seen() && s.Worked() && fullSize(&stuck))
	if !tooBig && !overtaken && !telling || overtaken && e.Unanswered > 0 && size <= standardMTU && !alive.Seen() {
		return nil
	}
	f := s.explain(MTUBlackHole, "%s", s.neverCarried(int(size)))
	if delivered > 0 {
		f.note("the largest packet that was acknowledged had %s", words.Count(delivered, "byte"))
	}
	if overtaken {
		f.note("the NAK shows that a later, smaller packet arrived")
	}
	if tooBig {
		f.citeFrame(icmp.ErrorAt, "ICMP", "%v says that the path's MTU is %d; RDMA adapters do not act on that", icmp.Reporter, icmp.Error.MTU)
	}
	f.citeFrame(alive, "small packet", "%v still answers", s.receiver())
	if !tooBig && !overtaken && !alive.Seen() {
		f.likely().suspect(PathBlocked, "the path or the peer failed at that very moment", "nothing small was tried afterwards")
	}
	return s.adviseOnMTU(f, int(size))
}

// neverCarried is the headline, on any transport.
func (q *requester) neverCarried(size int) string {
	return fmt.Sprintf("packets of %s never get from %v to %v, while smaller ones do", words.Count(size, "byte"), q.sender(), q.receiver())
}

// fullSize reports whether a packet's payload is one of the larger path MTUs.
func fullSize(s *track.Sample) bool {
	return s.Payload == 1024 || s.Payload == 2048 || s.Payload == 4096
}

// onlyTailsArrive is the receiver's view: a message's short last packet comes again and again, and the full ones before it never do.
func onlyTailsArrive(s *silence) *Finding {
	e := s.episode
	if traits := e.LastResend.Traits(); traits.Starts || !traits.Ends || s.MTU != 0 {
		return nil
	}
	f := s.explain(MTUBlackHole, "only the short last packet of a message gets from %v to %v; the full-size ones before it never do",
		s.sender(), s.receiver())
	f.note("the packet that arrives has %s", words.Count(e.LastResend.Size, "byte"))
	return s.adviseOnMTU(f, s.fullPacket(&e.LastResend))
}

// readBlackHole is the reader's view: the request gets through, and its full-size responses do not.
func readBlackHole(s *silence) *Finding {
	e := s.episode
	size, largest := s.fullPacket(nil), int(s.back().Largest)
	size = min(size, int(e.LastResend.Length)+s.overhead(nil))
	switch {
	case s.peer().Requests.MTU != 0:
		return nil // full-size responses have been seen
	case e.Incomplete && e.Witness.Operation() == bth.ReadResponseLast:
	case e.AckedBefore || !s.Worked() || size <= standardMTU || largest > standardMTU:
		return nil
	}
	f := s.explain(MTUBlackHole, "full-size READ responses never get from %v to %v, while smaller packets do", s.receiver(), s.sender())
	f.cite(e.Witness, "only this short last response arrives")
	f.note("the largest packet that arrived had %s", words.Count(largest, "byte"))
	f.Likely = !e.Incomplete && !s.aliveAfter().Seen()
	return s.adviseOnMTU(f, size)
}

// overhead returns the size of a packet's headers, from one if there is one.
func (s *silence) overhead(like *track.Sample) int {
	const roceV2OverIPv4 = 20 + 8 + 12 + 4
	if like == nil {
		return roceV2OverIPv4
	}
	return int(like.Size) - int(like.Payload)
}

// fullPacket returns the size of a full packet: by the declared path MTU, or else the largest there is.
func (s *silence) fullPacket(like *track.Sample) int {
	mtu := 4096
	if h := s.Handshake; h != nil && h.Offer.MTU.Bytes() > 0 {
		mtu = h.Offer.MTU.Bytes()
	}
	return mtu + s.overhead(like)
}

func (s *silence) adviseOnMTU(f *Finding, size int) *Finding {
	f.next("%s", s.probeSize(size))
	return f.next("raise the MTU of every port on the path, or lower the QP's path MTU (`ib_write_bw -m 1024` against `-m 4096` confirms it)")
}

func (s *silence) probeSize(size int) string {
	if !s.onEthernet() {
		return "compare the path's MTU (`saquery -p`) with the one that the QP was given"
	}
	headers := 20 + 8
	if s.receiver().IP().Is6() {
		headers = 40 + 8
	}
	return fmt.Sprintf("on %v, run `ping -M do -s %d %v`: if only smaller pings get replies, the path drops this size", s.sender(), size-headers, s.receiver())
}
