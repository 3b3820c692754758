package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxCauses is how many checks the verdict names.
const maxCauses = 3

// Tally counts connections by verdict.
type Tally struct {
	Failed, Stalled, Degraded, Unknown, Healthy int
	// retrying counts those of the unknown that the capture leaves amid retries.
	retrying int
}

// Troubled counts those that are failed, stalled or degraded.
func (t Tally) Troubled() int { return t.Failed + t.Stalled + t.Degraded }

// Total counts all.
func (t Tally) Total() int { return t.Troubled() + t.Unknown + t.Healthy }

func (t *Tally) add(c *analyzer.Connection) {
	switch c.Verdict {
	case analyzer.VerdictHealthy:
		t.Healthy++
	case analyzer.VerdictFailed:
		t.Failed++
	case analyzer.VerdictStalled:
		t.Stalled++
	case analyzer.VerdictDegraded:
		t.Degraded++
	default:
		if t.Unknown++; c.Cause != "" {
			t.retrying++
		}
	}
}

// Summary is the verdict on a whole report.
type Summary struct {
	Tally
	// Verdict is the report's.
	Verdict analyzer.Verdict
	// Word is "FAILED", "STALLED", "DEGRADED", "UNKNOWN", "OK" and the like.
	Word string
	// Sentence gives the numbers and the causes.
	Sentence string
}

// String is the verdict line, as in "FAILED: 1 of 12 connections failed (no-listener)".
func (s Summary) String() string { return s.Word + ": " + s.Sentence }

// Summarize judges a report.
func Summarize(r *analyzer.Report) Summary {
	var s Summary
	for i := range r.Connections {
		s.add(&r.Connections[i])
	}
	causes, severity := faults(r)
	s.Verdict = r.Verdict()
	s.Word = strings.ToUpper(string(s.Verdict))
	all, fabric := total(r.Captures), MainSubnet(r)
	switch {
	case s.Troubled()+s.retrying > 0:
		if s.Troubled() == s.Failed && severity == analyzer.SeverityError {
			causes = slices.DeleteFunc(causes, func(check string) bool { return !isError(r, check) })
		}
		if s.Sentence = s.trouble() + listCauses(" (%s)", causes); s.Verdict == analyzer.VerdictFailed && s.Failed == 0 {
			s.Word = strings.ToUpper(string(severity)) // what failed is no connection
		}
	case len(causes) > 0 && s.Total() == 0 && fabric != nil:
		s.Word, s.Sentence = strings.ToUpper(string(severity)), listCauses("%s, ", causes)+"in a fabric of "+FabricSize(fabric)
	case s.Total() == 0 && fabric != nil:
		s.Word, s.Sentence = "NO FAULT FOUND", "the capture shows a fabric of "+FabricSize(fabric)+", and no connections"
	case len(causes) > 0:
		s.Sentence = listCauses("%s; ", causes) + s.calm()
		s.Word = strings.ToUpper(string(severity))
	case s.Total() == 0:
		s.Word, s.Sentence = "NO CONNECTIONS", emptiness(r)
	case s.Unknown == 0 && all.Unjudged == 0:
		s.Word, s.Sentence = "OK", s.calm()+holdUp(r)
	case s.Verdict == analyzer.VerdictHealthy:
		s.Word, s.Sentence = "NO FAULT FOUND", s.calm()+holdUp(r)
	default:
		s.Sentence = s.calm()
	}
	if all.Unjudged > 0 && s.Troubled() == 0 {
		s.Sentence += fmt.Sprintf("; %s of %s could not be judged", words.Number(all.Unjudged), words.Count(all.RDMAPackets, "RDMA packet"))
	}
	if r.Partial {
		s.Word += " (partial)"
	}
	return s
}

