package iwarp_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

const both = iwarptest.CRC | iwarptest.Markers

func TestHandshake(t *testing.T) {
	tests := []struct {
		name  string
		frame []byte
		cut   int
		want  iwarp.Handshake
	}{
		{"siw's reject", unhex(t, "4d504120494420526570204672616d653002001400040004746f6f2d6d616e792d636c69656e7473"), 0,
			iwarp.Handshake{Reply: true, Rejected: true, Revision: 2, Enhanced: true, IRD: 4, ORD: 4, Private: []byte("too-many-clients")}},
		{"revision 1", iwarptest.MPA{Revision1: true, Flags: both, Private: []byte("abcdef")}.Request(), 0,
			iwarp.Handshake{Revision: 1, Markers: true, CRC: true, Private: []byte("abcdef")}},
		{"peer-to-peer", iwarptest.MPA{IRD: iwarptest.PeerToPeer | 8, ORD: iwarptest.ReadyWrite | iwarptest.ReadyRead | 2}.Request(), 0,
			iwarp.Handshake{Revision: 2, Enhanced: true, IRD: 8, ORD: 2, PeerToPeer: true, Ready: iwarp.ReadyWrite | iwarp.ReadyRead, Private: []byte{}}},
		{"cut in the depths", iwarptest.MPA{IRD: 1, Private: []byte("abc")}.Request(), 5,
			iwarp.Handshake{Revision: 2, Cut: true, Private: []byte{}}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var r record
			p := segment(0, tt.frame)
			p.Payload = p.Payload[:len(tt.frame)-tt.cut]
			iwarp.NewConversation(new(iwarp.Pool)).Add(client, p, &r)
			tt.want.End = uint32(len(tt.frame))
			if diff := cmp.Diff([]*iwarp.Handshake{&tt.want}, r.handshakes); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFaults(t *testing.T) {
	tests := []struct {
		name  string
		flags byte
		spoil func(at []int) int
		want  []iwarp.FaultKind
	}{
		{"payload, with CRCs", iwarptest.CRC, func(at []int) int { return at[1] + 300 }, []iwarp.FaultKind{iwarp.BadCRC}},
		{"payload, without", 0, func(at []int) int { return at[1] + 300 }, nil},
		{"the unused CRC field", 0, func(at []int) int { return at[2] - 1 }, nil},
		{"marker", iwarptest.Markers, func(at []int) int { return at[0] + 512 + 3 }, []iwarp.FaultKind{iwarp.BadMarker}},
		{"length", 0, func(at []int) int { return at[0] + 1 }, []iwarp.FaultKind{iwarp.BadHeader}},
		{"key", 0, func([]int) int { return 2 }, []iwarp.FaultKind{iwarp.NotMPA}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			stream, at := sends(tt.flags, 40, 600, 40)
			stream[tt.spoil(at)] ^= 0x40
			w := newWire(7, iwarptest.MPA{Flags: tt.flags})
			w.send(stream, 0, len(stream))
			if !slices.Equal(w.faults, tt.want) {
				t.Errorf("faults = %v, want %v", w.faults, tt.want)
			}
		})
	}
}

func TestGaps(t *testing.T) {
	tests := []struct {
		name     string
		play     func(w *wire, stream []byte, at []int)
		want     []uint32
		wantGaps bool
		inStep   bool
	}{
		{"a hole waits for its resend", func(w *wire, s []byte, at []int) {
			w.send(s, at[1], at[4])
		}, nil, false, false},
		{"an acknowledged hole is passed over", func(w *wire, s []byte, at []int) {
			w.send(s, at[1], at[4])
			w.ack(at[1])
		}, []uint32{2, 3, 4}, true, true},
		{"a hole inside a payload hides nothing", func(w *wire, s []byte, at []int) {
			w.send(s, at[0], at[0]+300)
			w.send(s, at[0]+700, at[4])
			w.ack(at[4])
		}, []uint32{1, 2, 3, 4}, false, true},
		{"framing is found again inside a segment", func(w *wire, s []byte, at []int) {
			w.send(s, at[0]+700, at[4])
			w.ack(at[4])
		}, []uint32{2, 3, 4}, true, true},
		{"an acknowledgement may be captured first", func(w *wire, s []byte, at []int) {
			w.ack(at[4])
			w.send(s, at[0], at[4])
		}, []uint32{1, 2, 3, 4}, false, true},
		{"a missed tail is known from its acknowledgement", func(w *wire, s []byte, at []int) {
			w.send(s, at[0], at[3])
			w.ack(at[4])
		}, []uint32{1, 2, 3}, false, false},
		{"a snap length leaves the headers", func(w *wire, s []byte, at []int) {
			for i := range 4 {
				w.sendCut(s, at[i], at[i+1], 30)
			}
		}, []uint32{1, 2, 3, 4}, false, true},
		{"Flush reads what waits", func(w *wire, s []byte, at []int) {
			w.send(s, at[2], at[4])
			w.Flush(&w.record)
		}, []uint32{3, 4}, true, true},
	}
	for _, tt := range tests {
		for _, flags := range []byte{0, iwarptest.CRC, both} {
			t.Run(tt.name, func(t *testing.T) {
				stream, at := sends(flags, 900, 900, 900, 900)
				w := newWire(0xFFFFFC00, iwarptest.MPA{Flags: flags})
				w.send(stream, 0, at[0])
				tt.play(w, stream, at)
				if !slices.Equal(w.msns(), tt.want) || (w.gaps > 0) != tt.wantGaps || w.InStep(client) != tt.inStep || w.faults != nil {
					t.Errorf("flags %#x: MSNs %v, %d gaps, in step %v, faults %v", flags, w.msns(), w.gaps, w.InStep(client), w.faults)
				}
			})
		}
	}
}

func TestMarkersThatNothingAnnouncedAreNoFault(t *testing.T) {
	stream, at := sends(both, 100, 100, 100, 900)
	stream[16] |= iwarptest.CRC
	w := &wire{Conversation: iwarp.NewConversation(new(iwarp.Pool))} // the reply is missed, and so is the first marker
	w.send(stream, 0, at[0])
	w.ack(at[1])
	w.send(stream, at[1], at[4])
	if len(w.fpdus) != 3 || w.faults != nil {
		t.Errorf("MSNs %v, faults %v", w.msns(), w.faults)
	}
}

func TestAHoleIsGivenUpAtTheLimit(t *testing.T) {
	const count = iwarp.MaxHeld / 1000
	stream, at := sends(0, slices.Repeat([]int{1400}, count)...)
	w := newWire(0, iwarptest.MPA{})
	w.send(stream, 0, at[0])
	for i := 1; i < count; i++ {
		w.send(stream, at[i], at[i+1])
	}
	if len(w.fpdus) != count-1 || w.pool.Overflows != 1 {
		t.Errorf("%d of %d messages, %d overflows", len(w.fpdus), count-1, w.pool.Overflows)
	}
}

func TestRecognize(t *testing.T) {
	plain, checked := new(iwarptest.Framer), &iwarptest.Framer{CRC: true}
	payload := bytes.Repeat([]byte{7}, 100)
	send, write := iwarptest.Send(9, payload), iwarptest.Write(1, 2, payload)
	spoilt := checked.Frame(write)
	spoilt[50]++
	tests := []struct {
		name    string
		payload []byte
		snap    int
		want    bool
	}{
		{"request", iwarptest.MPA{}.Request(), 16, true},
		{"reply", iwarptest.MPA{}.Reply(), 999, true},
		{"a whole FPDU", plain.Frame(write), 999, true},
		{"an FPDU with its CRC, and more", append(checked.Frame(write), 1, 2, 3), 999, true},
		{"two FPDUs", append(plain.Frame(write), plain.Frame(send)[:40]...), 999, true},
		{"a cut SEND", plain.Frame(send), 30, true},
		{"a cut WRITE", plain.Frame(write), 30, false},
		{"a wrong CRC", spoilt, 999, false},
		{"an FPDU, then something else", append(plain.Frame(write), payload...), 999, false},
		{"HTTP", []byte("GET / HTTP/1.1\r\nHost: example.org\r\n\r\n"), 999, false},
		{"zeros", make([]byte, 200), 999, false},
	}
	for _, tt := range tests {
		p := segment(0, tt.payload)
		p.Payload = p.Payload[:min(tt.snap, len(p.Payload))]
		if got := iwarp.Recognize(p); got != tt.want {
			t.Errorf("%s: Recognize = %v", tt.name, got)
		}
	}
}

type discard struct{}

func (discard) Handshake(iwarp.Side, *iwarp.Handshake) {}
func (discard) FPDU(iwarp.Side, *iwarp.FPDU)           {}
func (discard) Fault(iwarp.Side, iwarp.Fault)          {}
func (discard) Gap(iwarp.Side)                         {}

// steady returns a function that sends two more segments each time, swapped if asked.
func steady(flags byte, swapped bool) func() {
	stream, at := sends(flags, 1400)
	w := newWire(0, iwarptest.MPA{Flags: flags})
	w.send(stream, 0, at[0])
	frame := stream[at[0]:]
	pair := [2]*packet.Packet{segment(w.base+uint32(at[0]), frame), segment(w.base+uint32(at[1]), frame)}
	if swapped {
		pair[0], pair[1] = pair[1], pair[0]
	}
	return func() {
		for _, p := range pair {
			w.Add(client, p, discard{})
			p.TCP.Seq += 2 * p.PayloadLen
		}
	}
}

func TestSegmentsAllocateNothing(t *testing.T) {
	for _, swapped := range []bool{false, true} {
		if n := testing.AllocsPerRun(100, steady(iwarptest.CRC, swapped)); n != 0 {
			t.Errorf("swapped %v: %v allocations", swapped, n)
		}
	}
}

func BenchmarkConversation(b *testing.B) {
	for name, flags := range map[string]byte{"plain": 0, "crc": iwarptest.CRC} {
		b.Run(name, func(b *testing.B) {
			step := steady(flags, false)
			b.SetBytes(2 * 1400)
			for b.Loop() {
				step()
			}
		})
	}
}
