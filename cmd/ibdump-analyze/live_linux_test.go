//go:build !noverbs

package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/veth"
)

// running is a capture program, with both of its outputs in one stream.
type running struct {
	*exec.Cmd
	lines *bufio.Reader
}

func startCapture(tb testing.TB, name string, args ...string) running {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), time.Minute)
	tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	out, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return running{cmd, bufio.NewReader(out)}
}

// await reads up to a line with that text, and returns what follows the text.
func (r running) await(tb testing.TB, text string) string {
	tb.Helper()
	var skipped strings.Builder
	for {
		line, err := r.lines.ReadString('\n')
		if _, after, ok := strings.Cut(line, text); ok {
			return strings.TrimSpace(after)
		}
		if skipped.WriteString(line); err != nil {
			tb.Fatalf("no %q in:\n%s", text, &skipped)
		}
	}
}

// interrupt presses Ctrl-C, and returns the rest of the output.
func (r running) interrupt(tb testing.TB) string {
	tb.Helper()
	if err := r.Process.Signal(os.Interrupt); err != nil {
		tb.Fatal(err)
	}
	rest, _ := io.ReadAll(r.lines)
	if err := r.Wait(); err != nil {
		tb.Fatalf("%v\n%s", err, rest)
	}
	return string(rest)
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

// useStandin makes the programs that the test starts find the stand-in as libibverbs.
func useStandin(t *testing.T) { t.Setenv("LD_LIBRARY_PATH", filepath.Dir(standin.Build(t))) }

func TestLiveThroughTheSniffer(t *testing.T) {
	useStandin(t)
	frames := standin.Load(t, testenv.Pcap("rnr-exceeded/client.pcap"))

	t.Run("findings, metrics and Ctrl-C", func(t *testing.T) {
		standin.Scenario{Frames: slices.Values(frames)}.Set(t)
		live := startCapture(t, program, "live", "-i", standin.Device, "--metrics", "127.0.0.1:0")
		live.await(t, "capturing standin0:1 through a sniffer QP")
		url := live.await(t, "serving metrics at ")
		live.await(t, "error[receiver-not-ready]")
		live.await(t, "connection 1")
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		wantText(t, string(page), `findings_total{check="receiver-not-ready",severity="error"} 1`)
		wantText(t, live.interrupt(t), "error[receiver-not-ready]", strconv.Itoa(len(frames))+" packets captured")
	})
	t.Run("removal keeps the report", func(t *testing.T) {
		standin.Scenario{Frames: slices.Values(frames), Fault: "removed", FaultAt: len(frames) - 1}.Set(t)
		live := startCapture(t, program, "live", "-i", standin.Device)
		live.await(t, "error[receiver-not-ready]")
		live.await(t, "standin0:1 was removed or reset")
		if _ = live.Wait(); live.ProcessState.ExitCode() != exitTrouble {
			t.Errorf("exit status %d", live.ProcessState.ExitCode())
		}
	})
}

func TestLiveOnAnInterface(t *testing.T) {
	veth.Enter(t)
	var sent [][]byte
	for _, f := range standin.Load(t, testenv.Pcap("cm-no-listener/client.pcap")) {
		sent = append(sent, f.Data)
	}
	live := startCapture(t, program, "live", "-i", veth.Far)
	live.await(t, "through a packet socket")
	veth.Send(t, veth.Near, sent)
	live.await(t, "error[no-listener]")
	wantText(t, live.interrupt(t), strconv.Itoa(len(sent))+" packets captured; no loss was reported")
}

func TestTsharkCapturesThroughExtcap(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	useStandin(t)
	// Wireshark's personal extcap folder moved in version 4.2.
	home := t.TempDir()
	for _, folder := range []string{".config/wireshark/extcap", ".local/lib/wireshark/extcap"} {
		folder = filepath.Join(home, folder)
		if err := os.MkdirAll(folder, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(testenv.Program(t, program), filepath.Join(folder, program)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, ".config"))
	run := func(args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, tshark, args...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("tshark %v: %v\n%s", args, err, &stderr)
		}
		return string(out)
	}
	for i, name := range []string{"ok-send/client.pcap", "synthetic/ib-ok-grh-both-sides.pcap"} {
		frames := standin.Load(t, testenv.Pcap(name))
		standin.Scenario{Frames: slices.Values(frames)}.Set(t)
		if i == 0 {
			wantText(t, run("-D"), "rdma-standin0:1 (RDMA device standin0:1, Ethernet)")
		}
		fields := []string{"-T", "fields", "-e", "frame.time_epoch", "-e", "infiniband.bth.opcode", "-e", "infiniband.bth.psn"}
		got := run(append(fields, "-i", "rdma-standin0:1", "-c", strconv.Itoa(len(frames)))...)
		if want := run(append(fields, "-r", testenv.Pcap(name))...); got != want {
			t.Errorf("%s: tshark captured\n%s\nwant\n%s", name, got, want)
		}
	}
}
