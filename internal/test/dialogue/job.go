package dialogue

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Transfer is one message of a collective operation. Ranks count from 0.
type Transfer struct {
	From, To int
	// After lists the transfers, by index, that must have arrived before it can leave.
	After []int
}

// Ring is an all-reduce in which each rank passes on what it got in the step before.
func Ring(ranks int) (all []Transfer) {
	for step := range 2 * (ranks - 1) {
		for from := range ranks {
			t := Transfer{From: from, To: (from + 1) % ranks}
			if step > 0 {
				t.After = []int{(step-1)*ranks + (from+ranks-1)%ranks}
			}
			all = append(all, t)
		}
	}
	return all
}

// AllToAll has each rank send to every other at once.
func AllToAll(ranks int) (all []Transfer) {
	for from := range ranks {
		for n := 1; n < ranks; n++ {
			all = append(all, Transfer{From: from, To: (from + n) % ranks})
		}
	}
	return all
}

// Tree is a reduce towards rank 0, and a broadcast back. Each rank has up to so many children.
func Tree(ranks, children int) []Transfer {
	all := make([]Transfer, 2*(ranks-1))
	up, down := func(child int) int { return child - 1 }, func(child int) int { return ranks + child - 2 }
	gathered := func(rank int) (from []int) {
		for child := rank*children + 1; child < min(ranks, (rank+1)*children+1); child++ {
			from = append(from, up(child))
		}
		return from
	}
	for child := 1; child < ranks; child++ {
		parent := (child - 1) / children
		all[up(child)], all[down(child)] = Transfer{child, parent, gathered(child)}, Transfer{parent, child, gathered(0)}
		if parent > 0 {
			all[down(child)].After = []int{down(parent)}
		}
	}
	return all
}

// Job is ranks that compute and then exchange data, round after round. Rank n is Host(n+1).
type Job struct {
	Ranks, Rounds int
	Exchange      []Transfer
	// Compute returns how long a rank computes before a round.
	Compute func(rank, round int) time.Duration
	// Packets returns the length of a transfer.
	Packets func(t Transfer) int
	// Gap returns how long a packet of a transfer takes up its sender's port. Transfers that are ready take turns.
	Gap func(t Transfer) time.Duration
	// Grants makes a sender wait, as NCCL does, for a small WRITE that the receiver sends once it has computed.
	Grants bool
	// MTU is the payload of a packet, or 0 for the smallest.
	MTU int
}

// reaction is how long a host takes to act on what has reached it.
const reaction = Transit + 2*time.Microsecond

// jobMTU is the smallest, since jobs have many packets to render.
const jobMTU = 256

type rankState struct {
	round int
	// free is when its port can take the next packet, and starts holds when it had computed, for each round so far.
	free     time.Duration
	starts   []time.Duration
	sends    []int
	involved []int
	turn     int
}

type transferState struct {
	message *Packet
	sent    int
	// done is when the receiver can act on it, or 0.
	done time.Duration
}

type jobRun struct {
	*Wire
	Job
	ranks     []rankState
	transfers [][]transferState
	channels  map[[2]int]*QP
}

// Play plays a job on a faultless network, with a connection for each direction in which data flows.
func (w *Wire) Play(j Job) {
	run := jobRun{w, j, make([]rankState, j.Ranks), make([][]transferState, j.Rounds), map[[2]int]*QP{}}
	for i, t := range j.Exchange {
		from, to := &run.ranks[t.From], &run.ranks[t.To]
		from.sends, from.involved, to.involved = append(from.sends, i), append(from.involved, i), append(to.involved, i)
		if key := [2]int{t.From, t.To}; run.channels[key] == nil {
			run.channels[key], _ = w.Pair(w.Host(t.From+1), w.Host(t.To+1))
			run.channels[key].MTU = cmp.Or(j.MTU, jobMTU)
		}
	}
	for round := range run.transfers {
		run.transfers[round] = make([]transferState, len(j.Exchange))
	}
	now, end := w.now, w.now
	for rank := range run.ranks {
		run.compute(rank, now)
	}
	for slices.ContainsFunc(run.ranks, func(r rankState) bool { return r.round < j.Rounds }) {
		for rank := range run.ranks {
			run.step(rank, now)
		}
		next := time.Duration(math.MaxInt64)
		for _, r := range run.ranks {
			if r.round < j.Rounds {
				next = min(next, r.free)
			}
		}
		end, now = now, max(now+time.Microsecond, next)
	}
	w.now = end
}

// compute begins a rank's round.
func (run *jobRun) compute(rank int, now time.Duration) {
	r := &run.ranks[rank]
	r.free = now + run.Compute(rank, r.round)
	r.starts = append(r.starts, r.free)
	for _, i := range r.involved {
		if t := run.Exchange[i]; run.Grants && t.To == rank {
			sender := run.channels[[2]int{t.From, t.To}]
			grant := sender.Peer.Write(64)
			grant.sent, sender.Ack(grant).sent = r.free, r.free+Transit
		}
	}
}

func (run *jobRun) step(rank int, now time.Duration) {
	r := &run.ranks[rank]
	if r.round == run.Rounds || now < r.free {
		return
	}
	states := run.transfers[r.round]
	pending := func(i int) bool { return states[i].done == 0 || states[i].done > now }
	if !slices.ContainsFunc(r.involved, pending) {
		if r.round++; r.round < run.Rounds {
			run.compute(rank, now)
		}
		return
	}
	for range r.sends {
		r.turn = (r.turn + 1) % len(r.sends)
		i := r.sends[r.turn]
		t := run.Exchange[i]
		if states[i].done != 0 || slices.ContainsFunc(t.After, pending) {
			continue
		}
		starts := run.ranks[t.To].starts
		queued := slices.ContainsFunc(r.sends[:r.turn], func(k int) bool { return run.Exchange[k].To == t.To && states[k].done == 0 })
		if !queued && (!run.Grants || len(starts) > r.round && starts[r.round]+reaction <= now) {
			run.sendPacket(t, &states[i], now)
			r.free = now + run.Gap(t)
			return
		}
	}
}

func (run *jobRun) sendPacket(t Transfer, s *transferState, now time.Duration) {
	q := run.channels[[2]int{t.From, t.To}]
	if s.message == nil {
		s.message = q.Write(run.Job.Packets(t) * q.MTU)
	}
	p := s.message.Part(s.sent)
	if p.sent, s.sent = now, s.sent+1; p == s.message.Last() {
		q.Peer.Ack(p).sent, s.done = now+Transit, now+reaction
	}
}
