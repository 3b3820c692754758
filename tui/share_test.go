package tui

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCopy(t *testing.T) {
	for keys, want := range map[string]string{
		"y":       "frame.number in {2,44,47}",
		"tab y":   "infiniband.bth.destqp == 0x102",
		"enter y": "infiniband.bth.destqp == 0x102",
		"enter Y": "frame.number in {2,44,47}",
	} {
		d := open(t, testReport(), small).press(strings.Fields(keys)...).shows("Copied: " + want)
		if len(d.other) != 1 || fmt.Sprint(d.other[0]) != want {
			t.Errorf("%s sent %v, want %s", keys, d.other, want)
		}
	}
}

func TestExportLadder(t *testing.T) {
	dir := t.TempDir()
	open(t, testReport(), large).press("enter", "kkk", "enter", "x", "ctrl+u", dir+"/l.txt", "enter").shows("Wrote")
	golden(t, "export", readFile(t, dir+"/l.txt"))
}

func TestExportTheListedConnections(t *testing.T) {
	t.Chdir(t.TempDir())
	open(t, testReport(), small).press("/", "loss", "enter", "x", "enter").shows("Wrote: connections.csv")
	if text := readFile(t, "connections.csv"); strings.Count(text, "\n") != 2 || !strings.Contains(text, "packet-loss") {
		t.Errorf("want a header and the lossy connection, got:\n%s", text)
	}
}

func TestNoFileIsReplacedUnasked(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"mad-exchanges.txt", "sniffer.pcap"} {
		if err := os.WriteFile(name, []byte("old"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	d := open(t, testReport(), small).press("m", "x", "enter").shows("Enter again replaces mad-exchanges.txt")
	if readFile(t, "mad-exchanges.txt") != "old" {
		t.Error("one Enter replaced the file")
	}
	if d.press("enter"); !strings.Contains(readFile(t, "mad-exchanges.txt"), "SA Get PathRecord") {
		t.Error("two Enters did not replace the file")
	}
	if d.press("x", "ctrl+u", "sniffer.pcap", "enter", "enter").shows("also an input"); readFile(t, "sniffer.pcap") != "old" {
		t.Error("the capture was replaced")
	}
	d.press("x", "ctrl+u", "-", "enter").shows("Name a file.")
	d.press("ctrl+u", ".", "enter").shows("not a regular file")
	d.press("ctrl+u", "missing/out.txt", "enter").shows("missing/out.txt").lacks("Wrote")
}

func TestALiveCaptureCannotBeSaved(t *testing.T) {
	newDriver(t, newFakeArchive(), small, Options{Live: true}).deliver(snapshot{report: testReport()}).press("s").shows("live -w FILE")
}
