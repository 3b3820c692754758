package scenario

import "github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"

// settingUp holds the faults of connecting and disconnecting.
func settingUp() []Scenario {
	return []Scenario{
		{
			Name: "cm-no-listener",
			What: "Nothing listens on the port.",
			Run:  clientAlone(serverIPv4, ""),
			Want: clientAndBoth(fails("no-listener").with(rejected)),
		},
		{
			Name: "cm-rejected",
			What: "The server application refuses, with text as private data.",
			Run:  peers("", "reject=1 reason=too-many-clients"),
			Want: clientAndBoth(fails("connect-rejected").with(rejected)),
		},
		{
			Name:  "cm-req-lost",
			What:  "A firewall drops all RoCE from the client.",
			Run:   peers("", ""),
			Fault: wire.Drop(wire.All(wire.CM, wire.FromClient)),
			Want: Answers{
				Client: fails("connect-unanswered").with(unreachable),
				Server: blind,
				Both:   fails("connect-unanswered|path-blocked").with(unreachable),
			},
		},
		{
			Name:  "cm-req-lost-once",
			What:  "The first REQ is lost; the second connects.",
			Run:   peers("count=4", ""),
			Fault: wire.Drop(wire.Nth(wire.Message(wire.REQ), 1)),
			Want: Answers{
				Client: warns("handshake-retried"),
				Server: blind,
				Both:   warns("handshake-retried"),
			},
		},
		{
			Name:  "cm-rep-lost",
			What:  "All RoCE from the server is dropped; the client gives up after 15 s.",
			Run:   peers("wait=15000", ""),
			Fault: wire.Drop(wire.All(wire.CM, wire.FromServer)),
			Want: Answers{
				Client: fails("connect-unanswered"),
				Server: fails("handshake-incomplete|path-blocked"),
				Both:   fails("handshake-incomplete|path-blocked"),
			},
		},
		{
			Name:  "cm-rtu-lost",
			What:  "Every RTU is lost, and the client waits for the server to speak first.",
			Run:   peers("count=0 run=14000", "count=3"),
			Fault: wire.Drop(wire.Message(wire.RTU)),
			Want: Answers{
				Client: fails("handshake-incomplete|path-blocked"),
				Server: fails("handshake-incomplete"),
				Both:   fails("handshake-incomplete|path-blocked"),
			},
		},
		{
			Name: "cm-accept-slow",
			What: "The server application takes 8 s to accept.",
			Run:  peers("count=4", "accept_delay=8000"),
			Want: clientAndBoth(warns("accept-delayed")),
		},
		{
			Name: "cm-accept-never",
			What: "The server application never accepts; the client gives up after 15 s.",
			Run:  peers("wait=15000", "accept_delay=60000"),
			Want: clientAndBoth(fails("accept-delayed")),
		},
		{
			Name:  "cm-dreq-lost",
			What:  "The path dies just before the disconnect.",
			Run:   peers("count=4 close_wait=15000", ""),
			Fault: wire.Drop(wire.Message(wire.DREQ)),
			Want: Answers{
				Client: failsOrWarns("disconnect-unanswered"),
				Server: blind,
				Both:   failsOrWarns("disconnect-unanswered|path-blocked"),
			},
		},
		{
			Name: "cm-no-arp",
			What: "The server's address does not exist: ARP is never answered.",
			Run:  clientAlone("192.0.2.9", ""),
			Want: Answers{Client: failsOrWarns("neighbor-unresolved").on(0, 0).with(addressError)},
		},
		{
			Name:  "cm-nvme-wrong-port",
			What:  "nvme connect to a port with no target.",
			Run:   nvme("-s 4421 -n disk", nvmeReadAndWrite),
			Setup: nvmeTarget,
			Want:  clientAndBoth(fails("no-listener").with(rejected)),
		},
		{
			Name: "read-not-allowed",
			What: "The server accepts with responder resources 0, so the client's READ never leaves.",
			Run:  peers("op=read run=4000", "responder_resources=0"),
			Want: clientAndBoth(notes("connection-unused").on(anyNumber, 1)),
		},
		{
			Name: "ipv6-no-neighbor",
			What: "IPv6; the server's address does not exist: neighbour discovery is never answered.",
			Run:  clientAlone("2001:db8::9", "ipv6=1"),
			Want: Answers{Client: failsOrWarns("neighbor-unresolved").on(0, 0).with(addressError)},
		},
	}
}
