package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/inputs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// inputs turns FILE arguments into the names of captures, and says what it leaves out.
func (e *env) inputs(args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, usagef(`name a capture file, a folder of them, or "-" for standard input`)
	}
	if slices.Contains(args, inputs.Standard) && isTerminal(e.stdin) {
		return nil, usagef("standard input is a terminal; pipe a capture into it, or name a file")
	}
	names, skipped, err := inputs.Find(args)
	var files []analyzer.SkippedFile
	for _, s := range skipped {
		files = append(files, analyzer.SkippedFile{Name: words.Safe(s.Name), Reason: words.Safe(s.Err.Error())})
	}
	e.leaveOut(files)
	return names, err
}

// leaveOut names files that are no captures, and keeps them for the report. Those that
// are named like one come first, so that a folder of logs does not hide them.
func (e *env) leaveOut(files []analyzer.SkippedFile) {
	const maxNamed = 10
	e.skipped = append(e.skipped, files...)
	var broken, others []analyzer.SkippedFile
	for _, f := range files {
		if name := strings.ToLower(filepath.Base(f.Name)); strings.Contains(name, "cap") || strings.Contains(name, ".erf") {
			broken = append(broken, f)
		} else {
			others = append(others, f)
		}
	}
	for _, f := range slices.Concat(broken, others)[:min(len(files), maxNamed)] {
		e.warnf("left out %s: %s", f.Name, f.Reason)
	}
	if more := len(files) - maxNamed; more > 0 {
		e.warnf("left out %s, which the JSON report lists", words.Count(more, "more file"))
	}
}
