package dissect

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// ecnMarked is both ECN bits: congestion experienced.
const ecnMarked = 3

// phrases are the parts of an info, which commas will join.
type phrases []string

func (ps *phrases) add(s ...string)                 { *ps = append(*ps, s...) }
func (ps *phrases) addf(format string, args ...any) { ps.add(fmt.Sprintf(format, args...)) }

func (ps *phrases) addIf(condition bool, s string) {
	if condition {
		ps.add(s)
	}
}

// Summary describes the current frame in one line.
func (d *Dissector) Summary() Summary {
	p := &d.packet
	s := Summary{Frame: d.frame.Number, Time: d.frame.Time}
	if !p.Src.IsZero() || !p.Dst.IsZero() {
		s.Source, s.Destination = p.Src.String(), p.Dst.String()
	} else if p.Has(packet.HasMACs) {
		s.Source, s.Destination = p.SrcMAC.String(), p.DstMAC.String()
	}
	info := make(phrases, 0, 8)
	s.Protocol = d.describe(&info)
	info.addIf(p.Fabric == packet.RoCEv2 && p.TrafficClass&ecnMarked == ecnMarked, "ECN mark")
	info.addIf(p.CRC == packet.CRCBad, "bad ICRC")
	info.addIf(p.Has(packet.BadVCRC), "bad VCRC")
	info.addIf(p.Has(packet.Truncated), "cut by the capture")
	s.Info = words.Safe(strings.Join(info, ", "))
	return s
}

// describe adds what the frame says, and returns its protocol.
func (d *Dissector) describe(info *phrases) string {
	p := &d.packet
	switch p.Kind {
	case packet.KindRDMA, packet.KindCut:
		d.describeRDMA(info)
	case packet.KindTCP:
		return d.describeTCP(info)
	case packet.KindUDP:
		info.addf("port %d to %d, %s", p.SrcPort, p.DstPort, words.Count(p.PayloadLen, "byte"))
		return "UDP"
	case packet.KindNeighbor, packet.KindICMP, packet.KindPause:
		describeControl(info, p)
		return controlNames[d.trace.Spans[len(d.trace.Spans)-1].Layer]
	case packet.KindSFlow:
		d.describeSFlow(info)
		return "sFlow"
	case packet.KindIPoIB:
		info.add("captured above the RDMA layer")
		return "IPoIB"
	case packet.KindUnknownLink:
		info.addf("link type %d is not supported in this form", d.frame.Link)
	case packet.KindMalformed:
		info.add("malformed: " + p.Problem.String())
	case packet.KindOther:
		if wrapping, ok := p.Wrapping(); ok {
			info.add(wrapping.String())
		}
		info.add(words.Count(max(d.frame.Length, len(d.frame.Data)), "byte"))
	}
	if p.Fabric != 0 {
		return p.Fabric.String()
	}
	return "other"
}

func (d *Dissector) describeRDMA(info *phrases) {
	p := &d.packet
	switch {
	case d.management.present:
		d.management.describe(info)
		return
	case !d.hasBTH():
		info.add("no transport header")
		return
	}
	whole, headers := p.Kind == packet.KindRDMA, p.Headers()
	if whole && headers.Has(bth.HasAETH) && p.Opcode.Operation() == bth.Acknowledge {
		info.add(p.TransportName() + " " + p.Syndrome.String())
	} else {
		info.add(p.OpcodeName())
	}
	info.add("QP " + p.DestQP.String())
	if p.Opcode.IsCNP() {
		return
	}
	info.add("PSN " + p.PSN.String())
	if whole {
		describeExtensions(info, p, headers)
	}
	if p.IsDC() && !p.Has(packet.HasDCHeader) {
		info.add(words.Count(p.PayloadLen, "byte") + " of headers and data")
	} else {
		info.addIf(p.PayloadLen > 0, words.Count(p.PayloadLen, "byte"))
	}
	d.command.describe(info)
	info.addIf(p.Has(packet.FECN), "FECN")
	info.addIf(p.Has(packet.BECN), "BECN")
}

func describeExtensions(info *phrases, p *packet.Packet, headers bth.Headers) {
	if headers.Has(bth.HasDETH) {
		info.add("from QP " + p.SrcQP.String())
	}
	switch {
	case headers.Has(bth.HasRETH), headers.Has(bth.HasAtomicETH):
		info.addf("address %#x, R_Key %#x, length %d", p.Address, p.Key, p.Length)
	case headers.Has(bth.HasIETH):
		info.addf("R_Key %#x", p.Key)
	case headers.Has(bth.HasAETH):
		info.addf("MSN %d", p.MSN)
		if credits, given := p.Syndrome.Credits(); given {
			info.add(words.Count(credits, "credit"))
		} else if p.Syndrome.IsRNR() {
			info.add("wait " + words.Duration(p.Syndrome.RNRTimer().Duration()))
		}
	}
}

