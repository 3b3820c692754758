package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func noRDMATraffic(v *track.Snapshot) *Finding {
	var all track.Census
	for i := range v.Files {
		c := &v.Files[i]
		if c.RDMA() > 0 {
			return nil
		}
		all.Packets += c.Packets
		for kind, n := range c.Kinds {
			all.Kinds[kind] += n
		}
	}
	if all.Packets == 0 {
		f := newFinding(NoRDMATraffic, Note, "the capture holds no packets at all")
		return f.next("check the device and port (`ibdump-analyze devices`), and that traffic ran while the capture did")
	}
	var contents []string
	for _, k := range []struct {
		kind packet.Kind
		name string
	}{
		{packet.KindIPoIB, "IPoIB"}, {packet.KindTCP, "TCP"}, {packet.KindUDP, "UDP"}, {packet.KindNeighbor, "ARP or ND"},
		{packet.KindICMP, "ICMP"}, {packet.KindPause, "pause"}, {packet.KindMalformed, "malformed"},
		{packet.KindUnknownLink, "of an unsupported link type"}, {packet.KindOther, "other"},
	} {
		if n := all.Kinds[k.kind]; n > 0 {
			contents = append(contents, words.Number(n)+" "+k.name)
		}
	}
	f := newFinding(NoRDMATraffic, Note, "there is no RDMA among the %s: %s", words.Count(all.Packets, "packet"), words.List(contents))
	if all.Kinds[packet.KindIPoIB] > 0 {
		f.note("an IPoIB interface shows only the IP traffic above InfiniBand")
		return f.next("capture on the adapter itself: `ibdump -d DEVICE -i PORT -w FILE`")
	}
	f.note("hardware RDMA bypasses the kernel, so a capture on the network interface does not show it")
	return f.next("if RDMA was running, capture on the RDMA device: `ibdump-analyze live -i DEVICE -w FILE`, or `ibdump -d DEVICE`")
}
