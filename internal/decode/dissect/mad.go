package dissect

import (
	"strconv"
	"strings"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Where data starts, counted from the end of the MAD header.
const (
	smpDataAt = 40
	saDataAt  = 32
	rmppSize  = 12
)

// management is the MAD in the current frame. One that the capture cut is filled
// up with zeros, so that the fields before the cut can still be decoded.
type management struct {
	present bool
	size    int // how much was captured
	data    [mad.Len]byte
	header  mad.MAD
	message cm.Message // nil unless it is a whole CM message

	transfers map[transfer]*mad.Reassembler
	joined    []byte // the record that began in an earlier segment and ends in this one
}

// transfer tells one table's RMPP segments from another's.
type transfer struct {
	from, to packet.Addr
	id       uint64
}

// maxTransfers bounds the tables that are followed at once.
const maxTransfers = 256

func (m *management) read(p *packet.Packet) {
	m.present, m.message, m.joined = false, nil, nil
	if !carriesMAD(p) || len(p.Payload) < mad.HeaderLen {
		return
	}
	m.size = copy(m.data[:], p.Payload)
	clear(m.data[m.size:])
	m.present = decodes(&m.header, m.data[:])
	if m.present && m.whole() {
		m.message = m.decodeCM()
		m.reassemble(p)
	}
}

func (m *management) reassemble(p *packet.Packet) {
	var sa mad.SA
	if m.header.Class != mad.ClassSA || sa.DecodeFromBytes(m.body(), gopacket.NilDecodeFeedback) != nil ||
		!sa.RMPP.Active || sa.RMPP.Type != mad.RMPPData {
		return
	}
	key := transfer{p.Src, p.Dst, m.header.TransactionID}
	if m.transfers[key] == nil {
		if m.transfers == nil || len(m.transfers) == maxTransfers {
			m.transfers = map[transfer]*mad.Reassembler{}
		}
		m.transfers[key] = new(mad.Reassembler)
	}
	if m.joined = m.transfers[key].Add(&sa); sa.RMPP.Last {
		delete(m.transfers, key)
	}
}

func (m *management) whole() bool  { return m.size == mad.Len }
func (m *management) body() []byte { return m.data[mad.HeaderLen:] }

func decodes(layer gopacket.DecodingLayer, b []byte) bool {
	return layer.DecodeFromBytes(b, gopacket.NilDecodeFeedback) == nil
}

func (m *management) decodeCM() cm.Message {
	if m.header.Class != mad.ClassCM {
		return nil
	}
	if message := cm.New(m.header.Attribute); message != nil && decodes(message, m.body()) {
		return message
	}
	return nil
}

func (m *management) layers(c *connection) []Field {
	body := m.bodyLayers(c)
	shift(body, mad.HeaderLen)
	layers := append([]Field{madLayer(&m.header)}, body...)
	if !m.whole() {
		return captured(layers, m.size)
	}
	return layers
}

func madLayer(h *mad.MAD) Field {
	modifier := hexa(h.Modifier)
	if h.Class == mad.ClassCM && h.Modifier != 0 {
		modifier = modifier.means("ECE options")
	}
	return group("MAD", 0, mad.HeaderLen,
		field("Base version", 0, 1, dec(h.BaseVersion)),
		field("Class", 1, 1, hexa(h.Class).means(h.Class.String())),
		field("Class version", 2, 1, dec(h.ClassVersion)),
		field("Method", 3, 1, hexa(h.Method).means(h.Method.String())),
		field("Status", 4, 2, hexa(h.Status).means(h.Result().Name(h.Class))),
		field("Class specific", 6, 2, hexa(h.ClassSpecific)),
		field("Transaction ID", 8, 8, wide(h.TransactionID)),
		field("Attribute", 16, 2, hexa(h.Attribute).means(h.AttributeName())),
		field("Modifier", 20, 4, modifier),
	)
}

// bodyLayers have offsets from the end of the MAD header.
func (m *management) bodyLayers(c *connection) []Field {
	var (
		smp mad.SMP
		sa  mad.SA
	)
	switch h, message := &m.header, m.decodeCM(); {
	case message != nil:
		return []Field{cmLayer(h.AttributeName(), message, c, m.whole())}
	case h.Class.IsSMP() && decodes(&smp, m.body()):
		return smpLayers(h, &smp)
	case h.Class == mad.ClassSA && decodes(&sa, m.body()):
		return saLayers(h, &sa, m.joined)
	case h.Class == mad.ClassPerformance:
		if attribute, ok := performanceAttribute(h.Attribute, m.body()); ok {
			return []Field{attribute}
		}
	}
	return []Field{dataLayer(0, m.body())}
}

func dataLayer(at int, b []byte) Field {
	return group("MAD data", at, len(b), field("Bytes", 0, len(b), raw(b)))
}

func smpLayers(h *mad.MAD, s *mad.SMP) []Field {
	fields := []Field{field("M_Key", 0, 8, wide(s.MKey))}
	if h.Class == mad.ClassSMPDirected {
		pointer, count, returning := h.Route()
		fields = append(fields,
			note("Returning", flag(returning)),
			note("Hop pointer", dec(pointer)),
			note("Hop count", dec(count)),
			field("DrSLID", 8, 2, dec(s.DrSLID)),
			field("DrDLID", 10, 2, dec(s.DrDLID)),
			field("Initial path", 104, len(s.InitialPath), text(route(s.InitialPath, count))),
			field("Return path", 168, len(s.ReturnPath), text(route(s.ReturnPath, count))),
		)
	}
	attribute, ok := smpAttribute(h.Attribute, smpDataAt, s.Data)
	if !ok {
		attribute = dataLayer(smpDataAt, s.Data)
	}
	return []Field{group("SMP", 0, mad.DataLen, fields...), attribute}
}

// route writes a path as smpquery takes it: "0,1,7".
func route(path []byte, hops uint8) string {
	ports := []string{"0"}
	for _, port := range path[1:min(int(hops)+1, len(path))] {
		ports = append(ports, strconv.Itoa(int(port)))
	}
	return strings.Join(ports, ",")
}

func saLayers(h *mad.MAD, s *mad.SA, joined []byte) []Field {
	fields := []Field{
		field("SM_Key", 0, 8, wide(s.SMKey)),
		field("Attribute offset", 8, 2, dec(s.AttributeOffset)),
		field("Component mask", 12, 8, wide(s.ComponentMask)),
	}
	var records []Field
	if record, ok := saRecord(h.Attribute, 0, joined); ok {
		records = append(records, record.titled("begun in an earlier segment"))
		unplace(records)
	}
	for data := range s.Records() {
		// A record's place shows in how much of the datagram's storage follows it.
		at := saDataAt - rmppSize + cap(s.Data) - cap(data)
		if record, ok := saRecord(h.Attribute, at, data); ok {
			records = append(records, record)
		}
	}
	if len(records) > 0 {
		fields = append(fields, list("Records", records))
	} else {
		fields = append(fields, field("Data", saDataAt-rmppSize, len(s.Data), raw(s.Data)))
	}
	return []Field{rmppLayer(&s.RMPP), group("SA", rmppSize, mad.DataLen-rmppSize, fields...)}
}

func rmppLayer(r *mad.RMPP) Field {
	kind := dec(r.Type)
	if r.Active {
		kind = code(r.Type)
	}
	return group("RMPP", 0, rmppSize,
		field("Version", 0, 1, dec(r.Version)),
		field("Type", 1, 1, kind),
		field("Response time", 2, 1, dec(r.ResponseTime)),
		field("Active", 2, 1, flag(r.Active)),
		field("First", 2, 1, flag(r.First)),
		field("Last", 2, 1, flag(r.Last)),
		field("Status", 3, 1, code(r.Status)),
		field("Segment", 4, 4, dec(r.Segment)),
		field("Length", 8, 4, dec(r.Length)),
	)
}
