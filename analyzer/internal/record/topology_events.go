package record

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Manager is a subnet manager that gave its SMInfo. Topology.GUIDs has its port.
type Manager struct {
	GUID    ib.GUID
	History []Reading[ManagerStatus]
}

// ManagerStatus is the part that a manager plays.
type ManagerStatus struct {
	State    mad.SMState
	Priority uint8
}

// ManagerControl is a Set of SMInfo, such as a handover. Topology.Target gives its receiver.
type ManagerControl struct {
	At      Moment
	Sender  ib.GUID // of a port
	Control mad.SMControl
	Request MADRequest
}

// Sweep is a run of directed-route requests from one program on Local. A light
// sweep asks no NodeInfo, and only a master's has Sets.
type Sweep struct {
	First, Last               Moment
	Agent                     uint32 // the top half of the transaction IDs
	Requests, NodeInfos, Sets int    // each counted once, however often it was sent
}

// Notice is a trap or a report. Its resends are not listed.
type Notice struct {
	At Moment
	// Issuer is the port that had the issuer's LID at the time.
	Issuer    *Port
	IssuerLID ib.LID
	Generic   bool // if false, Trap is a device ID
	Trap      mad.Trap
	Event     mad.Event
}

// MulticastGroup is a group that the subnet administrator confirmed.
type MulticastGroup struct {
	// Reading holds the latest answer, without the fields of its member.
	Reading[mad.MCMemberRecord]
	// Members has the joins that succeeded, by port GID. One that failed is an Exchange.
	Members map[ib.GID]Membership
}

// Membership is a port's latest join, and its leave since then.
type Membership struct {
	JoinState    uint8
	Joined, Left Moment
}

// PathEnds are the two ports of a path.
type PathEnds struct{ SGID, DGID ib.GID }

// ResolvedPath is the latest record of a path, and all the answers that had one.
type ResolvedPath = Reading[mad.PathRecord]

// SubnetEvent is an entry of the timeline. One of its pointers is set.
type SubnetEvent struct {
	At      Moment
	Sweep   *Sweep
	Notice  *Notice
	Control *ManagerControl
	// With these two, Reading is the index in their History of what began here.
	Port    *Port
	Manager *Manager
	Reading int
}

// Timeline lists in order the sweeps, the notices, what managers were and did, and
// the ports that went down, came up or changed their rate.
func (t *Topology) Timeline() (events []SubnetEvent) {
	for i := range t.Sweeps {
		events = append(events, SubnetEvent{At: t.Sweeps[i].First, Sweep: &t.Sweeps[i]})
	}
	for _, notices := range [][]Notice{t.Traps, t.Reports} {
		for i := range notices {
			events = append(events, SubnetEvent{At: notices[i].At, Notice: &notices[i]})
		}
	}
	for i := range t.Controls {
		events = append(events, SubnetEvent{At: t.Controls[i].At, Control: &t.Controls[i]})
	}
	for i := range t.Managers {
		for j, r := range t.Managers[i].History {
			events = append(events, SubnetEvent{At: r.First, Manager: &t.Managers[i], Reading: j})
		}
	}
	for _, n := range t.Nodes {
		for _, p := range n.Ports {
			for j := 1; j < len(p.History); j++ {
				was, is := &p.History[j-1].Value, &p.History[j].Value
				// The far end has told already of a cable that was down while this end could not be asked.
				if is.State != mad.PortDown && is.FellFrom(*was) && p.Peer().FellBetween(p.History[j-1].Last, p.History[j].First) {
					continue
				}
				if was.Active != is.Active || is.FellFrom(*was) || was.State == mad.PortDown && is.State != mad.PortDown {
					events = append(events, SubnetEvent{At: p.History[j].First, Port: p, Reading: j})
				}
			}
		}
	}
	slices.SortStableFunc(events, func(a, b SubnetEvent) int { return cmp.Compare(a.At.Frame, b.At.Frame) })
	return events
}
