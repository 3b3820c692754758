package check

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"

var pathMTUMismatch = Check{
	Name: "path-mtu-mismatch", Group: Refusals, On: evidence.Refusal,
	Test: func(c *Case) Claim {
		_, known := c.ReceiversMTU()
		return claim(c.WrongSize(), known, c.RefusalIsPlain())
	},
	Say: func(c *Case, t *Text) {
		nak := c.Anomalies().FatalNAK
		t.say("%v sends packets with %d bytes of payload, and %v is set to another path MTU", c.Sender(), nak.Request.Payload, c.Receiver())
		t.suspect(c.Sender(), c.Receiver())
		citeRefusal(c, t)
		if theirs, _ := c.ReceiversMTU(); theirs != 0 {
			t.note("the other side's path MTU is %d", theirs)
		} else {
			t.citeSample(nak.Key.Last, "accepted: %d bytes of payload", nak.Key.Last.Payload)
			t.note("the receiver's own MTU is not on the wire; smaller WRITEs worked, and the first of this size was refused")
		}
		t.next("give both QPs the same path_mtu: the smaller active_mtu of the two in `ibv_devinfo`")
	},
	Guess: func(*Case) (string, string) {
		return "the receiver's path MTU is another", "no packet this large was seen to be accepted"
	},
}
