package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var ackTimeoutTooShort = Check{
	Name: "ack-timeout-too-short", Group: Slowness, On: evidence.Recovery | evidence.Silence,
	Test: func(c *Case) Claim {
		if c.Topic == evidence.Silence {
			return claim(evidence.All(c.WaitedLongEnough().Not(), evidence.Is(c.Outcome != evidence.CutShort))).favoured(true)
		}
		return claim(c.ResponsesOnlyLate(), c.LatenessIsPlain())
	},
	Say: func(c *Case, t *Text) {
		s := c.Stall
		t.say("%v resends after %s, but answers take %s: %s resent for nothing",
			c.Sender(), lasted(s.Intervals.Min), lasted(s.Cost()), words.Count(c.Tally.Retransmitted, "packet"))
		t.suspect(c.Sender())
		t.cite(s.Retry, "sent again, too soon")
		t.cite(s.Response, "the first answer")
		t.cite(c.ResponsesOnlyLate().Witness, "shows that an earlier copy was answered too, so nothing was lost")
		if declared, known := c.Handshake.ACKTimeout(c.Role); evidence.BacksOff(s.Intervals) || known && declared.Duration() > 4*s.Cost() {
			t.variant = "adaptive"
			t.note("this is not the QP's timeout at work, but the adapter's own timer, which resends early; on ConnectX such resends together cost one retry")
			t.next("on NVIDIA adapters, turn off roce_adp_retrans_en with `mlxreg -d DEVICE --reg_name ROCE_ACCL` on %v, or find what holds the packets up; raising the QP's timeout does not help", c.Sender())
			return
		}
		const headroom = 4
		t.note("a delay of %s would use up seven retries, and end in %s", lasted(8*s.Intervals.Min), status.WCRetryExcErr.Name())
		t.next("raise the QP's timeout to %d or more (RDMA_OPTION_ID_ACK_TIMEOUT, NCCL_IB_TIMEOUT); if it is that high already, it is the adapter that resends early",
			uint8(record.NearestTimeout(headroom*s.Cost())))
	},
	Guess: func(c *Case) (string, string) {
		if c.Topic == evidence.Silence {
			return "the sender gave up too soon", "all its retries took only " + lasted(c.Stall.Cost())
		}
		return "the answers arrive, but after the sender's timeout", "from here, a late answer looks like a lost one"
	},
}
