package rc

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// setup is a handshake that is still being followed.
type setup struct {
	*record.Handshake
	ends  [2]packet.Addr
	flows [2]*flow // by sender
	// ids are the communication IDs, where hasID says that they are known.
	ids         [2]uint32
	qps         [2]ib.QPN
	ports       [2]uint16
	hasID       [2]bool
	transaction uint64
	tunnel      uint32
	transport   bth.Transport
	service     ulp.Service
	closed      bool
	retired     bool
}

type setups struct {
	// byID has each handshake under the communication ID of either side.
	byID table[setup]
	// closing is a ring of those that have ended and may still draw a late ACK or a retransmission.
	closing [ledger.TimeWait]*setup
	next    int
	// spare is one that has left the ring, kept so that a stream of connections makes no garbage.
	spare      *setup
	handshakes slab.Slab[record.Handshake]
}

func (s *setups) hash(host packet.Addr, tunnel, id uint32) uint64 {
	return ledger.Mix(host.Lo^s.byID.seed+host.Hi*s.byID.seed, (uint64(tunnel)<<32|uint64(id))^s.byID.seed)
}

func (s *setups) hashOf(u *setup, r record.Role) uint64 { return s.hash(u.ends[r], u.tunnel, u.ids[r]) }

// owner is the side under whose ID the handshake is always found.
func (u *setup) owner() record.Role {
	if u.hasID[record.Client] {
		return record.Client
	}
	return record.Server
}

// begin starts a handshake with a message that the given side sent.
func (s *setups) begin(p *packet.Packet, at record.Moment, sender record.Role) *setup {
	u := s.spare
	if s.spare = nil; u == nil {
		u = new(setup)
	}
	*u = setup{Handshake: s.handshakes.New(), tunnel: p.Tunnel}
	u.Wire, u.Origin = record.WireOf(p), record.OriginOf(at.Frame, record.HandshakeSlot, record.Client)
	u.ends[sender], u.ends[sender.Peer()] = p.Src, p.Dst
	return u
}

// register makes the handshake findable by one side's ID. IDs are reused, so one that held it before is over.
func (t *Tracker) register(u *setup, r record.Role, id uint32) {
	if u.hasID[r] {
		return
	}
	u.ids[r], u.hasID[r] = id, true
	hash := t.setups.hashOf(u, r)
	switch old := t.setups.byID.get(hash); {
	case old == u:
		u.hasID[r] = false // a host that connects to itself has used one ID for both sides
		return
	case old != nil:
		t.retireSetup(old)
	}
	t.setups.byID.insert(hash, u)
}

// find returns the handshake in which one host has that ID and the other is its peer, and the first one's role.
func (s *setups) find(host, peer packet.Addr, tunnel, id uint32) (*setup, record.Role) {
	if u := s.byID.get(s.hash(host, tunnel, id)); u != nil {
		for _, r := range record.Roles {
			if u.hasID[r] && u.ids[r] == id && u.ends[r] == host && u.ends[r.Peer()] == peer {
				return u, r
			}
		}
	}
	return nil, record.Client
}

// findSetup returns the handshake in which the packet's receiver has that ID, and the role of its sender.
func (t *Tracker) findSetup(p *packet.Packet, receiverID uint32) (*setup, record.Role) {
	u, receiver := t.setups.find(p.Dst, p.Src, p.Tunnel, receiverID)
	return u, receiver.Peer()
}

// findSetupOfSender returns the handshake in which the packet's sender has that ID, and its role.
func (t *Tracker) findSetupOfSender(p *packet.Packet, senderID uint32) (*setup, record.Role) {
	return t.setups.find(p.Src, p.Dst, p.Tunnel, senderID)
}

func (u *setup) flowKey(sender record.Role) flowKey {
	return flowKey{u.ends[sender], u.ends[sender.Peer()], u.tunnel, u.qps[sender.Peer()]}
}

// mirrorShuffle is how far a mirror with several queues may move a packet ahead of the handshake that came before it.
const mirrorShuffle = time.Millisecond

// follows reports whether the handshake comes after the life of a flow that one of its sides sends.
func (u *setup) follows(f *flow, sender record.Role) bool {
	if ahead := u.Began().Since(f.first); ahead <= 0 || ahead > mirrorShuffle {
		return ahead > 0
	}
	if !f.requesting() && f.peer != nil {
		f, sender = f.peer, sender.Peer()
	}
	declared, known := u.FirstPSN(sender)
	return f.requesting() && known && !within(f.requests.FirstPSN, declared, lateStart)
}

// attach gives the handshake a flow for each QP number that it knows. With
// fresh set, traffic that went to those QPs before belongs to their earlier life.
func (t *Tracker) attach(u *setup, at record.Moment, fresh bool) {
	for _, r := range record.Roles {
		if u.flows[r] != nil || u.qps[r.Peer()] == 0 {
			continue
		}
		f := t.flows.find(u.flowKey(r))
		if f != nil && f.setup == u {
			continue // a QP connected to itself
		}
		// One that is already paired with the handshake's other flow is of this life, however early it came.
		ours := f != nil && f.setup == nil && f.peer != nil && f.peer.setup == u
		if f != nil && !ours && (f.setup != nil || fresh && u.follows(f, r)) {
			t.retire(f)
			f = nil
		}
		if f == nil {
			f = t.newFlow(u.flowKey(r), record.OriginOf(at.Frame, record.FlowSlot, r))
		}
		f.setup, f.role, u.flows[r] = u, r, f
	}
	f, g := u.flows[record.Client], u.flows[record.Server]
	if f == nil || g == nil || f.pairing == record.Declared {
		return
	}
	if f.peer != g {
		t.swap(f, g)
	}
	for _, end := range u.flows {
		if end.maybeNewQP != nil {
			t.releaseHeld(end)
		}
		end.pairing = record.Declared
		end.hostPair.settle(end)
	}
}

// close marks the end of a handshake. It is retired once enough others have closed after it.
func (t *Tracker) close(u *setup) {
	if u.closed {
		return
	}
	u.closed = true
	ring := &t.setups
	if oldest := ring.closing[ring.next]; oldest != nil {
		if !oldest.retired {
			t.retireSetup(oldest)
		}
		ring.spare = oldest
	}
	ring.closing[ring.next] = u
	ring.next = (ring.next + 1) % ledger.TimeWait
	ring.fetchOldest()
}
