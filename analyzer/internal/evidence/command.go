package evidence

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// commandCase returns the case of the oldest command that was delivered and whose reply is overdue, or nil.
func (c *Case) commandCase() (oldest *Case) {
	if c.Commands == nil {
		return nil
	}
	for i := range c.Commands.Open {
		command, sender := &c.Commands.Open[i], record.Server
		if command.FromClient {
			sender = record.Client
		}
		sent := event(record.Moment{Frame: record.Ref(command.Frame), Time: command.Time}, "SEND")
		side := c.job.side(c.views, c.View, sender)
		hung := side.about(Command, &record.Stall{Layer: record.Command, Start: sent.Time, First: sent})
		switch hung.Command = command; {
		case !hung.overdue() || !hung.delivered(sent) || hung.ownHoleSince(sender.Peer(), sent.Time):
		case oldest == nil:
			oldest = hung.judged()
		default:
			oldest.Tally.Count++
		}
	}
	return oldest
}

// delivered reports whether a request has been acknowledged. It goes by order, since PSNs wrap within seconds.
func (c *Case) delivered(request record.Event) bool {
	pending := c.Anomalies().Pending
	return request.Before(c.Requests().Progress) && (!pending.Seen() || request.Before(pending.Moment))
}

// ownHoleSince reports whether requests of this very side are known to be missing from some time on.
func (c *Case) ownHoleSince(sender record.Role, t int64) bool {
	side := &c.Sides[sender]
	unseen := side.Requests.Packets == 0 && side.Requests.Responses > 0 && c.Stream == nil
	return unseen || slices.ContainsFunc(side.Requests.Anomalies.Holes, func(h record.Hole) bool { return h.To >= t })
}

// ReplyAbsent is whether a reply to the command would be in the capture.
func (c *Case) ReplyAbsent() Fact { return c.wholeSince(c.Role.Peer(), c.Stall.Start) }

// ReplyCouldPass is whether the silent side could still have been heard. RC reports a dead path within
// the time that a command is given. TCP does not, so there it takes a later packet, or a capture at that side.
func (c *Case) ReplyCouldPass() Fact {
	s, p := c.Stall, c.path()
	watched := p.AtReceiver.Connection != nil && p.Covers(s.Start+int64(s.Cost())/2)
	return Proven(!c.IWARP() || watched || c.Peer().Last.Time-s.Start >= int64(SlowApplication), Elsewhere)
}
