// Package merge makes one report of several that were saved as JSON, each by another host.
// It has their words and counts and none of their packets, and says so where that matters.
package merge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxFileBytes is more than the report of as many connections as an analysis remembers.
const maxFileBytes = 2 << 30

// Saved is one saved report. Merging uses it up.
type Saved struct {
	analyzer.Report
	Connections []connection `json:"connections"`

	file string
}

type connection struct {
	analyzer.Connection
	analyzer.Detail
}

// IsReport reports whether a file is meant as a saved report, by its name or its first field.
func IsReport(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false // Looking into a pipe would empty it.
	}
	if strings.EqualFold(filepath.Ext(name), ".json") {
		return true
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	const enough = 64
	head, _ := bufio.NewReader(asUTF8(file)).Peek(enough)
	fields, isObject := bytes.CutPrefix(bytes.TrimSpace(head), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimSpace(fields), []byte(`"schema"`))
}

// asUTF8 follows a byte-order mark, since PowerShell saves a program's output as UTF-16.
func asUTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFiles returns the reports that it could read, in order, and what is wrong with each of the other files.
func ReadFiles(ctx context.Context, names []string) (reports []*Saved, faults []error) {
	read, errs := make([]*Saved, len(names)), make([]error, len(names))
	var readers sync.WaitGroup
	next := make(chan int)
	for range min(runtime.GOMAXPROCS(0), len(names)) {
		readers.Go(func() {
			for i := range next {
				read[i], errs[i] = readFile(names[i])
			}
		})
	}
	for i := 0; i < len(names) && ctx.Err() == nil; i++ {
		next <- i
	}
	close(next)
	readers.Wait()
	for i := range names {
		if errs[i] != nil {
			faults = append(faults, errs[i])
		} else if read[i] != nil {
			reports = append(reports, read[i])
		}
	}
	return reports, faults
}

func readFile(name string) (*Saved, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, name)
}

// Read reads and checks one report. All its text is made safe to show.
func Read(r io.Reader, name string) (*Saved, error) {
	s := &Saved{file: words.Safe(name)}
	text := &io.LimitedReader{R: asUTF8(r), N: maxFileBytes}
	decoder := json.NewDecoder(text)
	err := decoder.Decode(s)
	var mistyped *json.UnmarshalTypeError
	switch {
	case text.N == 0:
		err = fmt.Errorf("the file is larger than the limit of %d GiB", maxFileBytes>>30)
	case errors.Is(err, io.EOF):
		err = errors.New("the file is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the report is cut short")
	case s.Schema > analyzer.Schema:
		err = fmt.Errorf("the report has schema %d, and this version reads %d; upgrade", s.Schema, analyzer.Schema)
	case errors.As(err, &mistyped):
		err = fmt.Errorf("not a saved report: %s cannot be %s", cmp.Or(mistyped.Field, "it"), words.Safe(words.Clip(mistyped.Value, maxQuoted)))
	case err != nil:
		err = fmt.Errorf("not a saved report: %s", words.Safe(words.Clip(err.Error(), 2*maxQuoted)))
	case s.Schema != analyzer.Schema || len(s.Captures) == 0 || s.Findings == nil || s.Connections == nil:
		err = errors.New(`not a saved report: expected what "report --format json" writes`)
	case decoder.More():
		err = errors.New("something follows the report; keep each in a file of its own")
	default:
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.file, err)
	}
	return s, nil
}
