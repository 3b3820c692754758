//go:build linux || darwin

package main

import (
	"bytes"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

const (
	keyEnter  = "\r"
	keyEscape = "\x1b"
)

var viewedCapture = testenv.Pcap("rnr-exceeded/client.pcap")

func TestViewerFromOpeningToQuitting(t *testing.T) {
	cmd := exec.Command(program, "tui", viewedCapture)
	cmd.Dir = t.TempDir()
	tt := onTerminal(t, cmd, 80, 24)
	tt.await("FAILED", "error[receiver-not-ready]", "Connections")
	tt.press(keyEnter, "Ladder", "of silence")
	tt.press("n", "Evidence")
	tt.press("2", "Frame", "Syndrome")
	tt.press("3", "declared")
	tt.press("4", "client's PSNs")
	tt.press("Y", "Copied: frame.number")
	tt.press("s"+keyEnter, "Wrote: connection-1.pcapng")
	tt.press("x"+keyEnter, "Wrote: connection-1.txt")
	tt.resize(200, 50)
	tt.await("REQ", "DREP", "│─ Finding")
	tt.press("?", "Moving")
	tt.press(keyEscape, "Ladder")
	tt.press(keyEscape, "Connections")
	tt.press("q")

	if copied := "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte("frame.number")); !strings.Contains(tt.end(exitOK), copied) {
		t.Error("the terminal was not asked to copy the filter")
	}
	saved, err := exec.Command(program, filepath.Join(cmd.Dir, "connection-1.pcapng")).Output()
	if err != nil || !bytes.Contains(saved, []byte("error[receiver-not-ready]")) {
		t.Errorf("the saved connection does not give the same finding (%v):\n%s", err, saved)
	}
}

func TestViewerOnAPipeThatStaysOpen(t *testing.T) {
	data, err := os.ReadFile(viewedCapture)
	if err != nil {
		t.Fatal(err)
	}
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer out.Close()
	go func() { _, _ = out.Write(data) }()
	cmd := exec.Command(program, "tui", "-")
	cmd.Stdin = in
	tt := onTerminal(t, cmd, 80, 24)
	tt.await("reading", "error[receiver-not-ready]")
	tt.press(keyEnter, "RNR NAK")
	tt.press("2", "cannot be read again")
	tt.press("q")
	tt.end(exitOK)
}

func TestViewerRestoresTheTerminalOnASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		tt := onTerminal(t, exec.Command(program, "tui", viewedCapture), 80, 24)
		tt.await("FAILED")
		if err := tt.cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if written := tt.end(exitTrouble); !strings.Contains(written, "interrupted") {
			t.Errorf("%v: the program did not say why it ended", signal)
		}
	}
}

func TestViewerObeysNoColor(t *testing.T) {
	red := regexp.MustCompile(`\x1b\[([0-9]*;)*31[;m]`)
	for value, want := range map[string]bool{"": true, "yes": false} {
		cmd := exec.Command(program, "tui", viewedCapture)
		cmd.Env = []string{"NO_COLOR=" + value}
		tt := onTerminal(t, cmd, 80, 24)
		tt.await("FAILED")
		if tt.press("q"); red.MatchString(tt.end(exitOK)) != want {
			t.Errorf("with NO_COLOR=%s, want colour to be %v", value, want)
		}
	}
}

func TestViewerRefusesBeforeItTakesTheScreen(t *testing.T) {
	written := onTerminal(t, exec.Command(program, "tui", "missing.pcap"), 80, 24).end(exitTrouble)
	if !strings.Contains(written, "missing.pcap") || strings.Contains(written, keyEscape) {
		t.Errorf("a missing file gave %q", written)
	}
	if piped, err := exec.Command(program, "tui", viewedCapture).CombinedOutput(); err == nil || !bytes.Contains(piped, []byte("needs a terminal")) {
		t.Errorf("without a terminal: %v, %q", err, piped)
	}
}

// Some terminal libraries query the terminal before main, in any program that links them.
func TestVersionPrintsNoEscape(t *testing.T) {
	written := onTerminal(t, exec.Command(program, "--version"), 80, 24).end(exitOK)
	if !strings.HasPrefix(written, program) || strings.Contains(written, keyEscape) {
		t.Errorf("--version printed %q", written)
	}
}
