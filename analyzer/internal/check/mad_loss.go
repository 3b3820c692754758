package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var madLoss = Check{
	Name: "mad-loss", Group: TheFabric, On: evidence.Subnet,
	Test: func(c *Case) Claim {
		if loss, loses := c.LosesMADs(); loses.Holds() {
			return claim(loses, loss.CableAlone())
		}
		return when(false)
	},
	Say: func(c *Case, t *Text) {
		l, _ := c.LosesMADs()
		beginCable(c, t)
		t.count = l.Resent.Count
		t.say("%s loses packets: %s of the %s across it had to be sent again",
			cable(c.Site.Port), words.Number(l.Resent.Count), words.Count(l.Asked, "management request"))
		t.citeFrame(l.Resent.First, "SMP", "the first that is not answered in time")
		t.citeFrame(l.Resent.Last, "SMP", "the last")
		if l.OthersAsked > 0 {
			t.say(", and %s of the other %s", words.Number(l.OthersResent), words.Number(l.OthersAsked))
		} else {
			t.maybe("the requester does not wait long enough", "every request crosses this link, so there is none to compare with")
		}
		if n := l.Exit.Sent.Unanswered.Count; n > 0 {
			t.note("%s more never got an answer", words.Number(n))
		}
		if l.Rival != nil {
			t.maybe(cable(l.Rival)+" is the one", "most of those requests cross it too")
			t.suspectPorts(l.Rival)
		}
		if far := l.Exit.Peer(); !l.Beyond && far != nil {
			t.maybe(far.Node.String()+" is too busy to answer", "all of those requests were for that node, and SMPs have no flow control")
		}
		t.next("read both ends' counters, first with `perfquery %s`; if symbol or receive errors rise, reseat or replace the cable", portByLID(c.Site.Port))
	},
}
