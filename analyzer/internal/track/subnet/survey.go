package subnet

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// message is an intact MAD. Its class says whether smp or sa is its own.
type message struct {
	*mad.MAD
	smp      *mad.SMP
	sa       *mad.SA
	from, to ib.LID
	at       record.Moment
}

// survey reads what MADs say of the subnet. A response needs no request to be
// believed, so a capture that drops packets loses only what they held.
type survey struct {
	graph
	transfers   map[transfer]*mad.Reassembler
	memberCount int
	// masterLID is from the latest response of the SA, or PortInfo that the local node set.
	masterLID ib.LID
	masterAt  record.Moment
}

// addRequest takes in each copy of a request.
func (s *survey) addRequest(m message, e *record.Exchange) {
	if e.Routing == record.RoutedOutward {
		s.expect(e.Path)
		s.addToSweep(m, e.Request.Count > 1)
	}
	switch {
	case e.Request.Count > 1:
	case m.Attribute == mad.AttrNotice && m.Method == mad.MethodTrap && m.Class.IsSMP():
		s.addNotice(&s.Traps, m.smp.Data, m.at)
	case m.Attribute == mad.AttrNotice && m.Method == mad.MethodReport && m.Class == mad.ClassSA:
		s.addNotice(&s.Reports, m.sa.Data, m.at)
	case m.Method == mad.MethodSet && m.Class.IsSMP():
		s.addSet(m, e)
	}
	s.settle()
}

func (s *survey) addResponse(m message) {
	switch {
	case m.Class.IsSMP():
		s.addSMP(m)
	case m.Result() != 0:
	case m.Class == mad.ClassSA:
		s.masterLID, s.masterAt = m.from, m.at
		s.addRecords(m)
	case m.Class == mad.ClassPerformance && m.Attribute == mad.AttrPortCounters:
		s.addCounters(m)
	}
	s.settle()
}

// close takes in an exchange that has ended, or is to be forgotten.
func (s *survey) close(e *record.Exchange) {
	var target *record.Node
	if e.Routing != record.RoutedByLID {
		target = s.Target(&e.MADRequest)
	} else if p := s.live(s.PortOf(e.To)); p != nil {
		target = p.Node
	}
	tally(&s.Topology, e, target)
	if e.Class == mad.ClassSA && e.Attribute == mad.AttrMCMemberRecord && e.Response.Seen() && !e.Failed() {
		s.addMembership(e)
	}
}

const (
	// sweepGap is longer than a subnet manager waits to resend, and shorter than it waits between sweeps.
	sweepGap = time.Second
	// sweepsAtOnce is how many programs may sweep together and be told apart.
	sweepsAtOnce = 4
)

// addToSweep takes in an outward request. A discovery starts with the NodeInfo of
// the neighbour, and a light sweep with a SwitchInfo after a pause. Sets belong to
// the discovery before them, however long the routes took to work out.
func (s *survey) addToSweep(m message, resent bool) {
	var sweep *record.Sweep
	agent := uint32(m.TransactionID >> 32)
	for i := max(0, len(s.Sweeps)-sweepsAtOnce); i < len(s.Sweeps); i++ {
		if s.Sweeps[i].Agent == agent {
			sweep = &s.Sweeps[i]
		}
	}
	_, hops, _ := m.Route()
	sets, discovers := m.Method == mad.MethodSet, m.Attribute == mad.AttrNodeInfo
	goesOn := sweep != nil && (m.at.Since(sweep.Last) < sweepGap || sets && sweep.NodeInfos > 0)
	switch {
	case m.Attribute == mad.AttrSMInfo: // managers poll each other at any time
		return
	case resent && goesOn:
		sweep.Last = m.at
		return
	case resent, !goesOn && !discovers && m.Attribute != mad.AttrSwitchInfo:
		return
	case !goesOn || discovers && hops == 1:
		s.Sweeps = appendEvent(&s.budget, sweeps, s.Sweeps, record.Sweep{First: m.at, Agent: agent})
		sweep = &s.Sweeps[len(s.Sweeps)-1]
	}
	sweep.Last = m.at
	if sweep.Requests++; sets {
		sweep.Sets++
	} else if discovers {
		sweep.NodeInfos++
	}
}

func (s *survey) addNotice(list *[]record.Notice, data []byte, at record.Moment) {
	var n mad.Notice
	if n.UnmarshalBinary(data) != nil {
		return
	}
	notice := record.Notice{At: at, IssuerLID: n.IssuerLID, Generic: n.Generic, Trap: n.Trap}
	notice.Event, _ = n.Event()
	if count := len(*list); list == &s.Reports && count > 0 {
		// One report goes to every subscriber.
		if last := &s.Reports[count-1]; last.Trap == notice.Trap && last.Event == notice.Event && at.Since(last.At) < time.Second {
			return
		}
	}
	notice.Issuer = s.portOfLID(n.IssuerLID)
	*list = appendEvent(&s.budget, notices, *list, notice)
}
