package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var packetLoss = Check{
	Name: "packet-loss", Group: Slowness, On: evidence.Recovery | evidence.Silence, Fallback: true,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Silence { // a candidate, for as long as the next retry may get through
			return claim(evidence.All(evidence.Is(c.Outcome == evidence.CutShort), evidence.Unsure(evidence.EarlyEnd))).favoured(true)
		}
		probed := c.IWARP() && !c.Costly()
		return claim(evidence.Is(c.Retransmitted() && (!probed || c.Showed(record.Timeout).Count > 0)), c.LostOnTheWay()).noteIf(probed)
	},
	Say: func(c *Case, t *Text) {
		all, from, to := &c.Tally, c.Sender(), c.Receiver()
		out, exactOut := c.Figures(c.Role)
		home, exactHome := c.Figures(c.Role.Peer())
		timeouts := c.Showed(record.SequenceError).Count == 0
		switch t.variant = byTransport(c, "", "iWARP"); {
		case c.Stall.Incomplete:
			t.say("READ responses from %v to %v went missing", to, from)
		case all.Count == c.Showed(record.DuplicateRequest).Count:
			t.say("answers from %v failed to reach %v in time", to, from)
		case timeouts && exactOut && out.Lost == 0 && home.Lost > 0:
			t.say("answers from %v to %v went missing", to, from)
		case timeouts && (!exactHome || out.Lost == 0 || home.Lost > 0):
			t.say("requests from %v to %v, or their answers, went missing", from, to)
		default:
			t.say("packets from %v to %v went missing", from, to)
		}
		if t.say(" %s", times(all.Count)); all.Retransmitted > 0 {
			t.say(": %s resent, %s lost", words.Count(all.Retransmitted, byTransport(c, "packet", "segment")), lasted(all.Cost))
		} else {
			t.note("the retransmissions are not in the capture, so neither is what they cost")
		}
		if all.TimedOut > 0 && c.Showed(record.SequenceError).Count > 0 {
			t.note("%s of that went to timeouts, and %s to %s", lasted(all.TimedOut), lasted(all.Cost-all.TimedOut), byTransport(c, "go-back-N", "fast resends"))
		}
		if c.IWARP() && c.Showed(record.SequenceError).Count == 0 {
			t.note("TCP also resends when an acknowledgement is merely delayed, or the receiver is held up")
		}
		noteFigures(c, t)
		adviseOnLoss(c, t)
	},
	Guess: func(*Case) (string, string) { return "a packet was lost", "the next retry would then repair it" },
}

// noteFigures gives what two captures show of each direction.
func noteFigures(c *Case, t *Text) {
	for _, r := range record.Roles {
		flow, exact := c.Figures(r)
		count := words.Count(flow.Lost, "packet")
		if !exact {
			count = "about " + count
		}
		if flow.Lost > 0 {
			t.note("%s of this connection left %v and never reached %v", count, c.Sides[r].Addr, c.Sides[r.Peer()].Addr)
		}
		if flow.Lost > 0 && flow.Overtaken > 0 {
			t.note("%s more came out of order", words.Number(flow.Overtaken))
		}
	}
}

func adviseOnLoss(c *Case, t *Text) {
	switch marked, cnps := c.Congestion(c.Role); {
	case marked.Count > 0:
		t.note("the connection also saw %s and %s, which points to congestion", words.Count(marked.Count, "ECN mark"), words.Count(cnps.Count, "CNP"))
	case cnps.Count > 0:
		t.note("it also saw %s and no ECN mark; ConnectX adapters send those on loss too, so they do not show congestion", words.Count(cnps.Count, "CNP"))
	}
	if qps, outage := c.CommonOutage(); outage.Holds() {
		t.note("all %d QPs between the two hosts waited through the same time, so it was one outage and no stray loss", qps)
		if announced := c.Announced(); announced.Seen() {
			t.suspect(c.Receiver())
			t.cite(announced, "%v announces its address, as a bond does when it fails over", c.Receiver())
		}
		t.next("look for a link that went down, or a bond that failed over, at that time: `dmesg` on both hosts, and the switches' logs")
		return
	}
	if c.InfiniBand() {
		t.next("find the link that drops: `ibqueryerrors`, and `ibtracert` for the path")
		return
	}
	t.next("find the port that drops: `ethtool -S INTERFACE | grep -E 'discard|drop|crc'` on both hosts, then the switches' queue counters")
	if !c.IWARP() {
		t.next("check that DSCP %d maps to a lossless priority along the path (`dcb app show dev INTERFACE` and `dcb pfc show dev INTERFACE`)", c.Wire().DSCP())
	}
}
