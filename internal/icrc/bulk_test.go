package icrc

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

// The known vectors are checked through layers/bth. Here, Bulk must agree with Single.
func TestBulkAgreesWithSingle(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	var single Single
	var bulk Bulk
	for row := range 2000 {
		want := true
		for range dice.IntN(1 + row%64) { // up to several rows
			framing, packet := Framing(dice.IntN(4)), make([]byte, 68+dice.IntN(1200))
			for i := range packet {
				packet[i] = byte(dice.Uint32())
			}
			packet[0] = 0x45
			icrc, _ := single.Compute(framing, packet)
			binary.LittleEndian.PutUint32(packet[len(packet)-Len:], icrc)
			if dice.IntN(24) == 0 { // some of these bits are masked, and then do no harm
				packet[1+dice.IntN(len(packet)-1)] ^= 1 << dice.IntN(8)
			}
			want = want && single.Verify(framing, packet)
			if !bulk.Add(framing, packet) {
				t.Fatalf("row %d: no room for %d bytes", row, len(packet))
			}
		}
		if got := bulk.AllGood(); got != want {
			t.Fatalf("row %d: AllGood() = %v, want %v", row, got, want)
		}
	}
}

func TestBulkRefusesWhatItCannotHold(t *testing.T) {
	var bulk Bulk
	if bulk.Add(FromGRH, make([]byte, rowLen)) || bulk.Add(FromGRH, make([]byte, grhLen)) {
		t.Error("took a packet that is too long for the row, or too short for its headers")
	}
	if !bulk.AllGood() {
		t.Error("a refused packet left something in the row")
	}
}
