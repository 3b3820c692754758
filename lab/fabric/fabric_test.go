//go:build linux

package main

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func TestTheCommittedAnswersAreTheScenarios(t *testing.T) {
	rows, err := truth.Load(testenv.Path("testdata", "fabric"))
	if err != nil || len(rows) != len(scenarios) {
		t.Fatalf("%d rows for %d scenarios: %v", len(rows), len(scenarios), err)
	}
	for _, c := range scenarios {
		if !slices.Contains(rows, c.row()) || len(testenv.Frames(t, testenv.Path("testdata", "fabric", c.file()))) == 0 {
			t.Errorf("%s must be recorded again", c.name)
		}
	}
}

func TestSegmentsCarryTheWholeTable(t *testing.T) {
	for size, wantACKs := range map[int]int{0: 1, segmentLen: 1, segmentLen + 8: 2, 70 * segmentLen: 3} {
		body := make([]byte, saDataAt+size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(body[saDataAt:])
		body[2] = 1
		var table []byte
		acks := 0
		for _, d := range segments(datagram{header: mad.MAD{Class: mad.ClassSA, Method: mad.MethodGetTableResp}, body: body}) {
			var sa mad.SA
			if err := sa.DecodeFromBytes(append(d.body, make([]byte, mad.DataLen)...), gopacket.NilDecodeFeedback); err != nil {
				t.Fatal(err)
			}
			if table = append(table, sa.Segment()...); sa.RMPP.Type == mad.RMPPACK {
				acks++
			}
		}
		if !bytes.Equal(table, body[saDataAt:]) || acks != wantACKs {
			t.Errorf("a table of %d bytes arrives as %d, with %d ACKs", size, len(table), acks)
		}
	}
}
