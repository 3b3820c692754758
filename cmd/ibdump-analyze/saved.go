package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/merge"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// inputsOrReports is inputs, but a folder without captures stands for the saved reports in it.
func (e *env) inputsOrReports(args []string) (names []string, err error) {
	if len(args) == 0 {
		return e.inputs(args)
	}
	for _, arg := range args {
		found, err := e.inputs([]string{arg})
		if err != nil {
			if found = reportsIn(arg); found == nil {
				return nil, err
			}
		}
		names = append(names, found...)
	}
	return names, nil
}

func reportsIn(folder string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if name := filepath.Join(folder, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && merge.IsReport(name) {
			names = append(names, name)
		}
	}
	return names
}

// needPackets refuses saved reports.
func needPackets(names []string) error {
	if i := slices.IndexFunc(names, merge.IsReport); i >= 0 {
		return usagef("%s is a saved report, and this needs the packets; run it on the captures", names[i])
	}
	return nil
}

// mergeSaved is analyze for saved reports. One host's bad file does not cost the others': use gets them, and the error comes after.
func (e *env) mergeSaved(ctx context.Context, names []string, known analyzer.Names, use func(context.Context, *analyzer.Report) error) error {
	for _, name := range names {
		if merge.IsReport(name) {
			continue
		}
		if _, err := os.Stat(name); err != nil && name != outfile.Standard {
			return err
		}
		return usagef("%s is no saved report, and the others are; save its report first, with --format json", name)
	}
	reports, faults := merge.ReadFiles(ctx, names)
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case len(names) == 1 && faults != nil:
		return faults[0]
	}
	for _, fault := range faults {
		e.warnf("left out: %v", fault)
	}
	unread := fmt.Errorf("%s of %s could not be read", words.Number(len(faults)), words.Count(len(names), "report"))
	if reports == nil {
		return unread
	}
	r := merge.Merge(reports, known)
	if faults == nil {
		return use(ctx, r)
	}
	r.Partial = true
	if err := use(ctx, r); err != nil {
		return err
	}
	return unread
}
