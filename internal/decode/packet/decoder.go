package packet

import (
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/grh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
)

// Limits. A frame beyond one is KindMalformed.
const (
	// MaxTunnelDepth leaves room above a mirror of an overlay, which is two deep.
	MaxTunnelDepth = 4
	// MaxVLANTags is the most tags of any kind in one Ethernet header. QinQ has two.
	MaxVLANTags = 8
)

const linkIPoIB capture.LinkType = 242

// Decoder turns frames into Packets. The zero value is ready to use, in one
// goroutine at a time.
type Decoder struct {
	// Trace, if set, is filled in by every Decode.
	Trace *Trace

	missing int // bytes of the packet in hand that were not captured
	depth   int // tunnels entered
	// markedOutside is an ECN mark on a tunnel around the packet.
	markedOutside bool

	lrh lrh.LRH
	grh grh.GRH
	bth bth.BTH

	single     icrc.Single
	bulk       *icrc.Bulk
	inBulk     bool
	sawBadICRC bool

	sample   Sample
	inSample bool // a sampled sFlow datagram is just UDP
}

// Decode overwrites all of p with what the frame holds. It accepts any bytes,
// and without a Trace it never allocates.
func (d *Decoder) Decode(f *capture.Frame, p *Packet) {
	*p = Packet{}
	p.Frame, p.Time, p.Interface = f.Number, f.Time.UnixNano(), uint8(f.Interface)
	if d.Trace != nil {
		d.Trace.reset(f.Data)
	} else if f.Link == capture.LinkEthernet && d.usual(f.Data, p) {
		return
	}
	d.missing, d.depth, d.markedOutside = max(f.Length-len(f.Data), 0), 0, false
	switch f.Link {
	case capture.LinkEthernet:
		d.ethernet(f.Data, p)
	case capture.LinkERF:
		d.erf(f.Data, p)
	case capture.LinkInfiniBand:
		d.infiniBand(f.Data, false, p)
	case capture.LinkLinuxSLL:
		d.sll(f.Data, p)
	case capture.LinkLinuxSLL2:
		d.sll2(f.Data, p)
	case capture.LinkRawIP, capture.LinkIPv4, capture.LinkIPv6:
		d.rawIP(f.Data, p)
	case linkIPoIB:
		p.Kind = KindIPoIB
	default:
		p.Kind = KindUnknownLink
	}
	d.inheritMark(p)
}

func (d *Decoder) mark(layer Layer, part []byte) {
	if d.Trace != nil {
		d.Trace.add(layer, part)
	}
}

// bound cuts b to the size that its header announces, which drops Ethernet
// padding, an FCS or a trailer. A mirror may cut a packet without saying so,
// so a size beyond the frame's own length is taken as a cut, too.
func (d *Decoder) bound(b []byte, size int, p *Packet) []byte {
	p.Size = uint32(size)
	if d.missing = max(size-len(b), 0); d.missing > 0 {
		p.Flags |= Truncated
		return b
	}
	return b[:size]
}

// overrun ends a packet whose bytes ran out inside a header. That is a problem
// of the packet only if the capture has all of it.
func (d *Decoder) overrun(problem Problem, p *Packet) {
	if d.missing == 0 {
		p.malformed(problem)
		return
	}
	p.Flags |= Truncated
	if p.Fabric != 0 {
		p.Kind = KindCut
	}
}

func (d *Decoder) short(p *Packet) { d.overrun(ShortFrame, p) }

func (p *Packet) malformed(problem Problem) { p.Kind, p.Problem = KindMalformed, problem }
