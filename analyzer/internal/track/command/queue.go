package command

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// queue holds a side's commands from when they are sent until their times are final.
type queue struct {
	// ids and keys are those of open, in the same order, apart so that searching them is quick.
	ids  []uint64
	keys [][2]uint32
	open []pending
	// answered are those whose reply may yet have to be sent again, oldest first from settledUpTo.
	answered    []pending
	settledUpTo int
	mostOpen    int
	// purged is the peer's count of missed packets when the queue was last cleared of doubtful commands.
	purged uint64
	client bool
}

// pending is a command and what its times are worked out from.
type pending struct {
	record.Call
	buffers [2]ulp.Buffer
	bytes   uint32
	// replyPSN is that of the reply's last packet.
	replyPSN uint32
	// before is what the transport had lost when the command was sent.
	before delays
	missed uint64
	// transfer is the time in which its packets were passing, and serving that in which a READ had no response.
	transfer, serving time.Duration
	kind              uint8
	waits, doubtful   bool
}

// delays are the transports' running totals.
type delays struct{ lost, serverNotReady, clientNotReady time.Duration }

func (s *Side) delays(peer *Side) delays {
	d := delays{lost: s.Transport.Lost, serverNotReady: s.Transport.Refused}
	if peer != nil {
		d.lost, d.clientNotReady = d.lost+peer.Transport.Lost, peer.Transport.Refused
	}
	return d
}

// find returns the index of an open command, or -1. A nil side has none.
func (s *Side) find(id uint64) int {
	if s == nil {
		return -1
	}
	return slices.Index(s.ids, id)
}

func (q *queue) remove(i int) {
	last := len(q.open) - 1
	q.ids[i], q.keys[i], q.open[i] = q.ids[last], q.keys[last], q.open[last]
	q.ids, q.keys, q.open = q.ids[:last], q.keys[:last], q.open[:last]
}

// forget gives up a command whose reply the capture has missed.
func (s *Side) forget(i int) {
	s.kinds[s.open[i].kind].Unknown++
	s.remove(i)
}

func (s *Side) ask(peer *Side, m *ulp.Message, p *Packet) {
	s.client = s.client || !m.Backward
	if i := s.find(m.ID); i >= 0 && !s.traits.ReusesIDs {
		return // it is sent again, and the wait began with the first
	} else if i >= 0 {
		s.forget(i) // an ID is free only after its reply
	}
	if m.Identifies {
		s.description = m.Buffers[0]
	}
	kind := s.kindOf(m.Op)
	if kind < 0 || !s.makeRoom(peer) {
		s.tracker.unwatched++
		return
	}
	if p.Overdue && s.answerEarly(peer, m, p, kind) {
		return
	}
	s.ids, s.keys = append(s.ids, m.ID), append(s.keys, [2]uint32{m.Buffers[0].Key, m.Buffers[1].Key})
	s.open = append(s.open, pending{})
	c := &s.open[len(s.open)-1]
	c.Sent, c.ID, c.Op, c.Heartbeat, c.Flushes = p.Moment, m.ID, m.Op, m.Heartbeat, m.Flushes
	c.buffers, c.bytes, c.before, c.missed = m.Buffers, m.Bytes, s.delays(peer), peer.missed()
	c.kind, c.waits, c.Overdue, c.doubtful = uint8(kind), m.Waits, p.Overdue, peer.mayHaveAnswered(m.ID, p)
	s.checkDepth(peer, p)
}

// makeRoom reports whether one more command can be open.
func (s *Side) makeRoom(peer *Side) bool {
	t := s.tracker
	switch n := len(s.open); {
	case n < s.mostOpen:
		return true
	case n < freeOpen:
		s.mostOpen++
		return true
	case peer.missed() != s.purged && n >= 2*freeOpen && s.purge(peer):
		return true
	case n == maxOpen || t.slots == sharedOpen:
		return false
	}
	s.mostOpen++
	t.slots++
	return true
}

// purge forgets the commands that a sniffer's losses leave open, and which would pass for a deep queue.
// It spares as many as a working queue may hold: those sent since the oldest that was just answered.
func (s *Side) purge(peer *Side) (freed bool) {
	s.purged = peer.missed()
	for i := len(s.open) - 1; i >= 0; i-- {
		if c := &s.open[i]; !c.waits && c.missedSince(peer) > 0 && s.lastReply.Since(c.Sent) > 2*s.kinds[c.kind].Slowest.Took() {
			s.forget(i)
			freed = true
		}
	}
	return freed
}

