package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var noListener = Check{
	Name: "no-listener", Group: SettingUp, On: evidence.Rejection,
	Test: func(c *Case) Claim { return claim(c.NothingListens()).noteIf(triesSMBsOtherPort(c)) },
	Say: func(c *Case, t *Text) {
		refusal, server := c.Stall.Response, c.Receiver()
		t.suspect(server)
		switch h := c.Handshake; {
		case c.NotMPA().Holds():
			t.variant = "not MPA"
			t.say("what listens on %s at %v does not speak iWARP", service(c), server)
			t.cite(refusal, "the answer is no MPA reply")
			t.next("on %v, `ss -tlnp 'sport = %d'` names the program; set it to use RDMA, or connect to the port that does", server, c.Peer().Port)
			return
		case c.IWARP():
			t.variant = "iWARP"
			t.cite(refusal, "refused by the server's TCP, or by a firewall that rejects")
			t.note(onlyThePort)
		case h.Datagram:
			t.cite(refusal, "status 1, %v", h.Status)
		default:
			t.cite(refusal, "reason 8, %v; the server's kernel sent it, so the network is fine", h.Reason)
		}
		if triesSMBsOtherPort(c) {
			t.say("nothing listens on %s at %v, which is usual: a Linux client tries port 445 next", service(c), server)
			return
		}
		if c.Outcome == evidence.Recovered {
			t.say("nothing listened yet on %s at %v; a later attempt was accepted", service(c), server)
			t.next("start the server before its clients, or let them retry")
			return
		}
		t.say("nothing listens on %s at %v", service(c), server)
		t.next("on %v, `rdma res show cm_id` lists the RDMA listeners (`ss` does not); check that the service runs, and its address and port", server)
	},
	Guess: func(c *Case) (string, string) {
		if c.IWARP() {
			return "a plain TCP service has the port", "it would close on bytes that it does not understand"
		}
		return "nothing listens there", "the capture cut off the reason"
	},
}

// triesSMBsOtherPort reports whether the client asks for SMB Direct's iWARP port on another transport, as Linux does first.
func triesSMBsOtherPort(c *Case) bool { return !c.IWARP() && c.Peer().Port == 5445 }

const onlyThePort = "only the port says that this was iWARP: plain TCP would look the same"
