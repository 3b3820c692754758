package view

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// CaptureName is a capture's short name, after its label if there are several.
func CaptureName(r *analyzer.Report, index int) string {
	name := words.Safe(r.ShortName(index))
	if len(r.Captures) == 1 {
		return name
	}
	return r.CaptureLabel(index) + " = " + name
}

// Worth says what a capture holds, and counts its flaws.
func Worth(c *analyzer.Capture) string {
	if c.Packets == 0 {
		return "no packets"
	}
	text := words.Count(c.Packets, "packet")
	if c.RDMAPackets == 0 {
		text += " (no RDMA)"
	} else if c.RDMAPackets < c.Packets {
		text += " (" + words.Number(c.RDMAPackets) + " RDMA)"
	}
	if !c.Start.IsZero() {
		text += " in " + words.Duration(c.End.Sub(c.Start))
	}
	if flaws := flaws(c); len(flaws) > 0 {
		return text + "; " + strings.Join(flaws, ", ")
	}
	return text
}

func flaws(c *analyzer.Capture) []string {
	var list []string
	note := func(n uint64, what string) {
		if n > 0 {
			list = append(list, words.Number(n)+" "+what)
		}
	}
	note(c.Missed, "missed by the capture")
	note(c.Dropped, "dropped by the sniffer")
	note(c.Truncated, "cut short")
	note(c.Duplicates, words.Plural(c.Duplicates, "duplicate"))
	note(c.Malformed, "malformed")
	note(c.ICRCBad, words.Plural(c.ICRCBad, "bad ICRC"))
	return list
}

// total adds up the captures' counts.
func total(captures []analyzer.Capture) analyzer.Capture {
	var sum analyzer.Capture
	for _, c := range captures {
		sum.Packets += c.Packets
		sum.RDMAPackets += c.RDMAPackets
		sum.Missed += c.Missed
		sum.Dropped += c.Dropped
		sum.Truncated += c.Truncated
		sum.Unjudged += c.Unjudged
		sum.Duplicates += c.Duplicates
		sum.Malformed += c.Malformed
		sum.ICRCBad += c.ICRCBad
		sum.Warnings = append(sum.Warnings, c.Warnings...)
	}
	return sum
}

// PathLine says what became of the packets from one host to another.
func PathLine(r *analyzer.Report, p *analyzer.Path) string {
	parts := []string{words.Number(p.Sent) + " sent", words.Number(p.Arrived) + " arrived", words.Number(p.Lost) + " lost"}
	note := func(n uint64, what string) {
		if n > 0 {
			parts = append(parts, words.Number(n)+" "+what)
		}
	}
	note(p.Reordered, "reordered")
	note(p.NotCaptured, "only missed by a capture")
	note(p.Unknown, "of unknown fate")
	text := fmt.Sprintf("%s → %s: %s", r.Host(p.From), r.Host(p.To), strings.Join(parts, ", "))
	if p.Estimated {
		text += " (estimated from a sample)"
	}
	if p.DelayVariation > 0 {
		text += "; delay varies by " + words.Duration(p.DelayVariation)
	}
	if len(p.Rewrites) > 0 {
		text += "; rewritten on the way: " + strings.Join(p.Rewrites, ", ")
	}
	return text
}

// EvictionLine says what was forgotten, and why.
func EvictionLine(e analyzer.Eviction) string {
	return fmt.Sprintf("the table of %s is limited to %s, so %s forgotten",
		e.Table, words.Number(e.Limit), countWith(e.Count, "entry", "was", "were"))
}

func countWith[N words.Integer](n N, noun, singular, plural string) string {
	if n == 1 {
		return words.Count(n, noun) + " " + singular
	}
	return words.Count(n, noun) + " " + plural
}

// ExchangesLine counts the management requests that a report lists, or is "" without any.
func ExchangesLine(r *analyzer.Report) string {
	if len(r.Exchanges) == 0 {
		return ""
	}
	failed := 0
	for i := range r.Exchanges {
		if r.Exchanges[i].Failed {
			failed++
		}
	}
	var all uint64
	for i := range r.Subnets {
		all += r.Subnets[i].Requests
	}
	text := words.Count(len(r.Exchanges), "request") + " on record"
	if all > uint64(len(r.Exchanges)) {
		text = words.Count(all, "request") + ", " + words.Number(len(r.Exchanges)) + " of them on record"
	}
	if failed == 0 {
		return text + ", none failed"
	}
	return text + ", " + words.Number(failed) + " failed"
}
