package synth

import "time"

const (
	// A QP makes goodExchanges before its path dies, and then sends a request so many times, ackTimeout apart.
	goodExchanges, attempts = 5, 8
	ackTimeout              = 67 * time.Millisecond
	// packetsOfADeadQP leaves two to a healthy bystander, which keeps the captures going.
	packetsOfADeadQP = 2*goodExchanges + attempts + 2

	// JobHosts is how many hosts of a job have a capture. The one that dies has none.
	JobHosts = 64
)

// between moves a QP to two hosts.
func (q *queuePair) between(client, server [4]byte) {
	q.out.src, q.out.dst, q.back.src, q.back.dst = client, server, server, client
}

// sendInVain sends a request that is lost on its way.
func (q *queuePair) sendInVain(t *tap) {
	t.losing = true
	q.send(t)
	q.psn, t.losing = q.psn.Add(-1), false
}

func deadPath(clients, servers int) func(*tap) {
	return func(t *tap) {
		all := queuePairs(t.left/packetsOfADeadQP+1, 2, scattered)
		bystander, all := &all[0], all[1:]
		bystander.between([4]byte{203, 0, 113, 1}, [4]byte{203, 0, 113, 2})
		for n := range all {
			all[n].between([4]byte{192, 0, 2, byte(1 + n%clients)}, [4]byte{198, 51, 100, byte(1 + n/clients%servers)})
		}
		for round := range goodExchanges + attempts {
			began := t.now
			for n := range all {
				if round < goodExchanges {
					all[n].exchange(t)
				} else {
					all[n].sendInVain(t)
				}
			}
			bystander.exchange(t)
			t.now = max(t.now, began+ackTimeout)
		}
		for t.open() {
			bystander.exchange(t)
			t.now += 10 * gap
		}
	}
}

func job(t *tap) {
	const hosts, dead, diesInRound, roundsPerTimeout = JobHosts + 1, JobHosts, 20, 16
	host := func(n int) [4]byte { return [4]byte{192, 0, 2, byte(1 + n%hosts)} }
	strides := []int{1, 2, 3, 5}
	all := queuePairs(hosts*len(strides), 2, scattered)
	for n := range all {
		all[n].between(host(n), host(n+strides[n/hosts]))
	}
	t.host = new(host(int(t.point)))
	for round := 0; t.open(); round++ {
		for n := range all {
			switch q, since := &all[n], round-diesInRound; {
			case since < 0 || q.out.src != host(dead) && q.out.dst != host(dead):
				q.exchange(t)
			case q.out.dst == host(dead) && since%roundsPerTimeout == 0 && since < attempts*roundsPerTimeout:
				q.sendInVain(t)
			}
		}
		t.now += ackTimeout / roundsPerTimeout
	}
}
