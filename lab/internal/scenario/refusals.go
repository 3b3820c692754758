package scenario

import "github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"

// refusals are the faults that a NAK reports.
func refusals() []Scenario {
	return []Scenario{
		{
			Name: "rnr-exceeded",
			What: "The server runs out of receives after five; it allows the client three RNR retries.",
			Run:  peers("", "recvs=5 repost=0 rnr_retry=3"),
			Want: clientAndBoth(fails("receiver-not-ready").with(rnrExceeded)),
		},
		{
			Name: "rnr-forever",
			What: "The server never posts a receive and RNR retry is 7: a hang with no error.",
			Run:  peers("run=6000", "recvs=0"),
			Want: clientAndBoth(fails("receiver-not-ready")),
		},
		{
			Name: "rnr-slow",
			What: "The server posts its receives 2 s late, and each RNR NAK costs the default 655 ms.",
			Run:  peers("count=6", "recvs=0 recvs_at=2000"),
			Want: clientAndBoth(warns("receiver-not-ready")),
		},
		{
			Name: "access-bad-rkey",
			What: "A WRITE with a wrong R_Key.",
			Run:  peers("op=write rkey_xor=0x5500", ""),
			Want: clientAndBoth(fails("remote-access-error").with(remoteAccess)),
		},
		{
			Name: "access-out-of-bounds",
			What: "WRITEs work, then one runs past the end of the region.",
			Run:  peers("op=write size=512 from=5 offset=0xfff00", ""),
			Want: clientAndBoth(fails("remote-access-error").with(remoteAccess)),
		},
		{
			Name: "access-no-permission",
			What: "A READ of a region registered without remote access.",
			Run:  peers("op=read", "access=0"),
			Want: clientAndBoth(fails("remote-access-error").with(remoteAccess)),
		},
		{
			Name: "receive-too-small",
			What: "A 900-byte SEND into 256-byte receives. Soft-RoCE answers NAK 0x63; hardware answers 0x61.",
			Run:  peers("size=900", "recv_size=256"),
			Want: clientAndBoth(fails("remote-operation-error").with(remoteOperation)),
		},
		{
			Name: "operation-not-enabled",
			What: "No CM; the server's QP allows WRITEs only, and the client READs.",
			Run:  peersWithoutCM("op=read", "qp_access=2"),
			Want: clientAndBoth(fails("invalid-request").with(invalidRequest)),
		},
		{
			Name: "mtu-mismatch",
			What: "No CM; the client's path MTU is 4096 and the server's 1024. Small WRITEs work.",
			Run:  peersWithoutCM("op=write from=5 then_size=9000 mtu=4096", "mtu=1024"),
			MTU:  jumboMTU,
			Want: clientAndBoth(fails("path-mtu-mismatch").with(invalidRequest)),
		},
		{
			Name: "psn-ahead",
			What: "No CM; the server expects a PSN 1000 below the client's first.",
			Run:  peersWithoutCM("retry=5 run=5000", "psn_skew=-1000"),
			Want: clientAndBoth(fails("psn-mismatch").with(retryExceeded)),
		},
		{
			Name: "psn-behind",
			What: "No CM; the server expects a PSN 1000 above the client's first, and takes its SENDs for duplicates.",
			Run:  peersWithoutCM("retry=5 count=5 run=5000", "psn_skew=1000 run=2000"),
			Want: clientAndBoth(fails("psn-mismatch")),
		},
		{
			Name: "server-sends-rnr",
			What: "The server sends, and the client runs out of receives after three; it allows two RNR retries.",
			Run:  peers("count=0 recvs=3 repost=0 rnr_retry=2 run=8000", "count=10 start_delay=300 ack_timeout=18"),
			Want: everyView(fails("receiver-not-ready").with(rnrExceeded)),
		},
		{
			Name: "rnr-no-cm",
			What: "No CM; the server runs out of receives after four, and the client allows two RNR retries.",
			Run:  peersWithoutCM("op=write_imm size=1500 rnr_retry=2 ack_timeout=18", "recvs=4 repost=0 run=4000"),
			Want: everyView(fails("receiver-not-ready").with(rnrExceeded)),
		},
		{
			Name: "rnr-pipelined",
			What: "The server posts more receives 1.5 s late, while the client has four SENDs in flight.",
			Run:  peers("size=1500 depth=4 count=10 ack_timeout=19", "recvs=2 repost=0 recvs_at=1500"),
			Want: everyView(warns("receiver-not-ready")),
		},
		{
			Name: "access-atomic-out-of-bounds",
			What: "Atomics work, then one names an address past the end of the region.",
			Run:  peers("op=atomic from=3 offset=0x100000 ack_timeout=18", ""),
			Want: everyView(fails("remote-access-error").with(remoteAccess)),
		},
		{
			Name: "access-read-out-of-bounds",
			What: "No CM; READs work, then one runs past the end of the region.",
			Run:  peersWithoutCM("op=read size=2000 from=4 offset=0xfff00 ack_timeout=18", "run=3000"),
			Want: everyView(fails("remote-access-error").with(remoteAccess)),
		},
		{
			Name:  "loss-then-access-error",
			What:  "Two faults on one connection: a packet is lost and repaired, and later a WRITE has a wrong R_Key.",
			Run:   peers("op=write size=3000 from=7 rkey_xor=0x5500 ack_timeout=18", ""),
			Fault: wire.Drop(wire.Nth(wire.Data, 5)),
			Want:  everyView(fails("remote-access-error|packet-loss").with(remoteAccess)),
		},
		{
			Name: "rnr-beside-access-error",
			What: "Two connections, two faults: one server runs out of receives, and the other client READs a region without remote access.",
			Run: Programs{
				Client:    "(peer client 192.0.2.2 port=7001 ack_timeout=18 & peer client 192.0.2.2 port=7002 op=read ack_timeout=18 & wait)",
				Server:    "peer server port=7001 recvs=3 repost=0 rnr_retry=2 & peer server port=7002 access=0 & wait",
				Listeners: 2,
			},
			Want: everyView(fails("receiver-not-ready|remote-access-error").on(2, 2)),
		},
	}
}
