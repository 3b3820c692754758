//go:build !noverbs

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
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
	return r.end(tb, os.Interrupt)
}

func (r running) end(tb testing.TB, signal os.Signal) string {
	tb.Helper()
	if err := r.Process.Signal(signal); err != nil {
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
	t.Run("a hangup gives the report and the whole file", func(t *testing.T) {
		standin.Scenario{Frames: slices.Values(frames)}.Set(t)
		saved := filepath.Join(t.TempDir(), "saved.pcapng")
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // so that it is not inherited as ignored
		defer signal.Reset(syscall.SIGHUP)
		live := startCapture(t, program, "live", "-i", standin.Device, "-w", saved)
		live.await(t, "error[receiver-not-ready]")
		wantText(t, live.end(t, syscall.SIGHUP), strconv.Itoa(len(frames))+" packets captured")
		if got := len(testenv.Frames(t, saved)); got != len(frames) {
			t.Errorf("%d of %d frames were saved", got, len(frames))
		}
	})
	t.Run("a bond's caveat is in the report", func(t *testing.T) {
		standin.Scenario{Frames: slices.Values(frames), Members: []string{"p0", "p1"}}.Set(t)
		out, err := exec.CommandContext(t.Context(), program, "live", "-i", standin.Device, "-c", "5", "--format", "json").Output()
		if wantText(t, string(out), "standin0 is a bond of p0 and p1"); err != nil {
			t.Error(err)
		}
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

func TestLiveOnSeveralPorts(t *testing.T) {
	useStandin(t)
	veth.Enter(t)
	sniffed := standin.Load(t, testenv.Pcap("synthetic/ib-ok-grh-both-sides.pcap"))
	standin.Scenario{Frames: slices.Values(sniffed)}.Set(t)
	var sent [][]byte
	for _, f := range standin.Load(t, testenv.Pcap("cm-no-listener/client.pcap")) {
		sent = append(sent, f.Data)
	}
	saved := filepath.Join(t.TempDir(), "saved.pcapng")
	live := startCapture(t, program, "live", "-i", standin.Device, "-i", veth.Far, "-w", saved, "-c", strconv.Itoa(len(sniffed)+len(sent)))
	live.await(t, "capturing standin0:1 through a sniffer QP")
	live.await(t, "capturing far0 through a packet socket")
	veth.Send(t, veth.Near, sent)
	out, _ := io.ReadAll(live.lines)
	if wantText(t, string(out), "standin0:1, far0", "error[no-listener]", "2 connections"); live.Wait() != nil {
		t.Fatalf("it failed:\n%s", out)
	}
	counts := make([]int, 2)
	for _, f := range testenv.Frames(t, saved) {
		counts[f.Interface]++
	}
	if want := []int{len(sniffed), len(sent)}; !slices.Equal(counts, want) {
		t.Errorf("the interfaces have %v frames, want %v", counts, want)
	}
	startCapture(t, program, "live", "-i", veth.Far, "-i", veth.Far).await(t, "far0 would be captured twice")
}

func TestFullDiskLeavesAWholeFileAndSaysWhatItHolds(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved.pcapng")
	// A limit on the size of files fails a write partway, as a full disk does.
	const script = `trap "" XFSZ; ulimit -f 40; exec "$0" live -i - -w "$1" <"$2"`
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script, program, saved, testenv.Pcap("ok-perftest/client.pcap")).CombinedOutput()
	held := len(testenv.Frames(t, saved))
	wantText(t, string(out), fmt.Sprintf("frames 1 to %d are in", held), fmt.Sprintf("frames %d to ", held+1), "could not be saved")
	if err == nil {
		t.Error("the exit status is 0")
	}
	if report, err := analyzer.ReadFiles(t.Context(), []string{saved}, analyzer.Options{}); err != nil || len(report.Captures[0].Warnings) > 0 {
		t.Errorf("the file is damaged: error %v, %+v", err, report)
	}
}

func TestDevicesCheck(t *testing.T) {
	useStandin(t)
	var frames []capture.Frame
	for range 10 {
		frames = append(frames, standin.Load(t, testenv.Pcap("ok-perftest/client.pcap"))...)
	}
	own, _ := net.ParseMAC(standin.MAC)
	first := slices.Clone(frames[0].Data[6:12]) // The first to send becomes the port.
	var received []capture.Frame
	for i, f := range frames {
		frames[i].Time = frames[0].Time.Add(time.Duration(i) * 4 * time.Second / time.Duration(len(frames)))
		if bytes.Equal(f.Data[6:12], first) {
			copy(f.Data[6:], own)
		} else {
			copy(f.Data, own)
			received = append(received, frames[i])
		}
	}
	for name, c := range map[string]struct {
		scenario standin.Scenario
		want     []string
	}{
		"sound": {standin.Scenario{Frames: slices.Values(frames), Clock: "real-time", DriftPPM: 20},
			[]string{"both arrive", "clock       agrees", "seconds and nanoseconds", "none seen"}},
		"deaf to one side": {standin.Scenario{Frames: slices.Values(received)}, []string{"only one arrives: 0 sent"}},
		"wrong frequency":  {standin.Scenario{Frames: slices.Values(frames), DriftPPM: 200_000}, []string{"clock       disagrees"}},
		"refused":          {standin.Scenario{Fault: "flow-permission"}, []string{"firmware    22.39.1002", "needs CAP_NET_RAW"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.scenario.Set(t)
			out, err := exec.CommandContext(t.Context(), program, "devices", "--check", standin.Device, "--duration", "2s").CombinedOutput()
			wantText(t, string(out), c.want...)
			if (err != nil) != (name == "refused") || strings.Contains(string(out), "192.0.2.") {
				t.Errorf("error %v:\n%s", err, out)
			}
		})
	}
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
