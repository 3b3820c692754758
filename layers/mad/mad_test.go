package mad_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var hex = layertest.Hex

var cases = []layertest.Case{
	{Name: "header", Bytes: hex("01810181 801c 0203 1112131415161718 0015 0000 21222324 6162"), Layer: &mad.MAD{
		BaseVersion: 1, Class: mad.ClassSMPDirected, ClassVersion: 1, Method: mad.MethodGetResp, Status: 0x801C, ClassSpecific: 0x0203,
		TransactionID: 0x1112131415161718, Attribute: mad.AttrPortInfo, Modifier: 0x21222324, Payload: []byte("ab"),
	}},
	{Name: "SMP", Bytes: hex("0102030405060708 ffff 0009 @40 aa @104 000103 @168 000507 @232"), Layer: &mad.SMP{
		MKey: 0x0102030405060708, DrSLID: 0xFFFF, DrDLID: 9,
		Data: hex("aa @64"), InitialPath: hex("000103 @64"), ReturnPath: hex("000507 @64"),
	}},
	{Name: "SA", Bytes: hex("0101fb76 00000002 00000054 0102030405060708 0008 0000 1112131415161718 aa @232"), Layer: &mad.SA{
		RMPP:  mad.RMPP{Version: 1, Type: mad.RMPPData, ResponseTime: 31, Active: true, First: true, Status: 118, Segment: 2, Length: 84},
		SMKey: 0x0102030405060708, AttributeOffset: 8, ComponentMask: 0x1112131415161718, Data: hex("aa @200"),
	}},
	{Name: "PortCounters", Bytes: hex("@40 0001 0002 0003 04 05 0006 0007 0008 0009 0a 0b 0c de 000f 0010" +
		" 00000011 00000012 00000013 00000014 00000015 @232"), Layer: &mad.PortCounters{
		PortSelect: 1, CounterSelect: 2, SymbolErrors: 3, LinkErrorRecoveries: 4, LinkDowned: 5, RcvErrors: 6,
		RcvRemotePhysicalErrors: 7, RcvSwitchRelayErrors: 8, XmitDiscards: 9, XmitConstraintErrors: 10, RcvConstraintErrors: 11,
		CounterSelect2: 12, LocalLinkIntegrityErrors: 13, ExcessiveBufferOverruns: 14, QP1Dropped: 15, VL15Dropped: 16,
		XmitData: 17, RcvData: 18, XmitPackets: 19, RcvPackets: 20, XmitWait: 21,
	}},
}

func TestLayers(t *testing.T) { layertest.Run(t, cases) }

func FuzzLayers(f *testing.F) {
	layertest.Fuzz(f, cases, func(t *testing.T, l layertest.Layer) {
		switch l := l.(type) {
		case *mad.SMP:
			checkAttributesSurvive(t, l.Data)
		case *mad.SA:
			for record := range l.Records() {
				checkAttributesSurvive(t, record)
			}
		}
	})
}

func TestNextLayer(t *testing.T) {
	for _, c := range []struct {
		class     mad.Class
		attribute mad.Attribute
		want      gopacket.LayerType
	}{
		{0x01, 0x11, mad.LayerTypeSMP}, {0x81, 0x11, mad.LayerTypeSMP}, {0x03, 0x35, mad.LayerTypeSA},
		{0x04, 0x12, mad.LayerTypePortCounters}, {0x04, 0x1D, gopacket.LayerTypePayload},
		{0x07, 0x0F, gopacket.LayerTypePayload}, {0x07, 0x1B, gopacket.LayerTypePayload}, {0x30, 0x10, gopacket.LayerTypePayload},
	} {
		m := mad.MAD{Class: c.class, Attribute: c.attribute}
		if got := m.NextLayerType(); got != c.want {
			t.Errorf("%v %s: layer %d, want %d", c.class, m.AttributeName(), got, c.want)
		}
	}
}

