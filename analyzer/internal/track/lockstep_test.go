package track_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// lockstepPairs returns QPs as NCCL and UCX make them: no CM, one UDP port, and every first PSN 0.
// They take the QP numbers of former, if there are any.
func lockstepPairs(w *dialogue.Wire, n int, former []*dialogue.QP) (clients []*dialogue.QP) {
	for i := range n {
		client, server := w.Pair(w.Host(1), w.Host(2))
		client.PSN, server.PSN, client.SrcPort, server.SrcPort = 0, 0, 0xC000, 0xC000
		if former != nil {
			client.Number, server.Number = former[i].Number, former[i].Peer.Number
		}
		clients = append(clients, client)
	}
	return clients
}

func TestLockstepQPsAreToldApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := dialogue.New(rapid.SampledFrom(dialogue.Fabrics).Draw(t, "fabric"))
		n, lives := rapid.IntRange(2, 6).Draw(t, "QPs"), rapid.IntRange(1, 2).Draw(t, "lives")
		adapter := dialogue.Adapter{Depth: rapid.SampledFrom([]int{1, 4}).Draw(t, "depth"), Timeouts: steady}
		// A new life shows in a message count that starts over, so it takes a few messages.
		work := append(drawWork(t, pushes, 1024), slices.Repeat([]dialogue.Work{{Operation: bth.SendOnly, Size: 64}}, 2)...)
		fate := rapid.SampledFrom([]string{"", "warning packet-loss", "error no-response"}).Draw(t, "fate")
		unlucky, spared := rapid.IntRange(0, n-1).Draw(t, "unlucky QP"), rapid.IntRange(0, len(work)-1).Draw(t, "spared messages")

		var clients []*dialogue.QP
		for life := 1; life <= lives; life++ {
			clients = lockstepPairs(w, n, clients)
			sim := w.Simulate()
			if life == lives && fate != "" {
				sim.Network = misfortune(clients[unlucky], spared, fate == "error no-response")
			}
			for _, client := range clients {
				sim.Post(client, adapter, work...)
			}
			sim.Run()
			w.Wait(10 * time.Second)
		}

		frames := w.At(w.Host(1)) // the receiver cannot see a QP's last packets go missing
		r := analyze(frames)
		if len(r.Connections) != n*lives {
			t.Fatalf("want %d connections%s", n*lives, transcript(r, frames))
		}
		bad, found := troubled(r), faults(r)
		if fate == "" && len(found) == 0 {
			return
		}
		if !slices.Equal(found, []string{fate}) || len(bad) != 1 || bad[0].Server.QP != uint32(clients[unlucky].Peer.Number) {
			t.Fatalf("want %q, for QP %v alone%s", fate, clients[unlucky].Peer.Number, transcript(r, frames))
		}
	})
}

func TestLockstepQPsLoseTheirFirstPackets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := dialogue.New(rapid.SampledFrom(dialogue.Fabrics).Draw(t, "fabric"))
		clients := lockstepPairs(w, rapid.IntRange(2, 6).Draw(t, "QPs"), nil)
		adapter := dialogue.Adapter{Depth: rapid.SampledFrom([]int{1, 4}).Draw(t, "depth"), Timeouts: steady}
		work, sim := drawWork(t, pushes, 1024), w.Simulate()
		unlucky := clients[:rapid.IntRange(1, len(clients)).Draw(t, "unlucky QPs")]
		if rapid.Bool().Draw(t, "the last ones") {
			unlucky = clients[len(clients)-len(unlucky):]
		}
		toLose := map[ib.QPN]int{}
		for _, q := range unlucky {
			toLose[q.Peer.Number] = rapid.IntRange(1, 2).Draw(t, "packets lost")
		}
		sim.Network = func(p *dialogue.Packet) {
			if p.Lost = toLose[p.DestQP] > 0; p.Lost {
				toLose[p.DestQP]--
			}
		}
		for _, client := range clients {
			sim.Post(client, adapter, work...)
		}
		sim.Run()
		frames := w.At(w.Host(1))
		r := analyze(frames)
		if len(r.Connections) != len(clients) || !slices.Equal(faults(r), []string{"warning packet-loss"}) {
			t.Fatalf("want %d connections, and loss%s", len(clients), transcript(r, frames))
		}
	})
}

func TestAResponseAtTheStartProvesNoPair(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	clients := lockstepPairs(w, 2, nil)
	for _, q := range clients {
		q.Exchange(3)
	}
	early := clients[0].Send(8)
	for _, p := range w.Packets {
		p.Miss()
	}
	seen := clients[1].Send(8)
	clients[0].Peer.Ack(early)
	clients[1].Peer.Ack(seen)
	for _, c := range analyze(w.Frames()).Connections {
		if c.Pairing == analyzer.PairingInferred {
			t.Errorf("%v and %v are said to be the only two that fit", c.Client, c.Server)
		}
	}
}

// misfortune drops the request of one QP that follows some messages and, for good, all after it.
func misfortune(q *dialogue.QP, messages int, forGood bool) func(*dialogue.Packet) {
	return func(p *dialogue.Packet) {
		if p.DestQP != q.Peer.Number {
			return
		}
		if p.Lost = messages == 0; p.Lost && !forGood || !p.Lost && p.AckReq {
			messages--
		}
	}
}

func TestTenThousandQPsInLockstep(t *testing.T) {
	const n, unlucky = 10_000, 6789
	w := dialogue.New(dialogue.RoCEv2)
	clients := lockstepPairs(w, n, nil)
	var unanswered *dialogue.Packet
	for round := range 2 {
		sends := make([]*dialogue.Packet, n)
		for i, client := range clients {
			sends[i] = client.Send(8)
		}
		for i := range clients {
			// The answers come in another order, so that order cannot pair them.
			if i = i * 7 % n; round == 1 && i == unlucky {
				unanswered = sends[i]
			} else {
				clients[i].Peer.Ack(sends[i])
			}
		}
	}
	w.Repeat(unanswered, len(steady), steady[0])

	r := analyze(w.Frames())
	bad := troubled(r)
	if len(r.Connections) != n || len(bad) != 1 {
		t.Fatalf("got %d connections, %d of them troubled; want %d and 1", len(r.Connections), len(bad), n)
	}
	want := clients[unlucky].Peer.Number
	if c := bad[0]; c.Cause != "no-response" || c.Server.QP != uint32(want) || c.Pairing != analyzer.PairingGuess {
		t.Errorf("got %s for QP %#x, paired by %s; want no-response for QP %v, and a guess", c.Cause, c.Server.QP, c.Pairing, want)
	}
}
