package truth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrFalseAlarm is wrapped by Judge's error when a report names a fault where there is none.
var ErrFalseAlarm = errors.New("false alarm")

// Judge returns the first thing that is wrong with a JSON report, or nil if it is right.
func (r Row) Judge(reportJSON []byte) error {
	rep, err := parseReport(reportJSON)
	if err != nil {
		return fmt.Errorf("not the agreed JSON: %w", err)
	}
	for _, rule := range []func(report) error{
		r.judgeCauses, r.judgeConfidence, judgeCaptureFlaws, judgeFolding, r.judgeSeverity, judgeEvidence, r.judgeSymptom,
		r.judgeCounts, r.judgeSuspect,
	} {
		if err := rule(rep); err != nil {
			return err
		}
	}
	return nil
}

func (r Row) judgeCauses(rep report) error {
	faults := rep.faults()
	switch {
	case !slices.ContainsFunc(faults, func(f finding) bool { return !r.accepts(f.Check) }):
		return nil
	case r.Clean() || r.Severity == "note":
		return fmt.Errorf("%w: said %s; truth %s", ErrFalseAlarm, describe(faults), r.Checks)
	}
	return fmt.Errorf("wrong cause: said %s; truth %s", describe(faults), r.Checks)
}

func (r Row) judgeConfidence(rep report) error {
	for _, f := range rep.Findings {
		if f.Confidence == "certain" && among(r.Checks, f.Check+Unsure) {
			return fmt.Errorf("certain of %s, which these packets cannot prove", f.Check)
		}
	}
	return nil
}

func judgeCaptureFlaws(rep report) error {
	for _, f := range rep.Findings {
		if f.Severity == "error" && f.aboutCapture() {
			return fmt.Errorf("%w: %s, a flaw of the capture, is reported as an error", ErrFalseAlarm, f.Check)
		}
	}
	return nil
}

func judgeFolding(rep report) error {
	faults := rep.faults()
	for i, f := range faults {
		repeats := func(g finding) bool { return g.Check == f.Check && slices.Equal(g.Connections, f.Connections) }
		if len(f.Connections) > 0 && slices.ContainsFunc(faults[:i], repeats) {
			return fmt.Errorf("one cause, several findings: %s", describe(faults))
		}
	}
	return nil
}

func (r Row) judgeSeverity(rep report) error {
	faults := rep.faults()
	switch {
	case r.Severity == "note":
		if !slices.ContainsFunc(rep.Findings, func(f finding) bool { return r.accepts(f.Check) && f.Severity != "error" }) {
			return fmt.Errorf("no note or warning %s", r.Checks)
		}
	case r.Severity == "healthy":
		if rep.count("healthy") != len(rep.Connections) {
			return errors.New("a healthy connection is not called healthy")
		}
	case len(faults) == 0 && r.Faulty():
		return fmt.Errorf("missed %s", r.Checks)
	case len(faults) > 0 && !among(r.Severity, faults[0].Severity):
		return fmt.Errorf("said %s; truth %s", describe(faults), r.Severity)
	}
	return nil
}

func judgeEvidence(rep report) error {
	for _, f := range rep.faults() {
		if len(f.Evidence) == 0 || slices.ContainsFunc(f.Evidence, func(e evidence) bool { return e.Frame < 1 }) {
			return fmt.Errorf("%s cites no frame", f.Check)
		}
	}
	return nil
}

func (r Row) judgeSymptom(rep report) error {
	said := ""
	if faults := rep.faults(); len(faults) > 0 {
		said = faults[0].Symptom
	}
	if !strings.Contains(said, r.Symptom) {
		return fmt.Errorf("symptom %q; the application saw %s", said, r.Symptom)
	}
	return nil
}

func (r Row) judgeCounts(rep report) error {
	if n := len(rep.Connections); r.Connections != NotJudged && n != r.Connections {
		return fmt.Errorf("%d connections; truth %d", n, r.Connections)
	}
	if n := rep.count("degraded|stalled|failed"); r.Unhealthy != NotJudged && n != r.Unhealthy {
		return fmt.Errorf("%d unhealthy connections; truth %d", n, r.Unhealthy)
	}
	return nil
}

func (r Row) judgeSuspect(rep report) error {
	if r.Suspect == "" {
		return nil
	}
	var named [][]string
	for _, f := range rep.Findings {
		if !r.accepts(f.Check) || len(f.Suspects) == 0 {
			continue
		}
		values := f.Suspects[0].values()
		if !slices.ContainsFunc(strings.Split(r.Suspect, ";"), func(want string) bool { return !slices.Contains(values, want) }) {
			return nil
		}
		named = append(named, values)
	}
	return fmt.Errorf("suspects %v; truth %s", named, r.Suspect)
}

// maxDescribed keeps a message about many faults to one line.
const maxDescribed = 4

func describe(faults []finding) string {
	var words []string
	for _, f := range faults[:min(len(faults), maxDescribed)] {
		words = append(words, f.Severity+" "+f.Check)
	}
	return strings.Join(words, ", ")
}
