package subnet

import (
	"cmp"
	"slices"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// addSMP takes in a response. One with an error still shows its route.
func (s *survey) addSMP(m message) {
	var (
		node     mad.NodeInfo
		name     mad.NodeDescription
		port     mad.PortInfo
		extended mad.MellanoxPortInfo
		manager  mad.SMInfo
		info     *mad.NodeInfo
	)
	data := m.smp.Data
	if m.Result() == 0 && m.Attribute == mad.AttrNodeInfo && node.UnmarshalBinary(data) == nil {
		info = &node
	}
	entry := s.responder(m, info)
	if entry == nil || m.Result() != 0 {
		return
	}
	switch a := m.Attribute; {
	case a == mad.AttrNodeDescription && name.UnmarshalBinary(data) == nil:
		rename(entry.Node, name, m.at)
	case a == mad.AttrSwitchInfo:
		entry.Node.Type = cmp.Or(entry.Node.Type, mad.NodeSwitch)
	case a == mad.AttrPortInfo && port.UnmarshalBinary(data) == nil:
		s.addPortInfo(s.selected(entry, uint8(m.Modifier)), &port, m.at)
	case a == mad.AttrMellanoxPortInfo && extended.UnmarshalBinary(data) == nil:
		if p := s.selected(entry, uint8(m.Modifier)); p != nil {
			p.FDR10 = extended.FDR10Active
		}
	case a == mad.AttrSMInfo && manager.UnmarshalBinary(data) == nil:
		s.addManager(entry, &manager, m.at)
	}
}

// responder returns the port that a response came from.
func (s *survey) responder(m message, info *mad.NodeInfo) *record.Port {
	switch {
	case m.Class == mad.ClassSMPDirected:
		return s.trace(m, info)
	case info == nil:
		return s.portOfLID(m.from)
	}
	p := s.addressed(s.identify(s.live(s.LIDs[m.from]), info))
	if p != nil && s.live(s.LIDs[m.from]) != p {
		p = s.claimLID(p, m.from, 0)
	}
	return p
}

// selected returns the port that a request's number means. Except at a switch, 0 is the one that it entered by.
func (s *survey) selected(entry *record.Port, number uint8) *record.Port {
	if number == 0 && !entry.Node.MayForward() {
		return entry
	}
	return s.port(entry.Node, number)
}

func rename(n *record.Node, name mad.NodeDescription, at record.Moment) {
	if !n.Named.Seen() || n.Name != string(name) {
		n.FormerName, n.Name, n.Named = n.Name, string(name), at
	}
}

func (s *survey) addPortInfo(p *record.Port, info *mad.PortInfo, at record.Moment) {
	if p == nil {
		return
	}
	status := record.PortStatus{
		State: info.State, Physical: info.PhysicalState,
		Enabled:   record.LinkRate{Width: info.LinkWidthEnabled, Speed: info.LinkSpeedEnabled, Extended: info.LinkSpeedExtEnabled},
		Supported: record.LinkRate{Width: info.LinkWidthSupported, Speed: info.LinkSpeedSupported, Extended: info.LinkSpeedExtSupported},
	}
	if info.State != mad.PortDown {
		status.Active = record.LinkRate{Width: info.LinkWidthActive, Speed: info.LinkSpeedActive, Extended: info.LinkSpeedExtActive}
		status.MTU = info.NeighborMTU
	}
	// At a switch's other ports these fields are reserved.
	if p.Number == 0 || !p.Node.MayForward() {
		// Until the manager arms it, a port may still have a LID that is now another's.
		if p.Number == 0 || info.State >= mad.PortArmed || info.State == mad.PortInitializing && s.LIDs[info.LID] == nil {
			p = s.claimLID(p, info.LID, info.LMC)
		}
		p.CapabilityMask = info.CapabilityMask
		status.LID, status.MasterSMLID, status.MKeyViolations = info.LID, info.MasterSMLID, info.MKeyViolations
	}
	if status.State == mad.PortNoChange { // a switch's plain port 0 need have none
		return
	}
	if status.FellFrom(p.Status().Value) {
		p.Downs++
	}
	p.History = appendReading(&s.budget, p.History, reading(status, at))
}

// addSet takes in what a manager gives away of itself.
func (s *survey) addSet(m message, e *record.Exchange) {
	var (
		port    mad.PortInfo
		manager mad.SMInfo
		sender  *record.Port
	)
	outward := e.Routing == record.RoutedOutward
	if outward {
		sender = s.Local.Port(e.Path[0])
	}
	switch a := m.Attribute; {
	case a == mad.AttrSMInfo && manager.UnmarshalBinary(m.smp.Data) == nil:
		s.addManager(sender, &manager, m.at)
		s.Controls = appendEvent(&s.budget, controls, s.Controls,
			record.ManagerControl{At: m.at, Sender: manager.GUID, Control: mad.SMControl(m.Modifier), Request: e.MADRequest})
	case a == mad.AttrPortInfo && outward && port.UnmarshalBinary(m.smp.Data) == nil && port.MasterSMLID != 0:
		s.masterLID, s.masterAt = port.MasterSMLID, m.at
	case (a == mad.AttrLinearForwardingTable || a == mad.AttrMulticastForwardingTable) && sender != nil && sender.LID == 0:
		// A tool may set a port too, but only the master sets routes.
		s.claimLID(sender, s.masterLID, 0)
	}
}

// addManager takes in an SMInfo. p is the manager's port, if that is known.
func (s *survey) addManager(p *record.Port, info *mad.SMInfo, at record.Moment) {
	if info.GUID == 0 {
		return
	}
	if p = s.addressed(p); p != nil && p.GUID == 0 {
		s.claimGUID(p, info.GUID)
	}
	i := slices.IndexFunc(s.Managers, func(m record.Manager) bool { return m.GUID == info.GUID })
	if i < 0 {
		if i = len(s.Managers); !s.admits(managers, i) {
			return
		}
		s.Managers = append(s.Managers, record.Manager{GUID: info.GUID})
	}
	m := &s.Managers[i]
	m.History = appendReading(&s.budget, m.History, reading(record.ManagerStatus{State: info.State, Priority: info.Priority}, at))
}

func (s *survey) addCounters(m message) {
	const allPorts = 0xFF // a sum, which names no port
	var c mad.PortCounters
	if c.DecodeFromBytes(m.Payload, gopacket.NilDecodeFeedback) != nil || c.PortSelect == allPorts {
		return
	}
	p := s.portOfLID(m.from)
	if p != nil {
		p = s.selected(p, c.PortSelect)
	}
	if p == nil {
		return
	}
	p.Errors = appendReading(&s.budget, p.Errors, reading(record.PortErrors{
		record.SymbolErrors:             c.SymbolErrors,
		record.LinkErrorRecoveries:      uint16(c.LinkErrorRecoveries),
		record.LinkDowned:               uint16(c.LinkDowned),
		record.RcvErrors:                c.RcvErrors,
		record.RcvRemotePhysicalErrors:  c.RcvRemotePhysicalErrors,
		record.RcvSwitchRelayErrors:     c.RcvSwitchRelayErrors,
		record.XmitDiscards:             c.XmitDiscards,
		record.XmitConstraintErrors:     uint16(c.XmitConstraintErrors),
		record.RcvConstraintErrors:      uint16(c.RcvConstraintErrors),
		record.LocalLinkIntegrityErrors: uint16(c.LocalLinkIntegrityErrors),
		record.ExcessiveBufferOverruns:  uint16(c.ExcessiveBufferOverruns),
		record.VL15Dropped:              c.VL15Dropped,
	}, m.at))
}
