package analyzer

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// describeAddressing fills in what a switch hashes on and forwards by.
func (d *Direction) describeAddressing(w *record.Wire) {
	if d.UDPSourcePort = sourcePort(w); w.Has(packet.HasMACs) {
		d.SourceMAC, d.DestinationMAC = w.SrcMAC.String(), w.DstMAC.String()
	}
}

func sourcePort(w *record.Wire) uint16 {
	if w.Fabric != packet.RoCEv2 {
		return 0
	}
	return w.SrcPort
}

// sourcePorts returns the UDP source ports of the client and the server, or 0.
func (c *Connection) sourcePorts() (client, server uint16) {
	if c.saved != nil {
		return c.saved.Directions[0].UDPSourcePort, c.saved.Directions[1].UDPSourcePort
	}
	s := c.joined.Views()
	if s.Setup.Connection == nil {
		return 0, 0
	}
	return sourcePort(wireOf(&s, record.Client)), sourcePort(wireOf(&s, record.Server))
}

// wireOf returns how a side addresses its traffic, or else its CM messages.
func wireOf(s *join.Views, r record.Role) *record.Wire {
	side := &s.Witness[r].Sides[r]
	if h := s.Setup.Handshake; h != nil && side.Packets == 0 && r == record.Client && h.Saw(record.REQ) {
		return &h.Wire
	}
	return &side.Wire
}
