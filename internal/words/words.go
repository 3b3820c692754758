// Package words writes numbers, times and lists as a person would say them.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Number writes n with thousands separators: "1,234,567".
func Number[N Integer](n N) string {
	if n < 0 {
		return "-" + grouped(strconv.FormatInt(int64(n), 10)[1:])
	}
	return grouped(strconv.FormatUint(uint64(n), 10))
}

func grouped(digits string) string {
	if len(digits) <= 3 {
		return digits
	}
	cut := len(digits) - 3
	return grouped(digits[:cut]) + "," + digits[cut:]
}

// Count writes "1 packet" or "1,024 packets". The noun's last word takes the plural.
func Count[N Integer](n N, noun string) string { return Number(n) + " " + Plural(n, noun) }

// Plural returns the noun as it stands after n, by the regular rules of English:
// "retries", "addresses", "NAKs".
func Plural[N Integer](n N, noun string) string {
	ends := func(s string) bool { return strings.HasSuffix(noun, s) }
	switch {
	case n == 1:
		return noun
	case ends("y") && !ends("ay") && !ends("ey") && !ends("oy"):
		return noun[:len(noun)-1] + "ies"
	case ends("s") || ends("x") || ends("ch") || ends("sh"):
		return noun + "es"
	}
	return noun + "s"
}

// List joins items as "a", "a and b" or "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Duration writes three significant digits, as in "12 µs", "655 ms" or "4.61 s",
// and from two minutes on two units, as in "2 min 5 s".
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(-max(d, -math.MaxInt64))
	case d == 0:
		return "0 s"
	case d < 2*time.Minute:
		return scaled(float64(d), "ns", "µs", "ms", "s")
	case d.Round(time.Second) < time.Hour:
		return sexagesimal(d.Round(time.Second)/time.Second, "min", "s")
	}
	return sexagesimal(d.Round(time.Minute)/time.Minute, "h", "min")
}

func sexagesimal[N Integer](n N, large, small string) string {
	if n%60 == 0 {
		return Number(n/60) + " " + large
	}
	return fmt.Sprintf("%s %s %d %s", Number(n/60), large, n%60, small)
}

// Bytes writes an amount of data in decimal units: "512 B", "4.1 kB", "1.05 MB".
// For a size that must be exact, such as an MTU, use Count(n, "byte").
func Bytes(n uint64) string { return scaled(float64(n), "B", "kB", "MB", "GB", "TB", "PB", "EB") }

// Rate writes a rate in bits a second, as links are rated: "92.4 Gb/s".
func Rate(bytesPerSecond float64) string {
	return scaled(bytesPerSecond*8, "b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s")
}

// Percent writes part as a share of whole. It never rounds to "0%" or "100%"
// what is not exactly that.
func Percent[N Integer](part, whole N) string {
	if part == 0 || whole == 0 {
		return "0%"
	}
	switch share := 100 * float64(part) / float64(whole); {
	case share < 0.01:
		return "<0.01%"
	case share >= 99.95 && part < whole:
		return ">99.9%"
	default:
		return significant(share) + "%"
	}
}

// scaled picks, of units that are a thousand apart, the first that keeps v below a thousand.
func scaled(v float64, units ...string) string {
	for v >= 999.5 && len(units) > 1 {
		v, units = v/1000, units[1:]
	}
	return significant(v) + " " + units[0]
}

func significant(v float64) string {
	decimals := 2
	switch {
	case v >= 99.95:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case v >= 9.995:
		decimals = 1
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(v, 'f', decimals, 64), "0"), ".")
}
