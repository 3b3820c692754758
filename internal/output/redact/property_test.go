package redact_test

import (
	"bytes"
	"encoding/hex"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var (
	seed = flag.Uint64("seed", 1, "the seed of the secret")
	more = flag.String("captures", "", "a pattern of captures to try in place of the committed ones")
)

func captures(t *testing.T) []string {
	if *more == "" {
		return testenv.Pcaps(t)
	}
	names, err := filepath.Glob(*more)
	must(t, err)
	return names
}

// cases has each capture alone, and the two ends of each recording together.
func cases(t *testing.T) (all [][]string) {
	for _, name := range captures(t) {
		all = append(all, []string{name})
		if server := filepath.Join(filepath.Dir(name), "server.pcap"); filepath.Base(name) == "client.pcap" && exists(server) {
			all = append(all, []string{name, server})
		}
	}
	return all
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func TestAnonymisedCapturesSayTheSameAndNameNobody(t *testing.T) {
	for i, names := range cases(t) {
		t.Run(fmt.Sprintf("%s/%s+%d", filepath.Base(filepath.Dir(names[0])), filepath.Base(names[0]), len(names)-1), func(t *testing.T) {
			t.Parallel()
			original := analyse(t, names...)
			anonymous := redacted(t, original, aliasesOf(t, *seed<<32+uint64(i)))
			if diff := cmp.Diff(diagnosis(original), diagnosis(anonymous)); diff != "" {
				t.Errorf("-original +anonymised:\n%s", diff)
			}
			before, after := framesOf(t, original), framesOf(t, anonymous)
			text := written(t, anonymous)
			data := bytesOf(after)
			for id := range addresses(before) {
				if found := spelt(data, text, []byte(id)); found != "" {
					t.Errorf("%s is still there", found)
				}
			}
			for _, name := range names {
				if bytes.Contains(text, []byte(strings.ToLower(filepath.Base(name)))) || bytes.Contains(text, []byte("ibdump-analyze-")) {
					t.Errorf("a file is named")
				}
			}
			checkFrames(t, before, after)
		})
	}
}

// written is the JSON report and the annotated files, in lower case.
func written(t *testing.T, r *analyzer.Report) []byte {
	var out bytes.Buffer
	must(t, format.JSON(&out, r))
	outputs, err := annotate.Save(t.Context(), r, t.TempDir(), annotate.Options{WithoutOwnComments: true})
	must(t, err)
	for _, o := range outputs {
		reader, err := capture.Open(o.Name)
		must(t, err)
		reader.OnComment(func(_ uint64, text string) { out.WriteString(text + "\n") })
		for err == nil {
			_, err = reader.Next()
		}
		must(t, reader.Close())
	}
	return bytes.ToLower(out.Bytes())
}

// addresses returns the bytes of the addresses that frames go from and to.
func addresses(frames []capture.Frame) map[string]bool {
	found, decoder := map[string]bool{}, packet.Decoder{Trace: &packet.Trace{}}
	var p packet.Packet
	for i := range frames {
		decoder.Decode(&frames[i], &p)
		for _, a := range []packet.Addr{p.Src, p.Dst, decoder.Trace.SrcGID, decoder.Trace.DstGID} {
			note(found, a.IP().AsSlice())
		}
		note(found, p.SrcMAC[:])
		note(found, p.DstMAC[:])
	}
	return found
}

// note adds an identifier, unless it names nobody.
func note(found map[string]bool, id []byte) {
	ip, isIP := netip.AddrFromSlice(id)
	switch ip = ip.Unmap(); {
	case len(bytes.Trim(id, "\x00")) == 0, len(bytes.Trim(id, "\xff")) == 0, len(id) == 6 && id[0]&1 != 0:
	case !isIP:
		found[string(id)] = true
	case ip.IsGlobalUnicast() || ip.IsLinkLocalUnicast():
		found[string(ip.AsSlice())] = true
	}
}

// spelt returns a spelling in which an identifier occurs, or "".
func spelt(data, text, id []byte) string {
	// Bytes such as 02:00:00:00:00:01 are also what two small numbers look like.
	if distinct := len(id) - bytes.Count(id, []byte{0}); distinct > 2 && holds(data, id) {
		return fmt.Sprintf("% x", id)
	}
	spellings := []string{net.HardwareAddr(id).String(), "0x" + hex.EncodeToString(id)}
	if ip, ok := netip.AddrFromSlice(id); ok {
		spellings = append(spellings, ip.String(), ip.StringExpanded())
	}
	for _, s := range spellings {
		for rest := text; ; {
			before, after, ok := bytes.Cut(rest, []byte(s))
			if !ok {
				break
			}
			const digits = "0123456789abcdef"
			if len(bytes.TrimRight(before, digits)) == len(before) && len(bytes.TrimLeft(after, digits)) == len(after) {
				return s
			}
			rest = after
		}
	}
	return ""
}

// checkFrames looks where the identifiers stood, for those too plain to search for.
func checkFrames(t *testing.T, before, after []capture.Frame) {
	if len(before) != len(after) {
		t.Fatalf("%d frames became %d", len(before), len(after))
	}
	known := addresses(before)
	for id := range addresses(after) {
		if known[id] {
			t.Errorf("% x is still an address", id)
		}
	}
	var decoder packet.Decoder
	var was, is packet.Packet
	for i := range before {
		decoder.Decode(&before[i], &was)
		decoder.Decode(&after[i], &is)
		if before[i].Length != after[i].Length && before[i].Link == after[i].Link || was.CRC != is.CRC || was.Has(packet.BadVCRC) != is.Has(packet.BadVCRC) {
			t.Fatalf("frame %d changed its length or the state of a CRC", before[i].Number)
		}
		if was.Address != 0 && was.Key != 0 && was.Key == is.Key {
			t.Fatalf("frame %d keeps the key %#x", before[i].Number, was.Key)
		}
	}
}

// Fields in which tshark, knowing nothing of our layouts, finds identifiers and secrets.
var identifyingFields = []string{
	"eth.src", "eth.dst", "ip.src", "ip.dst", "ipv6.src", "ipv6.dst",
	"arp.src.hw_mac", "arp.dst.hw_mac", "arp.src.proto_ipv4", "arp.dst.proto_ipv4",
	"icmpv6.nd.ns.target_address", "icmpv6.nd.na.target_address", "icmpv6.opt.linkaddr",
	"infiniband.grh.sgid", "infiniband.grh.dgid", "infiniband.reth.r_key", "infiniband.ieth",
	"infiniband.atomiceth.swapdt", "infiniband.atomiceth.cmpdt", "infiniband.atomicacketh.origremdt",
	"infiniband.cm.req.localcaguid", "infiniband.cm.rep.localcaguid",
	"infiniband.cm.req.prim_localgid", "infiniband.cm.req.prim_remotegid",
	"infiniband.cm.req.prim_localgid_ipv4", "infiniband.cm.req.prim_remotegid_ipv4",
	"infiniband.cm.req.ip_cm.sip4", "infiniband.cm.req.ip_cm.dip4", "infiniband.cm.req.ip_cm.sip6", "infiniband.cm.req.ip_cm.dip6",
	"infiniband.smplid.mkey", "infiniband.sa.smkey", "infiniband.portinfo.m_key", "infiniband.sminfo.sm_key", "infiniband.sminfo.guid",
	"infiniband.nodeinfo.nodeguid", "infiniband.nodeinfo.portguid", "infiniband.nodeinfo.systemimageguid",
	"infiniband.nodedescription.nodestring", "infiniband.pathrecord.sgid", "infiniband.pathrecord.dgid", "infiniband.mcmemberrecord.portgid",
	"iwarp_ddp.stag", "iwarp_rdma.sinkstag", "iwarp_rdma.srcstag", "iwarp_rdma.inval_stag", "nvme.cmd.sgl1.key",
}

// Fields that say what is wrong with a frame.
var judgingFields = []string{"_ws.malformed", "ip.checksum.status", "udp.checksum.status", "tcp.checksum.status", "icmpv6.checksum.status", "_ws.col.Info"}

// dissect has tshark read all the frames as one file, as starting it takes longest.
func dissect(t *testing.T, frames []capture.Frame) (rows [][]string) {
	var file bytes.Buffer
	w := pcapng.NewWriter(&file, pcapng.Options{})
	for _, f := range frames {
		must(t, w.WriteFrame(f))
	}
	must(t, w.Flush())
	args := []string{"-n", "-r", "-", "-T", "fields", "-E", "aggregator=|",
		"-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE", "-o", "tcp.check_checksum:TRUE"}
	for _, field := range slices.Concat(judgingFields, identifyingFields) {
		args = append(args, "-e", field)
	}
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "tshark"), args...)
	cmd.Stdin, cmd.Stderr, cmd.Env = &file, &problems, append(os.Environ(), "WIRESHARK_CONFIG_DIR="+t.TempDir())
	out, err := cmd.Output()
	for line := range strings.Lines(string(out)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	if err != nil || len(rows) != len(frames) {
		t.Fatalf("tshark gave %d rows for %d frames: %v\n%s", len(rows), len(frames), err, &problems)
	}
	return rows
}

func TestWiresharkFindsNothingBrokenAndNobodyNamed(t *testing.T) {
	testenv.Program(t, "tshark")
	t.Parallel()
	aliases := aliasesOf(t, *seed)
	var before, after []capture.Frame
	var places []string
	for _, name := range captures(t) {
		original := analyse(t, name)
		frames := framesOf(t, original)
		before, after = append(before, frames...), append(after, framesOf(t, redacted(t, original, aliases))...)
		for _, f := range frames {
			places = append(places, fmt.Sprintf("%s, frame %d", name, f.Number))
		}
	}
	was, is, complaints := dissect(t, before), dissect(t, after), 0
	for i := 0; i < len(was) && complaints < 20; i++ {
		if complaint := compareRows(was[i], is[i]); complaint != "" {
			complaints++
			t.Errorf("%s: %s", places[i], complaint)
		}
	}
	data := bytesOf(after)
	for id := range longIdentifiers(was) {
		if found := spelt(data, nil, []byte(id)); found != "" {
			t.Errorf("%s is still there", found)
		}
	}
}

// longIdentifiers returns the GUIDs, keys and node names, which could stand anywhere.
func longIdentifiers(rows [][]string) map[string]bool {
	found := map[string]bool{}
	for _, row := range rows {
		for i, value := range row[len(judgingFields):] {
			if id, err := hex.DecodeString(strings.TrimPrefix(value, "0x")); err == nil && len(id) == 8 && strings.HasPrefix(value, "0x") {
				note(found, id)
			} else if strings.HasSuffix(identifyingFields[i], "nodestring") && len(value) > 4 {
				found[value] = true
			}
		}
	}
	return found
}

func compareRows(was, is []string) string {
	const bad = "0"
	info := len(judgingFields) - 1
	broken := func(row []string) bool { return row[0] != "" || strings.Contains(row[info], "Malformed") }
	if broken(is) && !broken(was) {
		return "malformed: " + is[info]
	}
	for i := 1; i < info; i++ {
		if strings.Contains(is[i], bad) && !strings.Contains(was[i], bad) {
			return judgingFields[i] + " is bad"
		}
	}
	for i, field := range identifyingFields {
		for value := range strings.SplitSeq(was[info+1+i], "|") {
			if identifies(value) && slices.Contains(strings.Split(is[info+1+i], "|"), value) {
				return field + " is still " + value
			}
		}
	}
	return ""
}

func identifies(value string) bool {
	found := map[string]bool{}
	if ip, err := netip.ParseAddr(value); err == nil {
		note(found, ip.AsSlice())
	} else if mac, err := net.ParseMAC(value); err == nil {
		note(found, mac)
	} else {
		return strings.Trim(value, "0x") != ""
	}
	return len(found) > 0
}
