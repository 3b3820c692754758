package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

const (
	// SMPs have no flow control, so a busy node drops a few. leastResent is more than OpenSM
	// keeps in flight, and leastLoss is the share of a cable's requests beyond which it is a fault.
	leastResent = 5
	leastLoss   = 0.02
	// standsOut and beatsRival are logarithms of odds: 1,000 to 1 against loss that is the
	// same everywhere, and 20 to 1 against the next best cable.
	standsOut, beatsRival = 6.9, 3.0
	// maxLosses bounds the cables that are blamed.
	maxLosses = 32
)

// Loss is a cable that the routes of resent requests have in common.
type Loss struct {
	// Exit is the end by which they entered it.
	Exit *record.Port
	// Resent has the first copies of those that were answered only after being sent again.
	Resent record.Copies
	// Asked counts the answered requests that crossed it. The next two are of those that did not.
	Asked, OthersResent, OthersAsked int
	// Rival is a cable that would explain them almost as well, or nil.
	Rival *record.Port
	// Beyond is set if some of them only passed through the node at its far end.
	Beyond bool

	fit float64
}

// logLikelihood is that of so many resends, if all the requests ran the same risk.
func logLikelihood(resent, asked int) float64 {
	if resent <= 0 || resent >= asked {
		return 0
	}
	share := float64(resent) / float64(asked)
	return float64(resent)*math.Log(share) + float64(asked-resent)*math.Log(1-share)
}

// findLosses blames the cable that best divides the resent requests from the others, and does the same with those that remain.
// The result is by the near ends of the cables.
func findLosses(s *record.Subnet) map[*record.Port]*Loss {
	t, losses, routes := &s.Topology, map[*record.Port]*Loss{}, slices.Sorted(maps.Keys(s.Resent))
	for len(routes) > 0 && len(losses) < maxLosses {
		suspects := rankLosses(s, routes)
		if len(suspects) == 0 {
			break
		}
		best := suspects[0]
		if len(suspects) > 1 && best.fit-suspects[1].fit < beatsRival {
			best.Rival = suspects[1].Exit
		}
		losses[nearEnd(best.Exit)] = best
		routes = slices.DeleteFunc(routes, func(r record.Route) bool { return slices.Contains(slices.Collect(t.Exits(string(r))), best.Exit) })
	}
	return losses
}

// rankLosses returns the cables that could have lost the requests of some routes, the likeliest first.
func rankLosses(s *record.Subnet, routes []record.Route) (suspects []*Loss) {
	t, byExit, resent, asked := &s.Topology, map[*record.Port]*Loss{}, 0, 0
	if t.Local == nil {
		return nil
	}
	for _, p := range t.Local.Ports {
		asked += p.Sent.Answered.Count
	}
	for _, route := range routes {
		hops := 0
		for exit := range t.Exits(string(route)) {
			l := byExit[exit]
			if l == nil {
				l = &Loss{Exit: exit, Asked: exit.Sent.Answered.Count}
				byExit[exit], suspects = l, append(suspects, l)
			}
			hops++
			l.Resent, l.Beyond = l.Resent.Joined(s.Resent[route]), l.Beyond || hops < len(route)
		}
		resent += s.Resent[route].Count
	}
	suspects = slices.DeleteFunc(suspects, func(l *Loss) bool {
		n := l.Resent.Count
		l.OthersResent, l.OthersAsked = resent-n, max(asked-l.Asked, 0)
		l.fit = logLikelihood(n, l.Asked) + logLikelihood(l.OthersResent, l.OthersAsked) - logLikelihood(resent, asked)
		oneBurst := l.Resent.Last.Since(l.Resent.First) < Noticeable
		worse := n*l.OthersAsked > l.OthersResent*l.Asked && l.fit >= standsOut
		return n < leastResent || float64(n) < leastLoss*float64(l.Asked) || oneBurst || !worse && l.Exit.Node != t.Local
	})
	slices.SortStableFunc(suspects, func(a, b *Loss) int { return cmp.Compare(b.fit, a.fit) })
	return suspects
}

// LosesMADs is whether the cable is the one that resent requests have in common.
func (c *Case) LosesMADs() (*Loss, Fact) {
	loss := c.fabric().losses[c.Site.Port]
	return loss, Is(loss != nil)
}

// CableAlone is whether nothing else would explain the loss: another cable, a busy node, or a manager that waits too little.
func (l *Loss) CableAlone() Fact {
	return Proven(l.Rival == nil && l.Beyond && l.fit >= standsOut, NotOnWire)
}

// crossesLoss reports whether a request's route has a cable that loses them.
func (f *fabric) crossesLoss(q *record.MADRequest) bool {
	if q.Routing == record.RoutedOutward {
		for exit := range f.Exits(q.Path) {
			if f.losses[nearEnd(exit)] != nil {
				return true
			}
		}
	}
	return false
}
