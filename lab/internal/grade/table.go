package grade

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

// Results are the results of a run.
type Results []Result

// Right reports whether every report matches its answer and its outcome.
func (rs Results) Right() bool {
	return !slices.ContainsFunc(rs, func(r Result) bool { return len(r.problems()) > 0 })
}

func (r Result) problems() []error {
	return slices.DeleteFunc([]error{r.Miss, r.Symptom.Difference, r.Counters.Difference}, func(err error) bool { return err == nil })
}

// String lists what is wrong, and then gives the accuracy as a Markdown table.
func (rs Results) String() string {
	var text strings.Builder
	for _, r := range rs {
		for _, problem := range r.problems() {
			fmt.Fprintf(&text, "%s: %v\n", r.Row, problem)
		}
	}
	if !rs.Right() {
		text.WriteString("\n")
	}
	text.WriteString("| Captures | Rows right | Faults named | False alarms | tshark flags, of faulty | tshark flags, of clean |\n")
	text.WriteString("|---|--:|--:|--:|--:|--:|\n")
	for _, kind := range []string{"Real, one capture", "Real, both ends", "Synthetic"} {
		if of := rs.where(func(r Result) bool { return r.kind() == kind }); len(of) > 0 {
			fmt.Fprintf(&text, "| %s | %s |\n", kind, strings.Join(of.cells(), " | "))
		}
	}
	fmt.Fprintf(&text, "\nReports whose symptom is the error that the programs printed: %s\n", rs.agreement(func(r Result) Comparison { return r.Symptom }))
	fmt.Fprintf(&text, "Reports whose NAK and RNR NAK counts are the kernels': %s\n", rs.agreement(func(r Result) Comparison { return r.Counters }))
	return text.String()
}

func (c Case) kind() string {
	switch {
	case c.Synthetic:
		return "Synthetic"
	case c.Row.View == truth.Both || c.Row.View == truth.Hosts:
		return "Real, both ends"
	}
	return "Real, one capture"
}

func (rs Results) cells() []string {
	right := func(r Result) bool { return r.Miss == nil }
	faulty := func(r Result) bool { return r.Row.Faulty() }
	flagged := func(r Result) bool { return r.Flagged }
	compared := rs.where(func(r Result) bool { return r.Compared })
	return []string{
		rs.share(right),
		rs.where(faulty).share(right),
		fmt.Sprint(len(rs.where(func(r Result) bool { return errors.Is(r.Miss, truth.ErrFalseAlarm) }))),
		compared.where(faulty).share(flagged),
		compared.where(func(r Result) bool { return r.Row.Clean() }).share(flagged),
	}
}

func (rs Results) agreement(of func(Result) Comparison) string {
	return rs.where(func(r Result) bool { return of(r).Made }).share(func(r Result) bool { return of(r).Difference == nil })
}

func (rs Results) where(keep func(Result) bool) Results {
	return slices.DeleteFunc(slices.Clone(rs), func(r Result) bool { return !keep(r) })
}

func (rs Results) share(count func(Result) bool) string {
	if len(rs) == 0 {
		return "not measured"
	}
	return fmt.Sprintf("%d of %d", len(rs.where(count)), len(rs))
}
