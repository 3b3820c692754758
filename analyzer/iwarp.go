package analyzer

import (
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// streamFilter selects an iWARP connection's addresses and ports.
func streamFilter(c *record.Connection) string {
	direction := func(from record.Role) string {
		return fmt.Sprintf("(%s && tcp.srcport == %d && tcp.dstport == %d)", addressFilter(c, from), c.Sides[from].Port, c.Sides[from.Peer()].Port)
	}
	return "(" + direction(record.Client) + " || " + direction(record.Server) + ")"
}

// describeStream fills in an iWARP connection's parameters and private data.
func (d *Detail) describeStream(s *join.Views) {
	stream := s.Setup.Stream
	var parties [2]party
	for _, r := range record.Roles {
		side := &s.Witness[r].Sides[r]
		parties[r] = party{role: r, Side: side, wire: &side.Wire}
		d.Directions[r].describeAddressing(&side.Wire)
	}
	d.addParameters(&parties, streamParameters(s))
	d.describeGreeting(s.Setup.Service, stream.Request)
	d.describeGreeting(s.Setup.Service, stream.Reply)
}

func (d *Detail) describeGreeting(service ulp.Service, g *record.MPAFrame) {
	if g == nil {
		return
	}
	stage := ulp.Request
	if g.Rejected {
		stage = ulp.Reject
	} else if g.Reply {
		stage = ulp.Reply
	}
	fields := ulp.Describe(service, stage, g.Private)
	if g.Cut { // what is missing would read as zeros
		fields = []ulp.Field{{Name: "data", Value: "cut off by the capture"}}
	}
	for _, field := range fields {
		d.PrivateData = append(d.PrivateData, PrivateData{g.Name(), field.Name, field.Value})
	}
}

// streamParty is one side of a stream, with its own MPA frame and its peer's. Either may be nil.
type streamParty struct {
	*party
	side       *record.StreamSide
	own, peers *record.MPAFrame
}

func streamParameters(s *join.Views) []parameter {
	greetings := [2]*record.MPAFrame{s.Setup.Stream.Request, s.Setup.Stream.Reply}
	of := func(describe func(*streamParty, *Parameter)) func(*party, *Parameter) {
		return func(p *party, row *Parameter) {
			describe(&streamParty{p, &s.Witness[p.role].Stream.Sides[p.role], greetings[p.role], greetings[p.role.Peer()]}, row)
		}
	}
	return []parameter{
		{"fabric", func(_ *party, row *Parameter) { row.Observed = "iWARP" }},
		{"address type", (*party).addressType}, {"VLAN", (*party).vlan}, {"priority", (*party).priority},
		{"DSCP", of((*streamParty).dscp)}, {"ECN", of((*streamParty).ecn)}, {"hop limit", of((*streamParty).hopLimit)},
		{"largest packet", (*party).largestPacket}, {"READ depth", of((*streamParty).readDepth)},
		{"MPA revision", of((*streamParty).revision)}, {"MPA CRC", of((*streamParty).crc)},
		{"MPA markers", of((*streamParty).markers)}, {"peer-to-peer", of((*streamParty).peerToPeer)},
	}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func (p *streamParty) sentData() bool { return p.Requests.Packets > 0 }

func (p *streamParty) dscp(row *Parameter) { compare(row, 0, false, p.Wire.DSCP(), p.sentData()) }

func (p *streamParty) hopLimit(row *Parameter) { compare(row, 0, false, p.Wire.HopLimit, p.sentData()) }

func (p *streamParty) ecn(row *Parameter) {
	switch {
	case !p.sentData():
	case p.Wire.TrafficClass&3 == 0:
		row.Observed = "not capable"
	default:
		row.Observed = "capable"
	}
}

// readDepth is the lesser of what a side offers to issue and what its peer accepts.
func (p *streamParty) readDepth(row *Parameter) {
	open := int(p.Requests.ReadDepth)
	if open > 0 {
		row.Observed = strconv.Itoa(open)
	}
	if p.own == nil || p.peers == nil || !p.own.NegotiatesDepths() || !p.peers.NegotiatesDepths() {
		return
	}
	row.Declared = strconv.Itoa(int(min(p.own.ORD, p.peers.IRD)))
	row.Differs = open > max(int(p.peers.IRD), 1) // the ready signal may be a READ, whatever the depth
	if p.own.ORD != p.peers.IRD {
		row.Note = fmt.Sprintf("its ORD is %d, and the peer's IRD %d", p.own.ORD, p.peers.IRD)
	}
}

func (p *streamParty) revision(row *Parameter) {
	if p.own != nil {
		row.Declared = strconv.Itoa(int(p.own.Revision))
	}
}

func (p *streamParty) crc(row *Parameter) {
	if p.own == nil {
		return
	}
	row.Declared = onOff(p.own.CRC)
	if p.side.CRCsChecked > 0 {
		row.Observed = "on"
	}
	if !p.own.CRC && p.peers != nil && p.peers.CRC {
		row.Note = "the peer asks for it, which turns it on for both"
	}
}

// markers are asked for by the side that receives them.
func (p *streamParty) markers(row *Parameter) {
	compare(row, onOff(p.peers != nil && p.peers.Markers), p.peers != nil, onOff(p.side.Markers), p.side.MarkersKnown)
}

func (p *streamParty) peerToPeer(row *Parameter) {
	if p.own == nil || !p.own.Enhanced {
		return
	}
	if row.Declared = "off"; p.own.PeerToPeer {
		row.Declared = "on, by an empty " + p.own.Ready.String()
	}
}
