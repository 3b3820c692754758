package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// View is one vantage point's record of a connection. The zero View is none.
type View struct {
	*track.Connection
	At *track.Snapshot
}

// Subject is one connection, as every capture saw it. All its views agree on which side is the client.
type Subject struct {
	// Setup is the view that shows most of the handshake.
	Setup View
	// From is, for each side, the view nearest to it, by which its requests are judged.
	From [2]View
	// Far sets what each side sent beside what the other end received.
	Far [2]Far
	// Accompanied is set if other captures saw the same traffic, though perhaps not this connection.
	Accompanied bool
	Clocks      Clocks
}

// SeenOnce returns the subject for a connection that one vantage point saw.
func SeenOnce(v View) Subject { return Subject{Setup: v, From: [2]View{v, v}} }

// requester is one side of a connection in one view, with its requests.
type requester struct {
	View
	subject *Subject
	role    track.Role
	*track.Requests
}

func (s *Subject) requester(r track.Role) requester {
	v := s.From[r]
	return requester{View: v, subject: s, role: r, Requests: v.Sides[r].Requests}
}

// troubled returns the side's requester, or nil if nothing about its requests is out of the ordinary.
func (s *Subject) troubled(r track.Role) *requester {
	if s.From[r].Sides[r].Requests.Untroubled() {
		return nil
	}
	return new(s.requester(r))
}

func (q *requester) self() *track.Side { return &q.Sides[q.role] }
func (q *requester) peer() *track.Side { return &q.Sides[q.role.Peer()] }

// sender and receiver are the hosts' addresses.
func (q *requester) sender() packet.Addr   { return q.self().Addr }
func (q *requester) receiver() packet.Addr { return q.peer().Addr }

// target names the QP that the requests go to.
func (q *requester) target() string {
	if q.peer().QP == 0 {
		return q.receiver().String()
	}
	return q.receiver().String() + " QP " + q.peer().QP.String()
}

// out and back are what all QPs did between the two hosts, in each direction.
func (q *requester) out() record.Route  { return q.At.Routes[q.Route(q.role)] }
func (q *requester) back() record.Route { return q.At.Routes[q.Route(q.role.Peer())] }

// quietSince returns how long the capture went on after m.
func (v View) quietSince(m record.Moment) time.Duration { return time.Duration(v.At.Now - m.Time) }

func (v View) onEthernet() bool { return v.Fabric() != packet.InfiniBand }

// sceneOf places a finding about what one side sent.
func (v View) sceneOf(sender track.Role) scene {
	wire := &v.Sides[sender].Wire
	return scene{
		from: v.Sides[sender].Addr, to: v.Sides[sender.Peer()].Addr, port: v.Sides[track.Server].Port,
		dscp: wire.DSCP(), hasDSCP: wire.Fabric == packet.RoCEv2,
	}
}

// finding begins a finding about the side's requests.
func (q *requester) finding(check Name, severity Severity, format string, args ...any) *Finding {
	f := newFinding(check, severity, format, args...)
	f.scene = q.sceneOf(q.role)
	return f
}

// total sums one count over the files of a vantage point.
func total(v *track.Snapshot, of func(*track.Census) record.Counted) (sum record.Counted) {
	for i := range v.Files {
		sum.Merge(of(&v.Files[i]))
	}
	return sum
}
