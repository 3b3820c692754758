package truth_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket/pcapgo"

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
		"":                                  "must name the columns",
		"case\tview\n":                      "must name the columns",
		header + "a\tclient\n":              "wrong number of fields",
		header + "a\tswitch\t\t-\t\t\t\n":   `row 1: unknown view "switch"`,
		header + "a\tclient\t\t\t\t\t\n":    "row 1: no checks",
		header + "a\tclient\t\t-\tx\t\t\n":  `"x" is not a count`,
		header + "a\tclient\t\t-\t\t-1\t\n": `"-1" is not a count`,
	} {
		if _, err := truth.Read(strings.NewReader(table)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", table, err, want)
		}
	}
}

func firstTime(t *testing.T, path string) time.Time {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := pcapgo.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	_, info, err := reader.ReadPacketData()
	if err != nil {
		t.Fatal(err)
	}
	return info.Timestamp
}

func TestPairsComeInEitherOrderWithOneClockWrong(t *testing.T) {
	for name, sides := range map[string][2]string{"ok-send": {"client", "server"}, "ok-atomic": {"server", "client"}} {
		files, err := truth.Row{Case: name, View: truth.Both}.Files(testenv.Pcap("."), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []time.Duration{0, 37250 * time.Millisecond} {
			original := testenv.Pcap(name + "/" + sides[i] + ".pcap")
			if got := firstTime(t, files[i]).Sub(firstTime(t, original)); got != want {
				t.Errorf("%s: file %d is %v after the %s's, want %v", name, i, got, sides[i], want)
			}
			if strings.Contains(filepath.Base(files[i]), sides[i]) {
				t.Errorf("%s gives its side away", files[i])
			}
		}
	}
}

func TestFilesNamesAMissingTap(t *testing.T) {
	_, err := truth.Row{Case: "absent", View: truth.Both}.Files(t.TempDir(), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "client.pcap") {
		t.Errorf("got %v", err)
	}
}
