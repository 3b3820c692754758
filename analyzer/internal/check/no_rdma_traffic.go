package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var noRDMATraffic = Check{
	Name: "no-rdma-traffic", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim {
		counts := c.Counts()
		return when(counts.RDMA() == 0 && !c.OnlyAsksForNeighbors())
	},
	Say: func(c *Case, t *Text) {
		counts := c.Counts()
		if counts.Packets == 0 {
			t.say("the capture holds no packets at all")
			t.next("check the device and port (`ibdump-analyze devices`), and that traffic ran while the capture did")
			return
		}
		var contents []string
		for _, k := range []struct {
			kind packet.Kind
			name string
		}{
			{packet.KindIPoIB, "IPoIB"}, {packet.KindTCP, "TCP"}, {packet.KindUDP, "UDP"}, {packet.KindNeighbor, "ARP or ND"},
			{packet.KindICMP, "ICMP"}, {packet.KindPause, "pause"}, {packet.KindSFlow, "sFlow"}, {packet.KindMalformed, "malformed"},
			{packet.KindUnknownLink, "of an unsupported link type"}, {packet.KindOther, "other"},
		} {
			if n := counts.Kinds[k.kind]; n > 0 {
				contents = append(contents, words.Number(n)+" "+k.name)
			}
		}
		if t.say("there is no RDMA among the %s: %s", words.Count(counts.Packets, "packet"), words.List(contents)); counts.Kinds[packet.KindIPoIB] > 0 {
			t.note("an IPoIB interface shows only the IP traffic above InfiniBand")
			t.next("capture on the adapter itself: `ibdump -d DEVICE -i PORT -w FILE`")
			return
		}
		if wrapping, common := c.Wrapping(); common {
			t.say("; most have %v, and what is inside that is not decoded", wrapping)
			t.next("if that is a mirror's or a tunnel's wrapping, capture without it, or cut it off with `editcap -C`")
			return
		}
		t.note("hardware RDMA bypasses the kernel, so a capture on the network interface does not show it")
		t.next("if RDMA was running, capture on the RDMA device: `ibdump-analyze live -i DEVICE -w FILE`, or `ibdump -d DEVICE`")
	},
}
