package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const (
	// slowShare is the part of its peers' rate at which a link is slow. It takes in one that trained at half its width or speed.
	slowShare = 0.6
	// fewestStretches is how many must have been timed for quartiles to mean anything.
	fewestStretches = 6
	// fewestPeers is how many other edges must show what the usual rate is.
	fewestPeers = 2
	// worthSaying is the least part of its time that a job must lose to a slow link.
	worthSaying = 0.01
	// fewestApart is how many packets must leave far apart, to name a sender that has no peers.
	fewestApart = 64
	// atOnce is how many round trips must fit between two packets, for the path to be above suspicion.
	atOnce = 20
	// maxSlow bounds the hosts that are named for one job, and those that are named outside any.
	maxSlow = 8
)

// Slowness is one host whose data moves slowly.
type Slowness struct {
	// Suspects are the host that the slow transfers have in common, and then the other end if there is only one.
	Suspects []packet.Addr
	// To and From count the slow transfers to other hosts, and from them.
	To, From int
	// Rate is in bytes a second. Usual is that of the other transfers in the job, which has Ranks hosts, or 0 outside one.
	Rate, Usual float64
	Ranks       int
	// Example is a typical stretch from the case's sender to its receiver, and Contrast one between ContrastPair.
	Example, Contrast record.Stretch
	ContrastPair      record.HostPair
	// RoundTrip is set outside a job.
	RoundTrip time.Duration
	// Lost is how much longer the transfers took than at the usual rate, within a time of Span.
	Lost, Span time.Duration

	edges, peers []*edge
}

// pace is an edge's speed at one vantage point, in bytes a second.
type pace struct {
	transferView
	edge                   *edge
	low, middle, high, all float64
}

func (v transferView) pace(e *edge, t *record.Throughput) pace {
	rates := slices.Clone(t.Latest[:min(v.Pace.Stretches, len(t.Latest))])
	return pace{v, e, float64(quantile(rates, 0.25)), float64(median(rates)), float64(quantile(rates, 0.75)), float64(t.Bytes) / v.Pace.Time.Seconds()}
}

// paces returns how fast the edge looks from each vantage point that timed so many stretches, the slowest first. One that
// misses what else a host sends or receives sees it too slow, and one that stamps packets as they are queued too fast.
func (e *edge) paces(stretches int) (paces []pace) {
	for _, v := range e.views {
		if v.Pace.Stretches >= stretches {
			paces = append(paces, v.pace(e, &v.Pace.Busier))
		}
	}
	slices.SortStableFunc(paces, byRate)
	return paces
}

func byRate(a, b pace) int { return cmp.Compare(a.middle, b.middle) }

// timedAt returns a vantage point's view of the edge, if it has timed it.
func (e *edge) timedAt(at *record.Snapshot) (transferView, bool) {
	for _, v := range e.views {
		if v.at == at && v.Pace.Stretches >= fewestStretches {
			return v, true
		}
	}
	return transferView{}, false
}

// senderPace returns how fast the sender sent to all hosts while it sent on this edge.
func (e *edge) senderPace() (pace, bool) {
	v, timed := e.timedAt(e.from.home)
	if !timed {
		return pace{}, false
	}
	return v.pace(e, &v.Pace.Sender), true
}

// slowEdges finds the edges that are slow beside the others. It takes each at its fastest, and the others at their slowest.
func (t *team) slowEdges() (found []*Slowness) {
	var atBest, atWorst []pace
	var sizes []uint64
	// A sniffer that keeps one packet in a few may keep all of one QP, and none of another that takes turns with it.
	// So what it does to any edge is what it may have done to each.
	thinned := map[*record.Snapshot]float64{}
	for _, e := range t.edges {
		paces := e.paces(fewestStretches)
		if len(paces) == 0 {
			continue
		}
		for _, p := range paces {
			thinned[p.at] = max(thinned[p.at], float64(p.Pace.Packets)/float64(p.Pace.Captured))
		}
		slowest := paces[0]
		// Several senders together can fill a receiver faster than any of them sends.
		if sender, timed := e.senderPace(); timed && sender.middle < slowest.middle {
			slowest = sender
		}
		atBest, atWorst, sizes = append(atBest, paces[len(paces)-1]), append(atWorst, slowest), append(sizes, e.bytes)
	}
	if len(atWorst) <= fewestPeers {
		return nil
	}
	slices.SortStableFunc(atWorst, byRate)
	usual, usualSize := atWorst[len(atWorst)/2], median(sizes)
	slow := slices.DeleteFunc(atBest, func(p pace) bool {
		e := p.edge
		// An edge that seems to carry less may have QPs on a path that no capture sees.
		unseen := max(thinned[p.at], float64(usualSize)/float64(e.bytes), e.from.understated(), e.to.understated())
		isSlow := p.middle*unseen <= slowShare*usual.middle && p.all*unseen <= slowShare*usual.all && p.high*unseen < usual.low
		_, atSender := e.timedAt(e.from.home)
		_, atReceiver := e.timedAt(e.to.home)
		return !isSlow || !atSender || !atReceiver
	})
	for len(slow) > 0 && len(found) < maxSlow {
		host := commonEnd(slow)
		touches := func(p pace) bool { return p.edge.from == host || p.edge.to == host }
		own := slices.DeleteFunc(slices.Clone(slow), func(p pace) bool { return !touches(p) })
		s := slownessOf(host, host.addMasked(own, slowShare*usual.middle), usual.middle)
		s.Ranks, s.Contrast, s.ContrastPair, s.peers = len(t.ranks), usual.Pace.Typical, usual.Pair, t.edges
		if slow = slices.DeleteFunc(slow, touches); s.Lost.Seconds() >= worthSaying*s.Span.Seconds() {
			found = append(found, s)
		}
	}
	return found
}