func (m *management) describe(info *phrases) {
	h := &m.header
	if h.Class == mad.ClassCM && h.Method == mad.MethodSend {
		info.add("CM " + h.AttributeName())
		describeCM(info, m.message)
		return
	}
	info.addf("%v %v %s", h.Class, h.Method, h.AttributeName())
	var smp mad.SMP
	if h.Class == mad.ClassSMPDirected && m.whole() && decodes(&smp, m.body()) {
		_, hops, _ := h.Route()
		info.add("route " + route(smp.InitialPath, hops))
	}
	m.describeAttribute(info)
	info.addf("transaction %#x", h.TransactionID)
	info.addIf(h.Result() != 0, h.Result().Name(h.Class))
}

func describeCM(info *phrases, message cm.Message) {
	switch m := message.(type) {
	case *cm.REQ:
		info.addf("%s, QP %v, starting PSN %v, MTU %v", service(m.ServiceID), m.LocalQPN, m.StartingPSN, m.MTU)
	case *cm.REP:
		info.addf("QP %v, starting PSN %v", m.LocalQPN, m.StartingPSN)
	case *cm.MRA:
		info.add("wait " + words.Duration(m.ServiceTimeout.Duration()))
	case *cm.REJ:
		info.addf("reason %d (%v)", m.Reason, m.Reason)
	case *cm.DREQ:
		info.addf("for QP %v", m.RemoteQPN)
	case *cm.SIDRREQ:
		info.add(service(m.ServiceID))
	case *cm.SIDRREP:
		info.addf("%v, QP %v", m.Status, m.QPN)
	case *cm.APR:
		info.add(m.Status.String())
	}
}

func service(id cm.ServiceID) string {
	if id.IsRDMACM() {
		return fmt.Sprint("port ", id.Port())
	}
	return "service " + id.String()
}

func (d *Dissector) describeTCP(info *phrases) string {
	p, e := &d.packet, &d.streams.events
	info.addf("port %d to %d", p.SrcPort, p.DstPort)
	if !d.streams.present || !e.any() {
		info.addf("%s, seq %d, ack %d, window %d", tcpFlags(uint8(p.TCP.Flags)), p.TCP.Seq, p.TCP.Ack, p.TCP.Window)
		info.addIf(p.PayloadLen > 0, words.Count(p.PayloadLen, "byte"))
		return "TCP"
	}
	info.addIf(e.gap, "after a gap")
	if h := e.handshake; h != nil {
		info.addf("%s, revision %d", h.Name(), h.Revision)
		info.addIf(h.CRC, "CRC")
		info.addIf(h.Markers, "markers")
		info.addIf(h.NegotiatesDepths(), fmt.Sprintf("IRD %d, ORD %d", h.IRD, h.ORD))
	}
	describeFPDUs(info, e, p.Frame)
	if len(e.faults) > 0 {
		info.add(e.faults[0].Kind.String())
	}
	return "iWARP"
}

// describeFPDUs names the first FPDU, or a Terminate wherever it comes.
func describeFPDUs(info *phrases, e *events, frame uint64) {
	if len(e.fpdus) == 0 {
		return
	}
	chosen := &e.fpdus[0]
	for i := range e.fpdus {
		if e.fpdus[i].hasTerminate {
			chosen = &e.fpdus[i]
		}
	}
	if chosen.hasTerminate {
		info.add("Terminate", chosen.terminate.String())
	} else {
		info.add(chosen.String())
		info.addIf(chosen.Length > 0 && !chosen.HasRead, words.Count(chosen.Length, "byte"))
		chosen.command.describe(info)
	}
	info.addIf(chosen.Frame != frame, fmt.Sprint("begun in frame ", chosen.Frame))
	if others := len(e.fpdus) + e.more - 1; others > 0 {
		info.add("and " + words.Count(others, "other FPDU"))
	}
}

func describeControl(info *phrases, p *packet.Packet) {
	if n, ok := p.Neighbor(); ok && n.Reply {
		info.addf("%v is at %v", n.Sender, n.MAC)
	} else if ok {
		info.addf("%v asks for %v", n.Sender, n.Target)
	} else if e, ok := p.ICMPError(); ok {
		info.addf("%v, about %v to %v port %d", e.Kind, e.Src, e.Dst, e.DstPort)
		info.addIf(e.Kind == packet.TooBig, fmt.Sprint("MTU ", e.MTU))
	} else if pause, ok := p.Pause(); ok {
		describePause(info, pause)
	} else if len(p.Payload) >= 2 {
		info.addf("type %d, code %d", p.Payload[0], p.Payload[1])
	}
}

func describePause(info *phrases, pause packet.Pause) {
	if pause.Global {
		info.addf("the whole link for %d quanta", pause.Quanta[0])
		return
	}
	info.addIf(pause.Classes == 0, "no priority")
	for class, quanta := range pause.Quanta {
		info.addIf(pause.Classes&(1<<class) != 0, fmt.Sprintf("priority %d for %d quanta", class, quanta))
	}
}
