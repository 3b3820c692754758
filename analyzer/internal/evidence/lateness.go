package evidence

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const (
	// lateShare is the part of its absence by which a rank must be late: a fifth, so that it takes a quarter longer than the rest.
	lateShare = 5
	// A shorter wait than reactionTime, than fewestTicks of the capture's clock, or than
	// silentGaps between the packets of a message, cannot be told from an answer at once.
	reactionTime = 50 * time.Microsecond
	fewestTicks  = 3
	silentGaps   = 4
	// restShare is the least part of that absence that the others' rest must take, to stand out from the gaps within a round.
	restShare = 16
	// lateMinority is the greatest part of a job that can be late. More are how the job is built, as a tree's leaves are.
	lateMinority = 3
	// panelSize bounds the ranks with which each is compared, so that the work grows only as the job does.
	panelSize = 32
	// fewestRounds is "again and again", and luck the chance at which some rank of an even job may be named.
	fewestRounds = 4
	luck         = 0.005
	// sameScale is how many times shorter than a rank's longer delays another may be, and still be of the same kind.
	sameScale = 4
	// worthWaiting is the least part of its time that a job must lose to a late rank.
	worthWaiting = 0.05
)

// Lateness is one host that starts late in round after round, while the others wait.
type Lateness struct {
	// Ranks counts the job's hosts, and Rounds the rounds in which this one was late.
	Ranks, Rounds int
	// Example is the round with the median delay, and First and Last are the host's starts in the first and the last.
	Example     Round
	First, Last Start
	// Lost is all the time in which every other rank had started, and Share its part of the job's time in between.
	Lost  time.Duration
	Share float64
	// Others counts the further ranks that are late as well.
	Others int

	rank *rank
}

// Round is one spell of computing and the exchange after it, with a rank that came late.
type Round struct {
	// Usual is the start of a typical rank, and Late that of the late one.
	// Released is the next packet of a rank that had waited. It may not have been seen.
	Usual, Late, Released Start
	// Rest is how long the job was silent before the usual start, and Delay how much later the late one came.
	Rest, Delay time.Duration

	// from and until are when the rest began and the late rank started, and gain is the time from the last punctual start to that.
	from, until, gain int64
}

// Start is the packet with which a host ends a lull.
type Start struct {
	record.Moment
	Host packet.Addr
	// Data is set if the packet is data, and not a small request such as a grant.
	Data bool
}

// lull is a record.Lull on the report's clock.
type lull struct {
	from, until, sent, received int64
	// prompted is when the last thing reached the host that it may have waited for.
	prompted int64
	start    Start
	doubtful bool
}

// idle is how long the host had neither sent anything nor received data.
func (l *lull) idle() int64 { return l.until - max(l.from, l.received) }

// unprompted reports whether the host had had all it needed for a margin of time before it went on.
// This is what tells the source of a wait from the ranks that pass it on.
func (l *lull) unprompted(margin int64) bool { return l.until-l.prompted >= margin }

// timeline is a rank's lulls, in the order in which they ended.
type timeline struct {
	*rank
	lulls []lull
	// shortest is the least wait that the capture can show.
	shortest int64
}

