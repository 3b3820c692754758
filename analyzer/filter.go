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

// connectionFilter selects a connection's frames in the capture where it begins.
// Frame numbers bound it, because QP numbers are reused.
func connectionFilter(c *record.Connection) string {
	if c.Stream != nil {
		return streamFilter(c)
	}
	capture := c.First.Frame.Capture()
	var terms []string
	if c.Handshake != nil {
		var frames []uint64
		for _, frame := range c.Handshake.Frames() {
			if frame.Capture() == capture {
				frames = append(frames, frame.Number())
			}
		}
		terms = append(terms, frameFilter(frames))
	}
	for _, r := range record.Roles {
		side := &c.Sides[r]
		if side.Final == 0 {
			continue
		}
		term := fmt.Sprintf("%s && infiniband.bth.destqp == %#x && frame.number >= %d",
			addressFilter(c, r), uint32(c.Sides[r.Peer()].QP), c.First.Frame.Number())
		if side.Final.Capture() == capture {
			term += fmt.Sprintf(" && frame.number <= %d", side.Final.Number())
		}
		terms = append(terms, "("+term+")")
	}
	return strings.Join(terms, " || ")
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
