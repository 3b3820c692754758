package words_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

func TestWording(t *testing.T) {
	wrap := func(text string, width int) string { return strings.Join(words.Wrap(text, width), "|") }
	for _, c := range [][2]string{
		{words.Number(0), "0"},
		{words.Number(999), "999"},
		{words.Number(-1234567), "-1,234,567"},
		{words.Number(uint64(math.MaxUint64)), "18,446,744,073,709,551,615"},
		{words.Count(1, "retry"), "1 retry"},
		{words.Count(0, "retry"), "0 retries"},
		{words.Count(2, "key"), "2 keys"},
		{words.Count(2, "address"), "2 addresses"},
		{words.Count(uint16(1024), "RNR NAK"), "1,024 RNR NAKs"},
		{words.List(nil), ""},
		{words.List([]string{"a"}), "a"},
		{words.List([]string{"a", "b", "c"}), "a, b and c"},
		{words.Duration(0), "0 s"},
		{words.Duration(12 * time.Microsecond), "12 µs"},
		{words.Duration(100 * time.Microsecond), "100 µs"},
		{words.Duration(655360 * time.Microsecond), "655 ms"},
		{words.Duration(999999 * time.Microsecond), "1 s"},
		{words.Duration(-4612 * time.Millisecond), "-4.61 s"},
		{words.Duration(125 * time.Second), "2 min 5 s"},
		{words.Duration(time.Hour - time.Millisecond), "1 h"},
		{words.Duration(math.MinInt64), "-2,562,047 h 47 min"},
		{words.Bytes(0), "0 B"},
		{words.Bytes(1 << 20), "1.05 MB"},
		{words.Rate(12.5e9), "100 Gb/s"},
		{words.Percent(0, 0), "0%"},
		{words.Percent(1, 3), "33.3%"},
		{words.Percent(1, 1000000), "<0.01%"},
		{words.Percent(999999, 1000000), ">99.9%"},
		{words.Percent(7, 7), "100%"},
		{wrap("", 5), ""},
		{wrap("one two three", 7), "one two|three"},
		{wrap("a unbreakable b", 4), "a|unbreakable|b"},
		{wrap("waited 655 ms, twice", 11), "waited|655 ms,|twice"},
		{wrap("then run `ip link show`, twice", 16), "then run|`ip link show`,|twice"},
		{wrap("run `ip link show` or `x", 9), "run `ip|link|show` or|`x"},
		{words.Pad("µs", 3) + words.PadLeft("µs", 3), "µs  µs"},
		{words.Clip("a → b", 4), "a →…"},
		{words.Clip("abc", 0), ""},
		{words.ASCII("a → b, 3 µs"), "a -> b, 3 us"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
