package dissect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// attributeCase pairs the keys of one attribute's JSON with tshark's fields, as
// "key=name", or "key" if the name is the key without underscores. In a key, *
// stands for every index of a list; in a name, + joins fields that take turns.
type attributeCase struct {
	class          mad.Class
	attribute      mad.Attribute
	trap           mad.Trap
	object, prefix string
	pairs          string
}

const (
	switchInfoNames = `linear_fdb_cap random_fdb_cap multicast_fdb_cap linear_fdb_top default_port default_multicast_primary_port
		default_multicast_not_primary_port life_time=lifetimevalue port_state_change optimized_sl_to_vl=optimizedsltovlmappingprogramming
		lids_per_port partition_enforcement_cap inbound_enforcement_cap outbound_enforcement_cap filter_raw_inbound_cap
		filter_raw_outbound_cap enhanced_port_0=enhancedportzero`
	informInfoNames = `gid lid_range_begin lid_range_end type trap=trapnumberdeviceid qp=qpn response_time=resptimevalue
		producer=producertypevendorid generic=isgeneric subscribe`
	firstRecord = "sa.records.0."
)

// tshark 4.0 has no fields for trap 259, MellanoxPortInfo, MulticastFDBTop, a
// PortInfoRecord's options or a Destination's hop limit.
var attributeCases = []attributeCase{
	{mad.ClassSMP, mad.AttrSwitchInfo, 0, "switch_info.", "switchinfo.", switchInfoNames},
	{mad.ClassSMP, mad.AttrGUIDInfo, 0, "guid_info.", "switchinfo.", "entries.*=guid"},
	{mad.ClassSMP, mad.AttrPKeyTable, 0, "p_key_table.", "p_keytable.", "entries.*=p_keybase"},
	{mad.ClassSMP, mad.AttrSLToVLTable, 0, "sl_to_vl_table.", "sltovlmappingtable.", "entries.*=sltovlhighbits+sltovllowbits"},
	{mad.ClassSMP, mad.AttrVLArbitrationTable, 0, "vl_arbitration_table.entries.*.", "vlarbitrationtable.", "vl weight"},
	{mad.ClassSMP, mad.AttrLinearForwardingTable, 0, "linear_forwarding_table.", "linearforwardingtable.", "entries.*=port"},
	{mad.ClassSMP, mad.AttrRandomForwardingTable, 0, "random_forwarding_table.entries.*.", "randomforwardingtable.", "lid valid lmc port"},
	{mad.ClassSMP, mad.AttrMulticastForwardingTable, 0, "multicast_forwarding_table.", "multicastforwardingtable.", "entries.*=portmask"},
	{mad.ClassSMP, mad.AttrNotice, mad.TrapLocalChange, "notice.event.", "trap.", `lid=lidaddr capability_mask other_local_changes
		link_speed_enabled_changed=linkspeecenabledchange link_width_enabled_changed=linkwidthenabledchange
		node_description_changed=nodedescriptionchange`},
	{mad.ClassSMP, mad.AttrNotice, mad.TrapSystemImageGUID, "notice.event.", "trap.", "lid=lidaddr system_image_guid"},
	{mad.ClassSMP, mad.AttrNotice, mad.TrapBadMKey, "notice.event.", "trap.", `lid=lidaddr drslid method attribute=attributeid
		modifier=attributemodifier m_key directed=drnotice path_truncated=drpathtruncated hop_count=drhopcount return_path=drnoticereturnpath`},
	{mad.ClassPerformance, mad.AttrPortCountersExtended, 0, "port_counters_extended.", "portcounters_ext.", `port_select counter_select
		transmit_data=portxmitdata receive_data=portrcvdata transmit_packets=portxmitpkts receive_packets=portrcvpkts
		unicast_transmit_packets=portunicastxmitpkts unicast_receive_packets=portunicastrcvpkts
		multicast_transmit_packets=portmulticastxmitpkts multicast_receive_packets=portmulticastrcvpkts`},
	{mad.ClassSA, mad.AttrClassPortInfo, 0, firstRecord, "classportinfo.", classPortInfoNames},
	{mad.ClassPerformance, mad.AttrClassPortInfo, 0, "class_port_info.", "classportinfo.", classPortInfoNames},
	{mad.ClassSA, mad.AttrInformInfo, 0, firstRecord, "informinfo.", informInfoNames},
	{mad.ClassSA, mad.AttrInformInfoRecord, 0, firstRecord, "", "subscriber_gid=informinforecord.subscribergid enum=informinforecord.enum inform_info.qp=informinfo.qpn"},
	{mad.ClassSA, mad.AttrLinkRecord, 0, firstRecord, "linkrecord.", "from_lid from_port to_port to_lid"},
	{mad.ClassSA, mad.AttrNodeRecord, 0, firstRecord, "", "lid=sa.lid node_info.node_guid=nodeinfo.nodeguid"},
	{mad.ClassSA, mad.AttrPortInfoRecord, 0, firstRecord, "", "lid=sa.endportlid port=sa.portnum port_info.lid=portinfo.lid"},
	{mad.ClassSA, mad.AttrSwitchInfoRecord, 0, firstRecord, "", "lid=sa.lid switch_info.linear_fdb_top=switchinfo.linearfdbtop"},
	{mad.ClassSA, mad.AttrSMInfoRecord, 0, firstRecord, "", "lid=sa.lid sm_info.guid=sminfo.guid"},
	{mad.ClassSA, mad.AttrGUIDInfoRecord, 0, firstRecord, "", "lid=sa.lid block=sa.blocknum_eightbit guid_info.entries.*=switchinfo.guid"},
	{mad.ClassSA, mad.AttrPKeyTableRecord, 0, firstRecord, "", "lid=sa.lid block=sa.blocknum_sixteenbit port=sa.portnum p_key_table.entries.*=p_keytable.p_keybase"},
	{mad.ClassSA, mad.AttrSLToVLRecord, 0, firstRecord, "", `lid=sa.lid input_port=sa.inputportnum output_port=sa.outputportnum
		sl_to_vl_table.entries.*=sltovlmappingtable.sltovlhighbits+sltovlmappingtable.sltovllowbits`},
	{mad.ClassSA, mad.AttrVLArbitrationRecord, 0, firstRecord, "", `lid=sa.lid output_port=sa.outputportnum block=sa.blocknum_eightbit
		vl_arbitration_table.entries.*.weight=vlarbitrationtable.weight`},
	{mad.ClassSA, mad.AttrLinearForwardingRecord, 0, firstRecord, "", `lid=sa.lid block=sa.blocknum_sixteenbit
		linear_forwarding_table.entries.*=linearforwardingtable.port`},
	{mad.ClassSA, mad.AttrRandomForwardingRecord, 0, firstRecord, "", `lid=sa.lid block=sa.blocknum_sixteenbit
		random_forwarding_table.entries.*.lid=randomforwardingtable.lid`},
	{mad.ClassSA, mad.AttrMulticastForwardingRecord, 0, firstRecord, "", `lid=sa.lid position=sa.position block=sa.blocknum_ninebit
		multicast_forwarding_table.entries.*=multicastforwardingtable.portmask`},
}

