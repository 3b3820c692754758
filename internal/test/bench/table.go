package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// maxGrowth is how many times longer growthFactor times the packets may take.
const maxGrowth = 12

const notMeasured = "-"

func (b *bench) print(w io.Writer) {
	if len(b.speeds) == 0 {
		return
	}
	fmt.Fprintf(w, "Median wall time of %d runs in turn and highest peak resident memory, on warm files (%s/%s, %d cores).\n\n",
		b.runs, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	heading(w, "Shape", "Packets", "File", "Report", "tcpdump", "Ratio", "Peak", "Target", "Packets/s", "tshark packets/s", "tshark peak", "Answer")
	for _, s := range b.speeds {
		s.print(w)
	}
	if b.tshark > 0 {
		fmt.Fprintf(w, "\ntshark read the first %s packets once; its start-up time is taken off.\n", thousands(b.tshark))
	}
	if len(b.growths) == 0 {
		return
	}
	fmt.Fprintln(w)
	heading(w, "Shape", "From a", "Packets", "Time", "Growth", "Target", "Peak")
	for _, g := range b.growths {
		ratio := g.after.Wall.Seconds() / g.before.Wall.Seconds()
		row(w, g.name, g.through, thousands(g.packets)+" → "+thousands(g.packets*growthFactor),
			millis(g.before.Wall)+" → "+millis(g.after.Wall), fmt.Sprintf("%.1f×", ratio),
			fmt.Sprintf("≤ %d×: %s", maxGrowth, met(ratio <= maxGrowth)), megabytes(g.before.Peak)+" → "+megabytes(g.after.Peak))
	}
}

func (s speed) print(w io.Writer) {
	packets := s.input.packets * len(s.files)
	ratio := s.ours.Wall.Seconds() / s.tcpdump.Wall.Seconds()
	tshark, answer := notMeasured, "**wrong**"
	if s.tshark.perSecond > 0 {
		tshark = rate(s.tshark.perSecond)
	}
	switch {
	case s.verified && s.outcome == 0:
		answer = "count right"
	case s.verified:
		answer = "right"
	}
	row(w, s.name, thousands(packets), megabytes(s.bytes), millis(s.ours.Wall), millis(s.tcpdump.Wall), fmt.Sprintf("%.2f×", ratio),
		megabytes(s.ours.Peak), s.goals(), rate(float64(packets)/s.ours.Wall.Seconds()), tshark, megabytes(s.tshark.peak), answer)
}

// goals lists the workload's targets, and says whether each was met.
func (s speed) goals() string {
	var goals []string
	add := func(most, got float64, unit string) {
		if most > 0 {
			goals = append(goals, fmt.Sprintf("≤ %g%s: %s", most, unit, met(got <= most)))
		}
	}
	took := s.ours.Wall.Seconds()
	timesText := took / s.text.Wall.Seconds()
	add(s.target.timesTcpdump, took/s.tcpdump.Wall.Seconds(), "×")
	add(s.target.timesText, timesText, fmt.Sprintf("× the text report (%.1f×)", timesText))
	add(s.target.seconds, took, " s")
	add(s.target.megabytes, float64(s.ours.Peak)/1e6, " MB")
	return cmp.Or(strings.Join(goals, "; "), "none")
}

func row(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func heading(w io.Writer, cells ...string) {
	row(w, cells...)
	fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(cells)))
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "**missed**"
}

func millis(d time.Duration) string {
	return thousands(int(d.Round(time.Millisecond).Milliseconds())) + " ms"
}

func megabytes(n int64) string {
	if n == 0 {
		return notMeasured
	}
	return thousands(int((n+5e5)/1e6)) + " MB"
}

func rate(perSecond float64) string { return thousands(int(perSecond/1000+0.5) * 1000) }

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
