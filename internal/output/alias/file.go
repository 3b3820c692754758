package alias

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// The file is this heading with the secret, then a line for each alias. It is only
// ever added to, so runs that share it lose nothing of each other's.
const (
	heading = "# Each line is an alias and what it stands for. Keep this file to yourself.\n"
	// secretLabel stands where another line has its alias.
	secretLabel = "secret"
)

// Open reads a mapping file, or starts one with a new secret.
func Open(name string) (*Map, error) {
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		var s secret
		rand.Read(s[:])
		err := write(name, os.O_EXCL, fmt.Sprintf("%s%s\t%x\n", heading, secretLabel, s))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return Read(name)
}

// Read reads a mapping file.
func Read(name string) (*Map, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("reading the mapping: %w", err)
	}
	var m *Map
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		alias, original := fields[0], strings.TrimSpace(strings.TrimSpace(line)[len(fields[0]):])
		if m != nil {
			unquoted, _ := strconv.Unquote(original)
			m.listed[canonical(alias)] = cmp.Or(unquoted, original)
			continue
		}
		s, err := hex.DecodeString(original)
		if alias != secretLabel || err != nil || len(s) != len(secret{}) {
			break
		}
		m = newMap(secret(s))
		m.file = name
	}
	if m == nil {
		return nil, fmt.Errorf("%s is no mapping file: it does not begin with a secret", name)
	}
	return m, nil
}

// Save adds the new aliases to the file.
func (m *Map) Save() error {
	if m == nil || len(m.unsaved) == 0 {
		return nil
	}
	// An editor may have left the last line without its end.
	lines := []byte("\n")
	for _, p := range m.unsaved {
		lines = fmt.Appendf(lines, "%s\t%q\n", p.alias, p.original)
	}
	m.unsaved = nil
	return write(m.file, os.O_APPEND, string(lines))
}

func write(name string, flags int, text string) error {
	file, err := outfile.OpenPrivate(name, flags)
	if err == nil {
		_, err = file.WriteString(text)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return &outfile.Error{Name: name, Err: err}
	}
	return nil
}
