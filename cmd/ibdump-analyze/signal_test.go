//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// These tests find the program on the PATH that TestMain prepares.

func TestInterruptGivesTheReportSoFar(t *testing.T) {
	var out bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, "-")
	cmd.Stdout = &out
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start", err)
	}
	// Once far more is written than a pipe holds, the program is reading. The pipe stays open.
	if err := synth.Write(stdin, "small", 50_000); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil || !strings.Contains(out.String(), "(partial): ") {
		t.Errorf("%v:\n%s", err, &out)
	}
}

func TestClosedPipeIsExplained(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = reader.Close()
	var message bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, testenv.Pcap("ok-send/client.pcap"))
	cmd.Stdout, cmd.Stderr = writer, &message
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exitTrouble || !strings.Contains(message.String(), "closed the pipe") {
		t.Errorf("%v: %s", err, &message)
	}
}
