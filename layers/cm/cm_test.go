package cm_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
)

var hex = layertest.Hex

const (
	ids           = "01020304 05060708 "
	local, remote = 0x01020304, 0x05060708
	gids          = " fe800000000000000000000000000001 fe800000000000000000000000000002 "
)

var path = cm.Path{
	LocalLID: 3, RemoteLID: 4, LocalGID: ib.GID{0xFE, 0x80, 15: 1}, RemoteGID: ib.GID{0xFE, 0x80, 15: 2},
	FlowLabel: 0x70BBD, Rate: 0x10, TrafficClass: 0x6A, HopLimit: 0x40, SL: 3, SubnetLocal: true, ACKTimeout: 17,
}

// private is "hi" in a field of the given size.
func private(size int) []byte { return hex(fmt.Sprint("6869 @", size)) }

func with(name, text string, m cm.Message) layertest.Case {
	return layertest.Case{Name: name, Bytes: hex(text + " 6869 @232"), Layer: m}
}

var cases = []layertest.Case{
	with("REQ", "01020304 000002c9 0000000001061c06 1112131415161718 @28 21222324 31323310 41424308 515253a3 616263b6"+
		" 8001 3d f9 00030004"+gids+"70bbd010 6a403888 0009 @139 94", &cm.REQ{
		LocalCommID: local, VendorID: 0x2C9, ServiceID: cm.NewServiceID(cm.PortSpaceTCP, 7174), LocalCAGUID: 0x1112131415161718,
		LocalQKey: 0x21222324, LocalQPN: 0x313233, ResponderResources: 16, LocalEECN: 0x414243, InitiatorDepth: 8,
		RemoteEECN: 0x515253, RemoteCMTimeout: 20, Transport: cm.TransportUC, FlowControl: true, StartingPSN: 0x616263,
		LocalCMTimeout: 22, RetryCount: 6, PKey: 0x8001, MTU: ib.MTU1024, RDCExists: true, RNRRetryCount: 5,
		MaxCMRetries: 15, SRQ: true, ExtendedTransport: 1, Primary: path, Alternate: cm.Path{LocalLID: 9, ACKTimeout: 18},
		SAPSupported: true, PrivateData: private(92),
	}),
	with("MRA", ids+"40c0", &cm.MRA{
		LocalCommID: local, RemoteCommID: remote, Subject: cm.SubjectREP, ServiceTimeout: 24, PrivateData: private(222),
	}),
	with("REJ", ids+"8006 0004 aabbcc @84", &cm.REJ{
		LocalCommID: local, RemoteCommID: remote, Subject: cm.SubjectOther, Reason: cm.RejectTimeout,
		Info: hex("aabbcc"), PrivateData: private(148),
	}),
	with("REP", ids+"11121314 212223a1 313233a2 414243a3 10 08 7b d0 5152535455565758", &cm.REP{
		LocalCommID: local, RemoteCommID: remote, LocalQKey: 0x11121314, LocalQPN: 0x212223, LocalEECN: 0x313233,
		StartingPSN: 0x414243, VendorID: 0xA1A2A3, ResponderResources: 16, InitiatorDepth: 8, TargetACKDelay: 15,
		Failover: cm.FailoverUnsupported, FlowControl: true, RNRRetryCount: 6, SRQ: true, LocalCAGUID: 0x5152535455565758,
		PrivateData: private(196),
	}),
	with("RTU", ids, &cm.RTU{LocalCommID: local, RemoteCommID: remote, PrivateData: private(224)}),
	with("DREQ", ids+"11121300", &cm.DREQ{LocalCommID: local, RemoteCommID: remote, RemoteQPN: 0x111213, PrivateData: private(220)}),
	with("DREP", ids, &cm.DREP{LocalCommID: local, RemoteCommID: remote, PrivateData: private(224)}),
	with("SIDR_REQ", "01020304 80010000 0000000001111c06", &cm.SIDRREQ{
		RequestID: local, PKey: 0x8001, ServiceID: cm.NewServiceID(cm.PortSpaceUDP, 7174), PrivateData: private(216),
	}),
	with("SIDR_REP", "01020304 0402a1a2 111213a3 0000000001111c06 01234567 aabb @96", &cm.SIDRREP{
		RequestID: local, Status: cm.SIDRRedirect, VendorID: 0xA1A2A3, QPN: 0x111213, ServiceID: 0x1111C06, QKey: 0x01234567,
		Info: hex("aabb"), PrivateData: private(136),
	}),
	with("LAP", ids+"@12 111213a0 @20 00030004"+gids+"70bbd06a 40103888", &cm.LAP{
		LocalCommID: local, RemoteCommID: remote, RemoteQPN: 0x111213, RemoteCMTimeout: 20, Alternate: path, PrivateData: private(168),
	}),
	with("APR", ids+"010d0000 aa @84", &cm.APR{
		LocalCommID: local, RemoteCommID: remote, Status: cm.APRInvalidSL, Info: hex("aa"), PrivateData: private(148),
	}),
}

