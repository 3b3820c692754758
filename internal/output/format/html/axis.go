package html

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxTicks is the most labels on an axis.
const maxTicks = 6

// axis maps values to coordinates. Its labels count in units, which are a power of ten.
type axis struct {
	low, high int64
	from, to  int
	unit      int64
}

// timeAxis runs in microseconds, as the ladder does, and is labelled in seconds.
func timeAxis(low, high int64) axis {
	return axis{low, max(high, low+1), plotArea.Left + inset, plotArea.Right - inset, 1e6}
}

// heightAxis takes the first unit that keeps its labels short. It returns that
// unit's name: names has those of 1, 1,000 and so on.
func heightAxis(low, high int64, names ...string) (axis, string) {
	a := axis{low, max(high, low+1), plotArea.Bottom - inset, plotArea.Top + inset, 1}
	for len(names) > 1 && max(high, -low)/a.unit >= 10_000 {
		a.unit, names = a.unit*1000, names[1:]
	}
	return a, names[0]
}

// String is what the script makes its own axis from.
func (a axis) String() string { return fmt.Sprint(a.low, a.high, a.from, a.to, a.unit) }

func (a axis) position(value float64) float64 {
	return float64(a.from) + float64(a.to-a.from)*(value-float64(a.low))/float64(a.high-a.low)
}

// at writes a coordinate with the decimals that tell one value from the next, for zooming in.
func (a axis) at(value int64) string {
	scale := float64(a.to-a.from) / float64(a.high-a.low)
	decimals := max(int(math.Ceil(-math.Log10(math.Abs(scale))))+1, 0)
	text := strconv.FormatFloat(a.position(float64(value)), 'f', decimals, 64)
	if decimals == 0 {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

type tick struct{ At, Label string }

// Ticks are a step apart: the least of 1, 2, 5, 10 and so on that needs no more than maxTicks.
func (a axis) Ticks() []tick {
	var ticks []tick
	step := a.step()
	for i := a.low / step; i <= a.high/step; i++ {
		if value := i * step; a.low <= value && value <= a.high {
			ticks = append(ticks, tick{a.at(value), a.label(value, step)})
		}
	}
	return ticks
}

func (a axis) step() int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{power, 2 * power, 5 * power} {
			if (a.high-a.low)/step < maxTicks {
				return step
			}
		}
	}
}

// label has the decimals that tell one step from the next.
func (a axis) label(value, step int64) string {
	decimals := 0
	for ; step%a.unit != 0; step *= 10 {
		decimals++
	}
	if decimals == 0 {
		return words.Number(value / a.unit)
	}
	return strconv.FormatFloat(float64(value)/float64(a.unit), 'f', decimals, 64)
}
