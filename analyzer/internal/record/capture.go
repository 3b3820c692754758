package record

import (
	"maps"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// CaptureCounts counts what one capture file holds.
type CaptureCounts struct {
	Capture     int
	First, Last Moment
	Packets     uint64
	Kinds       [packet.KindMalformed + 1]uint64
	// IWARP counts the TCP packets that belong to iWARP streams.
	IWARP uint64
	// Sampled counts the sFlow datagrams that tell of RDMA.
	Sampled uint64
	// Wrappings counts, until the first RDMA packet, the numbers at which decoding gave up.
	Wrappings map[packet.Wrapping]uint64
	// Unjudged packets have an opcode that no rule is known for.
	Unjudged Counted
	// Truncated packets are RDMA packets that the capture cut, and Unfollowed those that it cut too short to follow.
	Truncated, Unfollowed Counted
	Duplicates            Counted
	ICRCChecked           uint64
	BadICRC               Counted
	// Malformed counts the packets by what is wrong with them.
	Malformed map[packet.Problem]Counted
}

// RDMA returns the number of InfiniBand, RoCE and iWARP packets, and of datagrams with samples of them.
func (c *CaptureCounts) RDMA() uint64 {
	return c.Kinds[packet.KindRDMA] + c.Kinds[packet.KindCut] + c.IWARP + c.Sampled
}

// Add counts a packet.
func (c *CaptureCounts) Add(p *packet.Packet, at Moment) {
	if c.Packets == 0 {
		c.First = at
	}
	c.Packets++
	c.Last = at
	c.Kinds[p.Kind]++
	switch {
	case p.CRC == packet.CRCGood:
		c.ICRCChecked++
	case p.CRC == packet.CRCBad:
		c.ICRCChecked++
		c.BadICRC.Add(1, at)
	case p.Kind == packet.KindCut, p.Kind == packet.KindRDMA && p.Has(packet.Truncated):
		c.Truncated.Add(1, at)
	case p.Kind == packet.KindMalformed:
		if c.Malformed == nil {
			c.Malformed = map[packet.Problem]Counted{}
		}
		n := c.Malformed[p.Problem]
		n.Add(1, at)
		c.Malformed[p.Problem] = n
	}
}

// maxWrappings bounds their table. One that most packets have comes early enough to be in it.
const maxWrappings = 1024

// AddUnknown counts a packet that RDMA may be hiding in.
func (c *CaptureCounts) AddUnknown(p *packet.Packet) {
	w, unknown := p.Wrapping()
	if !unknown || c.RDMA() > 0 || len(c.Wrappings) == maxWrappings && c.Wrappings[w] == 0 {
		return
	}
	if c.Wrappings == nil {
		c.Wrappings = map[packet.Wrapping]uint64{}
	}
	c.Wrappings[w]++
}

// Clone returns a copy that later packets do not change.
func (c *CaptureCounts) Clone() CaptureCounts {
	clone := *c
	clone.Malformed, clone.Wrappings = maps.Clone(c.Malformed), maps.Clone(c.Wrappings)
	return clone
}
