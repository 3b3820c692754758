package command

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// A server moves a command's data by RDMA WRITEs and READs, which name the command only by its buffer.

// maxReads bounds a side's open READs that are tied to commands. Adapters allow 16 or so.
const maxReads = 128

// transfer is the start of an RDMA WRITE.
type transfer struct {
	key     uint32
	address uint64
	began   record.Moment
}

// read is an RDMA READ for a command.
type read struct {
	token uint32
	id    uint64
	since int64
	begun bool
}

// owner returns the index of the open command whose buffer holds an address, or -1. A nil side has none.
func (s *Side) owner(key uint32, address uint64) int {
	if s == nil {
		return -1
	}
	for i, keys := range s.keys {
		if keys[0] != key && keys[1] != key {
			continue
		}
		if b := &s.open[i].buffers; b[0].Holds(key, address) || b[1].Holds(key, address) {
			return i
		}
	}
	return -1
}

func (s *Side) spend(i int, d time.Duration) {
	if i >= 0 {
		s.open[i].transfer += d
	}
}

func (s *Side) nameData(peer *Side, i int) {
	if i >= 0 && s.Recognized(peer) {
		s.tracker.describe("for " + ulp.Label(s.protocol, peer.open[i].Op, peer.open[i].ID))
	}
}

// BeginWrite takes in the first packet of an RDMA WRITE.
func (s *Side) BeginWrite(peer *Side, key uint32, address uint64, at record.Moment) {
	if s.writing = (transfer{key, address, at}); s.tracker.Naming {
		s.nameData(peer, s.sameProtocol(peer).owner(key, address))
	}
}

// EndWrite takes in its last packet.
func (s *Side) EndWrite(peer *Side, at record.Moment) {
	if w := &s.writing; w.began.Seen() && w.began.Frame != at.Frame {
		peer.spend(s.sameProtocol(peer).owner(w.key, w.address), at.Since(w.began))
	}
	s.writing.began = record.Moment{}
}

// Read takes in an RDMA READ request. The token is any number by which its responses can be told.
func (s *Side) Read(peer *Side, key uint32, address uint64, token uint32, at record.Moment) {
	i := s.sameProtocol(peer).owner(key, address)
	if i < 0 {
		return
	}
	if len(s.reads) == maxReads {
		s.reads = slices.Delete(s.reads, 0, 1)
	}
	if s.reads = append(s.reads, read{token: token, id: peer.ids[i], since: at.Time}); s.tracker.Naming {
		s.nameData(peer, i)
	}
}

// ReadData takes in a response to one of the side's READs.
func (s *Side) ReadData(peer *Side, token uint32, last bool, at record.Moment) {
	n := slices.IndexFunc(s.reads, func(r read) bool { return r.token == token })
	previous := s.lastServed
	if s.lastServed = at.Time; n < 0 {
		return
	}
	r := &s.reads[n]
	if r.begun && !last {
		return
	}
	if i := s.sameProtocol(peer).find(r.id); i >= 0 && peer.open[i].Sent.Time <= r.since {
		// READs are served in order, so the wait behind another is part of the transfer.
		c, turn := &peer.open[i], at.Time
		if !r.begun {
			turn = max(r.since, previous)
		}
		c.transfer, c.serving = c.transfer+time.Duration(turn-r.since), c.serving+time.Duration(at.Time-turn)
	}
	if r.since, r.begun = at.Time, true; last {
		s.reads = slices.Delete(s.reads, 0, n+1)
	}
}
