package track

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Census counts what one capture file holds.
type Census struct {
	Capture     int
	First, Last record.Moment
	Packets     uint64
	Kinds       [packet.KindMalformed + 1]uint64
	// IWARP counts the TCP packets that belong to iWARP streams.
	IWARP uint64
	// Unjudged packets have an opcode that no rule is known for.
	Unjudged record.Counted
	// Truncated packets are RDMA packets that the capture cut; CutCM are CM messages cut too short to use.
	Truncated, CutCM record.Counted
	Duplicates       record.Counted
	ICRCChecked      uint64
	BadICRC          record.Counted
	// Malformed counts the packets by what is wrong with them.
	Malformed map[packet.Problem]record.Counted
}

// RDMA returns the number of InfiniBand, RoCE and iWARP packets.
func (c *Census) RDMA() uint64 { return c.Kinds[packet.KindRDMA] + c.Kinds[packet.KindCut] + c.IWARP }

func (c *Census) count(p *packet.Packet, at record.Moment) {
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
			c.Malformed = map[packet.Problem]record.Counted{}
		}
		n := c.Malformed[p.Problem]
		n.Add(1, at)
		c.Malformed[p.Problem] = n
	}
}
