package packet

import (
	"iter"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// The numbers of sFlow version 5 and of its Dropped Packet Notification Structures.
const (
	portSFlow    = 6343
	sflowVersion = 5

	sflowNoAddress   = 0
	sflowIPv4Address = 1
	sflowIPv6Address = 2

	sflowFlowSample         = 1
	sflowExpandedFlowSample = 3
	sflowDiscardedPacket    = 5

	sflowSampledHeader = 1
	sflowHardwareTrap  = 1041
	sflowLinuxReason   = 1042

	sflowEthernet = 1
	sflowIPv4     = 11
	sflowIPv6     = 12

	// An interface is a format in two bits and a value.
	sflowValueBits = 30
	sflowIfIndex   = 0
	sflowDiscarded = 1
	sflowInternal  = 1<<sflowValueBits - 1
)

// Datagram is the header of an sFlow datagram.
type Datagram struct {
	Agent              Addr // zero if it gives none
	SubAgent, Sequence uint32
	Uptime             time.Duration
	Samples            uint32 // as announced, counter samples included
}

// Sample is a packet that an sFlow agent picked at random, or reports having dropped.
type Sample struct {
	Agent Addr
	// Input and Output are ifIndex values, or 0 for none, several, or the agent itself.
	Input, Output uint32
	// Rate is how many packets the sample stands for. It is 0 in a drop
	// notification: those are limited by rate, and not sampled.
	Rate uint32
	// Unreported is the running count of this source's samples or notifications that the agent failed to send.
	Unreported uint32

	// Dropped is set in a drop notification, and in a sample of a packet that went no further.
	Dropped bool
	Reason  DropReason
	// Trap is the hardware's or the kernel's own name for the reason, if given. It is borrowed and untrusted.
	Trap []byte

	// Frame is the sampled header and Packet what it decodes to: KindUnknownLink if
	// there is none. Both have the datagram's number and time.
	Frame  capture.Frame
	Packet Packet
}

// DropPort returns the ifIndex at which the packet was dropped, or 0 if that is not known.
func (s *Sample) DropPort() uint32 {
	if s.Output != 0 { // given for drops on the way out only
		return s.Output
	}
	return s.Input
}

// sflow ends the packet if b is an sFlow datagram. Collectors listen on any
// port, and away from the usual one it takes samples that fill b exactly.
func (d *Decoder) sflow(b []byte, p *Packet) bool {
	x := xdr{rest: b}
	datagram, ok := readDatagram(&x)
	if !ok || d.inSample || p.DstPort != portSFlow && !fillsExactly(x, datagram.Samples) {
		return false
	}
	d.mark(LayerSFlow, b[:len(b)-len(x.rest)])
	d.mark(LayerPayload, x.rest)
	p.Kind, p.Payload, p.PayloadLen = KindSFlow, b, uint32(len(b)+d.missing)
	return true
}

func fillsExactly(x xdr, samples uint32) bool {
	for n := samples; n > 0 && !x.short; n-- {
		x.record()
	}
	return samples > 0 && !x.short && len(x.rest) == 0
}

func readDatagram(x *xdr) (h Datagram, ok bool) {
	if x.uint32() != sflowVersion {
		return h, false
	}
	switch kind := x.uint32(); {
	case kind == sflowIPv4Address && len(x.rest) >= 4:
		h.Agent = addrOf4(x.bytes(4))
	case kind == sflowIPv6Address && len(x.rest) >= 16:
		h.Agent = addrOf16(x.bytes(16))
	case kind != sflowNoAddress:
		return h, false
	}
	h.SubAgent, h.Sequence = x.uint32(), x.uint32()
	h.Uptime, h.Samples = time.Duration(x.uint32())*time.Millisecond, x.uint32()
	return h, !x.short
}

// Datagram decodes the header of a KindSFlow packet.
func (p *Packet) Datagram() (Datagram, bool) {
	if p.Kind != KindSFlow {
		return Datagram{}, false
	}
	return readDatagram(&xdr{rest: p.Payload})
}

// Samples yields the packet samples and drop notifications of a KindSFlow packet,
// as far as they were captured. Any decoder will do, and its Trace is then that
// of the sample's Frame. A Sample is borrowed until the next one.
func (d *Decoder) Samples(p *Packet) iter.Seq[*Sample] {
	return func(yield func(*Sample) bool) { d.samples(p, yield) }
}

func (d *Decoder) samples(p *Packet, yield func(*Sample) bool) {
	x := xdr{rest: p.Payload}
	datagram, ok := readDatagram(&x)
	if !ok || p.Kind != KindSFlow {
		return
	}
	if datagram.Agent.IsZero() {
		datagram.Agent = p.Src
	}
	for n, s := datagram.Samples, &d.sample; n > 0 && !x.short; n-- {
		*s = Sample{Agent: datagram.Agent}
		s.Frame = capture.Frame{Number: p.Frame, Time: time.Unix(0, p.Time), Interface: int(p.Interface)}
		format, body := x.record()
		if !s.read(format, &body) {
			continue
		}
		s.readRecords(&body)
		d.inSample = true
		d.Decode(&s.Frame, &s.Packet)
		if d.inSample = false; !yield(s) {
			return
		}
	}
}

// read takes in what precedes the records, and reports false for a sample that is cut or of no packet.
func (s *Sample) read(format uint32, x *xdr) bool {
	switch format {
	case sflowFlowSample:
		x.skip(2) // sequence number, source
		s.readRate(x)
		in, out := x.uint32(), x.uint32()
		s.setPorts(in>>sflowValueBits, in&sflowInternal, out>>sflowValueBits, out&sflowInternal)
	case sflowExpandedFlowSample:
		x.skip(3)
		s.readRate(x)
		s.setPorts(x.uint32(), x.uint32(), x.uint32(), x.uint32())
	case sflowDiscardedPacket:
		x.skip(3)
		s.Unreported = x.uint32()
		s.setPorts(sflowIfIndex, x.uint32(), sflowIfIndex, x.uint32())
		s.Dropped, s.Reason = true, DropReason(x.uint32())
	default:
		return false
	}
	return !x.short
}

func (s *Sample) readRate(x *xdr) {
	s.Rate = max(x.uint32(), 1)
	x.skip(1) // sample pool
	s.Unreported = x.uint32()
}

func (s *Sample) setPorts(inFormat, in, outFormat, out uint32) {
	if inFormat == sflowIfIndex && in != sflowInternal {
		s.Input = in
	}
	if outFormat == sflowIfIndex && out != sflowInternal {
		s.Output = out
	} else if outFormat == sflowDiscarded {
		s.Dropped, s.Reason = true, DropReason(out)
	}
}

func (s *Sample) readRecords(x *xdr) {
	for n := x.uint32(); n > 0 && !x.short; n-- {
		switch format, body := x.record(); format {
		case sflowSampledHeader:
			s.readHeader(&body)
		case sflowHardwareTrap:
			body.opaque() // its group
			s.Trap = body.opaque()
		case sflowLinuxReason:
			s.Trap = body.opaque()
		}
	}
}

func (s *Sample) readHeader(x *xdr) {
	const longestFrame = 1 << 20
	protocol, length, stripped := x.uint32(), min(x.uint32(), longestFrame), x.uint32()
	f, header := &s.Frame, x.opaque()
	switch {
	case len(header) == 0:
		return
	case protocol == sflowEthernet:
		f.Link = capture.LinkEthernet
	case protocol == sflowIPv4, protocol == sflowIPv6:
		f.Link = capture.LinkRawIP
	default:
		return
	}
	f.Data, f.Length = header, max(int(length-min(stripped, length)), len(header))
}
