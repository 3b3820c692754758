// Package truth holds the known answers for captures, and judges reports against them.
//
// It reads the report's JSON and not the analyzer's types, so it also holds
// the analyzer to the fields that outside tools rely on.
// testdata/pcaps/README.md explains the table.
package truth

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// FileName is the name of the table in a folder of captures.
const FileName = "truth.tsv"

// View says which captures of a case the analyzer is given.
type View string

// The views of a case.
const (
	Client View = "client" // the client's tap alone
	Server View = "server" // the server's tap alone
	Both   View = "both"   // the two taps together
	Mirror View = "mirror" // one tap that sees all the hosts of a job
	Hosts  View = "hosts"  // what each of those hosts sent and received, together
	File   View = "file"   // the case is one file
)

const (
	// Silence is the check that accepts a report with no fault.
	Silence = "-"
	// Unsure ends the name of a check that may fire, but not as certain.
	Unsure = "?"
	// NotJudged is the count that accepts any number.
	NotJudged = -1
)

// Row is the known answer for one view of one case.
type Row struct {
	Case string
	View View
	// Severity is what the first fault may have, with "|" between choices.
	// "note" asks for the check as a note or a warning; "healthy" asks that
	// every verdict be healthy.
	Severity string
	// Checks are those allowed at warning or above, with "|" between them.
	Checks      string
	Connections int
	// Unhealthy counts the connections that are degraded, stalled or failed.
	Unhealthy int
	// Symptom is the error that the application got.
	Symptom string
	// Suspect holds values that a finding's first suspect must have, with ";" between them.
	Suspect string
	// Skip cuts off the start: so many frames of the case's first tap, and the same time of the other.
	Skip int
}

var columns = []string{"case", "view", "severity", "checks", "connections", "unhealthy", "symptom", "suspect", "skip"}

// requiredColumns counts those that every table has. It may end after any of the others.
const requiredColumns = 7

// String names the row, as in "link-down/client" or "nvme-slow/both/mid-stream".
func (r Row) String() string {
	name := r.Case + "/" + string(r.View)
	if r.Skip > 0 {
		name += "/mid-stream"
	}
	return name
}

// Faulty reports whether the row demands a warning or an error.
func (r Row) Faulty() bool { return r.Severity != "note" && !r.accepts(Silence) }

// Clean reports whether any fault reported for the row is a false alarm.
func (r Row) Clean() bool { return r.Checks == Silence }

func (r Row) accepts(check string) bool {
	return among(r.Checks, check) || among(r.Checks, check+Unsure)
}

func among(choices, word string) bool { return slices.Contains(strings.Split(choices, "|"), word) }

// Load reads the table in a folder of captures.
func Load(folder string) ([]Row, error) {
	file, err := os.Open(filepath.Join(folder, FileName))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return rows, nil
}

// Read parses a table.
func Read(r io.Reader) ([]Row, error) {
	table := csv.NewReader(r)
	table.Comma = '\t'
	records, err := table.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(records) == 0 || len(records[0]) < requiredColumns || !slices.Equal(records[0], columns[:min(len(records[0]), len(columns))]) {
		return nil, fmt.Errorf("the first line must name the columns %s", strings.Join(columns, ", "))
	}
	rows := make([]Row, len(records)-1)
	for i, record := range records[1:] {
		if rows[i], err = parseRow(record); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return rows, nil
}

func parseRow(record []string) (Row, error) {
	record = append(record, make([]string, len(columns)-len(record))...)
	row := Row{Case: record[0], View: View(record[1]), Severity: record[2], Checks: record[3], Symptom: record[6], Suspect: record[7]}
	if !slices.Contains([]View{Client, Server, Both, Mirror, Hosts, File}, row.View) {
		return Row{}, fmt.Errorf("unknown view %q", row.View)
	}
	if row.Checks == "" {
		return Row{}, fmt.Errorf("no checks; write %q for none", Silence)
	}
	var errConnections, errUnhealthy, errSkip error
	row.Connections, errConnections = parseCount(record[4], NotJudged)
	row.Unhealthy, errUnhealthy = parseCount(record[5], NotJudged)
	row.Skip, errSkip = parseCount(record[8], 0)
	return row, errors.Join(errConnections, errUnhealthy, errSkip)
}

func parseCount(cell string, empty int) (int, error) {
	if cell == "" {
		return empty, nil
	}
	n, err := strconv.Atoi(cell)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a count", cell)
	}
	return n, nil
}

// Write writes a table that Read parses back.
func Write(w io.Writer, rows []Row) error {
	records := [][]string{columns}
	for _, r := range rows {
		records = append(records, []string{
			r.Case, string(r.View), r.Severity, r.Checks, formatCount(r.Connections, NotJudged), formatCount(r.Unhealthy, NotJudged),
			r.Symptom, r.Suspect, formatCount(r.Skip, 0),
		})
	}
	table := csv.NewWriter(w)
	table.Comma = '\t'
	return table.WriteAll(records)
}

func formatCount(n, empty int) string {
	if n == empty {
		return ""
	}
	return strconv.Itoa(n)
}
