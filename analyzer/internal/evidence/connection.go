package evidence

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Unused returns the packet that established a connection on which nothing followed, and for how long. Else the packet is not Seen.
func (c *Case) Unused() (established record.Event, idle time.Duration) {
	switch h, st := c.Handshake, c.Stream; {
	case h != nil && c.Witness(record.Client).Packets+c.Witness(record.Server).Packets == 0 && h.Saw(record.REP):
		established = c.Message(record.RTU)
	case st != nil && st.Reply != nil && st.Termination == nil && c.Peer().Requests.Anomalies.Open == nil &&
		!slices.ContainsFunc(st.Sides[:], func(s record.StreamSide) bool { return !s.InStep || s.First.Seen() }):
		established = st.Reply.Event
	default:
		return established, 0
	}
	return established, c.since(established.Time)
}

// HarmlesslyLate returns the packets of a side that came out of order and were accepted.
func (c *Case) HarmlesslyLate() (record.Role, record.Counted) {
	for _, r := range record.Roles {
		if a := c.Witness(r).Requests.Anomalies; a.Late.Count > 0 && a.Retransmitted == 0 {
			return r, a.Late
		}
	}
	return 0, record.Counted{}
}

// Congested returns a side whose packets were marked, or drew CNPs. ConnectX adapters
// also send a CNP for each gap, so those count only if they outnumber the NAKs.
func (c *Case) Congested() (record.Role, bool) {
	for _, r := range record.Roles {
		if marked, cnps := c.Congestion(r); marked.Count > 0 || cnps.Count > 2*c.Witness(r).Requests.Anomalies.SequenceNAKs.Count {
			return r, true
		}
	}
	return 0, false
}

// SurvivedFraming returns a broken MPA frame that did not end the stream, and its sender, or nil.
func (c *Case) SurvivedFraming() (record.Role, *record.FramingFault) {
	for _, r := range record.Roles {
		if !c.IWARP() {
			break
		}
		if side := c.job.side(c.views, c.views.Witness[r], r); side.Framing() != nil && side.streamRefusalCase() == nil {
			return r, side.Framing()
		}
	}
	return 0, nil
}

// Confirmed reports whether the captures show the connection working, which the mere absence of faults does not.
func Confirmed(v *join.Views) bool {
	for _, r := range record.Roles {
		view := v.Witness[r]
		requests := view.Sides[r].Requests
		// Every TCP segment acknowledges something, so only progress counts.
		if s := view.Stream; s == nil && requests.Responses > 0 || s != nil && (s.Reply != nil || s.Established() && requests.EverAcked()) {
			return true
		}
	}
	h := v.Setup.Handshake
	return h != nil && (h.Saw(record.RTU) || h.Saw(record.DREP) || h.Saw(record.REJ))
}

// RetransmissionUnacknowledged reports whether a side sent a request again for which the captures show no response.
func RetransmissionUnacknowledged(v *join.Views) bool {
	return slices.ContainsFunc(record.Roles[:], func(r record.Role) bool {
		requests := v.Witness[r].Sides[r].Requests
		return requests.Anomalies.Retransmitted > 0 && (requests.Responses == 0 || requests.Anomalies.Pending.Marks&record.MarkResent != 0)
	})
}
