package dialogue_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

func decode(frames []capture.Frame) []packet.Packet {
	var decoder packet.Decoder
	packets := make([]packet.Packet, len(frames))
	for i := range frames {
		decoder.Decode(&frames[i], &packets[i])
	}
	return packets
}

func TestOnlyDamagedPacketsFailTheirICRC(t *testing.T) {
	for _, fabric := range dialogue.Fabrics {
		w := dialogue.New(fabric)
		client, server := w.Pair(w.Host(1), w.Host(2))
		client.Connect()
		server.Ack(w.Again(client.Write(2001).Last().Damage()))
		server.Ack(client.Read(2001))
		server.CNP()
		for i, p := range decode(w.Frames()) {
			if p.Kind != packet.KindRDMA || p.CRC == packet.CRCUnchecked || (p.CRC == packet.CRCBad) != w.Packets[i].Corrupt {
				t.Errorf("%v, frame %d: kind %d, ICRC result %d", fabric, i+1, p.Kind, p.CRC)
			}
		}
	}
}

func TestSimulationGoesBackN(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	client, server := w.Pair(w.Host(1), w.Host(2))
	client.PSN = 0
	sim := w.Simulate()
	sim.Network = func(p *dialogue.Packet) { p.Lost = len(w.Packets) == 2 || len(w.Packets) == 9 }
	sim.Post(client, dialogue.Adapter{Timeouts: []time.Duration{time.Millisecond}},
		dialogue.Work{Operation: bth.WriteOnly, Size: 3000}, dialogue.Work{Operation: bth.ReadRequest, Size: 2000})
	if !sim.Run() {
		t.Fatal("the work did not complete")
	}
	var got []string
	for _, p := range decode(w.At(server.From)) {
		got = append(got, fmt.Sprint(p.Opcode.Operation(), " ", uint32(p.PSN)))
	}
	want := []string{
		"WRITE First 0", "WRITE Last 2", "Acknowledge 1", "WRITE Middle 1", "WRITE Last 2", "Acknowledge 2",
		"READ request 3", "READ response First 3", "READ response Last 4",
		"READ request 3", "READ response First 3", "READ response Last 4",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
