package analyzer

import (
	"iter"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

var pairings = [...]Pairing{
	track.Unpaired: PairingNone, track.Guessed: PairingGuess, track.Inferred: PairingInferred, track.Declared: PairingHandshake,
}

// listConnections describes each connection, as healthy until it is judged.
func listConnections(connections iter.Seq2[int, joined], vantages []*track.Snapshot) []Connection {
	atLeast := 0
	for _, v := range vantages {
		atLeast = max(atLeast, len(v.Connections))
	}
	list, names := slab.Make[Connection](atLeast)[:0], hostNames{}
	for id, j := range connections {
		s := j.subject()
		record := s.Setup.Connection
		start, end := j.span()
		c := Connection{
			ID: id, Verdict: VerdictHealthy, Client: names.endpoint(&s, track.Client), Server: names.endpoint(&s, track.Server),
			Fabric: fabricOf(record), Transport: record.Transport.String(), Service: record.Service.String(),
			Pairing: pairings[record.Pairing], Start: timeOf(start), End: timeOf(end),
			Packets: record.Packets(), joined: j,
		}
		for _, r := range track.Roles {
			side := &s.From[r].Sides[r]
			c.Packets += side.Packets - record.Sides[r].Packets
			c.Bytes += side.Requests.Bytes()
			c.Resent += side.Requests.Trouble.Resent
		}
		list = append(list, c)
	}
	return list
}

func fabricOf(c *track.Connection) string {
	if c.Stream != nil {
		return "iWARP"
	}
	return c.Fabric().String()
}

// hostNames saves writing one host's address 100,000 times.
type hostNames map[packet.Addr]string

func (names hostNames) endpoint(s *check.Subject, r track.Role) Endpoint {
	side := &s.Setup.Sides[r]
	name, known := names[side.Addr]
	if !known {
		name = side.Addr.String()
		names[side.Addr] = name
	}
	// A QP's number is in the packets that are sent to it.
	return Endpoint{Address: name, QP: uint32(max(side.QP, s.From[r.Peer()].Sides[r].QP)), Port: side.Port}
}
