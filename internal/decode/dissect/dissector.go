// Package dissect describes single frames: in one line, as a tree of fields with
// their byte ranges, and as JSON.
//
// The values of RDMA fields come from the layers packages. The offsets here say
// only which bytes to point at.
package dissect

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

var be = binary.BigEndian

// Dissector describes frames. The zero value is ready to use, in one goroutine at a time.
//
// Frames may come in any order, but it says more when they come in the
// capture's: a reply's private data is decoded by its request's protocol, and
// an iWARP message is followed from one TCP segment to the next.
type Dissector struct {
	decoder     packet.Decoder
	connections connections
	streams     streams
	commands    commands
	sampled     *Dissector // for the packets inside sFlow datagrams

	// What Read learnt of the current frame.
	frame      capture.Frame
	packet     packet.Packet
	trace      packet.Trace
	management management
	command    command
	connection *connection // nil without a CM handshake
}

// Dissect is Read and then Tree.
func (d *Dissector) Dissect(f *capture.Frame) Tree {
	d.Read(f)
	return d.Tree()
}

// Read makes f the current frame, whose bytes must stay as they are until
// Matches, Summary and Tree have been called. It costs far less than the last two.
func (d *Dissector) Read(f *capture.Frame) {
	if f.Number != d.frame.Number+1 {
		d.streams.forget()
	}
	d.frame, d.decoder.Trace = *f, &d.trace
	p := &d.packet
	d.decoder.Decode(f, p)
	d.management.read(p)
	d.connection = d.connections.follow(p, d.management.message)
	d.streams.follow(p, &d.commands)
	if d.command = (command{}); beginsSend(p) {
		service := ulp.Unknown
		if d.connection != nil {
			service = d.connection.protocol
		}
		d.command = d.commands.read(p, service, ulp.Head{Bytes: p.Payload, Size: int(p.PayloadLen)})
	}
}

// Tree describes every field of the current frame.
func (d *Dissector) Tree() Tree {
	return Tree{Summary: d.Summary(), Length: max(d.frame.Length, len(d.frame.Data)), Captured: len(d.frame.Data), Layers: d.allLayers()}
}

func (d *Dissector) allLayers() (all []Field) {
	for i, span := range d.trace.Spans {
		layers := d.layers(span.Layer, d.frame.Data[span.Start:span.End])
		shift(layers, span.Start)
		if all = append(all, layers...); slices.Contains(d.trace.Tunnels, i+1) {
			all = []Field{group("Outer", 0, span.End, numberRepeats(all)...)}
		}
	}
	if d.packet.Kind == packet.KindMalformed {
		all = append(all, group("Malformed", 0, 0, note("Problem", str(d.packet.Problem))))
	}
	return numberRepeats(all)
}

// numberRepeats keeps the plain name for the innermost of several tags of a kind.
func numberRepeats(layers []Field) []Field {
	for i := range layers {
		n := 1
		for _, inner := range layers[i+1:] {
			if inner.Name == layers[i].Name {
				n++
			}
		}
		if n > 1 {
			layers[i].Name += " " + strconv.Itoa(n)
		}
	}
	return layers
}

// layers describes the bytes of one span, with offsets from its start.
func (d *Dissector) layers(layer packet.Layer, b []byte) []Field {
	switch layer {
	case packet.LayerSFlow:
		return []Field{d.sflowLayer(b)}
	case packet.LayerARP, packet.LayerICMP, packet.LayerICMPv6, packet.LayerPause:
		return controlLayers(layer, b, &d.packet)
	case packet.LayerLRH:
		return lrhLayers(b)
	case packet.LayerGRH:
		return grhLayers(b)
	case packet.LayerBTH:
		return transportLayers(b, &d.packet)
	case packet.LayerPayload:
		return d.payloadLayers(b)
	case packet.LayerICRC:
		return []Field{checksumLayer("ICRC", b, d.packet.CRC != packet.CRCUnchecked, d.packet.CRC == packet.CRCGood)}
	case packet.LayerVCRC:
		return []Field{checksumLayer("VCRC", b, true, !d.packet.Has(packet.BadVCRC))}
	}
	return []Field{plainLayers[layer](b)}
}

func (d *Dissector) payloadLayers(b []byte) []Field {
	p := &d.packet
	switch {
	case d.management.present:
		return d.management.layers(d.connection)
	case d.streams.present && d.streams.events.any():
		return d.streams.layers(p)
	case p.PayloadLen == 0, p.Kind == packet.KindSFlow:
		return nil
	}
	const shown = 32 // enough to recognise what it is
	head := b[:min(len(b), shown)]
	return []Field{group("Payload", 0, len(b), append([]Field{
		note("Length", dec(p.PayloadLen)),
		note("Captured", dec(len(b))),
		field("First bytes", 0, len(head), raw(head)),
	}, d.command.fields()...)...)}
}

func carriesMAD(p *packet.Packet) bool {
	return p.Kind == packet.KindRDMA && p.Opcode == bth.NewOpcode(bth.UD, bth.SendOnly) && p.DestQP <= ib.QPGeneralServices
}
