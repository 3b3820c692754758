package scenario

import "github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"

// healthyPeers are connections of guest/peer.c on which nothing goes wrong.
func healthyPeers() []Scenario {
	return []Scenario{
		{
			Name: "ok-send",
			What: "Twenty small SENDs and a clean disconnect; both ends use the same QP number.",
			Run:  peers("", "spare_qps=0"),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-write",
			What: "Pipelined multi-packet WRITEs.",
			Run:  peers("op=write size=10000 depth=4 count=8", ""),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-read",
			What: "Pipelined multi-packet READs.",
			Run:  peers("op=read size=5000 depth=4 count=8", ""),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-atomic",
			What: "Fetch-and-add.",
			Run:  peers("op=atomic depth=2 count=8", ""),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-both-ways",
			What: "Both ends send at once.",
			Run:  peers("count=15 size=1500 linger=300", "count=15 size=3000 start_delay=100 linger=600"),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-ipv6",
			What: "WRITEs with immediate over IPv6.",
			Run:  peersOverIPv6("op=write_imm size=3000 count=6"),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name:  "ok-vlan",
			What:  "SENDs on VLAN 100 with DSCP 26.",
			Run:   peersAt("198.51.100.2", "tos=106 count=8", ""),
			Setup: [...]string{vlan(1), vlan(2)},
			Want:  clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-jumbo",
			What: "READs with a 4096-byte path MTU.",
			Run:  peers("op=read size=10000 count=4", ""),
			MTU:  jumboMTU,
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-idle",
			What: "Three SENDs, four seconds apart: idle, not stalled.",
			Run:  peers("count=3 gap=4000", ""),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-no-cm-psn-wrap",
			What: "No CM; the PSN wraps past 2^24.",
			Run:  peersWithoutCM("op=write size=5000 depth=4 count=8 psn=0xffffec", ""),
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-no-cm-lockstep",
			What: "No CM; four QPs that all start at PSN 0, as NCCL's do.",
			Run:  parallel(4, "oob=1 psn=0 op=write size=2500 count=10 gap=50 ack_timeout=18", "oob=1 psn=0"),
			Want: clientAndBoth(healthy(4)),
		},
		{
			Name:  "ok-congestion-marks",
			What:  "A switch marks every third data packet ECN CE; nothing is lost. Soft-RoCE sends no CNP.",
			Run:   peers("op=write size=8000 count=8 tos=106", ""),
			Fault: wire.MarkCongestion(wire.Every(wire.Data, 3)),
			Want:  clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-deep-queue",
			What: "Small WRITEs, 64 at a time, with a 256-byte path MTU and no CM.",
			Run:  peers("op=write size=300 depth=64 count=80 ack_timeout=19 oob=1 mtu=256", "oob=1 mtu=256"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-zero-length",
			What: "READs of no bytes.",
			Run:  peers("op=read size=0 depth=2 count=8 ack_timeout=18", ""),
			Want: everyView(healthy(1)),
		},
	}
}
