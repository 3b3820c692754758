package analyzer_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// Two numbers that are half their space apart are each that far behind the other,
// which breaks the usual step from "a is before b" to "b minus a is positive".
func TestSequenceNumbersHalfTheSpaceAway(t *testing.T) {
	const mostFrames = 40
	for _, name := range []string{
		"ok-write", "ok-read", "loss-writes", "access-read-out-of-bounds", "rnr-exceeded", "iwarp-read-out-of-bounds",
	} {
		frames := testenv.Frames(t, corpusFolder+"/"+name+"/client.pcap")
		frames = frames[:min(len(frames), mostFrames)]
		tried := 0
		for i, frame := range frames {
			for _, moved := range halfASpaceAway(frame) {
				a := analyzer.New(analyzer.Options{})
				for _, f := range slices.Concat(frames[:i], recording{moved}, frames[i+1:]) {
					a.Add(f)
				}
				r := a.Report()
				if checkInvariants(t, r, len(frames)); r.Captures[0].Missed >= 1<<32 || t.Failed() {
					t.Fatalf("%s, frame %d as %x: %d packets missed", name, i+1, moved.Data, r.Captures[0].Missed)
				}
				tried++
			}
		}
		if tried == 0 {
			t.Errorf("%s has no sequence numbers to move", name)
		}
	}
}

// halfASpaceAway returns copies of an IPv4 frame with its PSN, or one of TCP's numbers, moved by about half the space.
func halfASpaceAway(f capture.Frame) (moved []capture.Frame) {
	const etherType, protocol, tcpSeq, tcpAck, psnWord, icrcLen, near = 12, 23, 38, 42, 50, 4, 3
	if len(f.Data) < psnWord+4 || binary.BigEndian.Uint16(f.Data[etherType:]) != 0x0800 {
		return nil
	}
	move := func(offset, cut int, mask uint32) {
		for step := -near; step <= near; step++ {
			g := f
			g.Data = slices.Clone(f.Data)
			word := binary.BigEndian.Uint32(g.Data[offset:])
			binary.BigEndian.PutUint32(g.Data[offset:], word&^mask|(word+mask/2+1+uint32(step))&mask)
			g.Data = g.Data[:len(g.Data)-cut]
			moved = append(moved, g)
		}
	}
	switch f.Data[protocol] {
	case 6:
		move(tcpSeq, 0, 1<<32-1)
		move(tcpAck, 0, 1<<32-1)
	case 17:
		move(psnWord, icrcLen, 1<<24-1) // without the ICRC, which would give it away
	}
	return moved
}
