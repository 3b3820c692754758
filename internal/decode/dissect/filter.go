package dissect

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Filter selects frames. A frame must match one value of each list that is not empty.
//
// After a CM handshake, its ports, QPs and IP addresses match every frame of the
// connection. Without one, a QP matches only the frames that name it.
type Filter struct {
	Hosts []packet.Addr
	QPNs  []uint32
	Ports []uint16
}

// Matches reports whether the filter selects the current frame, or a packet that it has a sample of.
func (d *Dissector) Matches(f *Filter) bool {
	if d.matches(f) {
		return true
	}
	for _, inner := range d.samples() {
		if inner.matches(f) {
			return true
		}
	}
	return false
}

func (d *Dissector) matches(f *Filter) bool {
	p := &d.packet
	var c connection
	if d.connection != nil {
		c = *d.connection
	}
	neighbor, _ := p.Neighbor()
	quoted, _ := p.ICMPError()
	return anyOf(f.Hosts, p.Src, p.Dst, d.trace.SrcGID, d.trace.DstGID, c.clientIP, c.serverIP,
		neighbor.Sender, neighbor.Target, quoted.Src, quoted.Dst) &&
		anyOf(f.Ports, p.SrcPort, p.DstPort, c.clientPort, c.serverPort, quoted.SrcPort, quoted.DstPort) &&
		(anyOf(f.QPNs, uint32(p.SrcQP), uint32(c.clientQP), uint32(c.serverQP), uint32(namedQP(d.management.message))) ||
			d.hasBTH() && slices.Contains(f.QPNs, uint32(p.DestQP)))
}

func namedQP(message cm.Message) ib.QPN {
	switch m := message.(type) {
	case *cm.REP:
		return m.LocalQPN
	case *cm.DREQ:
		return m.RemoteQPN
	case *cm.SIDRREP:
		return m.QPN
	}
	return 0
}

// anyOf is true if nothing is wanted. A zero value stands for one that the frame lacks.
func anyOf[T comparable](wanted []T, have ...T) bool {
	var absent T
	return len(wanted) == 0 || slices.ContainsFunc(have, func(v T) bool { return v != absent && slices.Contains(wanted, v) })
}

func (d *Dissector) hasBTH() bool {
	_, ok := d.trace.Find(packet.LayerBTH)
	return ok
}
