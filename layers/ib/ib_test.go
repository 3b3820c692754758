package ib_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

func TestPSNAcrossTheWrap(t *testing.T) {
	for _, c := range []struct {
		from ib.PSN
		n    int
		to   ib.PSN
	}{
		{5, 0, 5}, {5, 1, 6}, {0xFFFFFF, 1, 0}, {0, -1, 0xFFFFFF}, {0xFFFFF0, 0x20, 0x10},
		{0, 1<<23 - 1, 0x7FFFFF}, {0, -(1 << 23), 0x800000},
	} {
		if c.from.Add(c.n) != c.to || c.to.Sub(c.from) != c.n || c.to.Before(c.from) != (c.n < 0 && c.n > -(1<<23)) || c.from.Before(c.to) != (c.n > 0) {
			t.Errorf("%+v: Add %v, Sub %d, Before %v", c, c.from.Add(c.n), c.to.Sub(c.from), c.to.Before(c.from))
		}
	}
}

func TestSubUndoesAdd(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10000 {
		p, n := ib.PSN(r.IntN(1<<24)), r.IntN(1<<24)-1<<23
		if q := p.Add(n); q > 0xFFFFFF || q.Sub(p) != n {
			t.Fatalf("%v plus %d is %v, which is %d ahead", p, n, q, q.Sub(p))
		}
	}
}

func TestPKeyMatches(t *testing.T) {
	for _, c := range []struct {
		a, b ib.PKey
		want bool
	}{
		{0xFFFF, 0xFFFF, true}, {0xFFFF, 0x7FFF, true}, {0x7FFF, 0x7FFF, false},
		{0x8001, 0x8002, false}, {0x8000, 0x8000, false},
	} {
		if c.a.Matches(c.b) != c.want || c.b.Matches(c.a) != c.want {
			t.Errorf("%v and %v: want %v", c.a, c.b, c.want)
		}
	}
}

func TestMulticastLIDs(t *testing.T) {
	for lid, want := range map[ib.LID]bool{0xBFFF: false, 0xC000: true, 0xFFFE: true, ib.PermissiveLID: false} {
		if lid.IsMulticast() != want {
			t.Errorf("LID %v: want %v", lid, want)
		}
	}
}

func TestRNRTimerDoublesEverySecondCode(t *testing.T) {
	for code := ib.RNRTimer(4); code <= 32; code++ { // 32 wraps to code 0
		if got, want := code.Duration(), 2*(code-2).Duration(); got != want {
			t.Errorf("code %d is %v, want %v", uint8(code), got, want)
		}
	}
	if got := ib.RNRTimer(2).Duration(); got != 20*time.Microsecond {
		t.Errorf("code 2 is %v", got)
	}
}

func TestStrings(t *testing.T) {
	for value, want := range map[any]string{
		ib.PSN(0x5E21A7): "0x5e21a7", ib.QPN(20): "0x14", ib.QPN(0): "0x0", ib.LID(49): "49",
		ib.GUID(0x2C903): "0x000000000002c903", ib.PKey(0x7F): "0x007f",
		ib.GID{10: 0xFF, 0xFF, 192, 0, 2, 1}: "192.0.2.1", ib.GID{0xFE, 0x80, 15: 1}: "fe80::1",
		ib.MTU(0): "invalid MTU code 0", ib.MTU(1): "256", ib.MTU(5): "4096", ib.MTU(6): "invalid MTU code 6",
		ib.Timeout(0): "4.096µs", ib.Timeout(14): "67.108864ms", ib.Timeout(63): "2h26m36.093022208s",
		ib.RNRTimer(0): "655.36ms", ib.RNRTimer(1): "10µs", ib.RNRTimer(31): "491.52ms",
		ib.Rate(0): "port speed", ib.Rate(2): "2.5 Gb/s", ib.Rate(16): "100 Gb/s", ib.Rate(63): "unknown rate code 63",
		&ib.LengthError{Layer: "cm: REQ", Need: 232, Have: 96}: "cm: REQ needs 232 bytes, have 96",
	} {
		if got := fmt.Sprint(value); got != want {
			t.Errorf("%#v is %q, want %q", value, got, want)
		}
	}
}
