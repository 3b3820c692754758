package command

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// terms are what a side has said that it takes, and how it kept to its peer's.
type terms struct {
	ulp.Terms
	sizeGiven, depthGiven record.Moment
	tooLarge, tooMany     *record.Breach
	// description is where the side has asked an NVMe controller to describe itself.
	description ulp.Buffer
	// uncounted is set once the open commands may include some that were answered.
	uncounted bool
	// deepest is the most that were open before that.
	deepest int
}

// Promise gives the side the terms that it declared in the handshake.
func (s *Side) Promise(t ulp.Terms) { s.Terms = t }

// declaration is a limit and the packet that gave it.
type declaration struct {
	limit uint32
	at    record.Moment
}

// AwaitsDescription reports whether the peer's WRITEs are to be passed to WriteData. A nil side does not.
func (s *Side) AwaitsDescription() bool { return s != nil && s.description.Length > 0 }

// WriteData takes in the part of the side's current WRITE that begins at an offset.
// A target's controllers may differ, so the greatest capsule size counts, and none that has no room for data:
// that is what its discovery controller declares.
func (s *Side) WriteData(peer *Side, hosts record.HostPair, data []byte, offset uint64, at record.Moment) {
	const bareCommand = 64
	w, t := &s.writing, s.tracker
	if !w.began.Seen() || !peer.description.Holds(w.key, w.address) {
		return
	}
	size := ulp.CapsuleSize(data, w.address-peer.description.Address+offset)
	if size > max(bareCommand, t.capsules[hosts].limit) && len(t.capsules) < maxCapsules {
		if t.capsules == nil {
			t.capsules = map[record.HostPair]declaration{}
		}
		t.capsules[hosts] = declaration{size, at}
	}
}

// Inherit gives an NVMe target's side the capsule size that its host declared on an earlier connection: the admin queue.
func (s *Side) Inherit(hosts record.HostPair) {
	if d, ok := s.tracker.capsules[hosts]; ok && s.traits.Service == ulp.NVMe {
		s.MaxReceive, s.sizeGiven = d.limit, d.at
	}
}

// declare takes in the terms in a message. Credits may be lowered while commands are on their way, so the greatest count.
func (s *Side) declare(m *ulp.Message, at record.Moment) {
	if m.MaxReceive != 0 {
		s.MaxReceive, s.sizeGiven = m.MaxReceive, at
	}
	if m.MaxOpen > s.MaxOpen {
		s.MaxOpen, s.depthGiven = m.MaxOpen, at
	}
}

func (s *Side) checkSize(peer *Side, size uint32, at record.Moment) {
	if peer != nil && peer.MaxReceive != 0 && size > peer.MaxReceive {
		breach(&s.tooLarge, size, peer.MaxReceive, at, peer.sizeGiven)
	}
}

func (s *Side) checkDepth(peer *Side, p *Packet) {
	s.uncounted = s.uncounted || p.Overdue
	if peer != nil && peer.blind != 0 && peer.missed() != 0 {
		return
	}
	s.deepest = max(s.deepest, len(s.open))
	if open := uint32(len(s.open)); peer != nil && !s.uncounted && peer.MaxOpen != 0 && open > peer.MaxOpen {
		breach(&s.tooMany, open, peer.MaxOpen, p.Moment, peer.depthGiven)
	}
}

func breach(kept **record.Breach, value, limit uint32, at, declared record.Moment) {
	if *kept == nil {
		*kept = &record.Breach{From: at.Time}
	}
	b := *kept
	if b.To = at.Time; value > b.Value {
		b.Value, b.Limit, b.Worst, b.Declared = value, limit, at, declared
	}
}
