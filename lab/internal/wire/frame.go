package wire

import (
	"encoding/binary"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Side is one end of the wire.
type Side int

// The two ends.
const (
	Client Side = iota
	Server
)

// Sides lists the ends in the order in which they are reported.
var Sides = [...]Side{Client, Server}

func (s Side) String() string { return [...]string{"client", "server"}[s] }

func (s Side) other() Side { return 1 - s }

const (
	rocePort = 4791
	// madAttributeAt is where a MAD's header says which CM message it is.
	madAttributeAt = 16
)

// Frame is an Ethernet frame in flight, with the fields that faults select on.
// The layers share their bytes with Data.
type Frame struct {
	From Side
	Data []byte

	ipv4 *layers.IPv4
	tcp  *layers.TCP
	udp  *layers.UDP
	roce *bth.BTH
}

// NewFrame decodes what it can of a frame.
func NewFrame(from Side, data []byte) *Frame {
	f := &Frame{From: from, Data: data}
	packet := gopacket.NewPacket(data, layers.LayerTypeEthernet, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	switch transport := packet.TransportLayer().(type) {
	case *layers.TCP:
		f.tcp = transport
	case *layers.UDP:
		f.udp = transport
		if roce := new(bth.BTH); transport.DstPort == rocePort && roce.DecodeFromBytes(transport.Payload, gopacket.NilDecodeFeedback) == nil {
			f.roce = roce
		}
	}
	f.ipv4, _ = packet.NetworkLayer().(*layers.IPv4)
	return f
}

// Match selects frames. One that counts must see each frame once.
type Match func(*Frame) bool

// FromClient matches what the client sends.
func FromClient(f *Frame) bool { return f.From == Client }

// FromServer matches what the server sends.
func FromServer(f *Frame) bool { return f.From == Server }

// TCP matches TCP segments.
func TCP(f *Frame) bool { return f.tcp != nil }

// CM matches connection management messages.
func CM(f *Frame) bool { return f.roce != nil && f.roce.DestQP == ib.QPGeneralServices }

// QP matches all RoCE but connection management.
func QP(f *Frame) bool { return f.roce != nil && !CM(f) }

// ACK matches plain acknowledgements and NAKs.
func ACK(f *Frame) bool { return Op(bth.Acknowledge)(f) }

// Data matches requests, and the responses that carry data.
func Data(f *Frame) bool { return QP(f) && !ACK(f) }

// Op matches one RoCE operation.
func Op(op bth.Operation) Match {
	return func(f *Frame) bool { return QP(f) && f.roce.Opcode.Operation() == op }
}

// The attribute IDs of the CM messages that scenarios drop.
const (
	REQ  = 0x10
	RTU  = 0x14
	DREQ = 0x15
)

// Message matches one kind of CM message.
func Message(attribute uint16) Match {
	return func(f *Frame) bool {
		return CM(f) && len(f.roce.Payload) >= madAttributeAt+2 && binary.BigEndian.Uint16(f.roce.Payload[madAttributeAt:]) == attribute
	}
}

// LongerThan matches frames of more than that many bytes.
func LongerThan(bytes int) Match {
	return func(f *Frame) bool { return len(f.Data) > bytes }
}

// LastHop matches the IPv4 packets that a router would not forward.
func LastHop(f *Frame) bool { return f.ipv4 != nil && f.ipv4.TTL == 1 }
