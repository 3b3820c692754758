package dissect

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// maxEvents bounds the FPDUs and the faults that are listed for one frame. A
// segment that fills a gap can release megabytes of small messages.
const maxEvents = 1024

type endpoint struct {
	host packet.Addr
	port uint16
}

// streamKey has the lesser endpoint first, so that both directions share it.
type streamKey struct {
	tunnel uint32
	ends   [2]endpoint
}

func keyOf(p *packet.Packet) (streamKey, iwarp.Side) {
	from, to := endpoint{p.Src, p.SrcPort}, endpoint{p.Dst, p.DstPort}
	if from.host.Less(to.host) || from.host == to.host && from.port <= to.port {
		return streamKey{p.Tunnel, [2]endpoint{from, to}}, 0
	}
	return streamKey{p.Tunnel, [2]endpoint{to, from}}, 1
}

type stream struct {
	*iwarp.Conversation
	protocol ulp.Service
}

// streams follows the TCP streams that have shown themselves to be iWARP.
type streams struct {
	known map[streamKey]*stream
	pool  *iwarp.Pool

	// Of the current frame.
	present  bool
	markers  bool
	protocol ulp.Service
	events   events
}

func (ss *streams) forget() { ss.known = nil }

func (ss *streams) follow(p *packet.Packet, cs *commands) {
	if ss.present = false; p.Kind != packet.KindTCP {
		return
	}
	key, side := keyOf(p)
	s := ss.known[key]
	if s != nil && p.TCP.Flags&packet.SYN != 0 { // the ports are being used again
		s.Flush(&events{})
		delete(ss.known, key)
		return
	}
	if s == nil && !iwarp.Recognize(p) {
		return
	}
	if s == nil {
		s = ss.open(key)
	}
	ss.events = events{fpdus: ss.events.fpdus[:0], commands: cs, packet: p, service: s.protocol}
	s.Add(side, p, &ss.events)
	if h := ss.events.handshake; h != nil && !h.Reply {
		s.protocol = ulp.Identify(0, p.DstPort, h.Private)
	}
	ss.markers, _ = s.Markers(side)
	ss.present, ss.protocol = true, s.protocol
}

func (ss *streams) open(key streamKey) *stream {
	if ss.known == nil || len(ss.known) >= maxRemembered {
		ss.known, ss.pool = map[streamKey]*stream{}, new(iwarp.Pool)
	}
	s := &stream{Conversation: iwarp.NewConversation(ss.pool)}
	ss.known[key] = s
	return s
}

// events collects what one segment brought to light. Segments that waited
// behind a gap come out with a later one, even one of the other side.
type events struct {
	handshake *iwarp.Handshake
	fpdus     []fpdu
	more      int // FPDUs beyond maxEvents
	faults    []iwarp.Fault
	gap       bool

	// commands, unless nil, reads the SENDs, which are between the packet's hosts.
	commands *commands
	packet   *packet.Packet
	service  ulp.Service
}

type fpdu struct {
	iwarp.FPDU
	terminate    iwarp.Terminate
	hasTerminate bool
	command      command
}

func (e *events) any() bool { return e.handshake != nil || len(e.fpdus)+len(e.faults) > 0 || e.gap }

func (e *events) Handshake(_ iwarp.Side, h *iwarp.Handshake) { e.handshake = h }
func (e *events) Gap(iwarp.Side)                             { e.gap = true }

func (e *events) FPDU(_ iwarp.Side, f *iwarp.FPDU) {
	if len(e.fpdus) == maxEvents {
		e.more++
		return
	}
	kept := fpdu{FPDU: *f}
	if f.Opcode == iwarp.TerminateOp {
		kept.terminate, kept.hasTerminate = iwarp.ParseTerminate(f.Head)
	}
	if f.Opcode.IsSend() && f.Offset == 0 && e.commands != nil {
		kept.command = e.commands.read(e.packet, e.service, ulp.Head{Bytes: f.Head, Size: int(f.Length)})
	}
	kept.Head = nil // it is borrowed
	e.fpdus = append(e.fpdus, kept)
}

func (e *events) Fault(_ iwarp.Side, f iwarp.Fault) {
	if len(e.faults) < maxEvents {
		e.faults = append(e.faults, f)
	}
}
