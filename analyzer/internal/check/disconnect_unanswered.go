package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

// The work was done, so this is a warning at most. If the capture does not show that, the DREQs may be only the effect of a dead path.
var disconnectUnanswered = Check{
	Name: "disconnect-unanswered", Group: SettingUp, On: evidence.Closing,
	Test: func(c *Case) Claim {
		k := claim(evidence.All(evidence.Is(c.Outcome != evidence.Recovered), c.TransferEnded()), c.SawStart(), c.Persists())
		k.AtMost = Warning
		return k
	},
	Say: func(c *Case, t *Text) {
		s, closer, peer := c.Stall, c.Sender(), c.Receiver()
		if t.variant = byTransport(c, "", "iWARP"); s.Answered {
			t.say("the answers of %v to a disconnect do not reach %v", peer, closer)
			t.cite(s.Response, "sent, and ignored")
			checkWay(c, peer, closer, t)
			return
		}
		t.say("%v did not answer a %s from %v, sent %s", peer, byTransport(c, "disconnect request", "FIN"), closer, times(s.Retries+1))
		t.suspect(peer)
		t.maybe("the peer or the path to it is down", "nothing came back")
		if !c.IWARP() {
			t.maybe("the peer's application has not reacted", "Linux sends the DREP only once it calls rdma_disconnect or destroys the ID")
		}
		t.next("on %v, check that the process is alive, and `rdma res show cm_id` for the connection that it may still hold", peer)
	},
}
