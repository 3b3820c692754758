package command

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Sniffers and mirrors take the two directions from separate queues, so a reply may be captured before its command.

const (
	// maxEarly bounds the replies that wait for their commands.
	maxEarly = 32
	// A reply may be ahead by longSkew if its command's acknowledgement was ahead too, and else by shortSkew.
	shortSkew, longSkew = time.Millisecond, 100 * time.Millisecond
)

// stray is a reply that matched no command.
type stray struct {
	id     uint64
	status uint32
	at     record.Moment
}

func (s *Side) stray(r stray) {
	if s.strays++; len(s.early) == maxEarly {
		s.lastDropped, s.early = s.early[0].at, slices.Delete(s.early, 0, 1)
	}
	s.early = append(s.early, r)
}

// justSent returns the index of a recent stray with an ID, or -1. A nil side has none.
func (s *Side) justSent(id uint64, now record.Moment, skew time.Duration) int {
	if s == nil || len(s.early) == 0 || now.Since(s.early[len(s.early)-1].at) > skew {
		return -1
	}
	return slices.IndexFunc(s.early, func(r stray) bool { return r.id == id && now.Since(r.at) <= skew })
}

// mayHaveAnswered reports whether the side's reply to a new command may have passed already.
func (s *Side) mayHaveAnswered(id uint64, p *Packet) bool {
	if s == nil || !p.Overdue {
		return s.justSent(id, p.Moment, shortSkew) >= 0
	}
	recent := func(t int64) bool { return t != 0 && time.Duration(p.Time-t) <= longSkew }
	return recent(s.lastDropped.Time) || recent(s.blind)
}

// answerEarly counts a command whose acknowledgement and reply were both captured before it. It cannot be timed.
func (s *Side) answerEarly(peer *Side, m *ulp.Message, p *Packet, kind int) bool {
	i := peer.justSent(m.ID, p.Moment, longSkew)
	if i < 0 {
		return false
	}
	call := record.Call{Sent: p.Moment, Reply: peer.early[i].at, ID: m.ID, Op: m.Op, Status: peer.early[i].status}
	s.kinds[kind].count(&pending{Call: call, bytes: m.Bytes}, s.protocol)
	s.matched, s.lastReply, s.uncounted = s.matched+1, call.Reply, true
	peer.early, peer.strays = slices.Delete(peer.early, i, i+1), peer.strays-1
	return true
}
