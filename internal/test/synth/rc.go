package synth

import (
	"math/rand/v2"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// inTurn gives each element a turn, round after round, until the tap closes.
func inTurn[T any](t *tap, all []T, turn func(*T, *tap)) {
	for n := 0; t.open(); n++ {
		turn(&all[n%len(all)], t)
	}
}

func writes(t *tap) {
	inTurn(t, queuePairs(64, 4, scattered), func(q *queuePair, t *tap) {
		q.write(t, 16)
		q.complete(t)
	})
}

func smallPairs() []queuePair { return queuePairs(1024, 8, scattered) }

func small(t *tap) { inTurn(t, smallPairs(), (*queuePair).exchange) }

func lockstep(t *tap) {
	inTurn(t, queuePairs(10_000, 1, func(int) ib.PSN { return 0 }), (*queuePair).exchange)
}

func rnrStorm(t *tap) {
	// The code for 1.28 ms, which has passed when a QP's turn comes again.
	const wait ib.RNRTimer = 14
	inTurn(t, smallPairs(), func(q *queuePair, t *tap) {
		if q.msn == 0 {
			q.exchange(t)
			return
		}
		q.send(t)
		q.psn = q.psn.Add(-1)
		q.respond(t, bth.NewRNR(wait), q.psn)
	})
}

// lossyPair is a connection whose requests may be lost beyond the tap.
type lossyPair struct {
	queuePair
	expected ib.PSN // by the responder
	// nakSent holds until the expected packet arrives: a gap gets only one NAK.
	nakSent bool
}

func lossy(t *tap) {
	var all []lossyPair
	for _, q := range smallPairs() {
		all = append(all, lossyPair{queuePair: q, expected: q.psn})
	}
	dice := rand.NewPCG(1, 1)
	lost := func() bool { return dice.Uint64()%100 == 0 }
	inTurn(t, all, func(q *lossyPair, t *tap) { q.burst(t, lost) })
}

// burst sends a window of requests and then the one response that they earn.
func (q *lossyPair) burst(t *tap, lost func() bool) {
	const window = 8
	before, gap := q.expected, false
	for range window {
		psn := q.psn
		t.losing = lost()
		q.send(t)
		switch {
		case t.losing:
			t.losing = false
		case psn == q.expected:
			q.expected, q.nakSent = psn.Add(1), false
			q.msn++
		default:
			gap = true
		}
	}
	switch {
	case gap && !q.nakSent:
		q.respond(t, bth.NAKSequence, q.expected)
		q.psn, q.nakSent = q.expected, true
	case q.expected != before:
		q.respond(t, bth.ACKNoCredits, q.expected.Add(-1))
	default: // Silence, and the sender's timer has expired by its next turn.
		q.psn = q.expected
	}
}
