package check_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

type (
	job      = dialogue.Job
	transfer = dialogue.Transfer
)

const compute = 2 * ms

// evenJob is one whose ranks differ by a few microseconds.
func evenJob(ranks int, exchange []transfer) job {
	return job{
		Ranks: ranks, Rounds: 9, Exchange: exchange,
		Compute: func(rank, round int) time.Duration { return compute + time.Duration((rank*7+round*13)%40)*us },
		Packets: func(transfer) int { return 6 },
		Gap:     func(transfer) time.Duration { return 2 * us },
	}
}

func delayed(j job, by time.Duration, late func(rank, round int) bool) job {
	usual := j.Compute
	j.Compute = func(rank, round int) time.Duration {
		if late(rank, round) {
			return usual(rank, round) + by
		}
		return usual(rank, round)
	}
	return j
}

func withLate(j job, ranks ...int) job {
	return delayed(j, compute, func(rank, _ int) bool { return slices.Contains(ranks, rank) })
}

func slowed(j job, factor int, slow func(transfer) bool) job {
	usual := j.Gap
	j.Gap = func(t transfer) time.Duration {
		if slow(t) {
			return time.Duration(factor) * usual(t)
		}
		return usual(t)
	}
	return j
}

func withSlow(j job, rank int) job {
	return slowed(j, 8, func(t transfer) bool { return t.From == rank })
}

func ring(ranks int) job { return evenJob(ranks, dialogue.Ring(ranks)) }

// paced is WRITEs of one QP, whose packets leave a gap apart.
func paced(gap time.Duration) job {
	j := slowed(evenJob(2, []transfer{{From: 0, To: 1}}), int(gap/(2*us)), func(transfer) bool { return true })
	j.Rounds, j.Packets = 3, func(transfer) int { return 32 }
	return j
}

func playing(j job) func(*stage, *qp, *qp) { return func(d *stage, _, _ *qp) { d.Play(j) } }

var roceV2 = []dialogue.Fabric{dialogue.RoCEv2}

var jobStories = []story{
	{name: "a rank of a ring is always late", want: notes("late-host").says("after the others in 8 rounds").likely(), unlike: "slow-sender", play: playing(withLate(ring(4), 2))},
	{name: "a rank of a ring is late once", on: roceV2, want: healthy, unlike: "late-host",
		play: playing(delayed(ring(4), 20*compute, func(rank, round int) bool { return rank == 2 && round == 3 }))},
	{name: "a rank of a ring sends slowly", want: notes("slow-sender").says("at 128 Mb/s, where the rest of a job of 4 hosts reaches 1.02 Gb/s").certain(),
		unlike: "late-host", play: playing(withSlow(ring(4), 2))},
	{name: "the packets of a WRITE leave far apart", want: notes("slow-sender").says("leave 1 ms apart, while ACKs take 4 µs").likely(), play: playing(paced(ms))},
	{name: "a link of 100 Mb/s", on: roceV2, want: healthy, unlike: "slow-sender", play: playing(paced(80 * us))},
	{name: "windows of packets wait for their ACKs", on: roceV2, want: healthy, unlike: "slow-sender", play: func(d *stage, c, s *qp) {
		for range 40 {
			write := c.Write(4 * c.MTU)
			s.Ack(write)
			d.Wait(20 * ms)
		}
	}},
}

// blamed lists the findings about a job, each as its check and its first suspect's rank.
func blamed(r *analyzer.Report) string {
	var found []string
	for _, f := range r.Findings {
		if f.Check == "late-host" || f.Check == "slow-sender" {
			var host int
			_, _ = fmt.Sscanf(f.Suspects[0].Address, "192.0.2.%d", &host) // rank -1 fails the test
			found = append(found, fmt.Sprint(f.Check, " ", host-1))
		}
	}
	slices.Sort(found)
	return strings.Join(found, ", ")
}

func played(j job) *dialogue.Wire {
	w := dialogue.New(dialogue.RoCEv2)
	w.Play(j)
	return w
}

// onEachHost returns a capture from each rank, with clocks that are seconds apart.
func onEachHost(w *dialogue.Wire, ranks int) (captures [][]capture.Frame) {
	for rank := range ranks {
		frames := w.At(w.Host(rank + 1))
		for i := range frames {
			frames[i].Time = frames[i].Time.Add(time.Duration(rank*rank%7) * 1300 * ms)
		}
		captures = append(captures, frames)
	}
	return captures
}

