package check

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var portErrors = Check{
	Name: "port-errors", Group: TheFabric, On: evidence.Subnet,
	Test: func(c *Case) Claim {
		_, loses := c.LosesMADs()
		stray := c.OnlyStrayErrors()
		// A note must not stand in for a loss that is a fault.
		return when(len(c.RisingErrors())+len(c.ErrorTraps()) > 0 && (!stray || !loses.Holds())).noteIf(stray)
	},
	Say: func(c *Case, t *Text) {
		rises, traps, p := c.RisingErrors(), c.ErrorTraps(), c.Site.Port
		if len(rises) > 0 {
			p = rises[0].Port
		}
		t.variant = c.Site.Port.String()
		t.suspectPorts(evidence.CableEnds(p)...)
		if own := slices.DeleteFunc(slices.Clone(rises), func(r evidence.Rise) bool { return r.Port != p }); len(own) > 0 {
			t.say("%v counted %s in %s", p, listRises(own), lasted(own[0].To.Since(own[0].From)))
			t.citeFrame(own[0].From, "PortCounters", "before")
			t.citeFrame(own[0].To, "PortCounters", "after")
			if len(own) < len(rises) {
				t.note("the other end counted %s", listRises(rises[len(own):]))
			}
		} else {
			t.say("%s passed a threshold of errors %s", cable(p), times(len(traps)))
		}
		if len(traps) > 0 {
			citeTrap(t, traps[0], "%v", traps[0].Trap)
		}
		if far := p.Peer(); far != nil {
			t.note("its cable leads to %v", far)
		}
		noteCable(c, t, false, false, true)
		if len(traps) > 0 || slices.ContainsFunc(rises, func(r evidence.Rise) bool { return r.Counter != record.XmitDiscards }) {
			t.next("reseat or clean the cable; clear the counters with `perfquery -R %s`, and replace it if they rise again", portByLID(p))
		} else {
			t.next("a port discards what has waited too long, or exceeds the next hop's MTU: look for a stuck or slow receiver behind it")
		}
	},
}

var counterNouns = map[record.PortCounter]string{
	record.SymbolErrors: "symbol error", record.LinkErrorRecoveries: "link error recovery", record.RcvErrors: "receive error",
	record.LocalLinkIntegrityErrors: "link integrity error", record.ExcessiveBufferOverruns: "buffer overrun", record.XmitDiscards: "discarded packet",
}

func listRises(rises []evidence.Rise) string {
	var parts []string
	for _, r := range rises {
		parts = append(parts, words.Count(r.By, counterNouns[r.Counter]))
	}
	return words.List(parts)
}
