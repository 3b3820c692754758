package analyzer

import (
	"iter"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var pairings = [...]Pairing{
	record.Unpaired: PairingNone, record.Guessed: PairingGuess, record.Inferred: PairingInferred, record.Declared: PairingHandshake,
}

// listConnections describes each connection, as healthy until it is judged.
func listConnections(connections iter.Seq2[int, join.Connection], vantages []*record.Snapshot) []Connection {
	atLeast := 0
	for _, v := range vantages {
		atLeast = max(atLeast, len(v.Connections))
	}
	list, names := make([]Connection, 0, atLeast), hostNames{}
	for id, j := range connections {
		s := j.Views()
		setup := s.Setup.Connection
		start, end := j.Span()
		c := Connection{
			ID: id, Verdict: VerdictHealthy, Client: names.endpoint(&s, record.Client), Server: names.endpoint(&s, record.Server),
			Fabric: fabricOf(setup), Transport: setup.Transport.String(), Service: setup.Service.String(),
			Pairing: pairings[setup.Pairing], Start: timeOf(start), End: timeOf(end),
			Packets: setup.Packets(), joined: j,
		}
		for _, r := range record.Roles {
			side := &s.Witness[r].Sides[r]
			c.Packets += side.Packets - setup.Sides[r].Packets
			c.Bytes += j.Fullest(r, s.Witness[r]).Sides[r].Requests.Bytes()
			c.Resent += side.Requests.Anomalies.Retransmitted
		}
		list = append(list, c)
	}
	return list
}

func fabricOf(c *record.Connection) string {
	if c.Stream != nil {
		return "iWARP"
	}
	return c.Fabric().String()
}

// hostNames saves writing one host's address 100,000 times.
type hostNames map[packet.Addr]string

func (names hostNames) endpoint(s *join.Views, r record.Role) Endpoint {
	side := &s.Setup.Sides[r]
	name, known := names[side.Addr]
	if !known {
		name = side.Addr.String()
		names[side.Addr] = name
	}
	// A QP's number is in the packets that are sent to it.
	return Endpoint{Address: name, QP: uint32(max(side.QP, s.Witness[r.Peer()].Sides[r].QP)), Port: side.Port}
}