func (t Tally) trouble() string {
	var parts []string
	for _, group := range []struct {
		n    int
		verb string
	}{{t.Failed, "failed"}, {t.Stalled, "stalled"}, {t.Degraded, "got through at a cost"}, {t.retrying, "had retries open when the capture ended"}} {
		switch {
		case group.n == 0:
		case len(parts) == 0:
			parts = append(parts, share(group.n, t.Total())+" "+group.verb)
		default:
			parts = append(parts, words.Number(group.n)+" "+group.verb)
		}
	}
	return words.List(parts)
}

func (t Tally) calm() string {
	switch {
	case t.Total() == 0:
		return "there are no connections"
	case t.Healthy == 0:
		return "the packets show too little to judge " + share(t.Unknown, t.Total())
	}
	text := share(t.Healthy, t.Total()) + " are healthy"
	if t.Healthy == 1 {
		text = share(t.Healthy, t.Total()) + " is healthy"
	}
	if t.Unknown > 0 {
		text += "; the packets show too little to judge the " + words.Plural(t.Unknown, "other")
	}
	return text
}

func share(n, total int) string {
	switch {
	case n < total:
		return words.Number(n) + " of " + words.Count(total, "connection")
	case total == 1:
		return "the only connection"
	case total == 2:
		return "both connections"
	}
	return "all " + words.Count(total, "connection")
}

func emptiness(r *analyzer.Report) string {
	switch all := total(r.Captures); {
	case all.Packets == 0:
		return "no packets were captured"
	case all.RDMAPackets == 0:
		return "no RDMA traffic was captured"
	case len(all.Warnings)+len(r.Findings) > 0 || all.Unjudged > 0:
		return "none was recognised in " + words.Count(all.RDMAPackets, "RDMA packet")
	default:
		return "no fault was found in " + words.Count(all.RDMAPackets, "RDMA packet")
	}
}

// faults returns the checks that found something wrong with the traffic, as
// opposed to the capture, and the worst severity among them.
func faults(r *analyzer.Report) (checks []string, worst analyzer.Severity) {
	for i := range r.Findings {
		f := &r.Findings[i]
		if !isFault(f) || slices.Contains(checks, f.Check) {
			continue
		}
		checks = append(checks, f.Check)
		if f.Severity.Rank() > worst.Rank() {
			worst = f.Severity
		}
	}
	return checks, worst
}

// isError tells what ended a connection from what only slowed it beforehand.
func isError(r *analyzer.Report, check string) bool {
	return slices.ContainsFunc(r.Findings, func(f analyzer.Finding) bool { return f.Check == check && f.Severity == analyzer.SeverityError })
}

func isFault(f *analyzer.Finding) bool {
	return f.Severity != analyzer.SeverityNote
}

func listCauses(format string, checks []string) string {
	if len(checks) == 0 {
		return ""
	}
	return fmt.Sprintf(format, someOf(checks, maxCauses))
}

// someOf lists the first n items and counts the rest.
func someOf(items []string, n int) string {
	kept, more := atMost(items, n)
	return andMore(kept, more)
}

func andMore(items []string, more int) string {
	if more > 0 {
		items = append(slices.Clip(items), words.Number(more)+" more")
	}
	return words.List(items)
}

// Summary is the verdict on a report. It allows for a selection, which a report does not know of.
func (o Options) Summary(r *analyzer.Report) Summary {
	s := Summarize(r)
	switch {
	case o.SelectedFrom == 0:
	case s.Total() == 0:
		start, end := Span(r)
		s.Sentence = fmt.Sprintf("the selection matches none of %s, captured from %s to %s",
			words.Count(o.SelectedFrom, "connection"), Timestamp(start), Timestamp(end))
	case s.Total() < o.SelectedFrom:
		if s.Total() == 1 {
			s.Sentence = strings.Replace(s.Sentence, share(1, 1), "connection "+strconv.Itoa(r.Connections[0].ID), 1)
		}
		s.Sentence += "; the selection leaves out " + words.Number(o.SelectedFrom-s.Total())
	}
	return s
}
