package align_test

import (
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const corpus = "../../../testdata/pcaps"

// trace is the packets of one file.
type trace []packet.Packet

func load(t testing.TB, name, side string) trace {
	t.Helper()
	var packets trace
	var decoder packet.Decoder
	for _, frame := range testenv.Frames(t, filepath.Join(corpus, name, side+".pcap")) {
		var p packet.Packet
		decoder.Decode(&frame, &p)
		packets = append(packets, p)
	}
	return packets
}

func labCases(t testing.TB) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(corpus, "*", "client.pcap"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no captures: %v", err)
	}
	for i, file := range files {
		files[i] = filepath.Base(filepath.Dir(file))
	}
	return files
}

func (tr trace) skewed(offset time.Duration, drift float64) trace {
	out := slices.Clone(tr)
	for i := range out {
		out[i].Time += int64(offset) + int64(drift*float64(tr[i].Time-tr[0].Time))
	}
	return out
}

func (tr trace) without(drop func(packet.Packet) bool) trace {
	return slices.DeleteFunc(slices.Clone(tr), drop)
}

func relate(assume align.Assumption, traces ...trace) *align.Layout {
	sketches := make([]*align.Sketch, len(traces))
	for i, tr := range traces {
		r := align.NewRecorder(len(traces))
		for n, p := range tr {
			p.Frame = uint64(n + 1)
			r.Add(&p)
		}
		sketches[i] = r.Sketch()
	}
	return align.Relate(sketches, assume)
}

// knownFlows pairs the two QPs of most lab runs, and the one of run with itself. It takes all TCP for iWARP.
type knownFlows struct{}

func (knownFlows) Partner(_, _ packet.Addr, qp ib.QPN) (ib.QPN, bool) {
	partner, ok := map[ib.QPN]ib.QPN{0x11: 0x14, 0x14: 0x11, 0x100: 0x100}[qp]
	return partner, ok
}

func (knownFlows) IsIWARP(_, _ packet.Addr, _, _ uint16) bool { return true }

func host(n int) packet.Addr {
	return packet.AddrOfIP(netip.AddrFrom4([4]byte{192, 0, byte(2 + n>>8), byte(n)}))
}

const (
	epoch  = int64(1_700_000_000 * time.Second)
	oneWay = 20 * time.Microsecond
)

// run is a program that sends the same packets every time: from PSN 0, with no
// IP ID, one acknowledged SEND after another. Only its schedule depends on the seed.
func run(seed uint64, client, server packet.Addr, messages int) (atClient, atServer trace) {
	dice := rand.New(rand.NewPCG(seed, 0))
	now := epoch
	wait := func(least, more time.Duration) { now += int64(least) + dice.Int64N(int64(more)) }
	pass := func(p packet.Packet, from, to *trace) {
		p.Kind, p.Fabric, p.DestQP, p.HopLimit, p.Time = packet.KindRDMA, packet.RoCEv2, 0x100, 64, now
		*from = append(*from, p)
		wait(oneWay, oneWay/4)
		p.Time = now
		*to = append(*to, p)
	}
	for psn := range ib.PSN(messages) {
		wait(50*time.Microsecond, 400*time.Microsecond)
		pass(packet.Packet{Src: client, Dst: server, Opcode: bth.NewOpcode(bth.RC, bth.SendOnly), PSN: psn}, &atClient, &atServer)
		wait(time.Microsecond, time.Microsecond)
		pass(packet.Packet{Src: server, Dst: client, Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), PSN: psn}, &atServer, &atClient)
	}
	return atClient, atServer
}

func areEnds(l *align.Layout) bool {
	return len(l.Vantages) == 2 && l.Vantages[1].Group == 0
}

func areUnrelated(l *align.Layout) bool {
	return len(l.Vantages) == 2 && l.Vantages[1].Group == 1
}
