package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// It is certain only where nothing that would name the cause can have been missed.
var noResponse = Check{
	Name: "no-response", Group: Silences, On: evidence.Silence | evidence.Pending | evidence.Closing, Fallback: true,
	Test: func(c *Case) Claim {
		seen := evidence.Proven(c.Stall.Retries > 0, evidence.TooFew)
		return claim(evidence.Is(c.Outcome != evidence.Recovered), c.RetriesRanOut(), seen, c.Unheeded(), c.SawStart(), c.Whole()).noteIf(c.Probing())
	},
	Say: func(c *Case, t *Text) {
		s := c.Stall
		if c.Outcome == evidence.CutShort {
			sayCutShort(c, t)
			return
		}
		switch t.variant = byTransport(c, "", "iWARP"); {
		case c.Topic == evidence.Closing:
			t.say("%v did not answer a %s from %v", c.Receiver(), byTransport(c, "disconnect request", "FIN"), c.Sender())
		case s.Retries == 0 && s.Missing:
			t.say("data from %v did not reach this point in %s, though what followed it did", c.Sender(), lasted(s.Cost()))
			t.cite(s.LastSignal, "the receiver still lacks what belongs before it")
		case s.Retries == 0 && c.IWARP():
			t.say("%v received a %s from %v, and no complete answer came in %s", c.Receiver(), s.First.Name, c.Sender(), lasted(s.Cost()))
			t.cite(s.First, "delivered and acknowledged; %s open", words.Count(c.Stream.Sides[c.Role].OpenReads, "request"))
		case s.Retries == 0:
			t.say("%s did not answer a request, and a retry count of 0 allowed no second attempt", target(c))
			t.cite(c.Message(record.REQ), "retry count 0")
			t.next("set retry_count to 7 in rdma_conn_param")
		case s.Missing:
			t.say("PSN %v from %v does not reach this point, though later packets do", s.First.PSN(), c.Sender())
		case !c.NeverAnswered():
			t.say("%s stopped answering %v", target(c), c.Sender())
		case c.SawStart().Holds() && c.Whole().Holds():
			t.say("%s never answered %v", target(c), c.Sender())
		default:
			t.say("%s does not answer %v", target(c), c.Sender())
		}
		if s.Retries > 0 {
			t.say(": %s in %s", words.Count(s.Retries, "retry"), lasted(s.Cost()))
		}
		if t.say(", and the packets do not tell why"); c.PeerSinglesOut() {
			t.suspect(c.Receiver())
		}
		citeOtherTraffic(c, t)
		adviseOnSilence(c, t)
	},
}

func sayCutShort(c *Case, t *Text) {
	s := c.Stall
	if t.variant = "cut short"; s.Retries+s.Signals == 0 {
		t.say("the capture has no response to a request from %v to %s, and no retry of it", c.Sender(), target(c))
		t.note("the sniffer may have missed the response, or the capture ends before the sender's timer does")
		return
	}
	t.say("%v had to retry a request to %s, and the capture does not show whether it got through", c.Sender(), target(c))
	t.next("capture for longer, until the sender gets through or gives up")
}

func adviseOnSilence(c *Case, t *Text) {
	z := c.Sizes()
	switch alive := c.HostAlive().Holds() || c.ReachableByIP().Holds(); {
	case z.Suspicious.Truth != evidence.No && c.Oversize(z).Holds():
		probeSize(c, z, t)
	case c.IWARP():
		t.next("on %v, try `ping %v`; check `ip link` and `dmesg` on both, and any firewall that forgets idle connections", c.Sender(), c.Receiver())
	case alive && c.Peer().QP != 0:
		t.next("on %v, `rdma res show qp` should list lqpn %d in state RTS; the first error is in that side's log", c.Receiver(), uint32(c.Peer().QP))
	case c.InfiniBand():
		t.next("check the path with `ibtracert`, and both ports with `ibstat` and `ibqueryerrors`")
	default:
		t.next("on %v, try `ping%s %v` and `ib_write_bw%s` to it; check `rdma link` and `dmesg` on both", c.Sender(), inClass(c, "-Q "), c.Receiver(), inClass(c, "--tclass="))
	}
}