// missedSince returns how many packets, each of which may be the reply, were not read.
func (c *pending) missedSince(peer *Side) uint32 {
	switch now := peer.missed(); {
	case c.doubtful || peer == nil:
		return record.Countless
	case peer.blind < c.Sent.Time || now == c.missed:
		return 0
	case now < c.missed: // some came after all, and others may have gone missing
		return uint32(min(now, record.Countless))
	default:
		return uint32(min(now-c.missed, record.Countless))
	}
}

// Doubt says that replies may have passed while the side was not known to be their receiver.
func (s *Side) Doubt() {
	for i := range s.open {
		s.open[i].doubtful = true
	}
	s.uncounted = true
}

// answer takes in the last packet of a reply, and reports whether its command was open.
func (s *Side) answer(peer *Side, m *message, p *Packet) bool {
	i := s.find(m.ID)
	if i < 0 {
		return false
	}
	c := &s.open[i]
	if c.buffers[0] == s.description {
		s.description = ulp.Buffer{}
	}
	if m.Kind == ulp.Interim {
		c.waits = true
		return true
	}
	if s.matched++; s.matched >= 2 {
		s.settled = true
	}
	// With this command's reply and the next command of its ID both missed, the reply is to that one.
	sameKey := p.Invalidates && (p.Key == s.keys[i][0] || p.Key == s.keys[i][1])
	if s.traits.ReusesIDs && !sameKey && c.missedSince(peer) > 0 &&
		(p.Invalidates || p.Since(c.Sent) > max(s.kinds[c.kind].Slowest.Took(), record.LongCommand)) {
		s.forget(i)
		return false
	}
	c.Status, c.replyPSN, c.transfer = m.Status, p.Sequence, c.transfer+p.Since(m.began)
	c.Overtaken = s.lastReply.Seen() && 2*s.lastReply.Since(c.Sent) > p.Since(c.Sent)
	c.Silence, s.lastReply = s.tracker.silences.longestSince(c.Sent.Time), p.Moment
	s.time(c, peer, p.Moment)
	s.answered = append(s.answered, *c)
	s.remove(i)
	s.settle(peer)
	return true
}

// time divides a command's time, with the parts that the transport proves first.
func (s *Side) time(c *pending, peer *Side, reply record.Moment) {
	c.Reply = reply
	now, left := s.delays(peer), max(c.Took(), 0)
	take := func(d time.Duration) time.Duration {
		d = min(max(d, 0), left)
		left -= d
		return d
	}
	// From one point on the path, the two sides' latencies together make a round trip.
	roundTrip := s.Transport.RoundTrip + peer.Transport.RoundTrip
	lost := now.lost - c.before.lost
	c.ServerNotReady = take(now.serverNotReady - c.before.serverNotReady)
	c.ClientNotReady = take(now.clientNotReady - c.before.clientNotReady)
	c.Network = take(s.Transport.RoundTrip + max(lost, c.transfer-c.ServerNotReady-c.ClientNotReady) + min(c.serving, roundTrip))
	c.Client = take(c.serving - roundTrip - lost - c.ClientNotReady)
	c.Server = left
}

// settle counts the answered commands whose reply has been acknowledged.
func (s *Side) settle(peer *Side) {
	const maxUnacknowledged = 16
	t := &peer.Transport
	for ; s.settledUpTo < len(s.answered); s.settledUpTo++ {
		c := &s.answered[s.settledUpTo]
		if t.Resends && !ib.PSN(c.replyPSN).Before(ib.PSN(t.Unacknowledged)) && len(s.answered)-s.settledUpTo <= maxUnacknowledged {
			break
		}
		s.add(c, s.protocol)
	}
	if 2*s.settledUpTo >= len(s.answered) {
		s.answered, s.settledUpTo = slices.Delete(s.answered, 0, s.settledUpTo), 0
	}
}

// Resend takes in the last packet of a SEND that was seen before. If it ends a reply, the command has taken until now.
func (s *Side) Resend(peer *Side, psn uint32, at record.Moment) {
	if peer = s.sameProtocol(peer); peer == nil || ib.PSN(psn).Before(ib.PSN(s.Transport.Unacknowledged)) {
		return
	}
	for i := peer.settledUpTo; i < len(peer.answered); i++ {
		if c := &peer.answered[i]; c.replyPSN == psn {
			server := c.Server
			peer.time(c, s, at)
			extra := max(0, c.Server-server) // the server had done its part
			c.Server, c.Network = c.Server-extra, c.Network+extra
		}
	}
}