func TestJobsNameTheSourceOfTheWait(t *testing.T) {
	tree, allToAll := evenJob(7, dialogue.Tree(7, 2)), evenJob(5, dialogue.AllToAll(5))
	uneven := func(j job, step time.Duration) job {
		j.Compute = func(rank, _ int) time.Duration { return compute + time.Duration(rank)*step }
		return j
	}
	heavy := func(j job, more func(transfer) bool) job {
		j.Gap = func(transfer) time.Duration { return 20 * us }
		j.Packets = func(t transfer) int { return map[bool]int{false: 6, true: 12}[more(t)] }
		return j
	}
	long := ring(12)
	long.Gap = func(transfer) time.Duration { return 16 * us }
	star := evenJob(6, dialogue.Tree(6, 5))
	var twoServers []transfer
	for client := 2; client < 7; client++ {
		for server := range 2 {
			twoServers = append(twoServers, transfer{From: client, To: server}, transfer{From: server, To: client, After: []int{len(twoServers)}})
		}
	}
	often := delayed(ring(4), compute, func(rank, round int) bool { return rank == 1 && round%3 == 1 })
	often.Rounds = 24
	for name, test := range map[string]struct {
		job
		want string
	}{
		"ring":                             {ring(5), ""},
		"ring, late":                       {withLate(ring(5), 3), "late-host 3"},
		"ring of three, late":              {withLate(ring(3), 0), "late-host 0"},
		"ring, two late":                   {withLate(ring(7), 1, 4), "late-host 1, late-host 4"},
		"ring, late by a third":            {delayed(ring(5), compute/3, func(rank, _ int) bool { return rank == 1 }), "late-host 1"},
		"ring, late tenfold":               {delayed(ring(5), 10*compute, func(rank, _ int) bool { return rank == 1 }), "late-host 1"},
		"ring, late in every third":        {often, "late-host 1"},
		"long ring, late while data comes": {withLate(long, 5), "late-host 5"},
		"ring, each late in turn":          {delayed(ring(4), compute, func(rank, round int) bool { return rank == round%4 }), ""},
		"ring, half are late":              {withLate(ring(6), 0, 2, 3), ""},
		"ring, one is early":               {withLate(ring(5), 0, 1, 2, 3), ""},
		"ring, a spread of speeds":         {uneven(ring(6), compute/8), ""},
		"ring, slow":                       {withSlow(ring(5), 3), "slow-sender 3"},
		"ring, half speed":                 {slowed(long, 2, func(t transfer) bool { return t.From == 7 }), "slow-sender 7"},
		"ring, a slow port both ways":      {slowed(ring(6), 8, func(t transfer) bool { return t.From == 2 || t.To == 2 }), "slow-sender 2"},
		"tree":                             {tree, ""},
		"tree, late leaf":                  {withLate(tree, 5), "late-host 5"},
		"tree, late inner rank":            {withLate(tree, 1), "late-host 1"},
		"tree, late root":                  {withLate(tree, 0), "late-host 0"},
		"tree, slow leaf":                  {withSlow(tree, 4), "slow-sender 4"},
		"tree, slow inner rank":            {withSlow(tree, 2), "slow-sender 2"},
		"chain":                            {heavy(evenJob(6, dialogue.Tree(6, 1)), func(transfer) bool { return true }), ""},
		"all-to-all":                       {allToAll, ""},
		"all-to-all, late":                 {withLate(allToAll, 4), "late-host 4"},
		"all-to-all, slow":                 {withSlow(allToAll, 1), "slow-sender 1"},
		"all-to-all, one sends more":       {heavy(allToAll, func(t transfer) bool { return t.From == 1 }), ""},
		"all-to-all, one receives more":    {heavy(allToAll, func(t transfer) bool { return t.To == 1 }), ""},
		"a server that takes its time":     {withLate(star, 0), ""},
		"a late client":                    {withLate(star, 3), ""},
		"a slow client":                    {withSlow(star, 3), ""},
		"one slow server of two":           {withLate(evenJob(7, twoServers), 1), ""},
		"two hosts":                        {withLate(ring(2), 1), ""},
	} {
		for _, test.Grants = range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/grants=", test.Grants), func(t *testing.T) {
				w := played(test.job)
				if r := feed(w.Frames()).Report(); blamed(r) != test.want {
					t.Errorf("from a mirror: want %q; got%s", test.want, summary(r))
				}
				if test.Grants {
					return // without them, clocks are harder to relate
				}
				if r := readFiles(t, onEachHost(w, test.Ranks)...); blamed(r) != test.want {
					t.Errorf("from each host: want %q; got%s", test.want, summary(r))
				}
			})
		}
	}
}

func TestJobsGainWhatTheFindingSays(t *testing.T) {
	took := func(j job) time.Duration { return played(j).Now().Sub(dialogue.Start) }
	for name, j := range map[string]job{"late": withLate(ring(5), 1), "slow": withSlow(ring(5), 1)} {
		lost := took(j) - took(ring(5))
		if f := feed(played(j).Frames()).Report().Findings[0]; (f.Cost - lost).Abs() > lost/5 {
			t.Errorf("%s: %s costs %v, and the job lost %v", name, f.Check, f.Cost, lost)
		}
	}
}

func TestJobsAreJudgedThroughASnifferThatDrops(t *testing.T) {
	for want, j := range map[string]job{"late-host 1": withLate(ring(5), 1), "slow-sender 1": withSlow(ring(5), 1)} {
		j.Rounds, j.Packets = 16, func(transfer) int { return 12 }
		dice := rand.New(rand.NewPCG(1, 1))
		frames := slices.DeleteFunc(played(j).Frames(), func(capture.Frame) bool { return dice.IntN(3) == 0 })
		if r := feed(frames).Report(); blamed(r) != want {
			t.Errorf("want %s; got%s", want, summary(r))
		}
	}
}

