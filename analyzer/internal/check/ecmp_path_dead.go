package check

import (
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// deadPath explains packets that do not cross while those of the same lane, from another UDP source port, do.
func (s *silence) deadPath(c *Crossing, wire *track.Wire, other arrival, seenBefore bool) *Finding {
	f := s.explain(ECMPPathDead, "packets from %v to %v with UDP source port %d do not arrive, while those from other ports do", c.Src, c.Dst, wire.SrcPort)
	f.variant = fmt.Sprint(c.Src, c.Dst)
	f.citeFrame(other.Moment, "another QP", "arrives meanwhile, from port %d", other.port)
	if dead := c.lastArrivals().deadPorts; len(dead) > 1 {
		const maxListed = 8
		var ports []string
		for _, port := range dead[:min(len(dead), maxListed)] {
			ports = append(ports, strconv.Itoa(int(port)))
		}
		if len(dead) > maxListed {
			ports = append(ports, words.Number(len(dead)-maxListed)+" more")
		}
		f.note("the source ports that do not get through are %s", words.List(ports))
	}
	if !seenBefore {
		f.likely().suspect(CaptureLoss, "they arrive on a link that is not captured", "no packet from this port ever shows near %v, as with one leg of a bond",
			c.Dst)
	}
	f.next("on %v, `traceroute -U --sport=%d -p 4791 %v` follows the same path, and stops at the dead hop", c.Src, wire.SrcPort, c.Dst)
	return f.next("until it is repaired, reconnecting picks another source port, and so perhaps another path")
}
