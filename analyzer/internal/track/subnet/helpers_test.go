package subnet

import (
	"encoding"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// script plays MADs to a tracker, or to out if that is set.
type script struct {
	Tracker
	at  record.Moment
	id  uint64
	out func(from, to ib.LID, datagram []byte)
}

func (s *script) add(p *packet.Packet) {
	var h mad.MAD
	switch {
	case p.DestQP > ib.QPGeneralServices:
		s.AddDatagram(p, s.at)
	case h.DecodeFromBytes(p.Payload, gopacket.NilDecodeFeedback) != nil:
	case h.Class == mad.ClassCM:
		s.AddCM(p, &h)
	default:
		s.Add(p, s.at, &h)
	}
}

func (s *script) play(frames []capture.Frame) *script {
	var decoder packet.Decoder
	for i := range frames {
		var p packet.Packet
		decoder.Decode(&frames[i], &p)
		s.at = record.Moment{Frame: record.NewRef(0, p.Frame), Time: p.Time}
		s.add(&p)
	}
	return s
}

func (s *script) sendBytes(from, to ib.LID, datagram []byte) {
	if s.out != nil {
		s.out(from, to, datagram)
		return
	}
	s.at.Frame++
	s.at.Time += int64(time.Millisecond)
	s.add(&packet.Packet{Fabric: packet.InfiniBand, Src: packet.AddrOfLID(from), Dst: packet.AddrOfLID(to), Payload: datagram})
}

func (s *script) send(from, to ib.LID, h mad.MAD, body gopacket.SerializableLayer) {
	buffer := gopacket.NewSerializeBuffer()
	h.BaseVersion, h.ClassVersion = 1, 1
	must(0, gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{}, &h, body))
	s.sendBytes(from, to, buffer.Bytes())
}

// route is the ports by which a request leaves and enters at each hop, in turn.
type route []byte

func (r route) then(exit, entry int) route { return append(slices.Clip(r), byte(exit), byte(entry)) }

func (r route) smp(method mad.Method, a mad.Attribute, modifier int, id uint64) (mad.MAD, *mad.SMP) {
	smp := &mad.SMP{DrSLID: ib.PermissiveLID, DrDLID: ib.PermissiveLID, InitialPath: []byte{0}, ReturnPath: []byte{0}}
	for hop := range slices.Chunk(r, 2) {
		smp.InitialPath, smp.ReturnPath = append(smp.InitialPath, hop[0]), append(smp.ReturnPath, hop[1])
	}
	return mad.MAD{
		Class: mad.ClassSMPDirected, Method: method, Attribute: a, Modifier: uint32(modifier), TransactionID: id,
		ClassSpecific: 1<<8 | uint16(len(r)/2),
	}, smp
}

// exchange sends a directed route's request some times, and then its answer unless that is nil.
func (s *script) exchange(r route, method mad.Method, a mad.Attribute, modifier, copies int, answer encoding.BinaryMarshaler) {
	s.id++
	h, smp := r.smp(method, a, modifier, s.id)
	for range copies {
		s.send(ib.PermissiveLID, ib.PermissiveLID, h, smp)
	}
	if answer != nil {
		h.Method, h.Status, smp.Data = mad.MethodGetResp, 0x8000, must(answer.MarshalBinary())
		s.send(ib.PermissiveLID, ib.PermissiveLID, h, smp)
	}
}

func (s *script) get(r route, a mad.Attribute, modifier int, answer encoding.BinaryMarshaler) {
	s.exchange(r, mad.MethodGet, a, modifier, 1, answer)
}

// meet has the node at the end of a route give its GUID and its name.
func (s *script) meet(r route, kind mad.NodeType, guid ib.GUID, name string) {
	s.get(r, mad.AttrNodeInfo, 0, &mad.NodeInfo{Type: kind, NodeGUID: guid, PortGUID: guid, LocalPort: r[len(r)-1]})
	s.get(r, mad.AttrNodeDescription, 0, new(mad.NodeDescription(name)))
}

func (s *script) portInfo(r route, number int, state mad.PortState, lid ib.LID) {
	s.get(r, mad.AttrPortInfo, number, &mad.PortInfo{State: state, LID: lid, LinkWidthActive: 2, LinkSpeedExtActive: 2})
}

func (s *script) counters(lid ib.LID, c mad.PortCounters) {
	s.send(lid, 1, mad.MAD{Class: mad.ClassPerformance, Method: mad.MethodGetResp, Attribute: mad.AttrPortCounters}, &c)
}

// topology returns a snapshot, which it holds to what is true of every one.
func (s *script) topology(tb testing.TB) *record.Topology {
	tb.Helper()
	var subnet record.Subnet
	s.Snapshot(&subnet)
	t := &subnet.Topology
	listed, guids := map[*record.Port]bool{}, map[ib.GUID]bool{}
	for _, n := range t.Nodes {
		if n.GUID != 0 && (guids[n.GUID] || t.NodeGUIDs[n.GUID] != n) {
			tb.Fatalf("node %v is listed twice, or cannot be found", n.GUID)
		}
		guids[n.GUID] = true
		for i, p := range n.Ports {
			if listed[p] = true; p.Node != n || i > 0 && n.Ports[i-1].Number >= p.Number || len(p.Links) > maxLinksOfPort {
				tb.Fatalf("%s is out of place", label(p))
			}
		}
	}
	for _, l := range t.Links {
		if a, b := l.Ends[0], l.Ends[1]; a == b || !listed[a] || !listed[b] || !slices.Contains(a.Links, l) || !slices.Contains(b.Links, l) {
			tb.Fatalf("the link from %s to %s hangs loose", label(a), label(b))
		}
	}
	for lid, p := range t.LIDs {
		if !listed[p] {
			tb.Fatalf("LID %v leads nowhere", lid)
		}
	}
	for guid, p := range t.GUIDs {
		if !listed[p] {
			tb.Fatalf("GUID %v leads nowhere", guid)
		}
	}
	if t.Local != nil && !slices.Contains(t.Nodes, t.Local) {
		tb.Fatal("the local node is not listed")
	}
	return t
}

func label(p *record.Port) string {
	if p == nil {
		return "nothing"
	}
	return fmt.Sprintf("%s[%d]", p.Node.Name, p.Number)
}

func cables(t *record.Topology) (all []string) {
	for _, l := range t.Links {
		all = append(all, label(l.Ends[0])+"-"+label(l.Ends[1]))
	}
	return slices.Sorted(slices.Values(all))
}

func expect(tb testing.TB, what string, got, want any) {
	tb.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		tb.Errorf("%s: %v, want %v", what, got, want)
	}
}
