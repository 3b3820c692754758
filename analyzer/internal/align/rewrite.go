package align

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// maxRewrites is how many different changes of one field are told apart on a leg.
const maxRewrites = 4

// Field is a part of a packet that a path may change.
type Field uint8

// The fields.
const (
	DSCP Field = iota
	ECN
	VLAN // NoVLAN if there is no tag
	Priority
	HopLimit
	SourcePort
	Contents // anything else under the ICRC; From and To are 0
)

// NoVLAN is the VLAN of a frame without a tag.
const NoVLAN = -1

// Rewrite is a change that the path made to packets.
type Rewrite struct {
	Field    Field
	From, To int
	Packets  uint64
}

type rewriteTally [Contents + 1][]Rewrite

func (t *rewriteTally) add(sent, got *record) {
	note := func(f Field, from, to int) {
		i := slices.IndexFunc(t[f], func(r Rewrite) bool { return r.From == from && r.To == to })
		switch {
		case i >= 0:
			t[f][i].Packets++
		case len(t[f]) < maxRewrites:
			t[f] = append(t[f], Rewrite{Field: f, From: from, To: to, Packets: 1})
		}
	}
	compare := func(f Field, from, to int) {
		if from != to {
			note(f, from, to)
		}
	}
	compare(DSCP, int(sent.trafficClass>>2), int(got.trafficClass>>2))
	compare(ECN, int(sent.trafficClass&3), int(got.trafficClass&3))
	compare(VLAN, vlanOf(sent.tag), vlanOf(got.tag))
	if sent.tag&got.tag&tagged != 0 {
		compare(Priority, int(sent.tag>>priorityShift), int(got.tag>>priorityShift))
	}
	compare(HopLimit, int(sent.hopLimit), int(got.hopLimit))
	compare(SourcePort, int(sent.srcPort), int(got.srcPort))
	recomputed := sent.crc == packet.CRCGood && got.crc == packet.CRCGood && sent.icrc != got.icrc
	if sent.srcPort == got.srcPort && (recomputed || sent.crc == packet.CRCGood && got.crc == packet.CRCBad) {
		note(Contents, 0, 0)
	}
}

func vlanOf(tag uint16) int {
	if tag&tagged == 0 {
		return NoVLAN
	}
	return int(tag & vlanMask)
}

// sorted lists the rewrites by field, the commonest first.
func (t *rewriteTally) sorted() []Rewrite {
	for _, list := range t {
		slices.SortStableFunc(list, func(a, b Rewrite) int { return cmp.Compare(b.Packets, a.Packets) })
	}
	return slices.Concat(t[:]...)
}
