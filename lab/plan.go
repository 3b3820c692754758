package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/scenario"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/synthetic"
)

// plan is what one run makes.
type plan struct {
	scenarios []string
	derive    bool
}

func newPlan(names []string) (plan, error) {
	if len(names) == 0 {
		for _, s := range scenario.All() {
			names = append(names, s.Name)
		}
		return plan{names, true}, nil
	}
	var p plan
	for _, name := range names {
		if name == synthetic.Folder {
			p.derive = true
		} else if _, err := scenario.Named(name); err != nil {
			return plan{}, err
		} else if !slices.Contains(p.scenarios, name) {
			p.scenarios = append(p.scenarios, name)
		}
	}
	return p, nil
}

// carryOut fills the folder out, and returns the names of what it made.
// It goes on past a scenario that cannot be recorded, and then returns errWrong.
func (p plan) carryOut(ctx context.Context, sources, guests, out string) (made []string, err error) {
	recorder := recorder{sources: sources, guests: guests}
	defer recorder.shutDown()
	var failures []error
	for _, name := range p.scenarios {
		started := time.Now()
		err := recorder.record(ctx, name, filepath.Join(out, name))
		if errors.Is(err, errWrong) {
			failures = append(failures, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		made = append(made, name)
		fmt.Printf("recorded %s in %s\n", name, time.Since(started).Round(time.Second))
	}
	if err := writeTruth(out, recordedRows(out)); err != nil {
		return nil, err
	}
	if p.derive {
		if err := derive(out); err != nil {
			return nil, errors.Join(append(failures, err)...)
		}
		made = append(made, synthetic.Folder)
	}
	return made, errors.Join(failures...)
}

// recordedRows returns the answers for every scenario in a folder, whichever run recorded it.
func recordedRows(folder string) []truth.Row {
	var rows []truth.Row
	for _, s := range scenario.All() {
		if _, err := os.Stat(filepath.Join(folder, s.Name, outcome.FileName)); err == nil {
			rows = append(rows, s.Rows()...)
		}
	}
	return rows
}

func derive(corpus string) error {
	captures, err := synthetic.Derive(corpus)
	if err != nil {
		return err
	}
	folder := filepath.Join(corpus, synthetic.Folder)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var rows []truth.Row
	for _, c := range captures {
		rows = append(rows, c.Answer)
		if err := os.WriteFile(filepath.Join(folder, c.Answer.Case), c.File, 0o644); err != nil {
			return err
		}
	}
	return writeTruth(folder, rows)
}

func writeTruth(folder string, rows []truth.Row) error {
	var table bytes.Buffer
	if err := truth.Write(&table, rows); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, truth.FileName), table.Bytes(), 0o644)
}
