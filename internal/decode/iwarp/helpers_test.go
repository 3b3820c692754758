package iwarp_test

import (
	"bytes"
	"encoding/hex"
	"flag"
	"os"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

func TestMain(m *testing.M) {
	// The command line, parsed later, can still choose another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const client, server iwarp.Side = 0, 1

// record keeps what a conversation reported.
type record struct {
	handshakes []*iwarp.Handshake
	fpdus      []iwarp.FPDU
	faults     []iwarp.FaultKind
	gaps       int
}

func (r *record) Handshake(_ iwarp.Side, h *iwarp.Handshake) { r.handshakes = append(r.handshakes, h) }
func (r *record) Fault(_ iwarp.Side, f iwarp.Fault)          { r.faults = append(r.faults, f.Kind) }
func (r *record) Gap(iwarp.Side)                             { r.gaps++ }

func (r *record) FPDU(_ iwarp.Side, f *iwarp.FPDU) {
	kept := *f
	kept.Head = bytes.Clone(f.Head)
	r.fpdus = append(r.fpdus, kept)
}

func (r *record) msns() (list []uint32) {
	for _, f := range r.fpdus {
		list = append(list, f.MSN)
	}
	return list
}

// wire feeds a conversation the client's stream, piece by piece.
type wire struct {
	record
	*iwarp.Conversation
	pool iwarp.Pool
	base uint32 // the sequence number of the stream's first byte
}

// newWire opens a stream whose server has answered with reply.
func newWire(isn uint32, reply iwarptest.MPA) *wire {
	w := &wire{base: isn + 1}
	w.Conversation = iwarp.NewConversation(&w.pool)
	w.Add(client, &packet.Packet{TCP: packet.TCP{Seq: isn, Flags: packet.SYN}}, &w.record)
	w.Add(server, segment(0, reply.Reply()), &w.record)
	return w
}

func segment(seq uint32, payload []byte) *packet.Packet {
	return &packet.Packet{TCP: packet.TCP{Seq: seq}, Payload: payload, PayloadLen: uint32(len(payload))}
}

func (w *wire) send(stream []byte, from, to int) { w.sendCut(stream, from, to, to-from) }

func (w *wire) sendCut(stream []byte, from, to, snap int) {
	p := segment(w.base+uint32(from), bytes.Clone(stream[from:to]))
	p.Payload = p.Payload[:min(snap, to-from)]
	w.Add(client, p, &w.record)
	clear(p.Payload) // the bytes were only borrowed
}

func (w *wire) ack(to int) {
	w.Add(server, &packet.Packet{TCP: packet.TCP{Ack: w.base + uint32(to), Flags: packet.ACK}}, &w.record)
}

// sends returns a client's stream of SENDs, and where each begins and the last ends.
func sends(flags byte, sizes ...int) (stream []byte, at []int) {
	stream = iwarptest.MPA{}.Request()
	framer := iwarptest.Framer{CRC: flags&iwarptest.CRC != 0, Markers: flags&iwarptest.Markers != 0}
	for i, size := range sizes {
		at = append(at, len(stream))
		stream = append(stream, framer.Frame(iwarptest.Send(uint32(i+1), bytes.Repeat([]byte{'x'}, size)))...)
	}
	return stream, append(at, len(stream))
}

func unhex(t testing.TB, s string) []byte {
	t.Helper()
	b, err := hex.DecodeString(s)
	if err != nil {
		t.Fatal(err)
	}
	return b
}
