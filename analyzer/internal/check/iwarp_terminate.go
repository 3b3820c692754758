package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var iwarpTerminate = Check{
	Name: "iwarp-terminate", Group: Refusals, On: evidence.Refusal, Fallback: true,
	Test: func(c *Case) Claim { return claim(evidence.Is(c.Terminate() != nil), c.RefusalIsPlain()) },
	Say: func(c *Case, t *Text) {
		term := c.Terminate()
		t.suspect(c.Receiver(), c.Sender())
		if t.say("%v terminated the connection with %v", c.Receiver(), c.Sender()); !term.Readable {
			t.say(", and the capture cut off the reason")
			t.cite(term.Event, "cut short")
			t.next("read `dmesg` on both hosts, or capture whole packets (`tcpdump -s 0`)")
			return
		}
		t.variant = term.String()
		t.say(": %v", term.Cause)
		if broken := c.Framing(); broken != nil {
			t.cite(broken.Event, "%v", broken.Fault)
		}
		citeRefusal(c, t)
		citeMPA(c, 0, t)
		receiver, open := [2]*record.MPAFrame{c.Stream.Request, c.Stream.Reply}[c.Role.Peer()], c.Stream.Sides[c.Role].OpenReads
		if receiver != nil && receiver.NegotiatesDepths() && open > int(receiver.IRD) {
			t.note("%v had %s open, and %v accepts %d (IRD)", c.Sender(), words.Count(open, "READ"), c.Receiver(), receiver.IRD)
			t.next("keep the initiator_depth of %v within the responder_resources of %v", c.Sender(), c.Receiver())
		}
		t.next("read `dmesg` on %v, whose adapter or driver sent the Terminate", c.Receiver())
	},
}

func citeTerminate(c *Case, term *record.Termination, t *Text) {
	switch m := &term.Offending; {
	case m.Seen() && m.Header.HasRead:
		t.cite(m.Event, "refused: %v", m.Header)
	case m.Seen():
		t.cite(m.Event, "refused: %v, %s", m.Header, inBytes(m.Bytes))
	case term.HasOffender:
		t.note("the Terminate quotes the message that it refuses: %v", term.Offender)
	}
	layer, errorType, code := term.Cause.Numbers()
	t.cite(term.Event, "%v (layer %d, type %d, code %d)", term.Terminate, layer, errorType, code)
	switch other := term.Cause.Swapped(); {
	case term.Swapped:
		t.note("the layer and type are swapped on the wire, as Linux's siw sends them, so Wireshark names another error")
	case term.Ambiguous:
		t.note("if %v runs Linux's siw, which swaps the layer and type, it means %q instead", c.Receiver(), other.Layer()+": "+other.String())
	}
	if op := term.Offender.Opcode; term.HasOffender && (op == iwarp.Write || op.IsSend()) {
		t.note("on iWARP a %v can complete before the peer has checked it, so %v may have seen it succeed", verbOf(op), c.Sender())
	}
}

func verbOf(op iwarp.Opcode) string {
	switch {
	case op.IsSend():
		return "SEND"
	case op == iwarp.ReadRequest:
		return "READ"
	}
	return op.String()
}