func TestSlownessThatIsExplainedGetsNoSecondCause(t *testing.T) {
	w := played(withSlow(ring(4), 2))
	for _, p := range w.Packets {
		if p.From == w.Host(3) {
			p.TrafficClass |= 3
		}
	}
	if r := feed(w.Frames()).Report(); blamed(r) != "" || r.Findings[0].Check != "congestion" {
		t.Errorf("want only congestion; got%s", summary(r))
	}

	w = played(withLate(ring(4), 2))
	c, s := w.Pair(w.Host(3), w.Host(4))
	send := c.Send(64)
	s.RNR(send, 22)
	s.Ack(w.Repeat(send, 1, 21*ms))
	if r := feed(w.Frames()).Report(); blamed(r) != "" || r.Findings[0].Check != "receiver-not-ready" {
		t.Errorf("want only receiver-not-ready; got%s", summary(r))
	}
}

// However a job is built and captured, no rank is named but the one at fault.
func TestJobsBlameNobodyElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if err := blameRandomJob(rapid.Uint64().Draw(t, "seed"), 1); err != nil {
			t.Fatal(err)
		}
	})
}

// These are rare: a slow link that cannot be timed, with ranks behind it, and
// sampling that keeps one QP of two, or the same packet of each message.
func TestJobsBlameNobodyElseInRareCases(t *testing.T) {
	for _, seed := range []uint64{324, 1654, 1964, 2239, 2589, 4035, 4362, 5964, 7236, 7672} {
		if err := blameRandomJob(seed, 3); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// blameRandomJob plays a job with one fault at most, and puts it through each weather so many times.
func blameRandomJob(seed uint64, times int) error {
	dice := rand.New(rand.NewPCG(seed, 5))
	ranks := 3 + dice.IntN(5)
	j := evenJob(ranks, [][]transfer{dialogue.Ring(ranks), dialogue.AllToAll(ranks), dialogue.Tree(ranks, 2), dialogue.Tree(ranks, 1)}[dice.IntN(4)])
	rest, jitter := 100*us<<dice.IntN(5), []float64{0.02, 0.2, 1}[dice.IntN(3)]
	packets, gap := 2+dice.IntN(9), us<<dice.IntN(5)
	j.Rounds, j.Grants = 4+dice.IntN(10), dice.IntN(2) == 0
	j.Compute = func(int, int) time.Duration { return time.Duration(float64(rest) * (1 + jitter*dice.Float64())) }
	j.Packets, j.Gap = func(transfer) int { return packets }, func(transfer) time.Duration { return gap }
	culprit, allowed := dice.IntN(ranks), ""
	switch dice.IntN(4) {
	case 0:
		j, allowed = delayed(j, rest<<dice.IntN(3), func(rank, _ int) bool { return rank == culprit }), fmt.Sprint("late-host ", culprit)
	case 1:
		j, allowed = slowed(j, 2+dice.IntN(8), func(t transfer) bool { return t.From == culprit }), fmt.Sprint("slow-sender ", culprit)
	}
	frames := played(j).Frames()
	for range times {
		for _, weather := range weathers(dice) {
			if r := feed(weather(slices.Clone(frames))).Report(); blamed(r) != "" && blamed(r) != allowed {
				return fmt.Errorf("%d ranks, %d transfers, grants %v, rest %v, jitter %v, %d packets %v apart: only %q is allowed; got%s",
					ranks, len(j.Exchange), j.Grants, rest, jitter, packets, gap, allowed, summary(r))
			}
		}
	}
	return nil
}

// weathers are things that sniffers do to a capture.
func weathers(dice *rand.Rand) []func([]capture.Frame) []capture.Frame {
	keeping := func(keep func(i int) bool) func([]capture.Frame) []capture.Frame {
		return func(frames []capture.Frame) []capture.Frame {
			i := -1
			return slices.DeleteFunc(frames, func(capture.Frame) bool { i++; return !keep(i) })
		}
	}
	share, stride, burst, tick := dice.Float64(), 2+dice.IntN(9), 5+dice.IntN(200), us<<dice.IntN(11)
	return []func([]capture.Frame) []capture.Frame{
		func(frames []capture.Frame) []capture.Frame { return frames },
		keeping(func(int) bool { return dice.Float64() < share }),
		keeping(func(i int) bool { return i%stride == 0 }),
		keeping(func(i int) bool { return float64(i%burst) < share*float64(burst) }),
		func(frames []capture.Frame) []capture.Frame {
			from := dice.IntN(len(frames))
			return frames[from : from+1+dice.IntN(len(frames)-from)]
		},
		func(frames []capture.Frame) []capture.Frame {
			for i := range frames {
				frames[i].Time = frames[i].Time.Truncate(tick)
			}
			return frames
		},
	}
}
