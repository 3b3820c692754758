package dissect

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func smpFrame(method mad.Method, attribute mad.Attribute, modifier byte, data ...byte) *capture.Frame {
	f := madFrame(mad.ClassSMP, method, attribute, append(make([]byte, smpDataAt), data...))
	f.Data[madAt+mad.HeaderLen-1] = modifier
	return f
}

func TestAttributesInOneLine(t *testing.T) {
	port := []byte{32: 2, 0x50}
	sa := func(method mad.Method, attribute mad.Attribute, body ...byte) *capture.Frame {
		return madFrame(mad.ClassSA, method, attribute, body)
	}
	for _, c := range []struct {
		frame *capture.Frame
		want  string
	}{
		{smpFrame(mad.MethodTrap, mad.AttrNotice, 0, 0x81, 0, 0, 2, 0, 128), "trap 128 (link state changed)"},
		{smpFrame(mad.MethodTrap, mad.AttrNotice, 0, []byte{0x81, 5: 129, 14: 7}...), "trap 129 (link integrity threshold reached), port 7"},
		{smpFrame(mad.MethodTrap, mad.AttrNotice, 0, 0x01, 0, 0, 2, 0, 128), ""},
		{smpFrame(mad.MethodGet, mad.AttrPortInfo, 3, port...), "port 3"},
		{smpFrame(mad.MethodGetResp, mad.AttrPortInfo, 3, port...), "port 3, Initializing, LinkUp"},
		{smpFrame(mad.MethodSet, mad.AttrPortInfo, 3, []byte{32: 3}...), "port 3, Armed"},
		{smpFrame(mad.MethodGet, mad.AttrNodeDescription, 0), ""},
		{smpFrame(mad.MethodGetResp, mad.AttrNodeDescription, 0, []byte("leaf-3")...), `"leaf-3"`},
		{smpFrame(mad.MethodGetResp, mad.AttrSwitchInfo, 0, []byte{11: 4}...), "a port changed state"},
		{smpFrame(mad.MethodSet, mad.AttrSMInfo, 1), "handover"},
		{smpFrame(mad.MethodGetResp, mad.AttrSMInfo, 0, []byte{20: 0xA3}...), "master, priority 10"},
		{sa(mad.MethodGetTable, mad.AttrNodeRecord, 1, 2, 1, 0, 0, 0, 0, 4), "RMPP ACK of segment 4"},
		{sa(mad.MethodGetTableResp, mad.AttrNodeRecord, 1, 1, 5, 0, 0, 0, 0, 4), "RMPP segment 4, last"},
		{sa(mad.MethodGetTable, mad.AttrNodeRecord, 1, 4, 1, 126), "RMPP abort (too many retries)"},
		{sa(mad.MethodSet, mad.AttrMCMemberRecord, []byte{31: 1, 0xFF, 0x12, 47: 2}...), "group ff12::2"},
		{madFrame(mad.ClassPerformance, mad.MethodGet, mad.AttrPortCounters, []byte{41: 9}), "port 9"},
	} {
		var (
			d    Dissector
			info phrases
		)
		d.Read(c.frame)
		d.management.describeAttribute(&info)
		if got := strings.Join(info, ", "); got != c.want {
			t.Errorf("%q, want %q", got, c.want)
		}
	}
}

func TestARecordAcrossSegments(t *testing.T) {
	table := make([]byte, 400)
	for i, name := range []string{"one", "two", "three"} {
		table[112*i+1] = byte(i + 1)
		copy(table[112*i+44:], name)
	}
	segment := func(number, flags, length byte) *capture.Frame {
		head := []byte{1, 1, flags, 7: number, 11: length, 21: 14, 31: 0}
		return madFrame(mad.ClassSA, mad.MethodGetTableResp, mad.AttrNodeRecord, slices.Concat(head, table[200*int(number-1):][:200]))
	}
	var d Dissector
	first, last := segment(1, 3, 0), segment(2, 5, 20+3*112-200)
	expectJSON(t, d.Dissect(first), map[string]string{"sa.records.0.node_description.text": "one", "sa.records.1.lid": ""})
	expectJSON(t, d.Dissect(last), map[string]string{
		"sa.records.0.lid": "2", "sa.records.0.node_description.text": "two", "sa.records.1.node_description.text": "three",
	})
	expectJSON(t, new(Dissector).Dissect(last), map[string]string{"sa.records.0.lid": "3", "sa.records.1.lid": ""})
}

func TestAttributeRangesHoldTheirFields(t *testing.T) {
	for _, c := range attributeCases {
		f := c.frame(0)
		before := leaves(new(Dissector).Dissect(f).Layers, "", map[string]Field{})
		for at := madAt + mad.HeaderLen + saDataAt; at < madAt+mad.Len; at++ {
			f.Data[at] ^= 0xff
			after := leaves(new(Dissector).Dissect(f).Layers, "", map[string]Field{})
			f.Data[at] ^= 0xff
			for path, was := range before {
				now, kept := after[path]
				if !kept || was.End == 0 || strings.Contains(path, "CRC") {
					continue
				}
				if changed := differ(was.Value, now.Value); changed && (at < was.Start || at >= was.End) || !changed && at == was.Start {
					t.Errorf("%s at %d-%d: byte %d changes it: %t", path, was.Start, was.End, at, changed)
				}
			}
		}
	}
}

func FuzzManagement(f *testing.F) {
	for _, c := range attributeCases {
		datagram := c.frame(0).Data[madAt:][:mad.Len]
		f.Add(datagram, datagram)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var d Dissector
		for _, datagram := range [][]byte{first, second} {
			frame := madFrame(mad.ClassSA, 0, 0, nil)
			copy(frame.Data[madAt:][:mad.Len], datagram)
			flatJSON(t, d.Dissect(frame))
			d.management.describeAttribute(new(phrases))
		}
	})
}