// understated returns by what factor the rank's port may be busier than it looks. The capture overlooked
// some of its data, and if it seems to receive more or less than it sends, that may be a QP that was missed whole.
func (r *rank) understated() float64 {
	return float64(max(r.in, r.out)) / float64(min(r.in, r.out)) / (1 - r.overlooked)
}

// addMasked adds to a slow sender's edges those on which it sends as slowly, while others keep the receiver busy.
func (r *rank) addMasked(slow []pace, rate float64) []pace {
	if !slices.ContainsFunc(slow, func(p pace) bool { return p.edge.from == r }) {
		return slow
	}
	for _, e := range r.edges {
		p, timed := e.senderPace()
		if e.from == r && timed && p.middle <= rate && !slices.ContainsFunc(slow, func(known pace) bool { return known.edge == e }) {
			slow = append(slow, p)
		}
	}
	return slow
}

// commonEnd returns the rank at an end of the most edges. A sender goes before a receiver.
func commonEnd(slow []pace) (host *rank) {
	score := map[*rank]int{}
	for _, p := range slow {
		score[p.edge.from] += len(slow) + 2
		score[p.edge.to] += len(slow) + 1
	}
	for _, p := range slow {
		for _, r := range []*rank{p.edge.from, p.edge.to} {
			if score[r] > score[host] {
				host = r
			}
		}
	}
	return host
}

// slownessOf sums up a host's slow edges. usual is 0 if there is nothing to compare them with.
func slownessOf(host *rank, slow []pace, usual float64) *Slowness {
	s := &Slowness{Suspects: []packet.Addr{host.Addr}, Usual: usual}
	// What the host sends is the example, if that is slow.
	if i := slices.IndexFunc(slow, func(p pace) bool { return p.edge.from == host }); i > 0 {
		slow[0], slow[i] = slow[i], slow[0]
	}
	var out, in uint64
	var rates []float64
	for _, p := range slow {
		if p.edge.from == host {
			s.To, out = s.To+1, out+p.Bytes
		} else {
			s.From, in = s.From+1, in+p.Bytes
		}
		s.edges, rates, s.Span = append(s.edges, p.edge), append(rates, p.middle), max(s.Span, p.Span(), p.Pace.Time)
	}
	if peer := slow[0].edge.other(host); !slices.ContainsFunc(s.edges, func(e *edge) bool { return e.other(host) != peer }) {
		s.Suspects = append(s.Suspects, peer.Addr)
	}
	s.Example, s.Rate = slow[0].Pace.Typical, median(rates)
	seconds := min(float64(max(out, in))/s.Rate, s.Span.Seconds())
	if usual > 0 {
		seconds *= 1 - s.Rate/usual
	}
	s.Lost = time.Duration(seconds * float64(time.Second))
	return s
}

// throttled finds the senders whose packets leave far apart although ACKs come at once. That needs no peers, but
// if most other senders are no faster then it is simply the speed of this network. It skips ranks that are named already.
func (j *Job) throttled(edges []*edge, named map[*rank]bool) (found []*Slowness) {
	roundTrip := func(p pace) time.Duration { return new(j.setbacks()[p.Pair].roundTrips).Mean() }
	var timed, spaced []pace
	for _, e := range edges {
		paces := e.paces(1)
		if len(paces) == 0 {
			continue
		}
		p := paces[len(paces)-1]
		timed = append(timed, p)
		// Three in four, since the packets of a window that waits for its ACK come in bursts.
		apart := p.Pace.Apart >= fewestApart && 4*p.Pace.Apart >= 3*p.Pace.Packets
		if apart && !named[e.from] && !named[e.to] && roundTrip(p) > 0 && atOnce*roundTrip(p) <= p.Pace.Gap() {
			spaced = append(spaced, p)
		}
	}
	for tries := 0; len(spaced) > 0 && tries < maxSlow; tries++ {
		host := spaced[0].edge.from
		sends := func(p pace) bool { return p.edge.from == host }
		s := slownessOf(host, slices.DeleteFunc(slices.Clone(spaced), func(p pace) bool { return !sends(p) }), 0)
		s.RoundTrip, spaced = roundTrip(spaced[0]), slices.DeleteFunc(spaced, sends)
		var others []float64
		for _, p := range timed {
			if !sends(p) {
				others = append(others, p.middle)
			}
		}
		if len(others) == 0 || s.Rate <= slowShare*slowShare*median(others) {
			found = append(found, s)
		}
	}
	return found
}

// explained reports whether stalls, resends, congestion control or pause frames account for the slowness.
func (s *Slowness) explained(setbacks map[record.HostPair]setback) bool {
	// An adapter also lowers its rate after a loss, so the stalls themselves need be only a part of it.
	const stalledShare, resentShare = 10, 100
	background := []uint64{0}
	for _, e := range s.peers {
		background = append(background, setbacks[e.pair].congested)
	}
	return slices.ContainsFunc(s.edges, func(e *edge) bool {
		b, back := setbacks[e.pair], setbacks[e.pair.Reverse()] // the data of a READ answers the other's requests
		return stalledShare*(b.stalled+back.stalled) >= s.Lost || resentShare*b.resent > b.packets ||
			b.congested > lopsided*median(background) ||
			slices.ContainsFunc(e.views, func(v transferView) bool { return v.at.PauseFrames.Count > 0 })
	})
}
