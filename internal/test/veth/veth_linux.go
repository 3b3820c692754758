// Package veth gives a test a private network namespace with a veth pair in it.
package veth

import (
	"net"
	"os/exec"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// What is sent on Near arrives on Far.
const (
	Near = "near0"
	Far  = "far0"
)

// Enter moves the calling goroutine, and the programs that it starts, into a new
// namespace. The namespace ends with the goroutine, whose thread is never reused.
func Enter(tb testing.TB) {
	tb.Helper()
	testenv.Root(tb)
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		testenv.Missing(tb, "a network namespace")
	}
	IP(tb, "link", "add", "name", Near, "mtu", "9000", "type", "veth", "peer", "name", Far, "mtu", "9000")
	for _, name := range []string{Near, Far} {
		// Without an address the kernel sends nothing of its own.
		_ = exec.Command("ip", "link", "set", name, "addrgenmode", "none").Run() // It fails without IPv6.
		IP(tb, "link", "set", name, "up")
	}
}

// IP runs the ip command.
func IP(tb testing.TB, args ...string) {
	tb.Helper()
	if out, err := exec.Command(testenv.Program(tb, "ip"), args...).CombinedOutput(); err != nil {
		tb.Fatalf("ip %v: %v\n%s", args, err, out)
	}
}

// message is struct mmsghdr.
type message struct {
	header unix.Msghdr
	_      uint32
}

// Send transmits Ethernet frames on an interface, as fast as it can.
func Send(tb testing.TB, name string, frames [][]byte) {
	tb.Helper()
	must := func(err error) {
		if err != nil {
			tb.Fatalf("sending on %s: %v", name, err)
		}
	}
	link, err := net.InterfaceByName(name)
	must(err)
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	must(err)
	defer unix.Close(fd)
	must(unix.Bind(fd, &unix.SockaddrLinklayer{Ifindex: link.Index}))
	const batch = 256
	messages, vectors := make([]message, batch), make([]unix.Iovec, batch)
	for len(frames) > 0 {
		n := min(len(frames), batch)
		for i, frame := range frames[:n] {
			vectors[i].Base = &frame[0]
			vectors[i].SetLen(len(frame))
			messages[i].header = unix.Msghdr{Iov: &vectors[i], Iovlen: 1}
		}
		sent, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(fd), uintptr(unsafe.Pointer(&messages[0])), uintptr(n), 0, 0, 0)
		switch errno {
		case 0:
			frames = frames[sent:]
		case unix.EINTR:
		default:
			must(errno)
		}
	}
}
