package dissect

import (
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

const (
	mpaSize         = 20
	mpaEnhancedSize = 4
)

// layers have offsets from the start of the segment's payload.
func (ss *streams) layers(p *packet.Packet) []Field {
	e := &ss.events
	var fields, fpdus, faults []Field
	if h := e.handshake; h != nil {
		fields = append(fields, place("MPA", h.Origin, h.End, p, true, handshakeFields(h, ss.protocol)).titled(h.Name()))
	}
	for i := range e.fpdus {
		f := &e.fpdus[i]
		fpdus = append(fpdus, place("FPDU", f.Origin, f.End, p, !ss.markers, fpduFields(f)).titled(f.String()))
	}
	for _, f := range e.faults {
		faults = append(faults, group("Fault", 0, 0, note("Kind", str(f.Kind)), note("Starts in frame", frameNumber(f.Frame))))
	}
	if fpdus != nil {
		fields = append(fields, list("FPDUs", fpdus))
	}
	if e.more > 0 {
		fields = append(fields, note("FPDUs left out", dec(e.more)))
	}
	if faults != nil {
		fields = append(fields, list("Faults", faults))
	}
	if e.gap {
		fields = append(fields, note("After a gap", flag(true)))
	}
	return []Field{group("iWARP", 0, len(p.Payload), fields...)}
}

func frameNumber(n uint64) Value { return Value{form: formDecimal, number: n} }

// place groups the fields of a message that starts at origin and ends before a
// sequence number. They keep their offsets only if those are exact, as markers
// prevent, and if all of them lie in this segment.
func place(name string, origin iwarp.Origin, end uint32, p *packet.Packet, exact bool, fields []Field) Field {
	at, size := 0, 0
	if offset := origin.Seq - p.TCP.Seq; origin.Frame == p.Frame && offset < uint32(len(p.Payload)) {
		at, size = int(offset), int(min(end-origin.Seq, uint32(len(p.Payload))-offset))
	} else {
		fields = append(fields, note("Starts in frame", frameNumber(origin.Frame)))
	}
	for _, f := range fields {
		exact = exact && f.End <= size
	}
	if !exact {
		unplace(fields)
	}
	return group(name, at, size, fields...)
}

func handshakeFields(h *iwarp.Handshake, protocol ulp.Service) []Field {
	fields := []Field{
		field("Reply", 0, 16, flag(h.Reply)),
		field("Markers", 16, 1, flag(h.Markers)),
		field("CRC", 16, 1, flag(h.CRC)),
		field("Rejected", 16, 1, flag(h.Rejected)),
		field("Enhanced", 16, 1, flag(h.Enhanced)),
		field("Revision", 17, 1, dec(h.Revision)),
	}
	at := mpaSize
	if h.Enhanced {
		at += mpaEnhancedSize
		fields = append(fields,
			field("Peer to peer", 20, 1, flag(h.PeerToPeer)),
			field("IRD", 20, 2, dec(h.IRD)),
			field("ORD", 22, 2, dec(h.ORD)),
			field("Ready signals", 20, 4, code(h.Ready)),
		)
	}
	if len(h.Private) == 0 {
		return fields
	}
	fields = append(fields, field("Private data", at, len(h.Private), raw(h.Private)))
	stage := ulp.Request
	switch {
	case h.Cut:
		return fields
	case h.Rejected:
		stage = ulp.Reject
	case h.Reply:
		stage = ulp.Reply
	}
	return append(fields, upperProtocol(at, protocol, stage, h.Private)...)
}

func fpduFields(f *fpdu) []Field {
	fields := append(ddpFields(&f.Header), note("Payload length", dec(f.Length)))
	fields = append(fields, f.command.fields()...)
	if !f.hasTerminate {
		return fields
	}
	t := &f.terminate
	layer, errorType, errorCode := t.Cause.Numbers()
	terminate := []Field{
		field("Layer", 0, 1, dec(layer).means(t.Cause.Layer())),
		field("Error type", 0, 1, dec(errorType)),
		field("Error code", 1, 1, dec(errorCode).means(t.Cause.String())),
		note("Layer and type swapped", flag(t.Swapped)),
		note("Ambiguous", flag(t.Ambiguous)),
	}
	if t.HasOffender {
		offender := ddpFields(&t.Offender)
		unplace(offender)
		terminate = append(terminate, group("Offender", 0, 0, offender...))
	}
	return append(fields, group("Terminate", 20, 4, terminate...))
}

// ddpFields have offsets from the start of the FPDU, two bytes before the DDP header.
func ddpFields(h *iwarp.Header) []Field {
	fields := []Field{
		field("Tagged", 2, 1, flag(h.Tagged)),
		field("Last", 2, 1, flag(h.Last)),
		field("Opcode", 3, 1, code(h.Opcode)),
	}
	if h.Tagged {
		return append(fields, field("STag", 4, 4, hexa(h.STag)), field("Tagged offset", 8, 8, wide(h.Offset)))
	}
	if h.Opcode.Invalidates() {
		fields = append(fields, field("Invalidate STag", 4, 4, hexa(h.STag)))
	}
	fields = append(fields,
		field("Queue", 8, 4, dec(h.Queue)),
		field("MSN", 12, 4, dec(h.MSN)),
		field("Message offset", 16, 4, dec(uint32(h.Offset))),
	)
	if r := &h.Read; h.HasRead {
		fields = append(fields, group("Read", 20, 28,
			field("Sink STag", 0, 4, hexa(r.SinkSTag)),
			field("Sink offset", 4, 8, wide(r.SinkOffset)),
			field("Size", 12, 4, dec(r.Size)),
			field("Source STag", 16, 4, hexa(r.SourceSTag)),
			field("Source offset", 20, 8, wide(r.SourceOffset)),
		))
	}
	return fields
}
