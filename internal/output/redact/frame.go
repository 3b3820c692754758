package redact

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/alias"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// redactor rewrites the frames of one report's captures.
type redactor struct {
	report     *analyzer.Report
	aliases    *alias.Map
	streams    map[streamKey]*stream
	firstParts []int

	owners  owners
	decoder packet.Decoder
	crc     bth.Checksummer

	// The frame in hand: what it was, what it decodes to, and its copy.
	original []byte
	packet   packet.Packet
	owner    owner
	upper    upper
	data     []byte
	// end is where the copy is to be cut.
	end int
}

func newRedactor(r *analyzer.Report, aliases *alias.Map) *redactor {
	return &redactor{report: r, aliases: aliases, firstParts: firstParts(r), decoder: packet.Decoder{Trace: &packet.Trace{}}}
}

func (r *redactor) decode(e *analyzer.Event, f *capture.Frame) {
	r.decoder.Decode(f, &r.packet)
	r.owner, r.upper = r.owners.of(e, &r.packet), upper{}
	if c := r.report.Connection(r.owner.connection); c != nil {
		r.upper = uppers[c.Service]
	}
}

// frame returns a redacted copy, whose bytes are valid until the next call.
func (r *redactor) frame(e *analyzer.Event, f *capture.Frame) capture.Frame {
	r.decode(e, f)
	spans := r.decoder.Trace.Spans
	// What lies outside the layers is padding, a trailer, or not understood.
	r.original, r.data = f.Data, append(r.data[:0], make([]byte, len(f.Data))...)
	r.end = len(r.data)
	switch r.packet.Kind {
	case packet.KindRDMA, packet.KindCut, packet.KindTCP, packet.KindNeighbor, packet.KindPause, packet.KindICMP:
	default:
		if r.end = 0; len(spans) > 0 {
			r.end = spans[len(spans)-1].End
		}
	}
	for _, s := range spans {
		if s.End > r.end {
			break
		}
		b := r.data[s.Start:s.End]
		copy(b, f.Data[s.Start:])
		switch s.Layer {
		case packet.LayerBTH:
			r.transportHeaders(b)
		case packet.LayerPayload:
			r.payload(s)
		default:
			r.header(s)
		}
	}
	r.seal(spans)
	redacted := *f
	redacted.Data, redacted.Length = r.data[:r.end], max(f.Length, len(f.Data))
	return redacted
}

// extensions lists the headers after the BTH, in their order.
var extensions = []struct {
	present bth.Headers
	size    int
	layout  layout
}{
	{bth.HasRDETH, 4, keep(4)},
	{bth.HasDETH, 8, keep(8)},
	{bth.HasXRCETH, 4, keep(4)},
	{bth.HasFETH, 4, keep(4)},
	{bth.HasRETH, 16, keep(16, field{8, memoryKey})},
	{bth.HasAtomicETH, 28, keep(12, field{8, memoryKey})},
	{bth.HasAETH, 4, keep(4)},
	{bth.HasAtomicAckETH, 8, keep(0)},
	{bth.HasImmDt, 4, keep(0)},
	{bth.HasIETH, 4, keep(4, field{0, memoryKey})},
}

func (r *redactor) transportHeaders(b []byte) {
	headers, rest := r.packet.Headers(), from(b, bth.BaseLen)
	if r.packet.IsDC() { // Its header's fields are not public, and one is an access key.
		clear(upTo(rest, bth.DCHeaderLen))
		rest = from(rest, bth.DCHeaderLen)
	}
	for _, x := range extensions {
		if headers.Has(x.present) {
			r.apply(x.layout, upTo(rest, x.size))
			rest = from(rest, x.size)
		}
	}
	clear(rest)
}

func (r *redactor) payload(s packet.Span) {
	p, b := &r.packet, r.data[s.Start:s.End]
	switch {
	case p.Kind == packet.KindTCP:
		if kept := r.streams[r.streamKey()].rewrite(p.TCP.Seq, b); kept < len(b) {
			r.cut(s.Start + kept)
		}
	case p.Kind != packet.KindRDMA:
		r.cut(s.Start)
	case p.DestQP <= ib.QPGeneralServices && p.Headers().Has(bth.HasDETH):
		r.mad(b)
	case !p.IsDC() && beginsSend(p.Opcode):
		r.apply(r.upper.messageHead(b, int(p.PayloadLen)), b)
	default:
		clear(b)
	}
}

func beginsSend(o bth.Opcode) bool {
	switch o.Operation() {
	case bth.SendFirst, bth.SendOnly, bth.SendOnlyImm, bth.SendOnlyInvalidate:
		return true
	}
	return false
}

func (r *redactor) cut(at int) {
	r.end = min(r.end, at)
	clear(r.data[r.end:])
}
