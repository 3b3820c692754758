package iwarp_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

// script is a client's stream, and the FPDUs that were put into it.
type script struct {
	flags  byte
	isn    uint32
	stream []byte
	want   []iwarp.FPDU
}

func drawScript(t *rapid.T) *script {
	s := &script{
		flags: rapid.SampledFrom([]byte{0, iwarptest.CRC, iwarptest.Markers, both}).Draw(t, "flags"),
		isn:   uint32(rapid.Int32Range(-20000, 100).Draw(t, "isn")), // often across the wrap
	}
	noise := rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "noise")})
	s.stream = iwarptest.MPA{Private: make([]byte, rapid.IntRange(0, 60).Draw(t, "private"))}.Request()
	framer := iwarptest.Framer{CRC: s.flags&iwarptest.CRC != 0, Markers: s.flags&iwarptest.Markers != 0}
	for i, size := range rapid.SliceOfN(rapid.IntRange(0, 5000), 1, 20).Draw(t, "sizes") {
		payload, n := make([]byte, size), uint32(i+1)
		_, _ = noise.Read(payload) // it cannot fail
		segment := iwarptest.Write(n, 8, payload)
		f := iwarp.FPDU{Header: iwarp.Header{Tagged: true, Last: true, STag: n, Offset: 8}, Length: uint32(size), Head: []byte{}}
		if rapid.Bool().Draw(t, "send") {
			segment = iwarptest.Send(n, payload)
			f.Header, f.Head = iwarp.Header{Opcode: iwarp.Send, Last: true, MSN: n}, payload[:min(size, iwarp.HeadLen)]
		}
		f.Seq = s.isn + 1 + uint32(len(s.stream))
		if framer.Markers && (len(s.want) == 0 || (f.Seq-s.want[0].Seq+4)%512 == 0) {
			f.Seq += 4
		}
		s.stream = append(s.stream, framer.Frame(segment)...)
		f.End = s.isn + 1 + uint32(len(s.stream))
		s.want = append(s.want, f)
	}
	return s
}

func drawSegments(t *rapid.T, size int) (spans [][2]int) {
	largest := rapid.SampledFrom([]int{7, 100, 1448, 9000}).Draw(t, "largest")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "cuts"), 0))
	for at := 0; at < size; {
		end := min(size, at+1+random.IntN(max(largest, size/500)))
		spans, at = append(spans, [2]int{at, end}), end
	}
	return spans
}

func TestAnySegmentationGivesTheSameMessages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScript(t)
		spans := drawSegments(t, len(s.stream))
		for range rapid.IntRange(0, 10).Draw(t, "resends") {
			from := rapid.IntRange(0, len(s.stream)-1).Draw(t, "from")
			resend := [2]int{from, rapid.IntRange(from+1, len(s.stream)).Draw(t, "to")}
			spans = slices.Insert(spans, rapid.IntRange(0, len(spans)).Draw(t, "when"), resend)
		}
		for range rapid.IntRange(0, 10).Draw(t, "swaps") {
			i, j := rapid.IntRange(0, len(spans)-1).Draw(t, "i"), rapid.IntRange(0, len(spans)-1).Draw(t, "j")
			spans[i], spans[j] = spans[j], spans[i]
		}
		w := newWire(s.isn, iwarptest.MPA{Flags: s.flags})
		for _, span := range spans {
			w.send(s.stream, span[0], span[1])
		}
		if !slices.EqualFunc(s.want, w.fpdus, func(a, b iwarp.FPDU) bool { return sameFrame(a, b) && bytes.Equal(a.Head, b.Head) }) {
			t.Fatal(cmp.Diff(s.want, w.fpdus))
		}
		checked, _ := w.CRCs(client)
		if len(w.handshakes) != 2 || w.faults != nil || w.gaps != 0 || s.flags&iwarptest.CRC != 0 && int(checked) != len(s.want) {
			t.Fatalf("%d handshakes, faults %v, %d gaps, %d CRCs", len(w.handshakes), w.faults, w.gaps, checked)
		}
	})
}

func sameFrame(a, b iwarp.FPDU) bool {
	return a.Origin == b.Origin && a.End == b.End && a.Header == b.Header && a.Length == b.Length
}

func TestASnifferInventsNothingAndAdmitsWhatItMisses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScript(t)
		w := newWire(s.isn, iwarptest.MPA{Flags: s.flags})
		for _, span := range drawSegments(t, len(s.stream)) {
			switch rapid.IntRange(0, 9).Draw(t, "fate") {
			case 8:
			case 9:
				w.sendCut(s.stream, span[0], span[1], rapid.IntRange(0, 100).Draw(t, "snap"))
			default:
				w.send(s.stream, span[0], span[1])
			}
			w.ack(span[1])
		}
		for _, got := range w.fpdus {
			if !slices.ContainsFunc(s.want, func(f iwarp.FPDU) bool { return sameFrame(f, got) && bytes.HasPrefix(f.Head, got.Head) }) {
				t.Fatalf("never sent: %+v", got)
			}
		}
		if w.faults != nil || len(w.fpdus) < len(s.want) && w.gaps == 0 && w.InStep(client) {
			t.Fatalf("faults %v; %d of %d messages and %d gaps", w.faults, len(w.fpdus), len(s.want), w.gaps)
		}
	})
}
