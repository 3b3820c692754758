package truth_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

func TestCommittedTablesRoundTripAndNameTheirFiles(t *testing.T) {
	for _, corpus := range []string{testenv.Pcap("."), testenv.Pcap("synthetic")} {
		rows, err := truth.Load(corpus)
		if err != nil || len(rows) == 0 {
			t.Fatalf("%d rows: %v", len(rows), err)
		}
		var written bytes.Buffer
		if err := truth.Write(&written, rows); err != nil {
			t.Fatal(err)
		}
		if want, _ := os.ReadFile(filepath.Join(corpus, truth.FileName)); !bytes.Equal(written.Bytes(), want) {
			t.Errorf("%s changes when it is read and written", corpus)
		}
		scratch := t.TempDir()
		for _, row := range rows {
			files, err := row.Files(corpus, scratch)
			if err != nil {
				t.Fatalf("%s: %v", row, err)
			}
			if _, err := os.Stat(files[0]); err != nil {
				t.Errorf("%s: %v", row, err)
			}
		}
	}
}

func TestReadRefusesBadTables(t *testing.T) {
	const header = "case\tview\tseverity\tchecks\tconnections\tunhealthy\tsymptom\n"
	for table, want := range map[string]string{
		"":             "must name the columns",
		"case\tview\n": "must name the columns",
		strings.Replace(header, "\n", "\tskip\n", 1): "must name the columns",
		header + "a\tclient\n":                       "wrong number of fields",
		header + "a\tswitch\t\t-\t\t\t\n":            `row 1: unknown view "switch"`,
		header + "a\tclient\t\t\t\t\t\n":             "row 1: no checks",
		header + "a\tclient\t\t-\tx\t\t\n":           `"x" is not a count`,
		header + "a\tclient\t\t-\t\t-1\t\n":          `"-1" is not a count`,
	} {
		if _, err := truth.Read(strings.NewReader(table)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", table, err, want)
		}
	}
}

func TestSuspectAndSkipRoundTrip(t *testing.T) {
	want := truth.Row{Case: "a", View: truth.Hosts, Checks: "late-host", Unhealthy: truth.NotJudged, Suspect: "192.0.2.13", Skip: 40}
	var table bytes.Buffer
	if err := truth.Write(&table, []truth.Row{want}); err != nil {
		t.Fatal(err)
	}
	if rows, err := truth.Read(&table); err != nil || len(rows) != 1 || rows[0] != want {
		t.Errorf("got %#v, %v", rows, err)
	}
}
