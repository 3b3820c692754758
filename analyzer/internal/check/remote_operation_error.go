package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

var remoteOperationError = Check{
	Name: "remote-operation-error", Group: Refusals, On: evidence.Refusal,
	Test: func(c *Case) Claim {
		return claim(evidence.Is(c.FatalNAK(bth.NAKRemoteOperation) != nil), c.RefusalIsPlain())
	},
	Say: func(c *Case, t *Text) {
		t.say("%s could not carry out %s from %v", target(c), refused(c), c.Sender())
		t.suspect(c.Receiver())
		citeRefusal(c, t)
		if request := c.Stall.First; request.Seen() && request.Traits().Verb == record.Send {
			t.say(": the receive that it had posted was at fault")
			if request.Size > c.Requests().Delivered || !request.Traits().Starts {
				t.maybe("the receive buffer is too small", "Soft-RoCE reports that in this way")
			}
			t.maybe("the receive has a bad L_Key, or its memory is not writable", "the receiver would see %s", spell(status.WCLocProtErr))
		} else {
			t.maybe("the receiver's adapter could not reach the memory", "an IOMMU or GPUDirect fault does this")
		}
		t.next("the cause is on %v: read its first failed completion, and `dmesg | grep -iE 'dmar|iommu'`", c.Receiver())
	},
}
