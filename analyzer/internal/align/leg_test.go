package align_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

func legOf(t *testing.T, client, server trace, src, dst packet.Addr) *align.Leg {
	t.Helper()
	leg := relate(align.AssumeNothing, server.skewed(time.Hour, 0), client).Compare(knownFlows{}).Find(0, src, dst)
	if leg == nil {
		t.Fatalf("no leg from %v to %v", src, dst)
	}
	return leg
}

// The counts are those of the faults that the lab injected.
func TestLabFaults(t *testing.T) {
	type counts struct{ Lost, Reordered, Damaged uint64 }
	for name, want := range map[string][2]counts{
		"ok-write":              {},
		"ack-timeout-too-short": {},
		"loss-tail":             {{Lost: 1}},
		"cm-req-lost-once":      {{Lost: 1}},
		"iwarp-ok-loss":         {{Lost: 1}},
		"loss-read-responses":   {{}, {Lost: 2}},
		"reordering":            {{Reordered: 2}},
		"icrc-corrupt":          {{Damaged: 6}},
		"return-path-blocked":   {{}, {Lost: 6}},
		"cm-req-lost":           {}, // the server's capture never shows that it can see RDMA
	} {
		client, server := load(t, name, "client"), load(t, name, "server")
		var got [2]counts
		for i, leg := range []*align.Leg{legOf(t, client, server, host(1), host(2)), legOf(t, client, server, host(2), host(1))} {
			got[i] = counts{leg.Lost, leg.Reordered, leg.Damaged}
		}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestSnifferLossIsNotLoss(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 3))
	tenth := func(packet.Packet) bool { return dice.IntN(10) == 0 }
	for _, name := range labCases(t) {
		if !strings.Contains(name, "ok-") || name == "iwarp-ok-loss" {
			continue
		}
		client, server := load(t, name, "client"), load(t, name, "server")
		for range 10 {
			l := relate(align.AssumeNothing, client.without(tenth), server.without(tenth))
			if !areEnds(l) {
				t.Errorf("%s: %+v", name, l.Vantages)
			}
			for _, leg := range l.Compare(knownFlows{}).All {
				if leg.Lost+leg.Reordered > 0 {
					t.Errorf("%s: %+v", name, leg.Figures)
				}
			}
		}
	}
}

func TestFigures(t *testing.T) {
	client, server := run(1, host(1), host(2), 100)
	request := func(psn ...uint32) func(packet.Packet) bool {
		return func(p packet.Packet) bool { return p.Src == host(1) && slices.Contains(psn, uint32(p.PSN)) }
	}
	var mirrored trace
	for _, p := range client {
		twin := p
		twin.Time += 2000
		mirrored = append(mirrored, p, twin)
	}
	for name, test := range map[string]struct {
		client, server trace
		want           align.Figures
	}{
		"missed by the far sniffer":  {client, server.without(request(5, 99)), align.Figures{Sent: 100, Arrived: 98, NotCaptured: 1, Unknown: 1}},
		"missed by the near sniffer": {client.without(request(5)), server, align.Figures{Sent: 100, Arrived: 99, NotCaptured: 1, MissedByNear: 1}},
		"far capture stops early":    {client, server[:120], align.Figures{Sent: 100, Arrived: 60, Unknown: 40}},
		"far capture starts late":    {client, server[120:], align.Figures{Sent: 100, Arrived: 40, Unknown: 60}},
		"mirror doubles packets":     {mirrored, server, align.Figures{Sent: 100, Arrived: 100}},
	} {
		leg := legOf(t, test.client, test.server, host(1), host(2))
		if diff := cmp.Diff(test.want, leg.Figures, cmpopts.IgnoreFields(align.Figures{}, "DelayVariation"), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if leg.DelayVariation < oneWay/8 || leg.DelayVariation > oneWay/2 {
			t.Errorf("%s: delay variation %v, want about %v", name, leg.DelayVariation, oneWay/4)
		}
	}
}

func TestRewrites(t *testing.T) {
	client, server := run(1, host(1), host(2), 10)
	for i := 0; i < len(client); i += 2 {
		sent, got := &client[i], &server[i]
		sent.TrafficClass, sent.VLAN, sent.Flags, sent.SrcPort = 26<<2|2, 100, packet.HasVLAN, 50000
		got.TrafficClass, got.HopLimit, got.SrcPort = 2, 62, 50000
	}
	server[4].TrafficClass, server[6].SrcPort = 3, 50001
	client[8].CRC, server[8].CRC = packet.CRCGood, packet.CRCBad
	want := []align.Rewrite{
		{Field: align.DSCP, From: 26, To: 0, Packets: 10},
		{Field: align.ECN, From: 2, To: 3, Packets: 1},
		{Field: align.VLAN, From: 100, To: align.NoVLAN, Packets: 10},
		{Field: align.HopLimit, From: 64, To: 62, Packets: 10},
		{Field: align.SourcePort, From: 50000, To: 50001, Packets: 1},
		{Field: align.Contents, Packets: 1},
	}
	got := legOf(t, client, server, host(1), host(2)).Rewrites
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSampleEstimates(t *testing.T) {
	const messages, files = 40_000, 32 // ten times a file's share
	client, server := run(1, host(1), host(2), messages)
	quietOut, quietIn := run(2, host(3), host(4), 10)
	dice := rand.New(rand.NewPCG(4, 4))
	server = server.without(func(p packet.Packet) bool { return p.Src == host(1) && dice.IntN(10) == 0 })
	traces := make([]trace, files)
	traces[0], traces[1] = append(quietOut, client...), append(quietIn, server...)

	legs := relate(align.AssumeNothing, traces...).Compare(knownFlows{})
	busy, quiet := legs.Find(0, host(1), host(2)), legs.Find(0, host(3), host(4))
	if !busy.Estimated || busy.Lost != 0 || busy.Sent < messages-2 || busy.Sent > messages+2 ||
		busy.NotCaptured < messages/13 || busy.NotCaptured > messages/8 {
		t.Errorf("busy direction: %+v", busy.Figures)
	}
	if quiet.Estimated || quiet.Arrived != 10 {
		t.Errorf("quiet direction: %+v", quiet.Figures)
	}
}
