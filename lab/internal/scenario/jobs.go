package scenario

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

const (
	ranks = 4
	// firstRankHost ends the addresses of rank 0. Even ranks run in the client, and odd ones in the server.
	firstRankHost = 11
	noRank        = -1

	// lineRate, in kbit/s, is far below what the guests can do, so that it sets the pace and the emulation's jitter does not.
	lineRate = 800
	slowRate = lineRate / 5

	// headers is a snap length that keeps every RoCE header over IPv4.
	headers = 96
)

// jobs are slow or fast on a faultless network.
func jobs() []Scenario {
	ring := collective{pattern: "ring", what: "a ring all-reduce", size: 8192, connections: ranks}
	allToAll := collective{pattern: "all-to-all", what: "an all-to-all", size: 12288, connections: ranks * (ranks - 1)}
	return []Scenario{
		ring.fine(), ring.withLateRank(2), ring.withSlowLink(1),
		allToAll.fine(), allToAll.withLateRank(3), allToAll.withSlowLink(0),
		{
			Name:        "ok-perftest-rate",
			What:        "ib_write_bw, on a link of 8 Mbit/s, for long enough to measure a rate.",
			Run:         program("ib_write_bw -x 1 -n 120 -s 65536 -t 4 -u 20 -F --report_gbits"),
			MTU:         jumboMTU,
			Want:        Answers{Mirror: healthy(1)},
			Setup:       [...]string{wire.Client: "modprobe sch_tbf && tc qdisc add dev eth0 root tbf rate 8mbit burst 9100 limit 1m", wire.Server: ""},
			SnapLength:  headers,
			NeedsReboot: true,
		},
	}
}

// collective is a job of guest/rank.c.
type collective struct {
	pattern, what     string
	size, connections int
}

func (c collective) fine() Scenario {
	return c.scenario("ok-"+c.pattern, "All are alike.", "", noRank, healthy(c.connections))
}

func (c collective) withLateRank(rank int) Scenario {
	return c.scenario(c.pattern+"-late-rank", rankAddress(rank)+" computes for twice as long as the others.", fmt.Sprintf(" late=%d", rank),
		noRank, notes("late-host").on(anyNumber, c.connections).blaming(rankAddress(rank)))
}

func (c collective) withSlowLink(rank int) Scenario {
	return c.scenario(c.pattern+"-slow-link", rankAddress(rank)+" can send at a fifth of the others' rate.", "",
		rank, notes("slow-sender").on(anyNumber, c.connections).blaming(rankAddress(rank)))
}

func (c collective) scenario(name, fault, options string, slowRank int, want Answer) Scenario {
	s := Scenario{
		Name:        name,
		What:        fmt.Sprintf("Four ranks compute and then run %s, ten times, on links of %d kbit/s. %s", c.what, lineRate, fault),
		Fault:       wire.Hairpin,
		Want:        Answers{Mirror: want, Hosts: want},
		Hide:        wire.Not(wire.QP),
		SnapLength:  headers,
		NeedsReboot: true,
	}
	pair := func(first int) string {
		return fmt.Sprintf("(for n in %d %d; do timeout 120 rank %s $n size=%d%s & done; wait)", first, first+2, c.pattern, c.size, options)
	}
	s.Run = Programs{Client: pair(0), Server: pair(1)}
	for _, side := range wire.Sides {
		s.Setup[side] = "modprobe -a macvlan sch_tbf"
	}
	for rank := range ranks {
		rate := lineRate
		if rank == slowRank {
			rate = slowRate
		}
		s.Setup[rank%2] += fmt.Sprintf(" && add-rank %d %d", rank, rate)
	}
	return s
}

func rankAddress(rank int) string { return fmt.Sprintf("192.0.2.%d", firstRankHost+rank) }
