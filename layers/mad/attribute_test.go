package mad_test

import (
	"bytes"
	"encoding"
	"errors"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

type attribute interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

const gids = " fe800000000000000000000000000001 fe800000000000000000000000000002 "

var gid1, gid2 = ib.GID{0xFE, 0x80, 15: 1}, ib.GID{0xFE, 0x80, 15: 2}

var attributes = []struct {
	bytes string
	value attribute
}{
	{"6e6f6465 @64", new(mad.NodeDescription("node"))},
	{"01020124 @11 05 @19 06 @27 07 0080 1017 000000a0 03 0002c9", &mad.NodeInfo{
		BaseVersion: 1, ClassVersion: 2, Type: mad.NodeAdapter, NumPorts: 36, SystemImageGUID: 5, NodeGUID: 6, PortGUID: 7,
		PartitionCap: 128, DeviceID: 0x1017, Revision: 0xA0, LocalPort: 3, VendorID: 0x2C9,
	}},
	{"@7 01 @15 02 00000003 e3", &mad.SMInfo{GUID: 1, SMKey: 2, ActivityCount: 3, Priority: 14, State: mad.SMMaster}},
	{"@16 0004 0001 @31 02 74 52 @36 50 @51 92 @60 0030 27 1e", &mad.PortInfo{
		LID: 4, MasterSMLID: 1, LinkWidthActive: 2, LinkSpeedSupported: 7, State: mad.PortActive, PhysicalState: mad.PhysicalLinkUp,
		LinkDownDefaultState: mad.PhysicalPolling, NeighborMTU: ib.MTU4096, ClientReregister: true, SubnetTimeout: 18,
		CapabilityMask2: 0x30, LinkSpeedExtActive: 2, LinkSpeedExtSupported: 7, LinkSpeedExtEnabled: 30,
	}},
	{"81000002 0080 0005 8102 0009 @64", &mad.Notice{
		Generic: true, Type: mad.NoticeUrgent, Producer: 2, Trap: mad.TrapLinkState, IssuerLID: 5, Toggle: true, Count: 0x102,
		Details: [54]byte{1: 9},
	}},
	{"0000000001061c06" + gids + "0003 0004 8abcde40 6a 85 8001 1237 84 50 d2 09 @64", &mad.PathRecord{
		ServiceID: 0x1061C06, DGID: gid1, SGID: gid2, DLID: 3, SLID: 4, RawTraffic: true, FlowLabel: 0xABCDE, HopLimit: 64,
		TrafficClass: 0x6A, Reversible: true, NumPaths: 5, PKey: 0x8001, QoSClass: 0x123, SL: 7, MTUSelector: mad.SelectExactly,
		MTU: ib.MTU2048, RateSelector: mad.SelectLessThan, Rate: 16, LifeTimeSelector: mad.SelectBest, LifeTime: 18, Preference: 9,
	}},
	{"@7 01 fe80 @23 01 8001 0000 0000003c aa @48 6162 @112 bb @176", &mad.ServiceRecord{
		ID: 1, GID: gid1, PKey: 0x8001, Lease: 60, Key: [16]byte{0xAA}, RawName: [64]byte{'a', 'b'}, Data: [64]byte{0xBB},
	}},
	{gids + "00000b1b c001 84 6a 8001 43 d2 7abcde40 21 80 @52", &mad.MCMemberRecord{
		MGID: gid1, PortGID: gid2, QKey: 0xB1B, MLID: 0xC001, MTUSelector: mad.SelectExactly, MTU: ib.MTU2048, TrafficClass: 0x6A,
		PKey: 0x8001, RateSelector: mad.SelectLessThan, Rate: 3, LifeTimeSelector: mad.SelectBest, LifeTime: 18,
		SL: 7, FlowLabel: 0xABCDE, HopLimit: 64, Scope: 2, JoinState: 1, ProxyJoin: true,
	}},
	{"c000 0001 0400 000f 02 03 04 95 0005 0020 a8 00 c001", &mad.SwitchInfo{
		LinearFDBCap: 0xC000, RandomFDBCap: 1, MulticastFDBCap: 1024, LinearFDBTop: 15, DefaultPort: 2, DefaultMulticastPrimaryPort: 3,
		DefaultMulticastNotPrimaryPort: 4, LifeTime: 18, PortStateChange: true, OptimizedSLToVL: 1, LIDsPerPort: 5,
		PartitionEnforcementCap: 32, InboundEnforcementCap: true, FilterRawInboundCap: true, EnhancedPort0: true, MulticastFDBTop: 0xC001,
	}},
	{"@7 01 @15 01", &mad.MellanoxPortInfo{FDR10Supported: true, FDR10Active: true}},
	{"@15 07 @64", &mad.GUIDInfo{1: 7}},
	{"ffff 0001 @64", &mad.PKeyTable{0xFFFF, 1}},
	{"12 @7 0f", &mad.SLToVLTable{1, 2, 15: 15}},
	{"0000 0340 @64", &mad.VLArbitrationTable{1: {VL: 3, Weight: 64}}},
	{"ff 03 @64", &mad.LinearForwardingTable{255, 3}},
	{"@4 0009 a0 03 @64", &mad.RandomForwardingTable{1: {LID: 9, Valid: true, LMC: 2, Port: 3}}},
	{"0000 8002 @64", &mad.MulticastForwardingTable{1: 0x8002}},
	{"01 02 2602 00000032 @24 6a 7abcde 0003 8001 00 000005 00000006 fe80 @55 01 @64 40 @72", &mad.ClassPortInfo{
		BaseVersion: 1, ClassVersion: 2, CapabilityMask: 0x2602, CapabilityMask2: 1, ResponseTime: 18,
		Redirect: mad.Destination{TrafficClass: 0x6A, SL: 7, FlowLabel: 0xABCDE, LID: 3, PKey: 0x8001, QP: 5, QKey: 6},
		Trap:     mad.Destination{GID: gid1, HopLimit: 64},
	}},
	{"@16 ffff 0002 0000 01 01 0003 0041 000001 12 00 000004", &mad.InformInfo{
		LIDRangeBegin: 0xFFFF, LIDRangeEnd: 2, Generic: true, Subscribe: true, Type: 3, Trap: 65, QP: 1, ResponseTime: 18, Producer: 4,
	}},
	{"00 03 0001 @15 01 @71 08", &mad.PortCountersExtended{PortSelect: 3, CounterSelect: 1, XmitData: 1, MulticastRcvPackets: 8}},
	{"fe80 @15 01 0002 @59 04", &mad.InformInfoRecord{SubscriberGID: gid1, Enum: 2, InformInfo: mad.InformInfo{Producer: 4}}},
	{"0007 @6 02 @44 61 @108", &mad.NodeRecord{LID: 7, NodeInfo: mad.NodeInfo{Type: mad.NodeSwitch}, RawDescription: [64]byte{'a'}}},
	{"0007 03 80 @36 04 @68", &mad.PortInfoRecord{LID: 7, Port: 3, Options: 0x80, PortInfo: mad.PortInfo{State: mad.PortActive}}},
	{"0007 @15 04 @24", &mad.SwitchInfoRecord{LID: 7, SwitchInfo: mad.SwitchInfo{PortStateChange: true}}},
	{"0007 @24 03", &mad.SMInfoRecord{LID: 7, SMInfo: mad.SMInfo{State: mad.SMMaster}}},
	{"0007 01 02 0008", &mad.LinkRecord{FromLID: 7, FromPort: 1, ToPort: 2, ToLID: 8}},
	{"0007 02 @15 09 @72", &mad.GUIDInfoRecord{LID: 7, Block: 2, Table: mad.GUIDInfo{9}}},
	{"0007 0002 03 @9 09 @72", &mad.PKeyTableRecord{LID: 7, Block: 2, Port: 3, Table: mad.PKeyTable{9}}},
	{"0007 02 03 @8 90 @16", &mad.SLToVLRecord{LID: 7, InputPort: 2, OutputPort: 3, Table: mad.SLToVLTable{9}}},
	{"0007 02 03 @8 09 @72", &mad.VLArbitrationRecord{LID: 7, OutputPort: 2, Block: 3, Table: mad.VLArbitrationTable{{VL: 9}}}},
	{"0007 0002 @8 09 @72", &mad.LinearForwardingRecord{LID: 7, Block: 2, Table: mad.LinearForwardingTable{9}}},
	{"0007 0002 @9 09 @72", &mad.RandomForwardingRecord{LID: 7, Block: 2, Table: mad.RandomForwardingTable{{LID: 9}}}},
	{"0007 3102 @9 09 @72", &mad.MulticastForwardingRecord{LID: 7, Position: 3, Block: 0x102, Table: mad.MulticastForwardingTable{9}}},
}

func TestAttributes(t *testing.T) {
	for _, c := range attributes {
		data, got := hex(c.bytes), layertest.New(c.value)
		err := errors.Join(got.UnmarshalBinary(bytes.Repeat([]byte{0xFF}, 200)), got.UnmarshalBinary(data))
		if diff := layertest.Diff(c.value, got); err != nil || diff != "" {
			t.Errorf("%T: error %v\n%s", got, err, diff)
		}
		if written, err := c.value.MarshalBinary(); err != nil || !bytes.Equal(written, data) {
			t.Errorf("%T is written as %x, error %v", got, written, err)
		}
		var short *ib.LengthError
		if err := got.UnmarshalBinary(data[:len(data)-1]); !errors.As(err, &short) {
			t.Errorf("%T one byte short: %v", got, err)
		}
	}
}

func checkAttributesSurvive(t *testing.T, data []byte) {
	for _, c := range attributes {
		first, second := layertest.New(c.value), layertest.New(c.value)
		if first.UnmarshalBinary(data) != nil {
			continue
		}
		written, err := first.MarshalBinary()
		err = errors.Join(err, second.UnmarshalBinary(written))
		if diff := layertest.Diff(first, second); err != nil || diff != "" {
			t.Errorf("%T: error %v\n%s", first, err, diff)
		}
	}
}

func TestEvents(t *testing.T) {
	for _, c := range []struct {
		trap    mad.Trap
		details string
		want    mad.Event
	}{
		{mad.TrapGIDOutOfService, "@6 fe80 @21 01", mad.Event{GID: gid1}},
		{mad.TrapLinkState, "0009", mad.Event{LID: 9}},
		{mad.TrapLinkIntegrity, "0000 0009 11", mad.Event{LID: 9, Port: 17}},
		{mad.TrapLocalChange, "0000 0009 11", mad.Event{LID: 9}},
		{mad.TrapLocalChange, "0000 0009 0001 00000002 0005", mad.Event{
			LID: 9, OtherLocalChanges: true, CapabilityMask: 2, LinkSpeedEnabledChanged: true, NodeDescriptionChanged: true,
		}},
		{mad.TrapSystemImageGUID, "0000 0009 @13 07", mad.Event{LID: 9, SystemImageGUID: 7}},
		{mad.TrapBadMKey, "0000 0009 ffff 02 00 0015 00000003 @21 07 00 82 000401", mad.Event{
			LID: 9, DrSLID: 0xFFFF, Method: mad.MethodSet, Attribute: mad.AttrPortInfo, Modifier: 3, MKey: 7, Directed: true,
			HopCount: 2, ReturnPath: [30]byte{0, 4, 1},
		}},
		{mad.TrapSwitchBadPKey, "ff00 0003 0004 8001 50000014 00000015" + gids + "0009 11", mad.Event{
			Valid: 0xFF00, LID: 3, DestLID: 4, Key: 0x8001, SL: 5, QP: 0x14, DestQP: 0x15, GID: gid1, DestGID: gid2, SwitchLID: 9, Port: 17,
		}},
		{mad.TrapBadPKey, "0000 0003 0004 00008001 50000014 00000015" + gids,
			mad.Event{LID: 3, DestLID: 4, Key: 0x8001, SL: 5, QP: 0x14, DestQP: 0x15, GID: gid1, DestGID: gid2}},
	} {
		n := mad.Notice{Generic: true, Trap: c.trap, Details: [54]byte(hex(c.details + " @54"))}
		if got, ok := n.Event(); !ok || got != c.want {
			t.Errorf("%v: %+v, %v", c.trap, got, ok)
		}
		n.Generic = false
		if _, ok := n.Event(); ok {
			t.Errorf("a vendor's device ID %d is taken for a trap", c.trap)
		}
	}
}
