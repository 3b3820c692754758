package scenario

import (
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// silences are the faults that leave requests unanswered.
func silences() []Scenario {
	return []Scenario{
		{
			Name:  "mtu-black-hole",
			What:  "The hosts use jumbo frames, and a switch drops frames over 1518 bytes. Small WRITEs work.",
			Run:   peers("op=write from=5 then_size=4096 retry=5 ack_timeout=16", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.LongerThan(standardFrame)),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: blind,
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name:  "mtu-black-hole-tail",
			What:  "The same, but the message's short last packet gets through.",
			Run:   peers("size=9000 retry=5 ack_timeout=16 run=8000", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.LongerThan(standardFrame)),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: fails("mtu-black-hole"),
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name: "wrong-qpn",
			What: "No CM; the client sends to a QP number that does not exist.",
			Run:  peersWithoutCM("qpn_skew=64 retry=5", ""),
			Want: Answers{
				Client: fails("no-response").with(retryExceeded),
				Both:   fails("peer-qp-silent").with(retryExceeded),
			},
		},
		{
			Name: "peer-qp-reset",
			What: "The server's QP is reset in mid-stream, and nobody tells the client.",
			Run:  peers("op=write count=100 gap=100 retry=5 ack_timeout=16", "break_at=1000"),
			Want: Answers{
				Client: fails("no-response").with(retryExceeded),
				Both:   fails("peer-qp-silent").with(retryExceeded),
			},
		},
		{
			Name: "peer-qp-not-ready",
			What: "No CM; the client sends a second before the server's QP is ready, and recovers.",
			Run:  peersWithoutCM("count=5 ack_timeout=16 retry=6", "rtr_delay=1000"),
			Want: Answers{
				Client: warns("packet-loss|no-response"),
				Both:   warns("peer-qp-silent"),
			},
		},
		{
			Name:  "link-down",
			What:  "The link dies in both directions in mid-stream.",
			Run:   peers("op=write size=2000 count=100 retry=5 ack_timeout=16", ""),
			Fault: wire.Cut(wire.Data, 20),
			Want: Answers{
				Client: fails("no-response").with(retryExceeded),
				Server: blind,
				Both:   fails("path-blocked|no-response").with(retryExceeded),
			},
		},
		{
			Name:  "return-path-blocked",
			What:  "The handshake works, but every ACK is dropped.",
			Run:   peers("retry=5 ack_timeout=16", ""),
			Fault: wire.Drop(wire.ACK),
			Want: Answers{
				Client: fails("no-response").with(retryExceeded),
				Server: fails("path-blocked"),
				Both:   fails("path-blocked").with(retryExceeded),
			},
		},
		{
			Name:  "ecmp-dead-path",
			What:  "Four connections between two hosts; the path that one UDP source port hashes to goes dead.",
			Run:   parallel(4, "op=write count=40 gap=100 retry=5 ack_timeout=16", "run=20000"),
			Fault: wire.Drop(wire.All(wire.Since(wire.After(wire.Data, 30)), wire.Path(2))),
			Want: Answers{
				Client: fails("no-response").on(1, 4).with(retryExceeded),
				Server: blind,
				Both:   fails("ecmp-path-dead").on(1, 4).with(retryExceeded),
			},
		},
		{
			Name:  "link-local-gid",
			What:  "No CM; both ends use GID index 0, a link-local address, which no router forwards.",
			Run:   peers("retry=5 oob=1 gid=0", "oob=1 gid=0"),
			Fault: wire.Drop(wire.QP),
			Want: Answers{
				Client: fails("wrong-gid|no-response").with(retryExceeded),
				Server: blind,
				Both:   fails("wrong-gid|path-blocked|no-response").with(retryExceeded),
			},
		},
		{
			Name:  "hop-limit-one",
			What:  "No CM; the route's hop limit is 1, and a router lies between the hosts. The TCP exchange is not captured.",
			Run:   peersWithoutCM("retry=5", "gid=3"),
			Setup: [...]string{"ip route add 198.51.100.0/24 via 192.0.2.2 hoplimit 1", "ip addr add 198.51.100.2/24 dev eth0"},
			Fault: wire.Drop(wire.All(wire.QP, wire.LastHop)),
			Hide:  wire.TCP,
			Want: Answers{
				Client: fails("hop-limit-too-low").with(retryExceeded),
				Server: blind,
				Both:   fails("hop-limit-too-low").with(retryExceeded),
			},
		},
		{
			Name:  "icrc-corrupt",
			What:  "Something on the path flips a payload bit in every data packet.",
			Run:   peers("retry=5 ack_timeout=16", ""),
			Fault: wire.Corrupt(wire.Data),
			Want: Answers{
				Client: fails("no-response").with(retryExceeded),
				Server: fails("icrc-error"),
				Both:   fails("icrc-error").with(retryExceeded),
			},
		},
		{
			Name:  "ipv6-link-down",
			What:  "IPv6; the link dies in both directions in mid-stream.",
			Run:   peersOverIPv6("size=1500 depth=4 count=100 retry=4 ack_timeout=16"),
			Fault: wire.Cut(wire.Data, 14),
			Want: Answers{
				Client: fails("no-response").with(retryExceeded),
				Server: blind,
				Both:   fails("path-blocked|no-response").with(retryExceeded),
			},
		},
		{
			Name:  "ipv6-mtu-black-hole",
			What:  "IPv6; a switch drops frames over 1518 bytes. Small SENDs work.",
			Run:   peersOverIPv6("size=700 from=4 then_size=3000 retry=4 ack_timeout=16"),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.LongerThan(standardFrame)),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: blind,
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name:  "server-sends-blocked",
			What:  "The server sends, and after five packets its data is dropped; CM messages still pass.",
			Run:   peers("count=0 retry=4 run=12000", "count=20 start_delay=300 ack_timeout=16"),
			Fault: wire.Drop(wire.After(wire.Data, 5)),
			Want: Answers{
				Client: blind,
				Server: fails("no-response").with(retryExceeded),
				Both:   fails("path-blocked").with(retryExceeded),
			},
		},
		{
			Name:  "mtu-black-hole-read",
			What:  "A switch drops frames over 1518 bytes. Small READs work; the response to a large one never arrives.",
			Run:   peers("op=read size=512 from=5 then_size=4096 retry=4 ack_timeout=16", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.LongerThan(standardFrame)),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: fails("mtu-black-hole|path-blocked"),
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name:  "pingpong-link-down",
			What:  "ibv_rc_pingpong; the link dies in both directions in mid-stream.",
			Run:   programFor(4, "ibv_rc_pingpong -g 1 -e -n 50 -s 400"),
			Fault: wire.Cut(wire.Data, 12),
			Want: Answers{
				Client: fails("no-response"),
				Server: blind,
				Both:   fails("path-blocked|no-response"),
			},
		},
		{
			Name:  "nvme-link-down",
			What:  "NVMe over RoCE; the link dies in both directions during a write.",
			Run:   nvmeWritesOnce,
			Setup: nvmeTarget,
			Fault: wire.Cut(wire.Op(bth.ReadResponseMiddle), 13),
			Want: Answers{
				Client: fails("no-response").on(anyNumber, 2),
				Server: fails("no-response").on(anyNumber, 2),
				Both:   fails("path-blocked|no-response").on(2, 2),
			},
			NeedsReboot: true,
		},
	}
}
