package wire_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// recorded returns the frames at a scenario's client tap.
func recorded(t *testing.T, scenario string) []*wire.Frame {
	t.Helper()
	packets, err := pcap.Read(testenv.Pcap(scenario + "/client.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	var frames []*wire.Frame
	for _, p := range packets {
		const sourceMACEnd = 11
		frames = append(frames, wire.NewFrame(wire.Side(p.Data[sourceMACEnd]-1), p.Data))
	}
	return frames
}

func keep(frames []*wire.Frame, m wire.Match) []*wire.Frame {
	var kept []*wire.Frame
	for _, f := range frames {
		if m(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func TestMatchesOnRecordings(t *testing.T) {
	tests := []struct {
		name, scenario string
		match          wire.Match
		want           int
	}{
		{"CM", "ok-send", wire.CM, 5},
		{"the server's CM", "ok-send", wire.All(wire.CM, wire.FromServer), 2},
		{"REQ", "ok-send", wire.Message(wire.REQ), 1},
		{"QP", "ok-send", wire.QP, 40},
		{"ACK", "ok-send", wire.All(wire.ACK, wire.FromServer), 20},
		{"data", "ok-send", wire.All(wire.Data, wire.FromClient), 20},
		{"no TCP", "ok-send", wire.TCP, 0},
		{"iWARP is not RoCE", "iwarp-ok-send", wire.QP, 0},
		{"IPv6", "ok-ipv6", wire.Data, 18},
		{"VLAN", "ok-vlan", wire.Data, 8},
		{"operation", "ok-read", wire.Op(bth.ReadRequest), 8},
		{"jumbo frames", "ok-jumbo", wire.LongerThan(1518), 12},
		{"hop limit 1", "hop-limit-one", wire.All(wire.QP, wire.LastHop), 6},
		{"hop limit 64", "ok-send", wire.All(wire.QP, wire.LastHop), 0},
		{"one path of four", "ok-no-cm-lockstep", wire.Path(2), 30},
	}
	for _, test := range tests {
		if got := len(keep(recorded(t, test.scenario), test.match)); got != test.want {
			t.Errorf("%s: %d frames of %s match, want %d", test.name, got, test.scenario, test.want)
		}
	}
}

// dropped returns the numbers of the frames that a fault loses, out of ten from the client and the server in turn.
func dropped(fault wire.Fault) []int {
	var numbers []int
	for n := 1; n <= 10; n++ {
		if fault(wire.NewFrame(wire.Side((n+1)%2), nil)).Dropped {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func TestCountingFaults(t *testing.T) {
	tests := []struct {
		name  string
		fault wire.Fault
		want  []int
	}{
		{"nth", wire.Drop(wire.Nth(wire.FromClient, 2, 4)), []int{3, 7}},
		{"every", wire.Drop(wire.Every(wire.FromServer, 2)), []int{4, 8}},
		{"after", wire.Drop(wire.After(wire.FromClient, 3)), []int{7, 9}},
		{"cut", wire.Cut(wire.FromClient, 3), []int{7, 8, 9, 10}},
		{"not", wire.Drop(wire.Not(wire.After(wire.Any, 2))), []int{1, 2}},
		{"no share", wire.Drop(wire.Share(wire.Any, 0)), nil},
		{"whole share", wire.Drop(wire.Share(wire.FromServer, 1)), []int{2, 4, 6, 8, 10}},
		{"the same share on every run", wire.Drop(wire.Share(wire.Any, 0.5)), dropped(wire.Drop(wire.Share(wire.Any, 0.5)))},
		{"delay", wire.Delay(wire.Any, time.Second), nil},
	}
	for _, test := range tests {
		if got := dropped(test.fault); !slices.Equal(got, test.want) {
			t.Errorf("%s: lost %v, want %v", test.name, got, test.want)
		}
	}
}

func TestHairpinTurnsBackOnlyWhatIsForTheSameGuest(t *testing.T) {
	for _, test := range []struct {
		from wire.Side
		to   []byte
		want bool
	}{
		{wire.Client, []byte{2, 0, 0, 0, 0, 13}, true},
		{wire.Client, []byte{2, 0, 0, 0, 0, 12}, false},
		{wire.Server, []byte{2, 0, 0, 0, 0, 14}, true},
		{wire.Server, []byte{2, 0, 0, 0, 0, 1}, false},
		{wire.Client, bytes.Repeat([]byte{0xff}, 6), false},
		{wire.Client, nil, false},
	} {
		if got := wire.Hairpin(wire.NewFrame(test.from, test.to)).TurnedBack; got != test.want {
			t.Errorf("from the %s to % x: got %v", test.from, test.to, got)
		}
	}
}

const ethernetLength = 14

func icrcHolds(f *wire.Frame) bool {
	return new(bth.Checksummer).Verify(bth.FromIPv4, f.Data[ethernetLength:])
}

func TestCorruptBreaksTheICRC(t *testing.T) {
	fault := wire.Corrupt(wire.Data)
	for _, f := range keep(recorded(t, "ok-send"), wire.QP) {
		if fault(f); icrcHolds(f) == wire.Data(f) {
			t.Fatalf("data: %v, ICRC holds: %v", wire.Data(f), icrcHolds(f))
		}
	}
}

func TestMarkCongestionLeavesAValidPacket(t *testing.T) {
	f := keep(recorded(t, "ok-send"), wire.Data)[0]
	wire.MarkCongestion(wire.Data)(f)
	ip := gopacket.NewPacket(f.Data, layers.LayerTypeEthernet, gopacket.Default).NetworkLayer().(*layers.IPv4)
	buffer := gopacket.NewSerializeBuffer()
	if err := ip.SerializeTo(buffer, gopacket.SerializeOptions{ComputeChecksums: true}); err != nil {
		t.Fatal(err)
	}
	if ip.TOS&3 != 3 || !bytes.HasPrefix(f.Data[ethernetLength:], buffer.Bytes()) || !icrcHolds(f) {
		t.Errorf("TOS %#x, ICRC holds: %v, header\n% x, want\n% x", ip.TOS, icrcHolds(f), ip.Contents, buffer.Bytes())
	}
}
