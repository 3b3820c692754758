package scenario

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// slowness holds the faults that the transport repairs, at a cost.
func slowness() []Scenario {
	return []Scenario{
		{
			Name:  "loss-writes",
			What:  "3% of the data packets are lost; everything completes.",
			Run:   peers("op=write size=8000 depth=2 count=20 ack_timeout=16", ""),
			Fault: wire.Drop(wire.Share(wire.Data, 0.03)),
			Want:  everyView(warns("packet-loss")),
		},
		{
			Name:  "loss-read-responses",
			What:  "Two READ response packets are lost; everything completes.",
			Run:   peers("op=read size=6000 count=8 ack_timeout=16", ""),
			Fault: wire.Drop(wire.Nth(wire.All(wire.Data, wire.FromServer), 9, 28)),
			Want:  everyView(warns("packet-loss")),
		},
		{
			Name:  "loss-tail",
			What:  "One single-packet SEND is lost, and only the 2 s ACK timeout recovers it.",
			Run:   peers("count=8 ack_timeout=19", ""),
			Fault: wire.Drop(wire.Nth(wire.Data, 4)),
			Want: Answers{
				Client: warns("packet-loss"),
				Server: blind,
				Both:   warns("packet-loss"),
			},
		},
		{
			Name:  "reordering",
			What:  "Two packets are overtaken on the way; nothing is lost.",
			Run:   peers("op=write size=8000 count=8 ack_timeout=18", ""),
			Fault: wire.Delay(wire.Nth(wire.Data, 11, 45), 20*time.Millisecond),
			Want: Answers{
				Client: warns("packet-loss|reordering"),
				Server: warns("reordering"),
				Both:   warns("reordering"),
			},
		},
		{
			Name:  "ack-timeout-too-short",
			What:  "The round trip is 60 ms and the ACK timeout 17 ms; nothing is lost.",
			Run:   peers("count=8 ack_timeout=12 retry=6", ""),
			Fault: wire.Delay(wire.Any, 30*time.Millisecond),
			Want: Answers{
				Client: warns("ack-timeout-too-short"),
				Server: warns("ack-timeout-too-short|packet-loss"),
				Both:   warns("ack-timeout-too-short"),
			},
		},
		{
			Name:  "server-sends-loss",
			What:  "The server sends, and two of its packets are lost; everything completes.",
			Run:   peers("count=0 run=8000", "count=8 size=4000 depth=2 start_delay=300 ack_timeout=18"),
			Fault: wire.Drop(wire.Nth(wire.Data, 6, 23)),
			Want:  everyView(warns("packet-loss")),
		},
		{
			Name:  "loss-acks",
			What:  "Two ACKs are lost, and the ACK timeout recovers each; everything completes.",
			Run:   peers("op=write size=500 count=12 ack_timeout=17", ""),
			Fault: wire.Drop(wire.Nth(wire.ACK, 4, 9)),
			Want:  everyView(warns("packet-loss")),
		},
		{
			Name:  "loss-atomic-ack",
			What:  "No CM; one atomic's response is lost, and the responder replays it.",
			Run:   peersWithoutCM("op=atomic count=10 ack_timeout=17", ""),
			Fault: wire.Drop(wire.Nth(wire.Op(bth.AtomicAcknowledge), 5)),
			Want:  everyView(warns("packet-loss")),
		},
		{
			Name:  "loss-read-request",
			What:  "One of several pipelined READ requests is lost; everything completes.",
			Run:   peers("op=read size=2500 depth=4 count=12 ack_timeout=18", ""),
			Fault: wire.Drop(wire.Nth(wire.Op(bth.ReadRequest), 6)),
			Want:  everyView(warns("packet-loss")),
		},
		{
			Name:  "loss-perftest",
			What:  "ib_write_bw with two QPs and no CM; two data packets are lost.",
			Run:   program("ib_write_bw -x 1 -q 2 -n 5 -s 3000 -u 18 -F"),
			Fault: wire.Drop(wire.Nth(wire.Data, 8, 23)),
			Want:  everyView(warns("packet-loss").on(2, 2)),
		},
		{
			Name:  "icrc-corrupt-once",
			What:  "One data packet has a payload bit flipped on the path; everything completes.",
			Run:   peers("op=write size=4000 count=6 ack_timeout=18", ""),
			Fault: wire.Corrupt(wire.Nth(wire.Data, 10)),
			Want: Answers{
				Client: warns("packet-loss"),
				Server: warns("icrc-error"),
				Both:   warns("icrc-error"),
			},
		},
	}
}
