package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// A close under outstanding work is all that is left to see of any failure whose own sign the capture missed, so this is never more than likely.
var connectionAborted = Check{
	Name: "connection-aborted", Group: Refusals, On: evidence.Silence | evidence.Refusal, Fallback: true,
	Test: func(c *Case) Claim {
		closed := evidence.Is(c.Topic == evidence.Refusal && c.IWARP() && c.Terminate() == nil)
		return claim(evidence.Any(closed, c.Abandoned()), c.Whole(), evidence.Unsure(evidence.NotOnWire))
	},
	Say: func(c *Case, t *Text) {
		request, end := c.Stall.First, c.Close()
		closer := c.Sides[end.From].Addr
		t.suspect(closer)
		if t.cite(end, "the %v closes", end.From); !c.IWARP() {
			t.say("%v disconnected while a request from %v was still unanswered", closer, c.Sender())
			t.next("read the log of %v for why it disconnected; to close cleanly, wait for all completions first", closer)
			return
		}
		outstanding := "a " + request.Name + " unfinished"
		switch side := &c.Stream.Sides[c.Role]; request.Frame {
		case side.OldestRead.Frame:
			outstanding = "a " + request.Name + " unanswered"
			t.cite(request, "never answered")
		case c.Anomalies().Pending.Frame:
			outstanding = "data undelivered"
			t.cite(request, "never acknowledged")
		default:
			t.cite(request, "stops after %s", inBytes(side.Last.Bytes))
		}
		t.variant = "iWARP"
		t.say("%v ended the connection with %s, and sent no Terminate to say why", closer, outstanding)
		t.cite(c.Stream.Reset, "the %v resets", c.Stream.Reset.From)
		t.maybe("the application exited, crashed or disconnected early", "its kernel then closes the stream")
		t.maybe("the adapter or driver met an error", "not every one sends a Terminate")
		if end.Kind == record.EventRefusal {
			t.maybe("a firewall reset the connection, or the host has restarted", "it ended with a reset and no FIN")
		}
		t.next("read the application's log and `dmesg` on %v", closer)
	},
}
