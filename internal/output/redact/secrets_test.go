package redact_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var secret = []byte("\xc1\xd2\xe3\xf4\xa5\xb6\x97\x88")

// withMADs returns a frame for each MAD.
func withMADs(mads ...[]byte) (frames []capture.Frame) {
	w := dialogue.New(dialogue.InfiniBand)
	for range mads {
		w.Host(1).Query(w.Host(2), mad.ClassSA, mad.MethodGet, mad.AttrPathRecord)
	}
	frames = w.Frames()
	for i := range frames {
		copy(decoded(&frames[i]).Payload, mads[i])
	}
	return frames
}

func decoded(f *capture.Frame) (p packet.Packet) {
	new(packet.Decoder).Decode(f, &p)
	return p
}

// datagram is a MAD with values at offsets.
func datagram(class byte, attribute uint16, values map[int][]byte) []byte {
	b := make([]byte, mad.Len)
	b[0], b[1], b[2], b[3] = 1, class, 1, 1
	binary.BigEndian.PutUint16(b[16:], attribute)
	for at, v := range values {
		copy(b[at:], v)
	}
	return b
}

func TestEveryKeyInAMADIsRemoved(t *testing.T) {
	type at = map[int][]byte
	// segment is one of a table of PortInfoRecords, which are 72 bytes apart.
	segment := func(number byte, values at) []byte {
		values[24], values[31], values[45] = []byte{1, 1, 1}, []byte{number}, []byte{9}
		return datagram(0x03, 0x12, values)
	}
	for name, b := range map[string][]byte{
		"M_Key of an SMP":            datagram(0x01, 0x11, at{24: secret}),
		"M_Key of a directed SMP":    datagram(0x81, 0x11, at{24: secret}),
		"M_Key in PortInfo":          datagram(0x81, 0x15, at{64: secret}),
		"SM_Key in SMInfo":           datagram(0x01, 0x20, at{72: secret}),
		"M_Key in trap 256":          datagram(0x01, 0x02, at{64: {0x80, 0, 0, 0, 1, 0}, 88: secret}),
		"M_Key in a forwarded trap":  datagram(0x03, 0x02, at{56: {0x80, 0, 0, 0, 1, 0}, 80: secret}),
		"SM_Key of an SA query":      datagram(0x03, 0x35, at{36: secret}),
		"SM_Key in SMInfoRecord":     datagram(0x03, 0x18, at{68: secret}),
		"ServiceKey":                 datagram(0x03, 0x31, at{88: secret, 96: secret}),
		"keys of a service's name":   datagram(0x03, 0x3B, at{56: secret}),
		"M_Keys in a table":          segment(1, at{60: secret, 132: secret, 204: secret}),
		"M_Keys in a later segment":  segment(2, at{76: secret, 148: secret, 220: secret}),
		"an M_Key that begins last":  segment(4, at{252: secret[:4]}),
		"an M_Key that ends first":   segment(5, at{56: secret[4:]}),
		"PM_Key":                     datagram(0x04, 0x12, at{24: secret}),
		"B_Key":                      datagram(0x05, 0x20, at{24: secret}),
		"CC_Key":                     datagram(0x21, 0x12, at{24: secret, 64: secret}),
		"a vendor's key":             datagram(0x0A, 0x17, at{24: secret, 32: secret}),
		"a key after a vendor's OUI": datagram(0x30, 0x17, at{40: secret}),
		"a vendor's SMP attribute":   datagram(0x81, 0xFF10, at{64: secret}),
	} {
		// The second copy is cut in the middle of the first key.
		frames := withMADs(b, b)
		frames[1].Data = frames[1].Data[:bytes.Index(frames[1].Data, b[:24])+28]
		if got := bytesOf(framesOf(t, redacted(t, analyseFrames(t, frames), nil))); holds(got, secret[:4]) || holds(got, secret[4:]) {
			t.Errorf("%s stays", name)
		}
	}
}