func TestMessages(t *testing.T) { layertest.Run(t, cases) }

func FuzzMessages(f *testing.F) {
	layertest.Fuzz(f, cases, func(t *testing.T, l layertest.Layer) {
		req, isREQ := l.(*cm.REQ)
		if !isREQ {
			return
		}
		if h, _, ok := req.IPHeader(); ok {
			if again, _ := cm.ParseIPHeader(h.Append(nil)); again != h {
				t.Errorf("%+v became %+v", h, again)
			}
		}
	})
}

func TestTheHeaderAnnouncesEachMessage(t *testing.T) {
	for _, c := range cases {
		m := c.Layer.(cm.Message)
		header := cm.Header(m, 1)
		if header.AttributeName() != c.Name || header.NextLayerType() != m.LayerType() || cm.New(m.Attribute()).LayerType() != m.LayerType() {
			t.Errorf("%s is announced as %s, layer %d", c.Name, header.AttributeName(), header.NextLayerType())
		}
	}
	if m := cm.New(cm.AttrAPR + 1); m != nil {
		t.Errorf("an unknown attribute gives %T", m)
	}
}

func TestInformationLengthBeyondItsField(t *testing.T) {
	var m cm.REJ
	if err := m.DecodeFromBytes(hex("@9 fe @232"), nil); err != nil || len(m.Info) != 72 {
		t.Errorf("%d bytes, error %v", len(m.Info), err)
	}
}

func TestSerializeRefusesOversizeFields(t *testing.T) {
	for want, m := range map[string]cm.Message{
		"cm: REQ private data holds 92 bytes, have 93":     &cm.REQ{PrivateData: make([]byte, 93)},
		"cm: REJ information holds 72 bytes, have 73":      &cm.REJ{Info: make([]byte, 73)},
		"cm: APR information holds 72 bytes, have 73":      &cm.APR{Info: make([]byte, 73)},
		"cm: SIDR_REP information holds 72 bytes, have 73": &cm.SIDRREP{Info: make([]byte, 73)},
	} {
		if err := m.SerializeTo(gopacket.NewSerializeBuffer(), gopacket.SerializeOptions{}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestIPHeader(t *testing.T) {
	addr := netip.MustParseAddr
	for text, want := range map[string]cm.IPHeader{
		"0040bd69 @16 c0000201 @32 c0000202": {SrcPort: 48489, Src: addr("192.0.2.1"), Dst: addr("192.0.2.2")},
		"0060bd69" + gids:                    {SrcPort: 48489, Src: addr("fe80::1"), Dst: addr("fe80::2")},
	} {
		req := cm.REQ{ServiceID: 0x1061C06, PrivateData: hex(text + " 6869")}
		if got, rest, ok := req.IPHeader(); !ok || got != want || string(rest) != "hi" {
			t.Errorf("%s: %+v, %q, %v", text, got, rest, ok)
		}
		if got := want.Append(nil); !bytes.Equal(got, hex(text)) {
			t.Errorf("%s is written as %x", text, got)
		}
	}
}

func TestPrivateDataThatIsNoIPHeader(t *testing.T) {
	for name, req := range map[string]cm.SIDRREQ{
		"another kind of service": {ServiceID: 0x1000000001061C06, PrivateData: hex("0040 @92")},
		"another version":         {ServiceID: 0x1061C06, PrivateData: hex("1040 @92")},
		"no IP version":           {ServiceID: 0x1061C06, PrivateData: hex("@92")},
		"too short":               {ServiceID: 0x1061C06, PrivateData: hex("0040 @35")},
	} {
		if _, rest, ok := req.IPHeader(); ok || len(rest) != len(req.PrivateData) {
			t.Errorf("%s: taken for a header", name)
		}
	}
}

func TestNames(t *testing.T) {
	for value, want := range map[fmt.Stringer]string{
		cm.ServiceID(0x1061C06): "TCP port 7174", cm.ServiceID(0x1000000000000048): "0x1000000000000048",
		cm.RejectReason(8): "invalid service ID", cm.RejectReason(10): "stale connection", cm.RejectReason(28): "consumer reject",
		cm.RejectReason(33): "invalid alternate flow label", cm.RejectReason(34): "unknown reason 34",
		cm.RejectReason(35): "vendor option not supported", cm.SIDRStatus(1): "service not offered",
		cm.APRStatus(7): "invalid LID", cm.Subject(1): "REP", cm.Transport(1): "UC", cm.Failover(2): "rejected",
	} {
		if got := value.String(); got != want {
			t.Errorf("%#v is %q, want %q", value, got, want)
		}
	}
}