const classPortInfoNames = `base_version class_version capability_mask capability_mask_2 response_time=resptimevalue
	redirect.gid redirect.traffic_class=redirecttc redirect.sl redirect.flow_label=redirectfl redirect.lid redirect.p_key redirect.qp
	redirect.q_key trap.gid trap.traffic_class=traptc trap.sl trap.flow_label=trapfl trap.lid trap.p_key trap.qp trap.q_key`

// frame returns the attribute with random contents, so that no field can pass by being zero.
func (c attributeCase) frame(seed byte) *capture.Frame {
	body := make([]byte, mad.DataLen)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(body[saDataAt:])
	switch {
	case c.trap != 0:
		body[smpDataAt] |= 0x80
		be.PutUint16(body[smpDataAt+4:], uint16(c.trap))
	case c.class == mad.ClassSA && c.attribute == mad.AttrNodeRecord:
		copy(body[saDataAt+44:], strings.Repeat("n", 64))
	case c.class == mad.ClassSA && c.attribute == mad.AttrInformInfo: // tshark shows the flags' whole bytes
		body[saDataAt+22] &= 1
		body[saDataAt+23] &= 1
	}
	return madFrame(c.class, mad.MethodGetResp, c.attribute, body)
}

// each calls f with every key and its fields.
func (c attributeCase) each(f func(key string, fields []string)) {
	for pair := range strings.FieldsSeq(c.pairs) {
		key, names, renamed := strings.Cut(pair, "=")
		if !renamed {
			names = strings.NewReplacer("_", "", ".", "").Replace(key)
		}
		var fields []string
		for name := range strings.SplitSeq(names, "+") {
			fields = append(fields, "infiniband."+c.prefix+name)
		}
		f(c.object+key, fields)
	}
}

// allOccurrences returns, for each frame, every value of each field.
func allOccurrences(t *testing.T, frames []capture.Frame, fields []string) (rows []map[string][]string) {
	var pcap bytes.Buffer
	if err := dialogue.WritePcap(&pcap, frames); err != nil {
		t.Fatal(err)
	}
	args := []string{"-n", "-r", "-", "-T", "json"}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(fields))) {
		args = append(args, "-e", name)
	}
	cmd := exec.Command(testenv.Program(t, "tshark"), args...)
	cmd.Stdin = &pcap
	out, err := cmd.Output()
	var packets []struct {
		Source struct{ Layers map[string][]string } `json:"_source"`
	}
	if err != nil || json.Unmarshal(out, &packets) != nil || len(packets) != len(frames) {
		t.Fatalf("tshark: %d rows for %d frames: %v", len(packets), len(frames), err)
	}
	for _, p := range packets {
		rows = append(rows, p.Source.Layers)
	}
	return rows
}

func TestAttributesAgreeWithTshark(t *testing.T) {
	const seeds = 8
	var (
		frames []capture.Frame
		fields []string
	)
	for _, c := range attributeCases {
		c.each(func(_ string, names []string) { fields = append(fields, names...) })
		for seed := range byte(seeds) {
			f := c.frame(seed)
			f.Time = time.Unix(0, 0)
			frames = append(frames, *f)
		}
	}
	failed := map[string]bool{}
	for n, row := range allOccurrences(t, frames, fields) {
		c, ours := attributeCases[n/seeds], flatJSON(t, new(Dissector).Dissect(&frames[n]))
		c.each(func(key string, names []string) {
			for i := range max(1, len(row[names[0]])*len(names)) {
				name, theirs := names[i%len(names)], "missing"
				if values := row[name]; i/len(names) < len(values) {
					theirs = values[i/len(names)]
				}
				got := ours[strings.Replace(key, "*", strconv.Itoa(i), 1)]
				if strings.HasSuffix(name, "p_keybase") {
					key, _ := strconv.Atoi(got)
					got = fmt.Sprint(key & 0x7FFF)
				}
				if id := fmt.Sprint(n/seeds, key); canonical(got) != canonical(theirs) && !failed[id] {
					failed[id] = true
					t.Errorf("%s %d: %s is %q at %d, and tshark's %s is %q", c.attribute.Name(c.class), c.trap, key, got, i, name, theirs)
				}
			}
		})
	}
}
