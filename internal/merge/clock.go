package merge

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// clocks returns how far each report's clock is ahead of the first that it can be tied to, and the
// most reports that are tied together. Two are tied by a connection whose first packet both hold.
func clocks(reports int, connections []*joined) (ahead []time.Duration, tied int) {
	samples := make([]map[int][]time.Duration, reports)
	for i := range samples {
		samples[i] = map[int][]time.Duration{}
	}
	for _, j := range connections {
		a := j.sightings[0]
		for _, b := range j.sightings[1:] {
			if beginAlike(a, b) {
				samples[a.report][b.report] = append(samples[a.report][b.report], b.Start.Sub(a.Start))
				samples[b.report][a.report] = append(samples[b.report][a.report], a.Start.Sub(b.Start))
			}
		}
	}
	ahead, placed := make([]time.Duration, reports), make([]bool, reports)
	for first := range reports {
		if placed[first] {
			continue
		}
		placed[first] = true
		group := []int{first}
		for i := 0; i < len(group); i++ {
			from := group[i]
			for _, to := range slices.Sorted(maps.Keys(samples[from])) {
				if offsets := samples[from][to]; !placed[to] {
					slices.Sort(offsets)
					ahead[to], placed[to], group = ahead[from]+offsets[len(offsets)/2], true, append(group, to)
				}
			}
		}
		tied = max(tied, len(group))
	}
	return ahead, tied
}

// beginAlike reports whether two sightings begin with the same packet, and not with two copies of it.
func beginAlike(a, b *sighting) bool {
	if a.Pairing == analyzer.PairingHandshake && b.Pairing == analyzer.PairingHandshake {
		return !a.setUpSlowly() && !b.setUpSlowly()
	}
	return cmp.Or(a.psn[0], a.psn[1]) != 0 && a.psn[a.side(0)] == b.psn[b.side(0)] && a.psn[a.side(1)] == b.psn[b.side(1)] && sameCounts(a, b)
}

func (s *sighting) setUpSlowly() bool {
	return slices.ContainsFunc(s.TimeLost, func(t analyzer.TimeLost) bool { return t.Cause == "set-up" })
}

// sameCounts reports whether two sightings hold as many packets, each way.
func sameCounts(a, b *sighting) bool {
	for side := range 2 {
		x, y := &a.Directions[a.side(side)], &b.Directions[b.side(side)]
		if x.Packets != y.Packets || x.Resent != y.Resent {
			return false
		}
	}
	return true
}
