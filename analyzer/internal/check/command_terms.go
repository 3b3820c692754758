package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// sayBreach words a refusal that the sender brought about by going beyond what the receiver
// had said it takes, whichever way the transport refused. It reports whether this is one.
func sayBreach(c *Case, t *Text) bool {
	tooLarge, tooMany := c.Breaches()
	var b *record.Breach
	switch {
	case tooLarge != nil:
		b, t.variant = tooLarge, "larger than agreed"
		t.say("%v sent a message of %s, though %v had said that it takes %s at most", c.Sender(), inBytes(b.Value), c.Receiver(), words.Number(b.Limit))
		t.citeFrame(b.Worst, "SEND", "begins the message of %s", inBytes(b.Value))
		t.next("on %v, the %v driver must keep to the peer's receive size: update it, or lower its send size", c.Sender(), c.Service)
	case tooMany != nil:
		b, t.variant = tooMany, "more than agreed"
		t.say("%v had %s open, though %v had said that it takes %s at once, and so found no receive posted",
			c.Sender(), words.Count(b.Value, "command"), c.Receiver(), words.Number(b.Limit))
		t.citeFrame(b.Worst, "SEND", "makes %s open commands", words.Number(b.Value))
		t.next("on %v, the %v driver must keep to the peer's credits or queue size: update it, or lower its queue depth", c.Sender(), c.Service)
	default:
		return false
	}
	t.suspect(c.Sender())
	if t.citeFrame(b.Declared, "packet", "declares the limit of %s", words.Number(b.Limit)); !b.Declared.Seen() {
		t.note("%v declared the limit in the handshake's private data", c.Receiver())
	}
	t.cite(c.Stall.Signal, "refused")
	if c.Stall.Sign != record.RNR {
		t.cite(c.Stall.Response, "refused; this ends the connection")
	}
	return true
}
