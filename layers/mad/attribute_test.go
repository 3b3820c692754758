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
