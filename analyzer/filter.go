package analyzer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// frameFilter returns the Wireshark display filter for some frames, or "" for none.
func frameFilter(frames []uint64) string {
	if len(frames) == 0 {
		return ""
	}
	slices.Sort(frames)
	var numbers []string
	for _, frame := range slices.Compact(frames) {
		numbers = append(numbers, strconv.FormatUint(frame, 10))
	}
	return "frame.number in {" + strings.Join(numbers, ",") + "}"
}

// Filter returns the Wireshark display filter for the connection's frames in one
// capture, or "" if that is not among [Detail.Captures].
func (c *Connection) Filter(capture int) string {
	if d := c.saved; d != nil {
		switch i := slices.Index(d.Captures, capture); {
		case i == 0:
			return d.WiresharkFilter
		case i > 0 && i < len(d.WiresharkFilters):
			return d.WiresharkFilters[i]
		}
		return ""
	}
	if c.joined.Views().Setup.Connection == nil {
		return ""
	}
	for _, v := range c.joined.Records() {
		if slices.Contains(capturesOf(v), capture) {
			return filterIn(v.Connection, capture)
		}
	}
	return ""
}

// filterIn bounds its filter by frame numbers, because ports and QP numbers are reused.
func filterIn(c *record.Connection, capture int) string {
	if c.Stream != nil {
		return streamFilter(c) + between(c.First.Frame, c.Last.Frame, capture)
	}
	var terms []string
	if c.Handshake != nil {
		var frames []uint64
		for _, frame := range c.Handshake.Frames() {
			if frame.Capture() == capture {
				frames = append(frames, frame.Number())
			}
		}
		if len(frames) > 0 {
			terms = append(terms, frameFilter(frames))
		}
	}
	for _, r := range record.Roles {
		if final := c.Sides[r].Final; final != 0 {
			terms = append(terms, fmt.Sprintf("(%s && infiniband.bth.destqp == %#x%s)",
				addressFilter(c, r), uint32(c.Sides[r.Peer()].QP), between(c.First.Frame, final, capture)))
		}
	}
	return strings.Join(terms, " || ")
}

// between gives those of two bounds that lie in a capture. The others are in its rotated parts.
func between(first, last record.Ref, capture int) (bounds string) {
	if first.Capture() == capture {
		bounds += fmt.Sprintf(" && frame.number >= %d", first.Number())
	}
	if last.Capture() == capture {
		bounds += fmt.Sprintf(" && frame.number <= %d", last.Number())
	}
	return bounds
}

// addressFilter selects the packets from one side to the other, and not the ICMP errors that quote them.
func addressFilter(c *record.Connection, from record.Role) string {
	src, dst := c.Sides[from].Addr, c.Sides[from.Peer()].Addr
	var filter string
	switch slid, isLID := src.LID(); {
	case isLID:
		dlid, _ := dst.LID()
		filter = fmt.Sprintf("infiniband.lrh.slid == %d && infiniband.lrh.dlid == %d", uint16(slid), uint16(dlid))
	case c.Sides[from].Wire.Fabric == packet.RoCEv1:
		filter = fmt.Sprintf("infiniband.grh.sgid == %s && infiniband.grh.dgid == %s", asGID(src), asGID(dst))
	case src.IP().Is4():
		filter = fmt.Sprintf("ip.src == %v && ip.dst == %v && !icmp", src, dst)
	default:
		filter = fmt.Sprintf("ipv6.src == %v && ipv6.dst == %v && !icmpv6", src, dst)
	}
	if overlay := packet.Overlay(c.Tunnel).Filter(); overlay != "" {
		filter += " && " + overlay
	}
	return filter
}

func asGID(a packet.Addr) string {
	if a.IP().Is4() {
		return "::ffff:" + a.String()
	}
	return a.String()
}
