package scenario

import "github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"

// iwarp holds every scenario of soft-iWARP.
func iwarp() []Scenario {
	return []Scenario{
		{
			Name:  "iwarp-ok-send",
			What:  "iWARP SENDs that span TCP segments.",
			Run:   peers("size=5000 count=6", ""),
			IWARP: true,
			Want:  clientAndBoth(healthy(1)),
		},
		{
			Name:  "iwarp-ok-read",
			What:  "iWARP READs with retry counts of 0, which iWARP ignores.",
			Run:   peers("op=read size=3000 count=6 retry=0 rnr_retry=0", ""),
			IWARP: true,
			Want:  clientAndBoth(healthy(1)),
		},
		{
			Name:  "iwarp-ok-loss",
			What:  "iWARP WRITEs; TCP repairs one lost segment.",
			Run:   peers("op=write size=6000 count=6 linger=1500", ""),
			IWARP: true,
			Fault: wire.Drop(wire.Nth(wire.All(wire.TCP, wire.FromClient, wire.LongerThan(1000)), 6)),
			Want:  clientAndBoth(warns("packet-loss|-").on(anyNumber, 1)),
		},
		{
			Name:  "iwarp-no-listener",
			What:  "iWARP; nothing listens on port 4420.",
			Run:   clientAlone(serverIPv4, "port=4420"),
			IWARP: true,
			Want:  clientAndBoth(failsOrWarns("no-listener")),
		},
		{
			Name:  "iwarp-unreachable",
			What:  "iWARP; the SYNs to port 4420 are dropped.",
			Run:   peers("port=4420", "port=4420"),
			IWARP: true,
			Setup: [...]string{"echo 3 >/proc/sys/net/ipv4/tcp_syn_retries", ""},
			Fault: wire.Drop(wire.TCP),
			Want: Answers{
				Client: failsOrWarns("connect-unanswered"),
				Server: blind,
				Both:   failsOrWarns("connect-unanswered|path-blocked"),
			},
		},
		{
			Name:  "iwarp-rejected",
			What:  "iWARP; the server application refuses.",
			Run:   peers("", "reject=1 reason=too-many-clients"),
			IWARP: true,
			Want:  clientAndBoth(fails("connect-rejected").with(rejected)),
		},
		{
			Name:  "iwarp-accept-never",
			What:  "iWARP; the server application never accepts.",
			Run:   peers("wait=15000", "accept_delay=60000"),
			IWARP: true,
			Want:  clientAndBoth(fails("accept-delayed").with(unreachable)),
		},
		{
			Name:  "iwarp-no-receive",
			What:  "iWARP; no receive is posted. RNR retry 7 does not help: iWARP has no RNR.",
			Run:   peers("linger=500", "recvs=0"),
			IWARP: true,
			Want:  clientAndBoth(fails("receiver-not-ready")),
		},
		{
			Name:  "iwarp-bad-stag",
			What:  "iWARP; a WRITE with a wrong STag.",
			Run:   peers("op=write rkey_xor=0x550000 count=1 linger=500", ""),
			IWARP: true,
			Want:  clientAndBoth(fails("remote-access-error")),
		},
		{
			Name:  "iwarp-receive-too-small",
			What:  "iWARP; a 900-byte SEND into 256-byte receives.",
			Run:   peers("size=900 count=1 linger=500", "recv_size=256"),
			IWARP: true,
			Want:  clientAndBoth(fails("receiver-not-ready")),
		},
		{
			Name:  "iwarp-ok-rping",
			What:  "rping over iWARP.",
			Run:   Programs{Client: "rping -c -a 192.0.2.2 -C 3 -S 2000", Server: "rping -s -S 2000"},
			IWARP: true,
			Want:  everyView(healthy(1)),
		},
		{
			Name:  "iwarp-rping-link-down",
			What:  "rping over iWARP; the link dies in both directions in mid-stream.",
			Run:   Programs{Client: "timeout 12 rping -c -a 192.0.2.2 -C 50 -S 2000", Server: "rping -s -S 2000"},
			IWARP: true,
			Fault: wire.Cut(wire.All(wire.TCP, wire.FromClient, wire.LongerThan(1400)), 2),
			Want: Answers{
				Client: fails("no-response"),
				Server: fails("no-response"),
				Both:   fails("path-blocked|no-response"),
			},
			NeedsReboot: true,
		},
		{
			Name:  "iwarp-ok-ipv6",
			What:  "iWARP WRITEs over IPv6.",
			Run:   peersOverIPv6("op=write size=3000 count=6 linger=500"),
			IWARP: true,
			Want:  everyView(healthy(1)),
		},
		{
			Name:  "iwarp-read-out-of-bounds",
			What:  "iWARP; READs work, then one runs past the end of the region.",
			Run:   peers("op=read size=2000 from=4 offset=0xfff00 linger=500", ""),
			IWARP: true,
			Want:  everyView(fails("remote-access-error")),
		},
		{
			Name:  "iwarp-ok-nvme",
			What:  "NVMe over iWARP: connect, read, write, disconnect.",
			Run:   nvme("-s 4420 -n disk", "dd if=/dev/nvme0n1 of=/dev/null bs=8k count=2 iflag=direct;dd if=/dev/zero of=/dev/nvme0n1 bs=16k count=1 oflag=direct"),
			IWARP: true,
			Setup: nvmeTarget,
			Want:  everyView(healthy(2)),
		},
		{
			Name:  "iwarp-nvme-link-down",
			What:  "NVMe over iWARP; the link dies in both directions during a write.",
			Run:   nvmeWritesOnce,
			IWARP: true,
			Setup: nvmeTarget,
			Fault: wire.Cut(wire.All(wire.TCP, wire.FromClient, wire.LongerThan(1400)), 12),
			Want: Answers{
				Client: fails("no-response").on(2, 2),
				Server: failsOrWarns("no-response|-").on(anyNumber, 2),
				Both:   fails("path-blocked|no-response").on(2, 2),
			},
			NeedsReboot: true,
		},
	}
}
