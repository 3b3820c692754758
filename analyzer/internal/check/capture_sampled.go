package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxSampledLines bounds the pairs of hosts, and the places of drops, that are listed.
const maxSampledLines = 8

var captureSampled = Check{
	Name: "capture-sampled", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim { return when(c.Counts().Sampled > 0) },
	Say: func(c *Case, t *Text) {
		pairs, drops, hosts := c.Samples(), c.Drops(), map[packet.Addr]bool{}
		var all record.Samples
		for _, p := range pairs {
			hosts[p.Src], hosts[p.Dst] = true, true
			all.Merge(p.Samples)
		}
		if t.count = int(c.Counts().Sampled); all.Count > 0 {
			t.say("sFlow gives %s of RDMA among %s%s", words.Count(all.Count, "sample"), words.Count(len(hosts), "host"), sampledSigns(&all))
		} else {
			t.say("sFlow gives no sample of RDMA")
		}
		for i, d := range drops[:min(len(drops), maxSampledLines)] {
			if i == 0 {
				t.say("; %s", dropped(d))
			} else {
				t.note("%s", dropped(d))
			}
			suspectSwitch(d, t)
		}
		t.citeFrame(all.FatalNAKs.First, "sFlow", "a NAK that ends its connection")
		t.citeFrame(all.SequenceNAKs.First, "sFlow", "a sequence NAK, so a packet was lost or overtaken")
		t.citeFrame(all.RNRNAKs.First, "sFlow", "an RNR NAK")
		t.citeFrame(all.First, "sFlow", "the first sample")
		for _, p := range pairs[:min(len(pairs), maxSampledLines)] {
			t.note("%v to %v: %s, for about %s%s", p.Src, p.Dst, words.Count(p.Count, "sample"), words.Count(p.Packets, "packet"), sampledSigns(&p.Samples))
		}
		t.note("no gap between samples means anything, so no connection is judged by them")
		t.next("capture on a host that suffers, and give both files")
	},
}

func sampledSigns(s *record.Samples) string {
	var signs []string
	for _, sign := range []struct {
		record.Counted
		name string
	}{{s.FatalNAKs, "fatal NAK"}, {s.SequenceNAKs, "sequence NAK"}, {s.RNRNAKs, "RNR NAK"}, {s.CNPs, "CNP"}, {s.Marked, "ECN mark"}} {
		if sign.Count > 0 {
			signs = append(signs, words.Count(sign.Count, sign.name))
		}
	}
	if signs == nil {
		return ""
	}
	return ", with " + words.List(signs)
}

func dropped(d record.Drop) string {
	place := ""
	if d.Port != 0 {
		place = fmt.Sprintf(" at ifIndex %d", d.Port)
	}
	return fmt.Sprintf("switch %v says that it dropped %s%s: %s", d.Agent, words.Count(d.Count, "packet"), place, d.Reason)
}

func suspectSwitch(d record.Drop, t *Text) {
	t.Suspects = append(t.Suspects, Suspect{Address: d.Agent, Port: int(d.Port)})
	t.citeFrame(d.First, "sFlow", "a drop notification from %v", d.Agent)
}
