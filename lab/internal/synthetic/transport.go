package synthetic

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// otherPartition gives the QP traffic a P_Key that the REQ did not name.
func otherPartition(packets []packet) []frame {
	return overRoCEv2(edit(packets, func(p *packet) {
		if p.isQP() {
			p.bth.PKey = 0x8005
		}
	}))
}

// adaptiveRouting swaps some neighbouring Middle packets, and the receiver accepts them.
func adaptiveRouting(packets []packet) []frame {
	for i := 0; i+1 < len(packets); i += 5 {
		if a, b := packets[i], packets[i+1]; a.is(bth.WriteMiddle) && b.is(bth.WriteMiddle) {
			packets[i], packets[i+1] = b.at(a.time), a.at(b.time)
		}
	}
	return overRoCEv2(packets)
}

func acknowledgement(qp ib.QPN, psn ib.PSN, syndrome bth.Syndrome, msn uint32) bth.BTH {
	return bth.BTH{
		Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), PKey: ib.DefaultPKey, DestQP: qp, PSN: psn,
		AETH: bth.AETH{Syndrome: syndrome, MSN: msn},
	}
}

// readDepthExceeded has the REP allow two READs at once. The client issues three, and the third is refused.
func readDepthExceeded(reads []packet) []frame {
	const allowed = 2
	handshake := edit(reads[:slices.IndexFunc(reads, packet.isQP)], func(p *packet) {
		if rep, ok := p.message.(*cm.REP); ok {
			rep.ResponderResources = allowed
		}
	})
	requests := only(reads, bth.ReadRequest)[:allowed+1]
	refused := requests[allowed]
	nak := only(reads, bth.ReadResponseFirst)[0].at(refused.time.Add(time.Millisecond))
	nak.bth = acknowledgement(nak.bth.DestQP, refused.bth.PSN, bth.NAKInvalidRequest, allowed)
	return overRoCEv2(slices.Concat(handshake, requests, []packet{nak}))
}

const (
	lockstepWidth  = 200 // QPs
	lockstepRounds = 5
	// A dead QP's request of this round is the one that goes unanswered.
	fatalRound = 2
	noDeadQP   = -1
)

// lockstep builds many QPs without CM on one UDP port, all from PSN 0 and acknowledged in any order.
// The recording lends only its addresses.
func lockstep(dead int) func([]packet) []frame {
	return func(like []packet) []frame {
		request, response := only(like, bth.SendOnly)[0], only(like, bth.Acknowledge)[0]
		dice := rand.New(rand.NewPCG(1, 1))
		var out []packet
		for round := range lockstepRounds {
			start, psn := like[0].time.Add(time.Duration(round)*150*time.Millisecond), ib.PSN(round)
			var answered []int
			for qp := range lockstepWidth {
				request.bth = bth.BTH{
					Opcode: request.bth.Opcode, PKey: ib.DefaultPKey, DestQP: ib.QPN(0x100 + qp), AckReq: true, PSN: psn, Payload: make([]byte, 16),
				}
				sent := request.at(start.Add(time.Duration(qp) * time.Microsecond))
				if qp != dead || round < fatalRound {
					out, answered = append(out, sent), append(answered, qp)
				} else if round == fatalRound {
					out = append(append(out, sent), resends(request.at(start))...)
				}
			}
			dice.Shuffle(len(answered), func(i, j int) { answered[i], answered[j] = answered[j], answered[i] })
			for n, qp := range answered {
				// Scrambled, so that the order of QP numbers does not give the pairs away.
				response.bth = acknowledgement(ib.QPN(0x900+qp*37%lockstepWidth), psn, bth.ACKNoCredits, uint32(round+1))
				out = append(out, response.at(start.Add(time.Millisecond+time.Duration(n)*time.Microsecond)))
			}
		}
		return overRoCEv2(inTimeOrder(out))
	}
}

// resends are those of a QP with retry count 7 and ACK timeout 14.
func resends(p packet) []packet {
	var out []packet
	for n := range time.Duration(7) {
		out = append(out, p.later((n+1)*67*time.Millisecond))
	}
	return out
}
