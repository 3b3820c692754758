package dissect

import (
	"fmt"
	"iter"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// samples yields each sample of the current frame, with a dissector whose current frame is the sampled one.
func (d *Dissector) samples() iter.Seq2[*packet.Sample, *Dissector] {
	return func(yield func(*packet.Sample, *Dissector) bool) {
		if d.packet.Kind != packet.KindSFlow {
			return
		}
		if d.sampled == nil {
			d.sampled = new(Dissector)
			d.sampled.decoder.Trace = &d.sampled.trace
		}
		inner := d.sampled
		for s := range inner.decoder.Samples(&d.packet) {
			inner.frame, inner.packet = s.Frame, s.Packet
			if inner.management.read(&inner.packet); !yield(s, inner) {
				return
			}
		}
	}
}

func (d *Dissector) describeSFlow(info *phrases) {
	datagram, _ := d.packet.Datagram()
	var samples, drops uint32
	for s := range d.samples() {
		if s.Rate == 0 {
			drops++
		} else {
			samples++
		}
	}
	info.addIf(!datagram.Agent.IsZero(), "agent "+datagram.Agent.String())
	info.add(words.Count(samples, "packet sample"))
	info.addIf(drops > 0, words.Count(drops, "drop notification"))
	info.addIf(datagram.Samples > samples+drops, words.Count(datagram.Samples-samples-drops, "other sample"))
}

// sampleLine says where the packet was seen or dropped, and then what it is.
func sampleLine(s *packet.Sample, inner *Dissector) string {
	var info phrases
	info.addIf(s.Rate > 0, fmt.Sprint("1 in ", s.Rate))
	info.addIf(s.Input > 0, fmt.Sprint("from port ", s.Input))
	info.addIf(s.Output > 0, fmt.Sprint("to port ", s.Output))
	info.addIf(s.Dropped, "dropped: "+s.Reason.String())
	info.addIf(len(s.Trap) > 0, words.Safe(string(s.Trap)))
	line := strings.Join(info, ", ")
	if len(s.Frame.Data) > 0 {
		line += "  " + inner.Summary().String()
	}
	return line
}

func (d *Dissector) sflowLayer(b []byte) Field {
	datagram, _ := d.packet.Datagram()
	const versionAndType, rest = 8, 16
	fields, at := []Field{uint32At("Version", b, 0)}, len(b)-rest
	if at > versionAndType {
		fields = append(fields, field("Agent", versionAndType, at-versionAndType, str(datagram.Agent)))
	}
	fields = append(fields, uint32At("Sub-agent", b, at), uint32At("Sequence", b, at+4),
		field("Uptime", at+8, 4, dec(be.Uint32(b[at+8:])).means(words.Duration(datagram.Uptime))), uint32At("Sample count", b, at+12))
	var items []Field
	for s, inner := range d.samples() {
		items = append(items, Field{Name: "Sample", Fields: sampleFields(s, inner, b)}.titled(sampleLine(s, inner)))
	}
	if len(items) > 0 {
		fields = append(fields, list("Samples", items))
	}
	return group("sFlow", 0, len(d.packet.Payload), fields...)
}

func sampleFields(s *packet.Sample, inner *Dissector, datagram []byte) []Field {
	var fields []Field
	if s.Rate > 0 {
		fields = append(fields, note("Rate", dec(s.Rate)))
	}
	fields = append(fields, note("Input", dec(s.Input)), note("Output", dec(s.Output)),
		note("Unreported", dec(s.Unreported)), note("Dropped", flag(s.Dropped)))
	if s.Dropped {
		fields = append(fields, note("Reason", code(s.Reason)))
	}
	if len(s.Trap) > 0 {
		fields = append(fields, field("Trap", offset(datagram, s.Trap), len(s.Trap), text(string(s.Trap))))
	}
	if header := s.Frame.Data; len(header) > 0 {
		layers := append([]Field{note("Length", dec(s.Frame.Length))}, inner.allLayers()...)
		fields = append(fields, group("Packet", offset(datagram, header), len(header), layers...))
	}
	return fields
}
