package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// inputs turns FILE arguments into the names of captures. A folder stands for
// the captures directly in it.
func (e *env) inputs(args []string) ([]string, error) {
	if len(args) == 0 {
		return nil, usagef(`name a capture file, a folder of them, or "-" for standard input`)
	}
	var names []string
	for _, arg := range args {
		if arg == outfile.Standard && isTerminal(e.stdin) {
			return nil, usagef("standard input is a terminal; pipe a capture into it, or name a file")
		}
		if info, err := os.Stat(arg); arg == outfile.Standard || err != nil || !info.IsDir() {
			names = append(names, arg)
			continue
		}
		found, err := e.capturesIn(arg)
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	return names, nil
}

// capturesIn knows captures by their content, since rotated files have no fixed ending.
func (e *env) capturesIn(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		switch r, err := capture.Open(name); {
		case err == nil:
			_ = r.Close()
			names = append(names, name)
		case !errors.Is(err, capture.ErrFormat) && !errors.Is(err, capture.ErrEmpty):
			return nil, err
		case strings.Contains(filepath.Ext(name), "cap"):
			e.warnf("left out: %v", err)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no captures (its subfolders are not searched)", folder)
	}
	return names, nil
}
