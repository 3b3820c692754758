package names

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	maxWarnings = 5
	quotedLine  = 60
	// fieldPattern is a quoted name, a comment or a bare word. Spreadsheets
	// separate by commas and semicolons, which no host's name holds.
	fieldPattern = `"+([^"]*)"+|[“”]([^“”]*)[“”]|#.*|([^\s\p{Z}\x{feff},;"#]+)`
)

// ReadFile is Read for the named file.
func (t *Table) ReadFile(name string) (warnings []string, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return t.Read(file, name)
}

// Read adds the lines of a hosts file ("192.0.2.1 gpu7 alias") or of a
// node-name map (`0x0002c903000e0b72 "leaf 3"`). The warnings name the lines
// that were left out; a file with no name at all is an error.
func (t *Table) Read(r io.Reader, file string) (warnings []string, err error) {
	var (
		field          = regexp.MustCompile(fieldPattern)
		lines          = bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		named, skipped int
		dropped        = t.Dropped
	)
	skip := func(n int, line, why string) {
		if skipped++; skipped <= maxWarnings {
			warnings = append(warnings, fmt.Sprintf("%s:%d: left out %q: %s", file, n, words.Clip(line, quotedLine), why))
		}
	}
	for n := 1; lines.Scan(); n++ {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			fields := split(field, line)
			switch {
			case len(fields) == 0:
			case !slices.ContainsFunc(fields, isAddress):
				skip(n, line, "it has no IP address, GID or GUID")
			case !t.addLine(fields):
				skip(n, line, "it has no name")
			default:
				named++
			}
		}
	}
	switch err := lines.Err(); {
	case err != nil && !errors.Is(err, bufio.ErrTooLong):
		return warnings, fmt.Errorf("%s: %w", file, err)
	case err != nil || named == 0:
		return nil, fmt.Errorf(`%s: not a names file: expected lines of text such as '192.0.2.1 gpu7' or '0x0002c903000e0b72 "leaf 3"'`, file)
	}
	if skipped > maxWarnings {
		warnings = append(warnings, fmt.Sprintf("%s: left out %s", file, words.Count(skipped-maxWarnings, "more line")))
	}
	if t.Dropped > dropped {
		warnings = append(warnings, fmt.Sprintf("%s: only the first %s addresses have names", file, words.Number(Limit)))
	}
	return warnings, nil
}

// addLine gives the line's names to its addresses, whichever come first.
func (t *Table) addLine(fields []string) bool {
	names := slices.DeleteFunc(slices.Clone(fields), isAddress)
	if len(names) == 0 {
		return false
	}
	for _, field := range fields {
		t.Add(field, names[0], names[1:]...)
	}
	return true
}

func split(field *regexp.Regexp, line string) (fields []string) {
	for _, match := range field.FindAllStringSubmatch(line, -1) {
		if text := strings.TrimSpace(match[1] + match[2] + match[3]); text != "" {
			fields = append(fields, text)
		}
	}
	return fields
}

func isAddress(field string) bool {
	_, ok := canonical(field)
	return ok
}
