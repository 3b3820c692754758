package iwarp

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/command"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// commands is the state of a stream's storage protocol.
type commands struct {
	// sides are both nil until one is recognised.
	sides [2]*command.Side
	tries uint8
}

// followCommands hands a segment to the tracker of commands, before a READ that it answers is retired.
func (s *stream) followCommands(e *record.Event, f *iwarp.FPDU, starts, overdue bool) {
	legible := f.Opcode.IsSend() && f.Offset == 0 && f.Length > 0
	if s.commands.sides[e.From] == nil && (!legible || !s.recognize(e.From, f)) {
		return
	}
	own, peer := s.commands.sides[e.From], s.commands.sides[e.From.Peer()]
	switch reads := &s.sides[e.From.Peer()].reads; {
	case f.Opcode.IsSend() && (f.Length > 0 || f.Offset > 0):
		s.updateCommands(s.event.Time)
		p := command.Packet{
			Moment: e.Moment, Head: ulp.Head{Bytes: f.Head, Size: int(f.Length)}, First: f.Offset == 0, Last: f.Last,
			Key: f.STag, Invalidates: f.Opcode.Invalidates(), Overdue: overdue,
		}
		if !own.Send(peer, &p) {
			s.commands.release()
		}
	case f.HasRead:
		own.Read(peer, f.Read.SourceSTag, f.Read.SourceOffset, e.Sequence, e.Moment)
	case f.Opcode == iwarp.ReadResponse && reads.size > 0:
		peer.ReadData(own, reads.at(0).Sequence, f.Last, e.Moment)
	case f.Opcode == iwarp.Write:
		if starts {
			own.BeginWrite(peer, f.STag, f.Offset, e.Moment)
		}
		if f.Last {
			own.EndWrite(peer, e.Moment)
		}
	}
	// A message that waited behind a gap is read with a later packet, which it does not describe.
	if name := s.owner.Commands.TakeName(); name != "" && e.Frame == s.event.Frame && s.commandName == "" {
		s.commandName = name
	}
}

func (s *stream) recognize(from record.Role, f *iwarp.FPDU) bool {
	c, t := &s.commands, &s.owner.Commands
	if c.tries == 2*command.MaxTries {
		return false
	}
	c.tries++
	own := t.Recognize(s.service, ulp.Head{Bytes: f.Head, Size: int(f.Length)})
	if own == nil {
		return false
	}
	if c.sides[from], c.sides[from.Peer()] = own, t.Partner(own); c.sides[from.Peer()] == nil {
		c.release()
		return false
	}
	for r, frame := range [2]*record.MPAFrame{s.request, s.reply} {
		if frame != nil && !frame.Cut {
			c.sides[r].Promise(ulp.TermsOf(s.service, [2]ulp.Stage{ulp.Request, ulp.Reply}[r], frame.Private))
		}
	}
	return true
}

func (c *commands) release() {
	c.sides[record.Client].Release()
	c.sides[record.Server].Release()
	c.sides = [2]*command.Side{}
}

// gap notes that messages of a side may have gone by unread. A segment can hold any number.
func (c *commands) gap(from record.Role, at int64) {
	if side := c.sides[from]; side != nil {
		side.Illegible(record.Countless, at)
	}
}

// updateCommands tells both sides what TCP knows.
func (s *stream) updateCommands(now int64) {
	for r, side := range s.commands.sides {
		t, rec := &side.Transport, s.sides[r].recovery
		if t.RoundTrip = s.sides[r].requests.Latency.Min; rec == nil {
			continue
		}
		if t.Lost, t.Refused = rec.Delays(); rec.ended != nil {
			t.Lost += rec.ended.Cost()
		}
		if rec.open != nil {
			t.Lost += time.Duration(now - rec.open.Start)
		}
		if rec.ZeroWindow != nil {
			t.Refused += time.Duration(now - rec.ZeroWindow.Start)
		}
	}
}

// describeCommands adds to a connection what became of its commands.
func (s *stream) describeCommands(c *record.Connection) {
	sides := s.commands.sides
	for r, side := range sides {
		if side != nil && !s.reader.InStep(iwarp.Side(r)) {
			sides[r] = side.Blinded(c.Last.Time)
		}
	}
	c.SetCommands(sides[record.Client].Record(sides[record.Server]), sides[record.Server].Record(sides[record.Client]))
}
