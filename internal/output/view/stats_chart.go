package view

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Bars draws a column for each value, in rows from the top. The greatest fills the height, and any above 0 shows.
func Bars(values []float64, height int, ascii bool) []string {
	glyphs := []rune(" ▁▂▃▄▅▆▇█")
	if ascii {
		glyphs = []rune(" .:#")
	}
	levels, most := len(glyphs)-1, slices.Max(append([]float64{0}, values...))
	rows := make([]string, height)
	for row := range rows {
		var line strings.Builder
		for _, v := range values {
			filled := 0
			if v > 0 {
				filled = max(1, int(math.Round(v/most*float64(height*levels))))
			}
			line.WriteRune(glyphs[min(max(filled-(height-1-row)*levels, 0), levels)])
		}
		rows[row] = line.String()
	}
	return rows
}

// Chart is a titled drawing of rate against time.
type Chart struct {
	Title string
	Lines []string
}

// Charts draws a timeline in some columns: all of it and, if bursts lie far apart in it, each of them.
// Times count from the start of the report, as --since and --until take them.
func Charts(r *analyzer.Report, t analyzer.Timeline, width int, ascii bool) []Chart {
	const tall, short = 6, 3
	bursts := t.Bursts()
	if len(bursts) == 0 || len(t) == 1 && t[0].Duration < time.Microsecond {
		return nil
	}
	origin, _ := Span(r)
	draw := func(title string, from, to time.Time, height int) Chart {
		const scale = len("99.9 Gb/s |")
		rates := t.Rates(from, to, width-scale)
		lines := Bars(rates, height, ascii)
		for i := range lines {
			label := ""
			if i == 0 {
				label = words.Rate(slices.Max(rates))
			}
			lines[i] = words.PadLeft(label+" |", scale) + lines[i]
		}
		left, right := offset(from.Sub(origin), to.Sub(from)), offset(to.Sub(origin), to.Sub(from))
		axis := strings.Repeat(" ", scale) + left + words.PadLeft(right, width-scale-len(left))
		return Chart{title + ", " + words.Duration(to.Sub(from)/time.Duration(len(rates))) + " a column", append(lines, axis)}
	}
	charts := []Chart{draw("Rate", t[0].Start, t[len(t)-1].End(), tall)}
	for i, b := range bursts {
		// One that is too small to show beside the others is no burst, but a handshake or a keep-alive.
		if len(bursts) > 1 && b.Duration >= time.Microsecond && b.Bytes >= slices.MaxFunc(bursts, byAmount).Bytes/100 {
			charts = append(charts, draw("Burst "+words.Number(i+1)+": "+words.Bytes(b.Bytes), b.Start, b.End(), short))
		}
	}
	return charts
}

func byAmount(a, b analyzer.Interval) int { return cmp.Compare(a.Bytes, b.Bytes) }

// offset writes a time in seconds, with enough digits to tell the ends of a span apart.
func offset(d, span time.Duration) string {
	digits := min(max(2-int(math.Floor(math.Log10(span.Seconds()))), 0), 9)
	return strconv.FormatFloat(max(d, 0).Seconds(), 'f', digits, 64) + "s"
}
