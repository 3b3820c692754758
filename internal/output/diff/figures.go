package diff

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// figures sets the speed of the two runs side by side, if data moved in both.
func (t *text) figures(good, bad *analyzer.Figures) {
	if good.Bytes == 0 || bad.Bytes == 0 {
		return
	}
	rows := [][4]string{{"", "good", "bad"}}
	row := func(name string, g, b float64, word func(float64) string) {
		if g > 0 && b > 0 {
			rows = append(rows, [4]string{name, word(g), word(b), change(g, b)})
		}
	}
	bytes := func(n float64) string { return words.Bytes(uint64(n)) }
	duration := func(n float64) string { return words.Duration(time.Duration(n)) }
	row("delivered", float64(good.Bytes), float64(bad.Bytes), bytes)
	row("rate while active", good.Rate, bad.Rate, words.Rate)
	row("peak rate", good.PeakRate, bad.PeakRate, words.Rate)
	row("round trip p50", float64(good.RoundTrip.P50), float64(bad.RoundTrip.P50), duration)
	row("round trip p99", float64(good.RoundTrip.P99), float64(bad.RoundTrip.P99), duration)
	row("round trip max", float64(good.RoundTrip.Max), float64(bad.RoundTrip.Max), duration)
	var widths [3]int
	for _, cells := range rows {
		for i := range widths {
			widths[i] = max(widths[i], words.Width(cells[i]))
		}
	}
	t.section("Speed, of all connections:")
	for _, cells := range rows {
		line := "  " + words.Pad(cells[0], widths[0]) + "   " + words.Pad(cells[1], widths[1]) + "   " + cells[2]
		if cells[3] != "" {
			line += words.PadLeft("", widths[2]-words.Width(cells[2])) + "   " + cells[3]
		}
		t.WriteString(line + "\n")
	}
}

// change says how far bad is from good, or nothing if it is within what the figures may be off.
func change(good, bad float64) string {
	const noise = 0.05
	switch ratio := bad / good; {
	case ratio >= noteworthy:
		return words.Number(uint64(ratio+0.5)) + " times as much"
	case ratio <= 0.1:
		return "1/" + words.Number(uint64(1/ratio+0.5)) + " as much"
	case ratio > 1+noise || ratio < 1-noise:
		return fmt.Sprintf("%+.0f%%", 100*(ratio-1))
	}
	return ""
}
