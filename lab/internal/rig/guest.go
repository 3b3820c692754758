package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

const (
	// connectTimeout is for QEMU to open its sockets, which it does before it boots.
	connectTimeout = 30 * time.Second
	// replyTimeout covers a boot, or the longest scenario, on a busy machine.
	replyTimeout = 5 * time.Minute
)

// endOfReply is what guest/init prints after each command.
var endOfReply = regexp.MustCompile(`@@(\d+)\n$`)

// guest is a Linux under QEMU's software emulation. Its only network is nic.
type guest struct {
	side       wire.Side
	qemu       *exec.Cmd
	shell, nic net.Conn
	console    string // the file that holds the kernel's messages
}

// startGuest starts QEMU on the images in folder, with its sockets and console in scratch.
func startGuest(ctx context.Context, side wire.Side, folder, scratch string) (*guest, error) {
	base := filepath.Join(scratch, side.String())
	shell, err := net.ListenUnix("unix", &net.UnixAddr{Name: base + ".shell"})
	if err != nil {
		return nil, err
	}
	defer shell.Close()
	nic, err := net.ListenUnix("unix", &net.UnixAddr{Name: base + ".nic"})
	if err != nil {
		return nil, err
	}
	defer nic.Close()

	g := &guest{side: side, console: base + ".console"}
	g.qemu = exec.CommandContext(ctx, "qemu-system-x86_64",
		"-accel", "tcg", "-m", "1500", "-display", "none", "-nodefaults", "-no-reboot",
		"-kernel", filepath.Join(folder, "vmlinuz"), "-initrd", filepath.Join(folder, "initrd"),
		"-append", "console=ttyS0 panic=-1 mitigations=off",
		"-serial", "file:"+g.console, "-serial", "unix:"+base+".shell",
		"-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
		"-netdev", "stream,id=wire,addr.type=unix,addr.path="+base+".nic",
		"-device", fmt.Sprintf("virtio-net-pci,netdev=wire,romfile=,mac=02:00:00:00:00:%02x", g.hostNumber()))
	g.qemu.Stderr = os.Stderr
	if err := g.qemu.Start(); err != nil {
		return nil, err
	}
	if g.shell, err = accept(shell); err == nil {
		g.nic, err = accept(nic)
	}
	if err != nil {
		g.stop()
		return nil, fmt.Errorf("QEMU did not start: %w", err)
	}
	return g, nil
}

func accept(listener *net.UnixListener) (net.Conn, error) {
	if err := listener.SetDeadline(time.Now().Add(connectTimeout)); err != nil {
		return nil, err
	}
	return listener.Accept()
}

// hostNumber ends the guest's MAC and IP addresses.
func (g *guest) hostNumber() int { return int(g.side) + 1 }

func (g *guest) stop() {
	// Both fail only to say that QEMU is gone, which is the aim.
	_ = g.qemu.Process.Kill()
	_ = g.qemu.Wait()
	for _, conn := range []net.Conn{g.shell, g.nic} {
		if conn != nil {
			conn.Close()
		}
	}
}

// errStatus is wrapped when a command ran and its exit status was not 0.
var errStatus = errors.New("exit status")

// run gives one line to the guest's shell and returns what it printed.
func (g *guest) run(line string) (string, error) {
	if _, err := fmt.Fprintln(g.shell, line); err != nil {
		return "", g.stopped(err)
	}
	output, status, err := g.reply()
	if err == nil && status != "0" {
		err = fmt.Errorf("%s$ %s: %w %s: %s", g.side, line, errStatus, status, output)
	}
	return output, err
}

// try is run for a command that is allowed to fail.
func (g *guest) try(line string) (string, error) {
	output, err := g.run(line)
	if errors.Is(err, errStatus) {
		return output, nil
	}
	return output, err
}

func (g *guest) reply() (output, status string, err error) {
	if err := g.shell.SetReadDeadline(time.Now().Add(replyTimeout)); err != nil {
		return "", "", err
	}
	var reply []byte
	chunk := make([]byte, 4096)
	for {
		n, err := g.shell.Read(chunk)
		if err != nil {
			return "", "", g.stopped(err)
		}
		reply = append(reply, chunk[:n]...)
		if end := endOfReply.FindSubmatch(reply); end != nil {
			return string(bytes.TrimSuffix(reply, end[0])), string(end[1]), nil
		}
	}
}

// stopped explains a guest that no longer answers with the end of its console.
func (g *guest) stopped(cause error) error {
	const shownBytes = 1000
	console, _ := os.ReadFile(g.console) // without it the cause still stands
	// What led to a panic says more than its stack trace.
	console, _, _ = bytes.Cut(console, []byte("Kernel panic"))
	return fmt.Errorf("the %s guest does not answer: %w; its console ends:\n%s", g.side, cause, console[max(0, len(console)-shownBytes):])
}
