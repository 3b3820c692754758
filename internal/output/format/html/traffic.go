package html

import (
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// rateColumns is how many steps a rate is drawn in: 4 units of the viewBox each.
	rateColumns = 104
	// maxMarkers keeps the number of each to one digit.
	maxMarkers = 9
)

// traffic is what the whole job moved, and when.
type traffic struct {
	Whole  plot
	Bursts []plot
	// Calm unfolds the bursts, which would stand between a fault and its ladder.
	Calm   bool
	Totals []view.Remark
	// Sections are shown, and Further ones folded.
	Sections, Further []view.Section
	Notes             []string
}

func (b *builder) traffic() template.HTML {
	stats := b.report.Stats()
	if stats.Total.Bytes == 0 || len(stats.Timeline) == 0 {
		return ""
	}
	start, end := view.Span(b.report)
	t := traffic{
		Whole: b.ratePlot("Rate of the whole job", &stats.Total, start, end), Bursts: b.burstPlots(&stats.Total, end.Sub(start)),
		Calm: view.Story(b.report) == "", Totals: view.Totals(b.report, &stats.Total), Notes: []string{"A peak is the rate of the busiest millisecond or, on a slow link, of the busiest 16 packets."},
	}
	sections, leftOut := view.StatsSections(b.report, stats, false)
	for _, s := range sections {
		if s.Title == "Hosts" || s.Title == "Commands" {
			t.Sections = append(t.Sections, s)
		} else {
			t.Further = append(t.Further, s)
		}
	}
	if stats.Total.Estimated {
		t.Notes = append(t.Notes, view.EstimateNote+".")
	}
	if len(leftOut) > 0 {
		t.Notes = append(t.Notes, "The tables have the busiest. `ibdump-analyze stats --all` has "+words.List(leftOut)+".")
	}
	markup, kept := b.fit("traffic", trafficBudget, 1, func(int) any { return t })
	if kept == 0 {
		b.leftOut = append(b.leftOut, "the traffic's figures")
	}
	return markup
}

// burstPlots draws each burst that is too short to be read in a plot of the whole time.
func (b *builder) burstPlots(total *analyzer.Figures, whole time.Duration) (plots []plot) {
	bursts := total.Timeline.Bursts()
	for i, burst := range bursts {
		// Too small a burst is a handshake or a keep-alive.
		const leastShare, mostOfThePlot = 100, 4
		if burst.Bytes >= total.Bytes/leastShare && burst.Duration >= rateColumns*time.Microsecond && burst.Duration < whole/mostOfThePlot {
			title := fmt.Sprintf("Burst %d of %d: %s in %s", i+1, len(bursts), words.Bytes(burst.Bytes), words.Duration(burst.Duration))
			plots = append(plots, b.ratePlot(title, total, burst.Start, burst.End()))
		}
	}
	return plots
}

func (b *builder) ratePlot(title string, total *analyzer.Figures, from, to time.Time) plot {
	origin, _ := view.Span(b.report)
	micros := func(t time.Time) int64 { return t.Sub(origin).Microseconds() }
	p := plot{
		Title: title, XTitle: "seconds since " + view.Timestamp(origin), X: timeAxis(micros(from), micros(to)),
	}
	var intervals strings.Builder
	for _, in := range total.Timeline {
		if !in.End().Before(from) && !in.Start.After(to) {
			fmt.Fprintf(&intervals, "%d %d %d,", in.Start.Sub(origin), max(in.Duration, 1), in.Bytes)
		}
	}
	p.Intervals = strings.TrimSuffix(intervals.String(), ",")

	const bits = 8
	at := func(micros int64) time.Time { return origin.Add(time.Duration(micros) * time.Microsecond) }
	rates := total.Timeline.Rates(at(p.X.low), at(p.X.high), rateColumns)
	p.Step = words.Duration(at(p.X.high).Sub(at(p.X.low)) / rateColumns)
	// The unit must still suit when the reader has zoomed in on the peak.
	p.Y, p.YTitle = heightAxis(0, int64(bits*max(total.PeakRate, slices.Max(rates))), "b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s")
	p.Y.high = max(int64(bits*slices.Max(rates)), 1)
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", p.X.from, p.Y.from)
	for i, rate := range rates {
		fmt.Fprintf(&path, "V%.1fH%d", p.Y.position(bits*rate), p.X.from+(i+1)*(p.X.to-p.X.from)/rateColumns)
	}
	p.Traces = []trace{{Class: "rate", Name: "delivered", Path: path.String() + "V" + strconv.Itoa(p.Y.from), Sample: "M2 14V4H14V14"}}

	for i := range b.report.Findings[:min(len(b.report.Findings), maxMarkers)] {
		f := &b.report.Findings[i]
		if at := micros(f.Time); !f.Time.IsZero() && !f.AboutCapture() && p.X.low <= at && at <= p.X.high && b.anchors[findingAnchor(i)] {
			p.Markers = append(p.Markers, marker{p.X.at(at), strconv.Itoa(i + 1), string(f.Severity), link{f.Check, findingAnchor(i)}})
		}
	}
	return p
}
