package analyzer

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// joined is what a [Connection] keeps of its records. There may be 250,000, so it is small.
type joined struct {
	// view is the record that shows most of the handshake. It decides which side is the client.
	view check.View
	// merged is set if there are several captures.
	merged *merged
}

// merged is a connection as all vantage points saw it.
type merged struct {
	placed *placement
	group  int
	// sides holds every record of what each side sent.
	sides [2][]half
}

// join yields each connection once, with its ID, in the order that they began. Several goroutines may range over it.
func (s *source) join() iter.Seq2[int, joined] {
	if s.placed != nil && len(s.vantages) > 1 {
		all := s.placed.connections()
		return func(yield func(int, joined) bool) {
			for i, j := range all {
				if !yield(i+1, j) {
					return
				}
			}
		}
	}
	return func(yield func(int, joined) bool) {
		id := 0
		for _, v := range s.vantages {
			for _, c := range v.Connections {
				if id += 1 + v.Forgotten[c.First.Frame]; !yield(id, joined{view: check.View{Connection: c, At: v}}) {
					return
				}
			}
		}
	}
}

func (p *placement) connections() []joined {
	var all []joined
	for group, vantages := range p.groups {
		if len(vantages) > 0 {
			all = append(all, p.match(group)...)
		}
	}
	slices.SortStableFunc(all, func(a, b joined) int { return cmp.Compare(p.clocks.Time(a.view.First), p.clocks.Time(b.view.First)) })
	return all
}

func (j *joined) clocks() check.Clocks {
	if j.merged == nil {
		return nil
	}
	return j.merged.placed.clocks
}

// halves returns every record of what one side sent.
func (j *joined) halves(r track.Role) []half {
	if j.merged == nil {
		return []half{{View: j.view, role: r}}
	}
	return j.merged.sides[r]
}

// views returns every record of the connection, in order of capture.
func (j *joined) views() []check.View {
	var views []check.View
	for _, h := range slices.Concat(j.halves(track.Client), j.halves(track.Server)) {
		if !slices.ContainsFunc(views, func(v check.View) bool { return v.At == h.At }) {
			views = append(views, h.View)
		}
	}
	slices.SortFunc(views, func(a, b check.View) int { return cmp.Compare(a.First.Frame, b.First.Frame) })
	return views
}

// span returns the times of the first and the last packet in any capture, on the report's clock.
func (j *joined) span() (start, end int64) {
	clocks := j.clocks()
	start, end = clocks.Time(j.view.First), clocks.Time(j.view.Last)
	if j.merged != nil {
		for _, side := range j.merged.sides {
			for _, h := range side {
				start, end = min(start, clocks.Time(h.First)), max(end, clocks.Time(h.Last))
			}
		}
	}
	return start, end
}

func (j *joined) subject() check.Subject {
	s := check.SeenOnce(j.view)
	m := j.merged
	if m == nil {
		return s
	}
	s.Clocks, s.Accompanied = m.placed.clocks, len(m.placed.groups[m.group]) > 1
	for _, r := range track.Roles {
		crossing := m.placed.crossing(m.group, j.view.Sides[r].Addr, j.view.Sides[r.Peer()].Addr)
		if v := m.witness(r, crossing); v.Connection != nil {
			s.From[r] = v
		}
		if crossing != nil {
			s.Far[r] = check.Far{Crossing: crossing, Sent: m.viewAt(r, crossing.NearAt), Received: m.viewAt(r, crossing.FarAt)}
		}
	}
	return s
}

// viewAt returns one vantage point's fullest record of what a side sent, or none.
func (m *merged) viewAt(r track.Role, at *track.Snapshot) (view check.View) {
	for _, h := range m.sides[r] {
		if v := h.as(r); h.At == at && v.Connection != nil && (view.Connection == nil || v.Sides[r].Packets > view.Sides[r].Packets) {
			view = v
		}
	}
	return view
}

// witness returns the record by which a side's requests are judged. That is the
// one nearest to it, which shows what it heard, unless another saw what that one could not.
func (m *merged) witness(r track.Role, crossing *check.Crossing) (best check.View) {
	if crossing != nil {
		best = m.viewAt(r, crossing.NearAt)
	}
	nearest := best.Connection != nil
	for _, h := range m.sides[r] {
		v := h.as(r)
		switch {
		case v.Connection == nil:
		case best.Connection == nil, m.showsMore(v, best, r):
			best = v
		case !nearest && !m.showsMore(best, v, r) && v.Sides[r].Packets > best.Sides[r].Packets:
			best = v
		}
	}
	return best
}

// showsMore reports whether v holds something of a side's requests that the other record missed.
func (m *merged) showsMore(v, other check.View, r track.Role) bool {
	own, theirs := v.Sides[r].Requests, other.Sides[r].Requests
	trouble, theirTrouble := gravity(v, r), gravity(other, r)
	switch {
	case trouble == refused && theirTrouble < stuck:
		return true // a sniffer can miss the one NAK; had the sender missed it, it would have resent
	case trouble == stuck && theirTrouble == stuck && heardMore(own.Trouble.Open, theirs.Trouble.Open):
		return true
	case m.outlasts(v, other.At):
		return trouble > theirTrouble || trouble == theirTrouble && own.Packets > 2*theirs.Packets
	}
	return theirTrouble == untroubled && own.Answers > 0 && theirs.Answers == 0
}

// heardMore reports whether an episode has the NAKs that explain it, where another record of it lacks some.
func heardMore(e, other *track.Episode) bool {
	switch {
	case e == nil || other == nil:
		return false
	case e.RNRs > 0:
		return other.RNRs > 0 && e.Unanswered < other.Unanswered && other.Unanswered > 1
	}
	// A receiver sends one NAK for a gap. If it answers every round, it is the answers that go missing.
	return e.NAKs > 0 && other.NAKs == 0 && e.Unanswered > 1
}

// outlasts reports whether a record goes on while another vantage point was not capturing.
func (m *merged) outlasts(v check.View, other *track.Snapshot) bool {
	clocks := m.placed.clocks
	first, last := other.Files[0].First, other.Files[len(other.Files)-1].Last
	slack := int64(clocks.Uncertainty(v.First, first) + transit)
	return clocks.Time(v.First) < clocks.Time(first)-slack || clocks.Time(v.Last) > clocks.Time(last)+slack
}

// How bad the worst is that a record shows.
const (
	untroubled = iota
	slowed
	stuck
	refused
)

func gravity(v check.View, r track.Role) int {
	if s := v.Stream; s != nil {
		switch t := s.Sides[r].Trouble; {
		case s.Termination != nil:
			return refused
		case t.Open != nil:
			return stuck
		case t.Lost.Count > 0 || t.Shut.Count > 0:
			return slowed
		}
		return untroubled
	}
	switch t := v.Sides[r].Requests.Trouble; {
	case t.Refusal != nil:
		return refused
	case t.Open != nil && t.Open.Rounds > 1, t.Stray.Repeats > 0:
		return stuck
	case t.Open != nil || t.Resent > 0:
		return slowed
	}
	return untroubled
}