func TestAPortKeepsAllButItsKey(t *testing.T) {
	state := bytes.Repeat([]byte{0x5a}, 56)
	frames := withMADs(datagram(0x81, 0x15, map[int][]byte{64: secret, 72: state, 129: {1, 17}}))
	want := datagram(0x81, 0x15, map[int][]byte{64: []byte("REDACTED"), 72: state, 129: {1, 17}})
	if diff := cmp.Diff(want, decoded(&framesOf(t, redacted(t, analyseFrames(t, frames), nil))[0]).Payload); diff != "" {
		t.Error(diff)
	}
}

func TestNodesAreRenamedAlikeInSMPsAndRecords(t *testing.T) {
	name := []byte("gpu-node-17 mlx5_0")
	frames := withMADs(
		datagram(0x81, 0x10, map[int][]byte{64: name}),
		datagram(0x81, 0x11, map[int][]byte{76: secret}),
		datagram(0x03, 0x11, map[int][]byte{72: secret, 100: name}),
	)
	aliases := aliasesOf(t, 1)
	got := bytesOf(framesOf(t, redacted(t, analyseFrames(t, frames), aliases)))
	guid := slices.Clone(secret)
	aliases.GUID(guid)
	if holds(got, name[:8]) || holds(got, secret) || bytes.Count(got, guid) != 2 || bytes.Count(got, []byte(aliases.Name("node", string(name)))) != 2 {
		t.Errorf("%q", got)
	}
}

func TestUserDataIsRemoved(t *testing.T) {
	value, data := binary.BigEndian.Uint64(secret), bytes.Repeat(secret, 4)
	for _, fabric := range []dialogue.Fabric{dialogue.RoCEv2, dialogue.InfiniBand} {
		w := dialogue.New(fabric)
		client, server := w.Pair(w.Host(1), w.Host(2))
		client.Connect(func(m *cm.REQ) { m.PrivateData = append(upTo(m.PrivateData, cm.IPHeaderLen), data...) })
		server.Ack(client.SendBytes(data))
		atomic := client.Atomic()
		atomic.AtomicETH.SwapAdd, atomic.AtomicETH.Compare = value, value
		server.Ack(atomic).AtomicAckETH.Original = value
		immediate := client.Send(8)
		immediate.Opcode, immediate.ImmDt = bth.NewOpcode(bth.RC, bth.SendOnlyImm), uint32(value>>32)
		server.Ack(immediate)
		asker, refuser := w.Pair(w.Host(1), w.Host(2))
		asker.REQ()
		refuser.REJ(28, func(m *cm.REJ) { m.PrivateData = data })

		if n := bytes.Count(bytesOf(w.Frames()), secret[:4]); n != 16 {
			t.Fatalf("the secret was sent %d times", n)
		}
		stripped := redacted(t, analyseFrames(t, w.Frames()), nil)
		if holds(bytesOf(framesOf(t, stripped)), secret[:4]) || bytes.Contains(written(t, stripped), fmt.Appendf(nil, "%x", secret[:4])) {
			t.Errorf("%v: the secret stays", fabric)
		}
	}
}

func upTo(b []byte, n int) []byte { return slices.Clone(b[:min(n, len(b))]) }

// An iWARP stream is cut into segments anywhere, which arrive in any order, and again.
func TestIWARPKeepsItsFramingAndLosesItsData(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		var w iwarptest.Wire
		client, server := w.Stream("192.0.2.1:40000", "192.0.2.2:7471")
		hello := iwarptest.MPA{Flags: byte(seed%4) << 6, Private: secret}
		client.Establish(hello, hello)
		var stream []byte
		for msn := range uint32(12) {
			data := bytes.Repeat(secret, random.IntN(200))
			stream = append(stream, client.Frame(iwarptest.Send(msn+1, data))...)
			stream = append(stream, client.Frame(iwarptest.Write(0xc1d2e3f4, 64, data))...)
		}
		if seed%3 == 0 {
			stream[len(stream)-1] ^= 1
		}
		var late []*iwarptest.Packet
		for len(stream) > 0 {
			n := min(1+random.IntN(900), len(stream))
			send := func() *iwarptest.Packet { return client.Bytes(stream[:n]) }
			if random.IntN(5) == 0 {
				late = append(late, client.Losing(send))
			} else {
				send()
			}
			stream = stream[n:]
		}
		for _, p := range late {
			client.Resend(p)
		}
		server.Ack()
		for _, frames := range [][]capture.Frame{w.AtClient(), w.AtServer()} {
			original := analyseFrames(t, frames)
			anonymous := redacted(t, original, aliasesOf(t, seed))
			if diff := cmp.Diff(diagnosis(original), diagnosis(anonymous)); diff != "" || holds(bytesOf(framesOf(t, anonymous)), secret[:4]) {
				t.Errorf("seed %d: the secret stays, or:\n%s", seed, diff)
			}
		}
	}
}

