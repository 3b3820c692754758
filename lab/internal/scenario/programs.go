package scenario

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

const (
	serverIPv4 = "192.0.2.2"
	serverIPv6 = "2001:db8::2"

	jumboMTU = 9000
	// standardFrame is the most that a switch without jumbo frames forwards.
	standardFrame = 1518
)

// Programs are the shell lines that the guests run. The recording ends when the client's does, or the last step.
type Programs struct {
	Client string
	// Server, if there is one, starts first.
	Server string
	// Listeners is how many ports the server must listen on before the client starts; 1 if 0.
	Listeners int
	// Then are run one by one when the client's line has ended. Each must succeed.
	Then []Step
}

// Step is a shell line for one guest.
type Step struct {
	On   wire.Side
	Line string
}

// peers runs guest/peer.c at both ends, with options for each.
func peers(client, server string) Programs { return peersAt(serverIPv4, client, server) }

func peersAt(address, client, server string) Programs {
	p := clientAlone(address, client)
	p.Server = strings.TrimSpace("peer server " + server)
	return p
}

// peersWithoutCM trade their QP numbers over TCP.
func peersWithoutCM(client, server string) Programs {
	return peers(strings.TrimSpace(client+" oob=1"), strings.TrimSpace(server+" oob=1"))
}

func peersOverIPv6(client string) Programs { return peersAt(serverIPv6, client+" ipv6=1", "ipv6=1") }

func clientAlone(address, options string) Programs {
	return Programs{Client: strings.TrimSpace("peer client " + address + " " + options)}
}

// parallel runs n pairs of peers at once.
func parallel(n int, client, server string) Programs {
	loop := fmt.Sprintf("for port in $(seq 7001 %d); do", 7000+n)
	return Programs{
		Client:    fmt.Sprintf("(%s peer client %s port=$port %s & done; wait)", loop, serverIPv4, client),
		Server:    fmt.Sprintf("%s peer server port=$port %s & done; wait", loop, server),
		Listeners: n,
	}
}

// program runs one command at both ends; the client's gets the server's address.
func program(command string) Programs { return programFor(40, command) }

func programFor(seconds int, command string) Programs {
	return Programs{Client: fmt.Sprintf("timeout %d %s %s 2>&1 | tail -12", seconds, command, serverIPv4), Server: command}
}

// nvmeTarget exports a RAM disk on port 4420.
var nvmeTarget = storageSetup("nvme")

// storageSetup readies both ends of one of the protocols of guest/storage.
func storageSetup(protocol string) [len(wire.Sides)]string {
	return [...]string{wire.Client: "storage load " + protocol, wire.Server: "storage serve " + protocol}
}

// nvme connects to nvmeTarget with the options, does the work, and disconnects.
func nvme(options, work string) Programs {
	return Programs{Client: fmt.Sprintf("nvme connect -t rdma -a %s %s && sleep 1 && { %s; nvme disconnect -n disk; }", serverIPv4, options, work)}
}

const nvmeReadAndWrite = "dd if=/dev/nvme0n1 of=/dev/null bs=16k count=3 iflag=direct;dd if=/dev/zero of=/dev/nvme0n1 bs=32k count=2 oflag=direct"

// nvmeWritesOnce does not reconnect, so its writes end with an error when the link does.
var nvmeWritesOnce = nvme("-s 4420 -n disk -l 0", "dd if=/dev/zero of=/dev/nvme0n1 bs=8k count=40 oflag=direct; sleep 2")

// vlan puts a host on VLAN 100 with priority 3.
func vlan(host int) string {
	return fmt.Sprintf("ip link add vlan link eth0 type vlan id 100 egress-qos-map 0:3 && ip link set vlan up && ip addr add 198.51.100.%d/24 dev vlan", host)
}
