package dissect

import (
	"bytes"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// capturesVariable names a folder of captures to compare in place of testdata/pcaps.
const capturesVariable = "DISSECT_CAPTURES"

// tsharkNames gives, for an object of our JSON and the prefix of tshark's fields,
// each key and tshark's name where that is not the key without its underscores.
var tsharkNames = map[[2]string]string{
	{"lrh", "lrh."}:                   "vl version=lver sl next_header=lnh dlid packet_length=pktlen slid",
	{"grh", "grh."}:                   "version=ipver traffic_class=tclass flow_label payload_length=paylen next_header=nxthdr hop_limit=hoplmt sgid dgid",
	{"bth", "bth."}:                   "opcode solicited_event=se migrated=m pad_count=padcnt version=tver p_key=p_key dest_qp ack_request=a psn",
	{"deth", "deth."}:                 "q_key=q_key source_qp=srcqp",
	{"reth", "reth."}:                 "address=va r_key=r_key length=dmalen",
	{"atomiceth", ""}:                 "address=reth.va r_key=reth.r_key swap_or_add=atomiceth.swapdt compare=atomiceth.cmpdt",
	{"aeth", "aeth."}:                 "syndrome msn rnr_timer=syndrome.timer",
	{"atomicacketh", "atomicacketh."}: "original=origremdt",
	{"mad", "mad."}:                   "base_version class=mgmtclass class_version method status class_specific transaction_id attribute=attributeid modifier=attributemodifier",
	{"cm_req", "cm.req"}:              "local_comm_id=",
	{"cm_req", "cm.req."}: `service_id local_ca_guid local_q_key local_qp=localqpn responder_resources=responderres local_eecn
		initiator_depth=initdepth remote_eecn remote_cm_timeout=remoteresptout transport=transpsvctype flow_control=e2eflowctrl
		starting_psn=startpsn local_cm_timeout=localresptout retry_count=retrcount p_key mtu=pppmtu rdc_exists=rdcexist
		rnr_retry_count=rnrretrcount max_cm_retries=maxcmretr srq extended_transport=ext_transport`,
	{"cm_req.primary_path", "cm.req.prim_"}:  pathNames + " local_gid=localgid,localgid_ipv4 remote_gid=remotegid,remotegid_ipv4",
	{"cm_req.alternate_path", "cm.req.alt_"}: pathNames,
	{"cm_req.ip_header", "cm.req.ip_cm."}:    "source_port=sport source=sip4,sip6 destination=dip4,dip6",
	{"cm_rep", "cm.rep"}:                     "local_comm_id=",
	{"cm_rep", "cm.rep."}: `remote_comm_id local_q_key local_qp=localqpn local_eecn starting_psn=startpsn responder_resources=respres
		initiator_depth=initdepth target_ack_delay=tgtackdelay failover=failoveracc flow_control=e2eflowctrl
		rnr_retry_count=rnrretrcount srq local_ca_guid`,
	{"cm_rtu", "cm.rtu."}:   "local_comm_id remote_comm_id",
	{"cm_rej", "cm.rej."}:   "local_comm_id remote_comm_id subject=msgrej reason",
	{"cm_dreq", "cm."}:      "local_comm_id=dreq.localcommid remote_comm_id=dreq.remotecommid remote_qp=req.remoteqpneecn",
	{"cm_drep", "cm.drsp."}: "local_comm_id remote_comm_id",
	{"smp", ""}:             "m_key=smplid.mkey hop_pointer=smpdirected.hoppointer hop_count=smpdirected.hopcount drslid=smpdirected.drslid drdlid=smpdirected.drdlid",
	{"node_info", "nodeinfo."}: `base_version class_version type=nodetype num_ports system_image_guid node_guid port_guid partition_cap
		device_id revision local_port=localportnum vendor_id`,
	{"sm_info", "sminfo."}: "guid sm_key=sm_key activity_count=actcount priority state=smstate",
	{"notice", "notice."}:  "generic=isgeneric type producer=producertypevendorid trap=trapnumberdeviceid issuer_lid toggle=noticetoggle count=noticecount",
	{"port_info", "portinfo."}: `m_key=m_key gid_prefix=guid lid master_sm_lid capability_mask diag_code m_key_lease_period=m_keyleaseperiod
		local_port=localportnum link_width_enabled link_width_supported link_width_active link_speed_supported state=portstate
		physical_state=portphysicalstate link_down_default_state m_key_protect_bits=m_keyprotectbits lmc link_speed_active
		link_speed_enabled neighbor_mtu master_sm_sl vl_cap init_type vl_high_limit vl_arbitration_high_cap vl_arbitration_low_cap
		init_type_reply mtu_cap vl_stall_count hoq_life operational_vls enforce_p_key_inbound=partitionenforcementinbound
		enforce_p_key_outbound=partitionenforcementoutbound filter_raw_inbound filter_raw_outbound m_key_violations=m_keyviolations
		p_key_violations=p_keyviolations q_key_violations=q_keyviolations guid_cap client_reregister subnet_timeout
		response_time=resptimevalue local_phy_errors overrun_errors max_credit_hint link_round_trip_latency`,
	{"rmpp", "rmpp."}:                   "version=rmppversion type=rmpptype response_time=rresptime status=rmppstatus",
	{"sa", "sa."}:                       "sm_key attribute_offset component_mask",
	{"sa.records.0", "pathrecord."}:     "dgid sgid dlid slid raw_traffic reversible num_paths=numbpath preference",
	{"sa.records.0", "mcmemberrecord."}: "mgid port_gid q_key=q_key mlid scope join_state proxy_join",
	{"sa.records.0", ""}: recordNames("flow_label=flowlabel hop_limit=hoplimit traffic_class=tclass sl=sl mtu_selector=mtuselector mtu=mtu",
		"rate_selector=rateselector rate=rate life_time_selector=packetlifetimeselector life_time=packetlifetime") +
		" p_key=pathrecord.p_key,mcmemberrecord.p_key,linkrecord.servicep_key",
	{"sa.records.0", "linkrecord.service"}: "id gid lease", // tshark files a ServiceRecord there
	{"port_counters", "portcounters."}: `port_select counter_select symbol_errors=symbolerrorcounter link_error_recoveries=linkerrorrecoverycounter
		link_downed=linkdownedcounter receive_errors=portrcverrors receive_remote_physical_errors=portrcvremotephysicalerrors
		receive_switch_relay_errors=portrcvswitchrelayerrors transmit_discards=portxmitdiscards
		transmit_constraint_errors=portxmitconstrainterrors receive_constraint_errors=portrcvconstrainterrors
		local_link_integrity_errors excessive_buffer_overruns=excessivebufferoverrunerrors vl15_dropped transmit_data=portxmitdata
		receive_data=portrcvdata transmit_packets=portxmitpkts receive_packets=portrcvpkts`,
}

const pathNames = `local_lid remote_lid traffic_class=tfcclass hop_limit=hoplim sl subnet_local ack_timeout=localacktout`

// recordNames is for the keys that several kinds of record share.
func recordNames(pairs ...string) (names string) {
	for pair := range strings.FieldsSeq(strings.Join(pairs, " ")) {
		key, name, _ := strings.Cut(pair, "=")
		names += " " + key + "=pathrecord." + name + ",mcmemberrecord." + name
	}
	return names
}

// counterparts maps our paths to the fields of tshark, of which a frame has one.
func counterparts() map[string][]string {
	fields := map[string][]string{}
	for prefixes, pairs := range tsharkNames {
		for pair := range strings.FieldsSeq(pairs) {
			key, names, renamed := strings.Cut(pair, "=")
			if !renamed {
				names = strings.ReplaceAll(key, "_", "")
			}
			for name := range strings.SplitSeq(names, ",") {
				fields[prefixes[0]+"."+key] = append(fields[prefixes[0]+"."+key], "infiniband."+prefixes[1]+name)
			}
		}
	}
	return fields
}

type sample struct {
	origin string
	frame  *capture.Frame
	ours   map[string]string
}

// samples returns the frames that have a BTH, by link type.
func samples(t *testing.T) map[capture.LinkType][]sample {
	byLink := map[capture.LinkType][]sample{}
	var d Dissector
	add := func(origin string, f *capture.Frame) {
		if ours := flatJSON(t, d.Dissect(f)); ours["bth.opcode"] != "" {
			byLink[f.Link] = append(byLink[f.Link], sample{origin, f, ours})
		}
	}
	paths, _ := filepath.Glob(filepath.Join(os.Getenv(capturesVariable), "*.pcap*"))
	if os.Getenv(capturesVariable) == "" {
		paths = testenv.Pcaps(t)
		for seed := range byte(4) {
			for name, f := range noisyFrames(seed) {
				add(name, f)
			}
		}
	}
	for _, path := range paths {
		for _, f := range readFrames(t, path) {
			add(path+" frame "+strconv.FormatUint(f.Number, 10), f)
		}
	}
	return byLink
}

// runTshark returns the fields of each sample. One run over one file is much quicker than a run a capture.
func runTshark(t *testing.T, link capture.LinkType, samples []sample, fields []string) []map[string]string {
	frames := make([]capture.Frame, len(samples))
	for i, s := range samples {
		frames[i] = capture.Frame{Time: time.Unix(0, 0), Data: s.frame.Data, Length: s.frame.Length, Link: link}
	}
	var pcap bytes.Buffer
	if err := dialogue.WritePcap(&pcap, frames); err != nil {
		t.Fatal(err)
	}
	// TFTP would claim RoCE from source port 69, and RPC guesses at payloads.
	args := []string{"-n", "-r", "-", "-T", "fields", "-E", "occurrence=f", "--disable-protocol", "tftp", "--disable-protocol", "rpcordma"}
	for _, name := range fields {
		args = append(args, "-e", name)
	}
	cmd := exec.Command(testenv.Program(t, "tshark"), args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = &pcap, &stderr
	out, err := cmd.Output()
	var rows []map[string]string
	for line := range strings.Lines(string(out)) {
		row := map[string]string{}
		for i, value := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
			if value != "" {
				row[fields[i]] = value
			}
		}
		rows = append(rows, row)
	}
	if err != nil || len(rows) != len(samples) {
		t.Fatalf("tshark: %d rows for %d frames: %v\n%s", len(rows), len(samples), err, &stderr)
	}
	return rows
}

func canonical(s string) string {
	if ip, err := netip.ParseAddr(s); err == nil {
		return ip.Unmap().String()
	}
	if n, err := strconv.ParseUint(s, 0, 64); err == nil {
		return strconv.FormatUint(n, 10)
	}
	return strings.NewReplacer("true", "1", "false", "0").Replace(strings.ToLower(s))
}

// beyondTshark is true where tshark 4.0 is no oracle. It reads the extension
// headers of RD eight bytes late, and knows none of XRC, FLUSH or ATOMIC WRITE.
// It also misplaces the flow label and rate of a REQ, so those are not listed above.
func beyondTshark(path string, ours map[string]string) bool {
	n, _ := strconv.Atoi(ours["bth.opcode"])
	opcode := bth.Opcode(n)
	unknown := opcode.Transport() == bth.RD || opcode.Transport() == bth.XRC || opcode.Operation() >= bth.Flush
	return unknown && strings.Contains(path, "eth.")
}

func TestFieldsAgreeWithTshark(t *testing.T) {
	testenv.Program(t, "tshark")
	pairs := counterparts()
	fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(pairs))...))))
	frames, values, compared, failed := 0, 0, map[string]bool{}, map[string]bool{}
	for link, samples := range samples(t) {
		frames += len(samples)
		for i, row := range runTshark(t, link, samples, fields) {
			for path, ours := range samples[i].ours {
				if pairs[path] == nil || failed[path] || beyondTshark(path, samples[i].ours) {
					continue
				}
				values, compared[path] = values+1, true
				if !slices.ContainsFunc(pairs[path], func(name string) bool { return canonical(row[name]) == canonical(ours) }) {
					failed[path] = true
					t.Errorf("%s: %s is %s, and tshark's %s is %q", samples[i].origin, path, ours, pairs[path], row[pairs[path][0]])
				}
			}
		}
	}
	t.Logf("compared %d values of %d fields in %d frames", values, len(compared), frames)
	if frames == 0 {
		t.Fatal("no frames to compare")
	}
	for path := range pairs {
		if !compared[path] && os.Getenv(capturesVariable) == "" {
			t.Errorf("%s was never compared", path)
		}
	}
}
