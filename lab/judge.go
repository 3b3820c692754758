package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/grade"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/synthetic"
)

// judge prints how an analyzer does on the named cases of a folder, or on all.
func judge(ctx context.Context, root, analyzer, folder string, names []string) error {
	cases, err := selectCases(folder, names)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "lab")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if analyzer == "" {
		if analyzer, err = build(ctx, root, scratch); err != nil {
			return err
		}
	}
	grader, err := grade.New(analyzer, scratch)
	if err != nil {
		return err
	}
	var results grade.Results
	for _, c := range cases {
		result, err := grader.Grade(ctx, c)
		if err != nil {
			return err
		}
		results = append(results, result)
	}
	fmt.Print(results)
	if !results.Right() {
		return errWrong
	}
	return nil
}

func selectCases(folder string, names []string) ([]grade.Case, error) {
	recorded, err := loadCases(folder)
	if err != nil {
		return nil, err
	}
	derived, err := loadCases(filepath.Join(folder, synthetic.Folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all := slices.Concat(recorded, derived)
	if len(names) == 0 {
		return all, nil
	}
	var cases []grade.Case
	for _, name := range names {
		before := len(cases)
		for _, c := range all {
			if c.Row.Case == name || c.Synthetic && name == synthetic.Folder {
				cases = append(cases, c)
			}
		}
		if len(cases) == before {
			return nil, fmt.Errorf("%s has no case named %q", folder, name)
		}
	}
	return cases, nil
}

func loadCases(corpus string) ([]grade.Case, error) {
	rows, err := truth.Load(corpus)
	var cases []grade.Case
	for _, row := range rows {
		cases = append(cases, grade.Case{Corpus: corpus, Row: row, Synthetic: filepath.Base(corpus) == synthetic.Folder})
	}
	return cases, err
}

// build returns the path of the checkout's analyzer, built in scratch.
func build(ctx context.Context, root, scratch string) (string, error) {
	command := exec.CommandContext(ctx, "go", "build", "-pgo=off", "-o", scratch, "./cmd/ibdump-analyze")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ibdump-analyze: %w\n%s", err, output)
	}
	return filepath.Join(scratch, "ibdump-analyze"), nil
}