func TestStrippingKeepsWhatTheReportSays(t *testing.T) {
	for _, name := range []string{"synthetic/nvme-refusal.pcap", "synthetic/nvme-command-hangs.pcap", "access-bad-rkey/client.pcap", "iwarp-bad-stag/client.pcap", "icrc-corrupt/server.pcap"} {
		original := analyse(t, testenv.Pcap(name))
		if diff := cmp.Diff(original.Findings, redacted(t, original, nil).Findings); diff != "" || len(original.Findings) == 0 {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFilesAreNamedWithoutTheirFolders(t *testing.T) {
	r := redacted(t, analyse(t, testenv.Pcap("ok-send/client.pcap"), testenv.Pcap("ok-read/client.pcap")), nil)
	if a, b := r.Captures[0].Name, r.Captures[1].Name; a != "ok-send/client.pcap" || b != "ok-read/client.pcap" {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestNoDamagedFrameIsLost(t *testing.T) {
	random, aliases := rand.New(rand.NewPCG(*seed, 0)), aliasesOf(t, *seed)
	for _, name := range captures(t) {
		if strings.HasSuffix(name, "server.pcap") {
			continue
		}
		frames := testenv.Frames(t, name)
		frames = frames[:min(len(frames), 40)]
		for i := range frames {
			f := &frames[i]
			if random.IntN(2) == 0 {
				f.Data[random.IntN(min(len(f.Data), 120))] = byte(random.Uint32())
			}
			if random.IntN(3) == 0 {
				f.Data = f.Data[:1+random.IntN(len(f.Data))]
			}
		}
		if after := framesOf(t, redacted(t, analyseFrames(t, frames), aliases)); len(after) != len(frames) {
			t.Errorf("%s: %d frames became %d", name, len(frames), len(after))
		}
	}
}

func TestAMirrorsCopiesStayCopies(t *testing.T) {
	for _, name := range []string{"ok-nvme/client.pcap", "iwarp-ok-nvme/client.pcap"} {
		var twice []capture.Frame
		for _, f := range testenv.Frames(t, testenv.Pcap(name)) {
			again := f
			again.Time = f.Time.Add(time.Microsecond)
			twice = append(twice, f, again)
		}
		original := analyseFrames(t, twice)
		if diff := cmp.Diff(diagnosis(original), diagnosis(redacted(t, original, aliasesOf(t, 1)))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAStreamIsFollowedAcrossRotatedFiles(t *testing.T) {
	frames, folder := testenv.Frames(t, testenv.Pcap("iwarp-ok-loss/server.pcap")), t.TempDir()
	var names []string
	for part := range slices.Chunk(frames, len(frames)/5+1) {
		names = append(names, filepath.Join(folder, fmt.Sprint("ring.pcap", len(names))))
		must(t, dialogue.SavePcap(names[len(names)-1], part))
	}
	original := analyse(t, names...)
	if diff := cmp.Diff(diagnosis(original), diagnosis(redacted(t, original, aliasesOf(t, 1)))); diff != "" || len(original.Connections) != 1 {
		t.Errorf("%d connections: %s", len(original.Connections), diff)
	}
}
