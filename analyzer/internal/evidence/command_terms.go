package evidence

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/storage"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Breaches returns the agreement that the sender broke, if that is why its SEND found no receive to fit it. At most one is not nil.
func (c *Case) Breaches() (tooLarge, tooMany *record.Breach) {
	if c.Topic&(Refusal|Silence|Recovery) == 0 || c.Connection == nil || c.Self().Commands == nil {
		return nil, nil
	}
	unfit, lacking := false, c.Topic != Refusal && c.Stall.Sign == record.RNR
	if t := c.Terminate(); t != nil {
		lacking = t.Readable && t.Cause == iwarp.NoReceive
		unfit = lacking || t.Readable && t.Cause == iwarp.MessageTooLong // siw gives one code for both
	} else if nak := c.FatalNAK(bth.NAKInvalidRequest, bth.NAKRemoteOperation); nak != nil && c.Topic == Refusal {
		unfit = nak.Request.Seen() && nak.Request.Traits().Verb == record.Send
	}
	near := func(b *record.Breach) bool {
		return b != nil && b.From <= c.Stall.End && b.To >= c.Stall.Start-int64(SlowApplication)
	}
	switch commands := c.Self().Commands; {
	case unfit && near(commands.TooLarge):
		return commands.TooLarge, nil
	case lacking && near(commands.TooMany):
		return nil, commands.TooMany
	}
	return nil, nil
}

// Unchecked is why a connection's commands could not be checked.
type Unchecked uint8

// The reasons, the one that matters most first.
const (
	Illegible Unchecked = iota // cut short, or not what the handshake pointed to
	Encrypted
	Unsupported  // a storage protocol that is not read
	Unrecognized // requests and replies, by the look of it
	uncheckedReasons
)

// UncheckedConnections are those of one reason.
type UncheckedConnections struct {
	record.Counted
	Service ulp.Service
}

// UncheckedCommands counts the capture's connections that may carry commands, and whose commands were not followed.
func (c *Case) UncheckedCommands() (by [uncheckedReasons]UncheckedConnections) {
	for _, conn := range c.At.Connections {
		if why, at := unchecked(conn); at.Seen() {
			if by[why].Add(1, at); by[why].Count == 1 {
				by[why].Service = conn.Service
			}
		}
	}
	return by
}

// unchecked returns a reason and the packet that shows it, which is not Seen if there is none.
func unchecked(c *record.Connection) (Unchecked, record.Moment) {
	const dialogue = 32 // SENDs each way; programs that use RDMA WRITEs exchange a few as well
	var sends [2]uint64
	followed := false
	for r := range c.Sides {
		side := &c.Sides[r]
		sends[r] = side.Requests.Verbs[record.Send].Messages
		switch commands := side.Commands; {
		case commands == nil:
		case commands.Sealed.Count > 0:
			return Encrypted, commands.Sealed.First
		case 2*commands.Unread.Count > sends[r]:
			return Illegible, commands.Unread.First
		default:
			followed = true
		}
	}
	switch {
	case followed || min(sends[0], sends[1]) == 0:
	case c.Service == ulp.SRP || c.Service == ulp.Lustre:
		return Unsupported, c.First
	case storage.Of(c.Service) != nil:
		return Illegible, c.First
	case c.Service == ulp.Unknown && min(sends[0], sends[1]) >= dialogue:
		return Unrecognized, c.First
	}
	return 0, record.Moment{}
}
