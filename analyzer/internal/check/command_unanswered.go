package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// commandPatience is longer than a working disk or file server takes, and a third of Linux's NVMe timeout.
const commandPatience = 10 * time.Second

// commandUnanswered holds if the transport acknowledged a command, and its reply is long overdue.
func commandUnanswered(s *Subject) *Finding {
	return overdueCommand(s.Setup, func(sender track.Role, c *ulp.Command) bool {
		r := s.Setup.Sides[sender].Requests
		return r.Worked() && ib.PSN(c.Sequence).Before(r.Acked)
	})
}

// overdueCommand reports the oldest overdue command that was delivered.
func overdueCommand(v View, delivered func(sender track.Role, c *ulp.Command) bool) *Finding {
	if v.Commands == nil {
		return nil
	}
	end, closed := v.At.Now, v.Closed()
	if closed.Seen() {
		end = closed.Time
	}
	var f *Finding
	for i := range v.Commands.Open {
		c := &v.Commands.Open[i]
		sender := track.Server
		if c.FromClient {
			sender = track.Client
		}
		wait := time.Duration(end - c.Time)
		switch {
		case wait < max(commandPatience, 2*v.Commands.Slowest) || !delivered(sender, c):
		case f != nil:
			f.Occurrences++
		default:
			silent := v.Sides[sender.Peer()].Addr
			f = newFinding(CommandUnanswered, Error, "%v received a command (%s) and did not reply in %s; the network is not at fault",
				silent, c.Name, lasted(wait))
			f.scene, f.Cost, f.Stalled = v.sceneOf(sender), wait, !closed.Seen()
			f.Symptom = "there is no RDMA error: the sender's " + v.Service.String() + " layer times out"
			f.citeFrame(record.Moment{Frame: record.Ref(c.Frame), Time: c.Time}, "SEND", "%s, delivered and acknowledged", c.Name)
			f.citeFrame(closed, "DREQ", "the connection is closed, %s later", lasted(wait))
			f.next("look at %v: `dmesg`, the state of its backing storage, and the stacks of the serving threads", silent)
		}
	}
	if f != nil && v.Commands.Answered > 0 {
		f.note("%s had been answered, the slowest in %s", words.Count(v.Commands.Answered, "command"), lasted(v.Commands.Slowest))
	}
	return f
}