func TestTheDirectionBitIsNoError(t *testing.T) {
	m := mad.MAD{Class: mad.ClassSMPDirected, Status: 0x8000, ClassSpecific: 0x0203}
	if pointer, count, returning := m.Route(); m.Result() != 0 || pointer != 2 || count != 3 || !returning {
		t.Errorf("result %v, hop %d of %d, returning %v", m.Result(), pointer, count, returning)
	}
	if m.Class = mad.ClassSA; m.Result() != 0x8000 {
		t.Errorf("in another class the result is %v", m.Result())
	}
}

func TestFixLengthsFillsTheDatagram(t *testing.T) {
	buf := layertest.DirtyBuffer()
	err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true}, &mad.MAD{BaseVersion: 1}, gopacket.Payload("a"))
	if err != nil || !bytes.Equal(buf.Bytes(), hex("01 @24 61 @256")) {
		t.Errorf("%x, error %v", buf.Bytes(), err)
	}
}

func TestRecords(t *testing.T) {
	data := make([]byte, 200)
	for i := range data {
		data[i] = byte(i)
	}
	segment := func(n uint32, last bool, length uint32) mad.RMPP {
		return mad.RMPP{Type: mad.RMPPData, Active: true, Segment: n, First: n == 1, Last: last, Length: length}
	}
	for _, c := range []struct {
		name   string
		rmpp   mad.RMPP
		stride uint16
		starts []byte
	}{
		{"no RMPP", mad.RMPP{}, 0, []byte{0}},
		{"empty table", segment(1, true, 20), 8, nil},
		{"two records", segment(1, true, 148), 8, []byte{0, 64}},
		{"first of several", segment(1, false, 360), 8, []byte{0, 64, 128}},
		{"after a straddling record", segment(2, true, 140), 8, []byte{56}},
		{"ACK", mad.RMPP{Type: mad.RMPPACK, Active: true, Segment: 1, Length: 200}, 8, nil},
		{"no stride", segment(1, true, 148), 0, nil},
		{"length too small", segment(1, true, 3), 8, nil},
		{"length too large", segment(1, true, 1<<32-1), 8, []byte{0, 64, 128}},
	} {
		sa := mad.SA{RMPP: c.rmpp, AttributeOffset: c.stride, Data: data}
		var starts []byte
		for record := range sa.Records() {
			starts = append(starts, record[0])
		}
		if !slices.Equal(starts, c.starts) {
			t.Errorf("%s: records at %v, want %v", c.name, starts, c.starts)
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range [][2]any{
		{mad.Class(7), "CM"}, {mad.Class(0x32), "vendor class 0x32"}, {mad.Class(0x77), "class 0x77"},
		{mad.Method(0x92), "GetTableResp"}, {mad.Method(0x44), "method 0x44"},
		{mad.Attribute(0x12).Name(mad.ClassSMPDirected), "SwitchInfo"}, {mad.Attribute(0x12).Name(mad.ClassCM), "REJ"},
		{mad.Attribute(0x12).Name(0x30), "attribute 0x0012"}, {mad.AttrNotice.Name(mad.ClassSA), "Notice"},
		{mad.Status(0x8000).Name(mad.ClassSMPDirected), "success"}, {mad.Status(0x1D), "busy, invalid value"},
		{mad.Status(0x300).Name(mad.ClassSA), "no records"}, {mad.Status(0x300).Name(mad.ClassCM), "status 0x0300"},
		{mad.PortState(4), "Active"}, {mad.PhysicalState(5), "LinkUp"}, {mad.NodeType(2), "switch"}, {mad.SMState(3), "master"},
		{mad.LinkWidth(3), "1x or 4x"}, {mad.LinkWidth(0xFF), "0xff"}, {mad.LinkSpeed(4), "QDR"}, {mad.LinkSpeedExt(0), "none"},
		{mad.Trap(257), "bad P_Key"}, {mad.NoticeType(2), "security"}, {mad.Selector(2), "exactly"},
		{mad.RMPPType(4), "abort"}, {mad.RMPPStatus(126), "too many retries"},
	} {
		if got := fmt.Sprint(c[0]); got != c[1] {
			t.Errorf("%#v is %q, want %q", c[0], got, c[1])
		}
	}
}
