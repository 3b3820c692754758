package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var receiverNotReady = Check{
	Name: "receiver-not-ready", Group: Refusals, On: evidence.Silence | evidence.Recovery | evidence.Refusal,
	Test: func(c *Case) Claim {
		switch s := c.Stall; {
		case c.Topic == evidence.Refusal:
			return claim(c.Terminated(lacksReceive), c.RefusalIsPlain())
		case s.Sign == record.ZeroWindow && c.Outcome == evidence.Recovered:
			return when(c.Costly())
		case s.Sign == record.ZeroWindow: // the capture may have missed the packet that opened it
			return claim(evidence.Is(true), evidence.Proven(s.LastSignal.Since(s.Signal.Moment) > evidence.Noticeable, evidence.Missed))
		}
		// A few RNR NAKs that clear are normal.
		return claim(c.NotReady()).noteIf(c.Outcome == evidence.Recovered && c.Requests().Packets > 0 && !c.Costly())
	},
	Say: func(c *Case, t *Text) {
		switch t.suspect(c.Receiver()); {
		case c.Topic == evidence.Refusal:
			sayNoReceive(c, c.Terminate(), t)
		case c.IWARP():
			sayZeroWindow(c, t)
		default:
			sayRNR(c, t)
		}
	},
}

func lacksReceive(t *record.Termination) bool {
	return (t.Cause == iwarp.NoReceive || t.Cause == iwarp.MessageTooLong) && (!t.HasOffender || t.Offender.Queue == 0)
}

func sayRNR(c *Case, t *Text) {
	s, nak := c.Stall, c.NotReady().Witness
	timer, origin := nak.Syndrome.RNRTimer(), ""
	if timer == 0 {
		origin = ", the rdma_cm default and the longest"
	}
	verb, paging := c.NeedsNoReceive()
	switch {
	case paging:
		t.say("%s was not ready for a %v, which needs no receive", target(c), verb)
	case c.Outcome == evidence.Recovered:
		t.say("%v posted receives late for QP %v", c.Receiver(), c.Peer().QP)
	default:
		t.say("%v had no receive posted for QP %v", c.Receiver(), c.Peer().QP)
	}
	if t.count = s.Signals; c.Outcome == evidence.Recovered {
		t.count = max(int(c.Anomalies().RNRNAKs.Count), c.Tally.Count)
		t.say(": %s cost %s", words.Count(t.count, "RNR NAK"), lasted(c.Tally.Cost))
	} else {
		sayRefusals(c, t)
	}
	t.cite(nak, "wait %s (timer code %d%s)", lasted(timer.Duration()), uint8(timer), origin)
	if paging {
		t.variant = "paging"
		t.note("on-demand paging answers a page fault in this way")
		t.next("on %v, pin or prefetch the memory; on NVIDIA adapters, `rdma statistic show mr` counts the faults", c.Receiver())
		return
	}
	t.next("on %v, post receives before accepting, and repost them as they complete", c.Receiver())
	if timer.Duration() >= evidence.Noticeable {
		t.next("set min_rnr_timer to 12 (0.64 ms) with ibv_modify_qp there, so that a miss costs less")
	}
}

// sayRefusals tells how RNR NAKs that never cleared came to an end.
func sayRefusals(c *Case, t *Text) {
	s, grant := c.Stall, [2]record.Step{record.Client: record.REP, record.Server: record.REQ}[c.Role]
	allowed, known := c.Allowed()
	last := "refusal " + words.Number(s.Signals)
	switch ranOut := c.RetriesRanOut().Holds(); {
	case ranOut && known:
		last += fmt.Sprintf("; the %v allowed %s", grant, words.Count(allowed, "retry"))
		t.cite(c.Message(grant), "RNR retry count %d, for the %v's sends", allowed, c.Role)
	case ranOut:
		last += "; the sender does not try again"
	case c.Outcome == evidence.CutShort:
		t.say(", and the capture ends before it shows whether a retry gets through")
	case c.RetriesForever().Holds():
		t.say(", and the sender was still waiting after %s", lasted(s.Cost()))
		last += "; RNR retry 7 means for ever"
	}
	if s.LastSignal.Frame != s.Signal.Frame {
		t.cite(s.LastSignal, "%s", last)
	}
}

func sayZeroWindow(c *Case, t *Text) {
	s := c.Stall
	t.variant = "window"
	if t.cite(s.Signal, "the window shuts"); c.Outcome == evidence.Recovered {
		t.say("%v held up %v with a shut TCP window %s, for %s in all", c.Receiver(), c.Sender(), times(c.Tally.Count), lasted(c.Tally.Cost))
		t.cite(s.Response, "open again, %s later", lasted(s.Cost()))
	} else {
		t.say("%v stopped taking data from %v: its TCP window has been shut for %s", c.Receiver(), c.Sender(), lasted(s.Cost()))
		t.cite(s.LastSignal, "still shut, %s later", lasted(s.LastSignal.Since(s.Signal.Moment)))
	}
	t.note("some adapters hold a SEND until a receive is posted, and then stop reading; a host that is short of CPU does the same")
	t.next("on %v, check that receives are posted and completions polled, and that the application is running", c.Receiver())
}

func sayNoReceive(c *Case, term *record.Termination, t *Text) {
	t.variant = term.Cause.String()
	citeRefusal(c, t)
	switch {
	case term.Cause == iwarp.MessageTooLong:
		t.say("a SEND from %v was too long for the receive that %v had posted", c.Sender(), c.Receiver())
	case term.Swapped:
		t.say("%v had no receive posted, or too small a one, for a SEND from %v, and ended the connection", c.Receiver(), c.Sender())
		t.note("siw gives this code in both cases")
	default:
		t.say("%v had no receive posted for a SEND from %v, and ended the connection", c.Receiver(), c.Sender())
	}
	if term.Cause == iwarp.NoReceive {
		if term.HasOffender && term.Offender.MSN > 1 {
			t.note("%s had been accepted before", words.Count(term.Offender.MSN-1, "SEND"))
		}
		t.next("on %v, post receives before accepting, and keep enough posted: iWARP does not retry a SEND", c.Receiver())
	}
	if term.Cause == iwarp.MessageTooLong || term.Swapped {
		t.next("on %v, post receives that are as large as the peer's largest SEND", c.Receiver())
	}
}
