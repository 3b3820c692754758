package subnet

import (
	"encoding"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var (
	toLeaf = route{1, 5}
	toHost = toLeaf.then(2, 1)
)

// small has met a leaf at LID 2, and a host at LID 7 on its port 2.
func small() *script {
	s := new(script)
	s.meet(toLeaf, mad.NodeSwitch, 0x20, "leaf")
	s.portInfo(toLeaf, 0, mad.PortActive, 2)
	s.portInfo(toLeaf, 2, mad.PortActive, 0)
	s.meet(toHost, mad.NodeAdapter, 0x70, "host")
	s.portInfo(toHost, 1, mad.PortActive, 7)
	return s
}

func TestLookups(t *testing.T) {
	s := small()
	s.get(toHost, mad.AttrPortInfo, 0, &mad.PortInfo{State: mad.PortActive, LID: 8, LMC: 2})
	s.exchange(toLeaf.then(3, 0), mad.MethodGet, mad.AttrNodeInfo, 0, 4, nil)
	topology := s.topology(t)
	for lid, want := range map[ib.LID]string{2: "leaf[0]", 7: "nothing", 8: "host[1]", 11: "host[1]", 12: "nothing"} {
		expect(t, "LID "+lid.String(), label(topology.PortOf(packet.AddrOfLID(lid))), want)
	}
	expect(t, "a GID", label(topology.PortOf(packet.AddrOfGID(ib.GID{0xFE, 0x80, 15: 0x70}))), "host[1]")
	expect(t, "a group's GID", label(topology.PortOfGID(ib.GID{0xFF, 0x12, 15: 0x70})), "nothing")
	for path, want := range map[string]string{
		"\x01\x02": "leaf[2] host[1]", "\x01\x03": "leaf[3] nothing", "\x01\x03\x01": "nothing nothing",
		"\x01\x02\x01": "nothing nothing", "": "nothing nothing",
	} {
		exit, entry := topology.Follow(path)
		expect(t, "a route", label(exit)+" "+label(entry), want)
	}
	expect(t, "unanswered", topology.LIDs[2].Node.Port(3).Sent.Unanswered.Count, 1)
}

func TestRequestsAreCountedOnEveryCableOfTheirRoute(t *testing.T) {
	s := small()
	s.exchange(toHost, mad.MethodGet, mad.AttrPKeyTable, 0, 3, new(mad.PKeyTable))
	s.exchange(toHost, mad.MethodGet, mad.AttrPKeyTable, 1, 2, nil)
	s.exchange(toLeaf, mad.MethodGet, mad.AttrPKeyTable, 1, 1, nil)
	counts := func(m record.MADTraffic) []uint64 {
		return []uint64{uint64(m.Answered.Count), m.Resent.Count, m.Unanswered.Count, m.Open.Count}
	}
	for range 2 { // a snapshot changes nothing
		topology := s.topology(t)
		expect(t, "the first cable", counts(topology.Links[0].Traffic()), []int{8, 1, 1, 1})
		expect(t, "the host's cable", counts(topology.Links[1].Traffic()), []int{4, 1, 1, 0})
		expect(t, "the leaf", counts(topology.LIDs[2].Node.Asked), []int{4, 0, 0, 1})
	}
}

func TestANodeMetInThreeWaysBecomesOne(t *testing.T) {
	s := new(script)
	s.counters(9, mad.PortCounters{PortSelect: 4, SymbolErrors: 1})
	left, right := toLeaf.then(7, 1).then(2, 7), toLeaf.then(8, 1).then(2, 8)
	s.get(left, mad.AttrSwitchInfo, 0, new(mad.SwitchInfo))
	s.portInfo(left, 4, mad.PortActive, 0)
	s.portInfo(right, 4, mad.PortDown, 0)
	expect(t, "nodes at first", len(s.topology(t).Nodes), 7)
	s.meet(left, mad.NodeSwitch, 0x90, "far")
	s.meet(right, mad.NodeSwitch, 0x90, "far")
	s.portInfo(right, 0, mad.PortActive, 9)
	s.counters(9, mad.PortCounters{PortSelect: 4, SymbolErrors: 6})
	topology := s.topology(t)
	p := topology.NodeGUIDs[0x90].Port(4)
	rise, _, _ := p.Rise(record.SymbolErrors)
	expect(t, "nodes, links, downs and rise", []int{len(topology.Nodes), len(topology.Links), p.Downs, int(rise)}, []int{5, 5, 1, 5})
}

func TestLoops(t *testing.T) {
	s := small()
	round := toLeaf
	for range maxHops - 1 {
		round = round.then(3, 4)
		s.meet(round, mad.NodeSwitch, 0x20, "leaf")
	}
	s.get(toLeaf.then(6, 6), mad.AttrNodeInfo, 0, &mad.NodeInfo{Type: mad.NodeSwitch, NodeGUID: 0x20, LocalPort: 6})
	s.meet(toLeaf.then(5, 1), mad.NodeAdapter, 0x10, "here")
	topology := s.topology(t)
	expect(t, "cables", cables(topology), "[here[1]-leaf[5] leaf[2]-host[1] leaf[3]-leaf[4]]")
	expect(t, "the local node", topology.Local.Name, "here")
}

func TestAHostThatMovesOrIsReplaced(t *testing.T) {
	s := small()
	s.portInfo(toLeaf, 2, mad.PortDown, 0)
	down := s.at
	expect(t, "down since", s.topology(t).LIDs[7].Link().DownSince(), down)
	s.meet(toLeaf.then(3, 1), mad.NodeAdapter, 0x70, "host")
	s.meet(toHost, mad.NodeAdapter, 0x80, "new")
	s.portInfo(toHost, 1, mad.PortActive, 7)
	topology := s.topology(t)
	moved := topology.GUIDs[0x70]
	expect(t, "peers", label(moved.Links[0].Other(moved))+label(moved.Peer()), "leaf[2]leaf[3]")
	expect(t, "latest", []bool{moved.Links[0].Latest(), moved.Links[1].Latest()}, "[false true]")
	expect(t, "the old port then", moved.Links[0].Other(moved).StatusAt(moved.Links[1].Identified.First).Value.State, mad.PortDown)
	expect(t, "LID 7", label(topology.LIDs[7]), "new[1]")
	expect(t, "a cable that carried since is down", topology.LIDs[7].Link().DownSince().Seen(), false)
}

func TestAReturningPortsOldLIDStaysWithItsHolder(t *testing.T) {
	s, back := small(), toLeaf.then(3, 1)
	s.meet(back, mad.NodeAdapter, 0x80, "back")
	s.portInfo(back, 2, mad.PortDown, 7)
	s.portInfo(back, 1, mad.PortInitializing, 7)
	s.portInfo(back, 1, mad.PortInitializing, 8)
	topology := s.topology(t)
	expect(t, "LIDs 7 and 8", label(topology.LIDs[7])+label(topology.LIDs[8]), "host[1]back[1]")
}

func TestContradictions(t *testing.T) {
	s := small()
	s.meet(toHost.then(1, 9), mad.NodeSwitch, 0x30, "behind a host")
	s.meet(toLeaf.then(0, 1), mad.NodeAdapter, 0x40, "behind port 0")
	s.meet(toLeaf.then(4, 1), mad.NodeAdapter, 0, "no GUID")
	s.portInfo(toHost, 1, mad.PortActive, 0xC001)
	s.portInfo(toLeaf, 2, mad.PortActive, 7)
	topology := s.topology(t)
	expect(t, "cables", cables(topology), "[[1]-leaf[5] leaf[2]-host[1] leaf[4]-no GUID[1]]")
	expect(t, "LIDs", []any{len(topology.LIDs), label(topology.LIDs[7])}, "[2 host[1]]")
}

func TestNamesAreKeptAsTheyCameAndJoinNothing(t *testing.T) {
	s := small()
	for _, name := range []string{"\x1b[2J\u202e\"><script>", "\xff\xfe\n", string(slices.Repeat([]byte("x"), 64)), "leaf"} {
		former := s.topology(t).LIDs[7].Node.Name
		s.meet(toHost, mad.NodeAdapter, 0x70, name)
		topology := s.topology(t)
		n := topology.LIDs[7].Node
		expect(t, "names and nodes", []any{n.Name, n.FormerName, len(topology.Nodes)}, []any{name, former, 3})
	}
}

func TestACutOrCorruptAnswerTeachesNothing(t *testing.T) {
	for _, spoil := range []func(*packet.Packet){
		func(p *packet.Packet) { p.Payload = p.Payload[:100] },
		func(p *packet.Packet) { p.CRC = packet.CRCBad },
	} {
		s := new(script)
		s.out = func(_, _ ib.LID, datagram []byte) {
			var h mad.MAD
			must(0, h.DecodeFromBytes(datagram, nil))
			p := packet.Packet{Fabric: packet.InfiniBand, Payload: datagram}
			spoil(&p)
			s.Add(&p, record.Moment{Frame: 1}, &h)
		}
		s.meet(toLeaf, mad.NodeSwitch, 0x20, "leaf")
		expect(t, "nodes", len(s.topology(t).Nodes), 0)
	}
}

func TestASwitchsOwnManagerSweepsTheLocalNode(t *testing.T) {
	s := new(script)
	s.meet(route{17, 1}, mad.NodeAdapter, 0x10, "here")
	topology := s.topology(t)
	expect(t, "the local node and its cable", []any{topology.Local.Name, cables(topology), len(topology.Sweeps)}, "[here [here[1]-[17]] 0]")
}

func TestIPAddresses(t *testing.T) {
	s := small()
	arp := slices.Concat([]byte{8, 6, 0, 0, 0, 32, 8, 0, 20, 4, 0, 1, 0x80, 0, 0, 9, 0xFE, 0x80, 31: 0x71}, []byte{192, 0, 2, 7}, make([]byte, 24))
	s.add(&packet.Packet{Src: packet.AddrOfLID(7), DestQP: 0xFFFFFF, Payload: arp})
	topology := s.topology(t)
	p := topology.PortOf(packet.AddrOfIP(netip.MustParseAddr("192.0.2.7")))
	expect(t, "by ARP, from an alias", []any{label(p), p.GUID, label(topology.GUIDs[0x71])}, []any{"host[1]", ib.GUID(0x70), "host[1]"})

	w := dialogue.New(dialogue.InfiniBand)
	client, _ := w.Pair(w.Host(1), w.Host(2))
	client.REQ()
	topology = new(script).play(w.Frames()).topology(t)
	expect(t, "by the CM", []int{len(topology.LIDs[1].IPs), len(topology.LIDs[2].IPs), len(topology.IPs)}, []int{1, 1, 2})
}

func TestJoinsAndLeaves(t *testing.T) {
	s := small()
	member := mad.MCMemberRecord{MGID: ib.GID{0xFF, 0x12}, PortGID: ib.GID{0xFE, 0x80, 15: 0x70}, MLID: 0xC000, MTU: ib.MTU2048, JoinState: 1}
	ask := func(method, response mad.Method) record.Membership {
		h, sa := mad.MAD{Class: mad.ClassSA, Method: method, Attribute: mad.AttrMCMemberRecord}, &mad.SA{Data: must(member.MarshalBinary())}
		s.send(7, 1, h, sa)
		h.Method = response
		s.send(1, 7, h, sa)
		return s.topology(t).Groups[member.MGID].Members[member.PortGID]
	}
	joined := ask(mad.MethodSet, mad.MethodGetResp)
	expect(t, "the join", joined, record.Membership{JoinState: 1, Joined: s.at})
	left := ask(mad.MethodDelete, mad.MethodDeleteResp)
	expect(t, "the leave", left, record.Membership{Joined: joined.Joined, Left: s.at})
}

func TestHistoriesAndListsAreBounded(t *testing.T) {
	s, count := small(), limits[notices].Limit+1
	notice := must((&mad.Notice{Generic: true, Trap: mad.TrapLinkState, IssuerLID: 2}).MarshalBinary())
	for i := range count {
		s.send(2, 1, mad.MAD{Class: mad.ClassSMP, Method: mad.MethodTrap, Attribute: mad.AttrNotice, TransactionID: uint64(i)}, &mad.SMP{Data: notice})
		s.portInfo(toLeaf, 2, mad.PortDown, 0)
		s.portInfo(toLeaf, 2, mad.PortActive, 0)
		s.counters(2, mad.PortCounters{PortSelect: 2, SymbolErrors: uint16(i)})
	}
	topology := s.topology(t)
	p := topology.LIDs[2].Node.Port(2)
	rise, _, _ := p.Rise(record.SymbolErrors)
	expect(t, "downs, rise and readings", []int{p.Downs, int(rise), len(p.History)}, []int{count, count - 1, limits[readings].Limit})
	expect(t, "traps kept and given up", len(topology.Traps)+int(s.survey.refused[notices]), count)
	expect(t, "some are given up", len(topology.Traps) < count, true)
}

func TestAFullGraphTakesInNoMore(t *testing.T) {
	s := small()
	s.survey.portCount = limits[ports].Limit
	s.babble(slices.Repeat([]byte("every kind of answer, and no room for its ports"), 20))
	s.meet(toLeaf.then(9, 1), mad.NodeAdapter, 0x99, "late")
	expect(t, "the late host's port", label(s.topology(t).GUIDs[0x99]), "nothing")
	expect(t, "refusals are counted", s.survey.evictions()[ports].Count > 0, true)
}

// babble plays answers drawn from so few routes, GUIDs and LIDs that they keep contradicting each other.
func (s *script) babble(choices []byte) {
	for c := range slices.Chunk(choices, 8) {
		c = append(slices.Clip(c), make([]byte, 8-len(c))...)
		var r route
		for _, hop := range c[2:][:1+c[1]%3] {
			r = r.then(int(hop%3), int(hop/3%3))
		}
		guid, lid, number := ib.GUID(c[5]%6), ib.LID(c[6]%6), c[7]%3
		node := mad.NodeInfo{Type: mad.NodeType(c[5] / 6 % 3), NodeGUID: guid, PortGUID: guid + ib.GUID(c[7]/128), LocalPort: number}
		port := mad.PortInfo{State: mad.PortState(c[5] % 5), LID: lid, LMC: c[6] / 200, MasterSMLID: ib.LID(guid)}
		answer := func(a mad.Attribute, r encoding.BinaryMarshaler) {
			s.send(1, lid, mad.MAD{Class: mad.ClassSA, Method: mad.MethodGetResp, Attribute: a}, &mad.SA{Data: must(r.MarshalBinary())})
		}
		switch c[0] % 11 {
		case 0:
			s.get(r, mad.AttrNodeInfo, 0, &node)
		case 1, 2:
			s.get(r, mad.AttrPortInfo, int(number), &port)
		case 3:
			s.exchange(r, mad.MethodSet, mad.AttrSMInfo, 1, int(number), &mad.SMInfo{GUID: guid})
		case 4:
			s.counters(lid, mad.PortCounters{PortSelect: number, SymbolErrors: uint16(c[5])})
		case 5:
			answer(mad.AttrNodeRecord, &mad.NodeRecord{LID: lid, NodeInfo: node})
		case 6:
			answer(mad.AttrLinkRecord, &mad.LinkRecord{FromLID: lid, FromPort: number, ToLID: ib.LID(guid), ToPort: c[2] % 3})
		case 7:
			answer(mad.AttrPathRecord, &mad.PathRecord{SLID: lid, DLID: ib.LID(c[2] % 6), SGID: ib.GID{15: byte(guid)}, DGID: ib.GID{15: c[3] % 6}})
		case 8:
			answer(mad.AttrPortInfoRecord, &mad.PortInfoRecord{LID: ib.LID(guid), Port: number, PortInfo: port})
		case 9:
			s.send(lid, 1, mad.MAD{Class: mad.ClassSMP, Method: mad.MethodGetResp, Attribute: mad.AttrNodeInfo}, &mad.SMP{Data: must(node.MarshalBinary())})
		case 10:
			h, smp := r.smp(mad.MethodGetResp, mad.AttrNodeInfo, 0, 0)
			h.ClassSpecific, smp.Data = uint16(len(r)/2)*0x101, must(node.MarshalBinary())
			s.send(ib.PermissiveLID, ib.PermissiveLID, h, smp)
		}
	}
}

func TestContradictoryAnswersLeaveASoundGraph(t *testing.T) {
	for seed := range 1500 {
		choices := make([]byte, 8*30)
		_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(choices)
		s := new(script)
		s.babble(choices)
		s.topology(t).Timeline()
	}
}

func FuzzTopology(f *testing.F) {
	frames := framesOf(f, "ok-tables")
	const madAt = 16 + 8 + 12 + 8
	for i := 0; i < len(frames); i += 7 {
		f.Add(frames[i].Data[:64], frames[i].Data[madAt:][:mad.Len])
	}
	f.Fuzz(func(t *testing.T, choices, datagrams []byte) {
		s := new(script)
		s.babble(choices)
		for d := range slices.Chunk(datagrams, mad.Len) {
			s.sendBytes(ib.LID(d[0]), 1, slices.Concat(d, make([]byte, mad.Len-len(d))))
		}
		s.topology(t).Timeline()
	})
}
