package dissect

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/storage"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// commands names storage commands. A frame alone does not say which connection it is of,
// so a message that proves its protocol vouches for the others between the same two hosts.
type commands struct {
	protocols map[hosts]ulp.Protocol
	// asked holds recent commands by their ID, where that is not reused, to name their replies.
	asked [256]command
}

// hosts is the same in both directions.
type hosts struct {
	tunnel uint32
	sum    packet.Addr
}

// command is a storage message. Its protocol is nil if there is none.
type command struct {
	protocol ulp.Protocol
	ulp.Message
	// named is set on a reply whose operation is known.
	named bool
}

func beginsSend(p *packet.Packet) bool {
	switch p.Opcode.Operation() {
	case bth.SendFirst, bth.SendOnly, bth.SendOnlyImm, bth.SendOnlyInvalidate:
		return p.Kind == packet.KindRDMA && (p.Opcode.Transport() == bth.RC || p.Opcode.Transport() == bth.XRC)
	}
	return false
}

// read returns the command or reply that a SEND begins with. The service is what its handshake pointed to.
func (cs *commands) read(p *packet.Packet, service ulp.Service, h ulp.Head) (c command) {
	key := hosts{p.Tunnel, packet.Addr{Hi: p.Src.Hi + p.Dst.Hi, Lo: p.Src.Lo + p.Dst.Lo}}
	least := ulp.Loose
	if c.protocol, c.Message = storage.Guess(h); c.Proof >= ulp.Consistent {
		if cs.protocols == nil || len(cs.protocols) >= maxRemembered {
			cs.protocols = map[hosts]ulp.Protocol{}
		}
		cs.protocols[key] = c.protocol
	} else if c.protocol = storage.Of(service); c.protocol == nil {
		c.protocol, least = cs.protocols[key], ulp.Fits
	}
	ok := c.protocol != nil
	if ok {
		c.Message, ok = c.protocol.Parse(h)
	}
	if !ok || c.Proof < least || c.Kind != ulp.Command && c.Kind != ulp.Response && c.Kind != ulp.Interim {
		return command{}
	}
	switch asked := &cs.asked[uint8(c.ID)]; {
	case c.protocol.Traits().ReusesIDs:
	case c.Kind == ulp.Command:
		*asked = c
	case c.Op != 0:
		c.named = true
	case asked.protocol == c.protocol && asked.ID == c.ID:
		c.Op, c.named = asked.Op, true
	}
	return c
}

// String is "" if there is no command.
func (c *command) String() string {
	switch {
	case c.protocol == nil:
		return ""
	case c.Kind == ulp.Command:
		return ulp.DescribeCommand(c.protocol, &c.Message)
	case c.named:
		return ulp.DescribeResponse(c.protocol, &c.Message, &c.Message)
	}
	return ulp.DescribeResponse(c.protocol, &c.Message, nil)
}

func (c *command) describe(info *phrases) { info.addIf(c.protocol != nil, c.String()) }

// fields is the command as part of its payload's tree.
func (c *command) fields() []Field {
	if c.protocol == nil {
		return nil
	}
	return []Field{note("Storage command", text(c.String()))}
}
