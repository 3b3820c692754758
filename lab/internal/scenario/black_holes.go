package scenario

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

// blackHoles are MTU black holes that do not look like one, and dead connections that do.
func blackHoles() []Scenario {
	tooLong := wire.LongerThan(standardFrame)
	const firstRead = "op=read size=4096 retry=4 ack_timeout=16 start_delay=500"
	return []Scenario{
		{
			Name:        "nvme-mtu-black-hole",
			What:        "NVMe over RoCE with jumbo frames; a switch drops frames over 1518 bytes. Identify's data is lost, and the completion behind it arrives.",
			Run:         Programs{Client: "timeout 20 nvme connect -t rdma -a " + serverIPv4 + " -s 4420 -n disk"},
			Setup:       nvmeTarget,
			MTU:         jumboMTU,
			Fault:       wire.Drop(tooLong),
			Want:        everyView(fails("mtu-black-hole")),
			NeedsReboot: true,
		},
		{
			Name:        "nvme-mtu-black-hole-read",
			What:        "NVMe over RoCE with jumbo frames; after a while, a switch drops frames over 1518 bytes. Small reads work, and keep-alives go on.",
			Run:         nvmeUntilLarge("r"),
			MidStream:   150,
			Setup:       nvmeTarget,
			MTU:         jumboMTU,
			Fault:       wire.Drop(wire.All(wire.Since(wire.Nth(shortWrite, 6)), tooLong)),
			Want:        everyView(fails("mtu-black-hole").on(1, 2)),
			NeedsReboot: true,
		},
		{
			Name:        "nvme-mtu-black-hole-write",
			What:        "NVMe over RoCE with jumbo frames; a switch drops the client's frames over 1518 bytes. Small writes work, and keep-alives go on.",
			Run:         nvmeUntilLarge("w"),
			Setup:       nvmeTarget,
			MTU:         jumboMTU,
			Fault:       wire.Drop(wire.All(wire.FromClient, tooLong)),
			Want:        everyView(fails("mtu-black-hole").on(1, 2)),
			NeedsReboot: true,
		},
		{
			Name:  "mtu-black-hole-small-pass",
			What:  "A switch drops frames over 1518 bytes. One WRITE among small ones is large, and those behind it arrive each time.",
			Run:   peers("op=write depth=4 from=8 until=9 then_size=4096 retry=5 ack_timeout=16", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(tooLong),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: fails("mtu-black-hole"),
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name:  "mtu-black-hole-reroute",
			What:  "Large WRITEs work, until the path changes to one that drops frames over 1518 bytes. Their short last packets still arrive.",
			Run:   peers("op=write size=4500 gap=50 retry=5 ack_timeout=16", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.After(tooLong, 5)),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: fails("mtu-black-hole"),
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name:  "mtu-black-hole-reroute-read",
			What:  "The same with READs: the short last response still arrives.",
			Run:   peers("op=read size=4500 gap=50 retry=5 ack_timeout=16 run=8000", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.After(tooLong, 5)),
			Want: Answers{
				Client: fails("mtu-black-hole").with(retryExceeded),
				Server: fails("path-blocked|mtu-black-hole?"),
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
			MidStream: 22,
		},
		{
			Name:  "mtu-black-hole-reroute-beside",
			What:  "WRITEs of one large packet work, until the path changes to one that drops frames over 1518 bytes. Small READs go on working on a second connection.",
			Run:   besideReads(512, "op=write size=4096 gap=50 retry=5 ack_timeout=16", ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(wire.After(tooLong, 5)),
			Want: Answers{
				Client: fails("no-response|mtu-black-hole?").on(1, 2).with(retryExceeded),
				Server: blind,
				// One dead path among several would leave the same packets.
				Both: fails("mtu-black-hole|ecmp-path-dead").on(1, 2).with(retryExceeded),
			},
		},
		{
			Name:  "mtu-black-hole-tunnel",
			What:  "No jumbo frames; a tunnel drops frames over 1000 bytes. Small WRITEs work, and so do small READs on a second connection.",
			Run:   besideReads(512, "op=write from=5 then_size=1024 retry=5 ack_timeout=16", ""),
			Fault: wire.Drop(wire.LongerThan(1000)),
			Want: Answers{
				Client: fails("mtu-black-hole").on(1, 2).with(retryExceeded),
				Server: blind,
				Both:   fails("mtu-black-hole").on(1, 2).with(retryExceeded),
			},
		},
		{
			Name: "large-read-qp-reset",
			What: "Small READs work; the server's QP is reset just before the first large one. The path carries any size.",
			Run:  peers("op=read size=512 from=5 then_size=4096 gap=400 retry=4 ack_timeout=16", "break_at=1900"),
			MTU:  jumboMTU,
			Want: Answers{
				Client: fails("no-response|mtu-black-hole?").with(retryExceeded),
				Server: fails("no-response|peer-qp-silent|mtu-black-hole?"), // the same packets as at the client
				Both:   fails("peer-qp-silent").with(retryExceeded),
			},
		},
		{
			Name: "first-read-qp-reset",
			What: "The server's QP is reset before the first READ, which is a large one. The path carries any size.",
			Run:  peers(firstRead, "break_at=0"),
			MTU:  jumboMTU,
			Want: Answers{
				Client: fails("no-response|mtu-black-hole?").with(retryExceeded),
				Server: fails("no-response|peer-qp-silent"),
				Both:   fails("peer-qp-silent").with(retryExceeded),
			},
		},
		{
			Name:  "first-read-black-hole",
			What:  "A switch drops frames over 1518 bytes, and the first READ is a large one.",
			Run:   peers(firstRead, ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(tooLong),
			Want: Answers{
				Client: fails("no-response|mtu-black-hole?").with(retryExceeded),
				Server: fails("path-blocked|mtu-black-hole?"),
				Both:   fails("mtu-black-hole").with(retryExceeded),
			},
		},
		{
			Name: "first-read-qp-reset-beside",
			What: "The server's QP is reset before the first READ, which is a large one. READs of that size work on a second connection.",
			Run:  besideReads(4096, firstRead, "break_at=0"),
			MTU:  jumboMTU,
			Want: Answers{
				Client: fails("no-response").on(1, 2).with(retryExceeded),
				Server: fails("no-response|peer-qp-silent").on(1, 2),
				Both:   fails("peer-qp-silent").on(1, 2).with(retryExceeded),
			},
		},
		{
			Name:  "first-read-black-hole-beside",
			What:  "A switch drops frames over 1518 bytes, and the first READ is a large one. Small READs work on a second connection.",
			Run:   besideReads(512, firstRead, ""),
			MTU:   jumboMTU,
			Fault: wire.Drop(tooLong),
			Want: Answers{
				Client: fails("no-response|mtu-black-hole?").on(1, 2).with(retryExceeded),
				Server: fails("mtu-black-hole|path-blocked").on(1, 2),
				Both:   fails("mtu-black-hole").on(1, 2).with(retryExceeded),
			},
		},
	}
}

// shortWrite matches the data of a 512-byte NVMe read, and of the few log pages that the kernel reads as it connects.
var shortWrite = wire.All(wire.FromServer, wire.LongerThan(512), wire.Not(wire.LongerThan(1024)))

// nvmeUntilLarge makes small requests of a kind that guest/io.c knows, and then a large one, for which it waits a while.
func nvmeUntilLarge(kind string) Programs {
	io := "io /run/disk pattern=" + kind
	return Programs{Client: "storage attach nvme && " + io + " size=512 count=8 && " +
		"{ " + io + " size=4096 count=1 >/run/stuck & sleep 12; cat /run/stuck; echo no reply; }"}
}

// besideReads runs a pair of peers while a second pair makes READs of a size, from before until after.
func besideReads(size int, client, server string) Programs {
	p := peers(client, server)
	return Programs{
		Client:    fmt.Sprintf("(peer client %s port=7001 op=read size=%d count=14 gap=300 & sleep 0.5; %s; wait)", serverIPv4, size, p.Client),
		Server:    fmt.Sprintf("peer server port=7001 & %s; wait", p.Server),
		Listeners: 2,
	}
}
