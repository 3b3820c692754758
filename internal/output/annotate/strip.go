package annotate

import (
	"encoding/binary"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// maxStreams bounds the iWARP streams whose framing is followed. Others keep a
// DDP header only where the segment itself proves it to be one.
const maxStreams = 4096

// stripper cuts frames where user data begins, as a short snap length would.
// Whatever is not known to be a header counts as user data.
type stripper struct {
	decoder packet.Decoder
	packet  packet.Packet
	streams map[int]*iwarp.Conversation
	pool    iwarp.Pool
}

func newStripper() *stripper {
	return &stripper{decoder: packet.Decoder{Trace: &packet.Trace{}}, streams: map[int]*iwarp.Conversation{}}
}

func (s *stripper) strip(e *analyzer.Event, f *capture.Frame) {
	s.decoder.Decode(f, &s.packet)
	f.Length = max(f.Length, len(f.Data))
	f.Data = f.Data[:min(s.headers(e, len(f.Data)), len(f.Data))]
}

// headers returns how many bytes of the decoded frame to keep.
func (s *stripper) headers(e *analyzer.Event, whole int) int {
	p, spans := &s.packet, s.decoder.Trace.Spans
	if len(spans) == 0 {
		return 0
	}
	last := spans[len(spans)-1]
	payload, found := s.decoder.Trace.Find(packet.LayerPayload)
	switch {
	case p.Kind == packet.KindNeighbor, p.Kind == packet.KindPause:
		return whole
	case p.Kind == packet.KindICMP:
		return last.Start + icmpHeaders(p)
	case !found:
		return last.End
	case p.Kind == packet.KindTCP:
		return payload.Start + s.iwarpHeaders(e)
	case p.Kind == packet.KindRDMA && (p.PayloadLen == 0 || isManagement(p)):
		return whole
	}
	return payload.Start
}

func isManagement(p *packet.Packet) bool {
	return p.DestQP <= ib.QPGeneralServices && p.Opcode.Headers().Has(bth.HasDETH)
}

// icmpHeaders includes the addresses and ports that an error quotes.
func icmpHeaders(p *packet.Packet) int {
	const icmp, ipv4, ipv6, udp = 8, 20, 40, 8
	switch _, isError := p.ICMPError(); {
	case !isError:
		return icmp
	case p.Src.IP().Is4():
		return icmp + ipv4 + udp
	}
	return icmp + ipv6 + udp
}

// iwarpHeaders returns how much of a TCP payload is iWARP's own. A cut has only
// one place, so the headers after a segment's first are lost with the data.
func (s *stripper) iwarpHeaders(e *analyzer.Event) int {
	p := &s.packet
	if e.Connection == 0 {
		return 0
	}
	if aligned := s.follow(e); !aligned && !iwarp.Recognize(p) {
		return 0
	}
	if handshake, _ := iwarp.StartsHandshake(p.Payload); handshake {
		return handshakeSize(p.Payload)
	}
	return fpduHeaders(p.Payload)
}

// follow reports whether the stream's framing puts an FPDU at the segment's start.
func (s *stripper) follow(e *analyzer.Event) bool {
	stream := s.streams[e.Connection]
	if stream == nil {
		if len(s.streams) == maxStreams || len(s.packet.Payload) == 0 {
			return false
		}
		stream = iwarp.NewConversation(&s.pool)
		s.streams[e.Connection] = stream
	}
	watch, side := alignment{at: s.packet.TCP.Seq}, iwarp.Side(1)
	if e.FromClient {
		side = 0
	}
	stream.Add(side, &s.packet, &watch)
	markers, _ := stream.Markers(side)
	if s.packet.TCP.Flags&(packet.FIN|packet.RST) != 0 {
		stream.Flush(&alignment{})
		delete(s.streams, e.Connection)
	}
	return watch.aligned && !markers
}

// alignment watches for an FPDU that begins at one sequence number.
type alignment struct {
	at      uint32
	aligned bool
}

func (a *alignment) FPDU(_ iwarp.Side, f *iwarp.FPDU)     { a.aligned = a.aligned || f.Seq == a.at }
func (*alignment) Handshake(iwarp.Side, *iwarp.Handshake) {}
func (*alignment) Fault(iwarp.Side, iwarp.Fault)          {}
func (*alignment) Gap(iwarp.Side)                         {}

// handshakeSize covers an MPA request or reply with its private data (RFC 5044, 7.1).
func handshakeSize(b []byte) int {
	const fixed = 20
	if len(b) < fixed {
		return len(b)
	}
	return fixed + int(binary.BigEndian.Uint16(b[fixed-2:]))
}

// fpduHeaders covers the length and DDP header, or all of a message that is nothing but headers.
func fpduHeaders(b []byte) int {
	const length, control, tagged, untagged, crc, taggedFlag = 2, 2, 14, 18, 4, 0x80
	if len(b) < length+control {
		return 0
	}
	size, header := int(binary.BigEndian.Uint16(b)), untagged
	if b[length]&taggedFlag != 0 {
		header = tagged
	}
	if op := iwarp.Opcode(b[length+1] & 0x0F); op == iwarp.ReadRequest || op == iwarp.TerminateOp || size == header {
		return (length+size+3)&^3 + crc
	}
	return length + header
}
