package subnet

import (
	"cmp"
	"encoding/binary"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// transfer tells one table's RMPP segments from another's.
type transfer struct {
	to ib.LID
	id uint64
}

// addRecords takes in a response of the subnet administrator, or a segment of one.
func (s *survey) addRecords(m message) {
	if m.Method == mad.MethodDeleteResp {
		return
	}
	if rmpp := &m.sa.RMPP; rmpp.Active && rmpp.Type == mad.RMPPData {
		key := transfer{m.to, m.TransactionID}
		if s.transfers[key] == nil {
			if len(s.transfers) == maxTransfers {
				clear(s.transfers)
			}
			put(&s.transfers, key, new(mad.Reassembler))
		}
		if joined := s.transfers[key].Add(m.sa); joined != nil {
			s.addRecord(m.Attribute, joined, m.at)
		}
		if rmpp.Last {
			delete(s.transfers, key)
		}
	}
	for data := range m.sa.Records() {
		s.addRecord(m.Attribute, data, m.at)
	}
}

func (s *survey) addRecord(a mad.Attribute, data []byte, at record.Moment) {
	var (
		node    mad.NodeRecord
		port    mad.PortInfoRecord
		sw      mad.SwitchInfoRecord
		link    mad.LinkRecord
		manager mad.SMInfoRecord
		path    mad.PathRecord
		member  mad.MCMemberRecord
	)
	switch {
	case a == mad.AttrNodeRecord && node.UnmarshalBinary(data) == nil:
		p := s.addressed(s.identify(s.live(s.LIDs[node.LID]), &node.NodeInfo))
		if p != nil {
			rename(s.claimLID(p, node.LID, p.LMC).Node, node.Description(), at)
		}
	case a == mad.AttrPortInfoRecord && port.UnmarshalBinary(data) == nil:
		s.addPortInfo(s.portAt(port.LID, port.Port), &port.PortInfo, at)
	case a == mad.AttrSwitchInfoRecord && sw.UnmarshalBinary(data) == nil:
		if p := s.portOfLID(sw.LID); p != nil {
			p.Node.Type = cmp.Or(p.Node.Type, mad.NodeSwitch)
		}
	case a == mad.AttrLinkRecord && link.UnmarshalBinary(data) == nil:
		s.connect(s.portAt(link.FromLID, link.FromPort), s.portAt(link.ToLID, link.ToPort))
	case a == mad.AttrSMInfoRecord && manager.UnmarshalBinary(data) == nil:
		s.addManager(s.portOfLID(manager.LID), &manager.SMInfo, at)
	case a == mad.AttrPathRecord && path.UnmarshalBinary(data) == nil:
		s.addPath(&path, at)
	case a == mad.AttrMCMemberRecord && member.UnmarshalBinary(data) == nil:
		s.addGroup(member, at)
	}
}

// portAt returns a port of the node that has a LID.
func (s *survey) portAt(lid ib.LID, number uint8) *record.Port {
	if p := s.portOfLID(lid); p != nil {
		return s.selected(p, number)
	}
	return nil
}

func guidOf(gid ib.GID) ib.GUID { return ib.GUID(binary.BigEndian.Uint64(gid[8:])) }

// sameSubnet is false of a destination that is a group, or whose LID is a router's.
func sameSubnet(a, b ib.GID) bool { return [8]byte(a[:]) == [8]byte(b[:]) }

func (s *survey) addPath(path *mad.PathRecord, at record.Moment) {
	if !unicast(path.SLID) || path.DLID == 0 {
		return
	}
	if s.associate(path.SLID, guidOf(path.SGID)); sameSubnet(path.SGID, path.DGID) {
		s.associate(path.DLID, guidOf(path.DGID))
	}
	ends := record.PathEnds{SGID: path.SGID, DGID: path.DGID}
	putWithin(&s.budget, paths, &s.Paths, ends, record.ResolvedPath{Value: *path, Copies: s.Paths[ends].Joined(once(at))})
}

func (s *survey) addGroup(r mad.MCMemberRecord, at record.Moment) {
	if !r.MLID.IsMulticast() {
		return
	}
	group := s.Groups[r.MGID]
	if group == nil {
		group = new(record.MulticastGroup)
		putWithin(&s.budget, groups, &s.Groups, r.MGID, group)
	}
	r.PortGID, r.JoinState, r.ProxyJoin = ib.GID{}, 0, false
	group.Value, group.Copies = r, group.Joined(once(at))
}

// addMembership takes in a join or a leave that succeeded.
func (s *survey) addMembership(e *record.Exchange) {
	group, gid := s.Groups[e.MGID], e.Member.PortGID
	if group == nil || e.Method != mad.MethodSet && e.Method != mad.MethodDelete {
		return
	}
	m, known := group.Members[gid]
	if !known {
		if !s.admits(members, s.memberCount) {
			return
		}
		s.memberCount++
	}
	if e.Method == mad.MethodSet {
		m.JoinState, m.Joined, m.Left = m.JoinState|e.Member.JoinState, e.Response, record.Moment{}
	} else if m.JoinState &^= e.Member.JoinState; m.JoinState == 0 {
		m.Left = e.Response
	}
	put(&group.Members, gid, m)
}
