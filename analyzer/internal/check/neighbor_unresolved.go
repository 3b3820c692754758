package check

import (
	"maps"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// unansweredAsks is how often Linux asks for an address before it gives up.
const unansweredAsks = 3

// neighborsUnresolved reports addresses that nobody answers for. Any LAN has some of those,
// so it takes an RDMA peer, or a capture in which there is nothing else to see.
func neighborsUnresolved(v *track.Snapshot, troubled func(record.HostPair) bool) (found []*Finding) {
	var rdma, other, asks uint64
	for i := range v.Files {
		kinds := &v.Files[i].Kinds
		rdma, other, asks = rdma+v.Files[i].RDMA(), other+kinds[packet.KindTCP]+kinds[packet.KindUDP], asks+kinds[packet.KindNeighbor]
	}
	addrs := slices.SortedFunc(maps.Keys(v.Neighbors), func(a, b packet.Addr) int { return a.IP().Compare(b.IP()) })
	for _, addr := range addrs {
		n := v.Neighbors[addr]
		if n.Asked.Count < unansweredAsks {
			continue
		}
		out := record.HostPair{Src: n.Asker, Dst: addr}
		back, contact := v.Routes[out.Reverse()], v.Contacts[out.Reverse()]
		heard := max(back.Last.Time, back.LastCM.Time, contact.TCP.Time, contact.Echo.Time)
		severity := Note
		switch {
		case heard > n.Asked.First.Time || troubled(out):
			continue // the capture only missed the reply, or a connection's finding covers it
		case back.Seen():
			severity = Warning
		case rdma == 0 && other < asks:
			severity = Error
		case rdma > 0 && !speaksRDMA(v, n.Asker):
			continue
		}
		f := newFinding(NeighborUnresolved, severity, "nothing answers when %v asks for the MAC address of %v", n.Asker, addr)
		f.scene = scene{from: n.Asker, to: addr}
		f.citeFrame(n.Asked.First, "ARP or ND", "who has %v?", addr)
		f.citeFrame(n.Asked.Last, "ARP or ND", "asked %s in %s", times(n.Asked.Count), lasted(n.Asked.Last.Since(n.Asked.First)))
		if !back.Seen() {
			f.likely().note("no RDMA packet can leave before this is answered, so the capture cannot show that it was for RDMA")
		}
		if severity > Note {
			f.Symptom = "an application that connects there sees " + cmAddressError + ", or ibv_modify_qp fails with error 110"
		}
		found = append(found, f.next("check the address, and that both hosts are up on the same VLAN: `ip neigh show %v` and `ip route get %[1]v` on %v",
			addr, n.Asker))
	}
	return found
}

func speaksRDMA(v *track.Snapshot, host packet.Addr) bool {
	for key, route := range v.Routes {
		if key.Src == host && route.Seen() {
			return true
		}
	}
	return false
}