// timelineOf reads a rank's lulls. One that gathers, as in a tree, may need all the data that it gets before it can send.
// In a ring or an all-to-all it needs a message at most, and the rest piles up while it is late.
func timelineOf(r *rank, clocks join.Clocks, gathers bool, gap time.Duration) timeline {
	t := timeline{rank: r}
	var tick int64 // the resolution of the capture's clock, of which all that it measured are multiples
	for _, l := range r.home.Lulls[r.Host] {
		at := func(time int64) int64 { return clocks.Time(record.Moment{Frame: l.Until.Frame, Time: time}) }
		prompted := max(l.Signalled, l.Arrived)
		if gathers {
			prompted = max(prompted, l.Received)
		}
		if tick = gcd(gcd(tick, l.Until.Time-l.From), l.Until.Time-l.Received); l.Sent != 0 {
			t.lulls = append(t.lulls, lull{at(l.From), at(l.Until.Time), at(l.Sent), at(l.Received), at(prompted), Start{l.Until, r.Addr, l.Data}, l.Doubtful})
		}
	}
	t.shortest = max(int64(reactionTime), fewestTicks*tick, silentGaps*int64(gap))
	slices.SortFunc(t.lulls, func(a, b lull) int { return cmp.Compare(a.until, b.until) })
	return t
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// after returns the lulls that ended after a time.
func (t *timeline) after(time int64) []lull {
	return t.lulls[sort.Search(len(t.lulls), func(i int) bool { return t.lulls[i].until > time }):]
}

// rest returns the lull in which the rank computed, if that ended between two times: the first that is about as long as any.
func (t *timeline) rest(from, until, least int64) *lull {
	lulls := t.after(from)
	lulls = lulls[:len(lulls)-len(t.after(until))]
	length := func(l lull) int64 { return l.until - max(l.from, from) }
	for _, l := range lulls {
		least = max(least, length(l)/2)
	}
	if i := slices.IndexFunc(lulls, func(l lull) bool { return length(l) >= least }); i >= 0 {
		return &lulls[i]
	}
	return nil
}

// lateRanks finds the ranks that are late more often than chance allows, the costliest first.
func (t *team) lateRanks(clocks join.Clocks) (found []*Lateness) {
	var timelines []timeline
	gathers, gap := !t.isRing() && !t.isAllToAll(), t.widestGap()
	for _, r := range t.ranks {
		if r.home != nil {
			timelines = append(timelines, timelineOf(r, clocks, gathers, gap))
		}
	}
	if len(timelines) < fewestRanks {
		return nil
	}
	var all []Round
	rounds := make([][]Round, len(timelines))
	for i := range timelines {
		panel := make([]*timeline, min(len(timelines)-1, panelSize))
		for n := range panel {
			panel[n] = &timelines[(i+1+n*(len(timelines)-1)/len(panel))%len(timelines)]
		}
		rounds[i] = timelines[i].lateRounds(panel, clocks)
		all = append(all, rounds[i]...)
	}
	slices.SortFunc(all, func(a, b Round) int { return cmp.Compare(a.from, b.from) })
	for i, own := range rounds {
		if len(own) < fewestRounds {
			continue
		}
		// Some rank is always a little behind in each step of an exchange. That neither counts nor hides a longer wait.
		least := slices.SortedFunc(slices.Values(own), byDelay)[len(own)-fewestRounds].Delay / sameScale
		if own = slices.DeleteFunc(own, func(r Round) bool { return r.Delay < least }); chance(len(own), all, least, len(timelines)) > luck {
			continue
		}
		if l := latenessOf(timelines[i].rank, own); l.Share >= worthWaiting {
			l.Ranks, found = len(t.ranks), append(found, l)
		}
	}
	slices.SortStableFunc(found, func(a, b *Lateness) int { return cmp.Compare(b.Lost, a.Lost) })
	for _, l := range found {
		l.Others = len(found) - 1
	}
	return found[:min(len(found), maxSlow)]
}

// widestGap returns how far apart the captured packets of a message may be: it may seem to start that much later, or to end earlier.
func (t *team) widestGap() time.Duration {
	var gap time.Duration
	thinned := 1.0
	for _, e := range t.edges {
		for _, v := range e.views {
			gap, thinned = max(gap, v.Pace.Gaps.Mean()), max(thinned, float64(v.Bytes)/float64(v.Bytes-v.Missed))
		}
	}
	return time.Duration(float64(gap) * thinned)
}

// lateRounds returns the rounds in which the rank was late, in order.
func (t *timeline) lateRounds(panel []*timeline, clocks join.Clocks) (rounds []Round) {
	for i := range t.lulls {
		l := &t.lulls[i]
		round, late := t.judge(l, panel)
		switch n := len(rounds); {
		case !late || clocks != nil && round.Delay <= clocks.Uncertainty(round.Usual.Moment, round.Late.Moment):
		case n > 0 && rounds[n-1].until > l.sent: // its grant was late, and its data later still
			rounds[n-1] = round
		default:
			rounds = append(rounds, round)
		}
	}
	return rounds
}

// judge reports whether a lull ends a round's wait for the rank: since it last sent data the job has rested,
// the others have started together, and only now does this one, with nothing to prompt it.
func (t *timeline) judge(l *lull, panel []*timeline) (round Round, late bool) {
	absence := l.until - l.sent
	margin := absence / lateShare
	if l.doubtful || margin < t.shortest || l.until-l.from < margin || !l.unprompted(margin) {
		return round, false
	}
	quorum := max(fewestRanks-1, (len(panel)+1)/2)
	punctual, tardy, ended := roll(l, panel, margin)
	if len(punctual) < quorum || lateMinority*(1+tardy) > 1+len(panel) {
		return round, false
	}
	slices.SortFunc(punctual, func(a, b *lull) int { return cmp.Compare(a.until, b.until) })
	usual := punctual[(len(punctual)-1)/2]
	// Data that came this early is the last round's, which the rank needed before it could compute.
	if l.received < usual.until-margin {
		ended = max(ended, l.received)
	}
	rest, delay := usual.until-ended, l.until-usual.until
	together := slices.DeleteFunc(punctual, func(o *lull) bool { return 2*max(o.until-usual.until, usual.until-o.until) > min(rest, delay) })
	// The idle time of those that nothing prompted is how long computing takes. Each is read off one clock.
	var idle []int64
	for _, o := range together {
		if 2*o.idle() >= rest {
			idle = append(idle, o.idle())
		}
	}
	if len(together) < quorum || len(idle) == 0 || rest < t.shortest {
		return round, false
	}
	// A rank that only finished the last round later, having more to send or receive, computes for no longer than the rest.
	if computing := median(idle); 2*rest < computing || (l.until-ended)*(lateShare-1) < computing*lateShare {
		return round, false
	}
	// With a single peer, which has sent it data, it may be the door to a part of the tree that no capture sees.
	if len(t.peers) == 1 && l.received > ended+rest/2 {
		return round, false
	}
	return Round{
		Usual: usual.start, Late: l.start, Released: released(l, panel), Rest: time.Duration(rest), Delay: time.Duration(delay),
		from: ended, until: l.until, gain: l.until - together[len(together)-1].until,
	}, true
}

// roll sorts the other ranks by what they did while one was absent. The punctual ones rested, and started by a margin
// before it. The tardy ones start no earlier than that, of their own accord. ended is when the last round's last data left.
func roll(absent *lull, panel []*timeline, margin int64) (punctual []*lull, tardy int, ended int64) {
	ended = absent.sent
	deadline := absent.until - margin
	for _, other := range panel {
		rest, later := other.rest(absent.sent, deadline, (absent.until-absent.sent)/restShare), other.after(deadline)
		if rest != nil {
			punctual, ended = append(punctual, rest), max(ended, rest.sent)
		}
		i := slices.IndexFunc(later, func(l lull) bool { return l.until-l.from >= margin/2 })
		if i < 0 || later[i].from > absent.until {
			continue
		}
		next := &later[i]
		if rest == nil {
			ended = max(ended, next.sent)
		}
		// One that has started before, and now starts again by itself, was not waiting.
		if next.unprompted(margin/2) && (rest == nil || next.idle() >= margin && next.until < absent.until+margin) {
			tardy++
		}
	}
	return punctual, tardy, ended
}

// released returns the first start of a rank that was silent when a late one started.
func released(late *lull, panel []*timeline) (first Start) {
	until := int64(math.MaxInt64)
	for _, other := range panel {
		if later := other.after(late.until); len(later) > 0 && later[0].from < late.until && later[0].until < until {
			first, until = later[0].start, later[0].until
		}
	}
	return first
}

func byDelay(a, b Round) int { return cmp.Compare(a.Delay, b.Delay) }

// chance returns how likely it is that some rank is late so many times, if any is as likely to be late as another.
// all holds the late rounds of all the ranks in order, of which those with at least a delay count.
func chance(times int, all []Round, delay time.Duration, ranks int) float64 {
	late, rounds, until := 0, 0, int64(math.MinInt64)
	for _, r := range all {
		if r.Delay < delay {
			continue
		}
		if late++; r.from >= until {
			rounds, until = rounds+1, r.until
		}
	}
	return float64(ranks) * binomialTail(rounds, times, float64(late)/float64(rounds*ranks))
}

// binomialTail returns the chance of at least k successes in n trials that each succeed with chance p.
func binomialTail(n, k int, p float64) (sum float64) {
	if p >= 1 || k > n {
		return 1
	}
	logFactorial := func(n int) float64 { v, _ := math.Lgamma(float64(n + 1)); return v }
	for ; k <= n; k++ {
		sum += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) + float64(k)*math.Log(p) + float64(n-k)*math.Log1p(-p))
	}
	return sum
}

func latenessOf(r *rank, rounds []Round) *Lateness {
	l := &Lateness{rank: r, Rounds: len(rounds), First: rounds[0].Late, Last: rounds[len(rounds)-1].Late}
	var shares []float64
	for i, round := range rounds {
		if l.Lost += time.Duration(round.gain); i > 0 {
			shares = append(shares, float64(round.gain)/float64(round.until-rounds[i-1].until))
		}
	}
	slices.SortStableFunc(rounds, byDelay)
	l.Example, l.Share = rounds[len(rounds)/2], median(shares)
	return l
}

// explained reports whether the job's requests were stalled for long enough to account for the lateness.
// Any rank's count, since a packet that is waited for may be in no capture until it is resent.
func (l *Lateness) explained(t *team, setbacks map[record.HostPair]setback) bool {
	const stalledShare = 4
	var stalled time.Duration
	for _, e := range t.edges {
		stalled += setbacks[e.pair].stalled + setbacks[e.pair.Reverse()].stalled
	}
	return stalledShare*stalled >= l.Lost
}
