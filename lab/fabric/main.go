//go:build linux

// Command fabric records OpenSM and infiniband-diags on a simulated fat tree, as
// ibdump on one host would. testdata/fabric/README.md is its manual.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

// atOnce is how many scenarios run together. They mostly wait.
const atOnce = 6

func main() {
	out := flag.String("out", "", "record into this `folder`")
	seed := flag.Uint64("seed", 1, "draw the names, GUIDs, LIDs and cabling from this `number`")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "usage: go run ./lab/fabric -out FOLDER [-seed N] [NAME...]\n\n")
		flag.PrintDefaults()
		fmt.Fprintln(os.Stderr)
		for _, c := range scenarios {
			fmt.Fprintf(os.Stderr, "  %-22s %s\n", c.name, c.what)
		}
	}
	if flag.Parse(); *out == "" {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *out, *seed, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fabric:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out string, seed uint64, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "lab-fabric-tools-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	t, err := buildTools(ctx, folder)
	if err := errors.Join(err, os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	var (
		group  sync.WaitGroup
		tables sync.Mutex
	)
	slots, errs := make(chan struct{}, atOnce), make([]error, len(chosen))
	for i, c := range chosen {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			named, err := c.record(ctx, t, seed, out)
			if err != nil {
				errs[i] = fmt.Errorf("%s: %w", c.name, err)
				return
			}
			tables.Lock()
			defer tables.Unlock()
			errs[i] = errors.Join(c.writeTruth(out), c.writeCulprits(out, named))
			fmt.Println(c.name)
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

func choose(names []string) (chosen []scenario, err error) {
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(c scenario) bool { return c.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no scenario is named %q; -help lists them", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	if chosen == nil {
		return scenarios, nil
	}
	return chosen, nil
}

func (c scenario) row() truth.Row {
	return truth.Row{Case: c.file(), View: truth.File, Severity: c.severity, Checks: c.checks}
}

// writeTruth replaces the scenario's row, and keeps the others.
func (c scenario) writeTruth(out string) error {
	rows, err := truth.Load(out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	rows = append(slices.DeleteFunc(rows, func(r truth.Row) bool { return r.Case == c.file() }), c.row())
	slices.SortFunc(rows, func(a, b truth.Row) int { return strings.Compare(a.Case, b.Case) })
	var table bytes.Buffer
	if err := truth.Write(&table, rows); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, truth.FileName), table.Bytes(), 0o644)
}

// writeCulprits replaces the scenario's line, and keeps the others.
func (c scenario) writeCulprits(out string, named culprits) error {
	const heading = "case\tstrings\n"
	path := filepath.Join(out, "culprits.tsv")
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(old))), func(line string) bool {
		return line == heading || strings.HasPrefix(line, c.file()+"\t")
	})
	if named != nil {
		lines = append(lines, c.file()+"\t"+strings.Join(named, "\t")+"\n")
	}
	slices.Sort(lines)
	return os.WriteFile(path, []byte(heading+strings.Join(lines, "")), 0o644)
}
