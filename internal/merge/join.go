package merge

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

const (
	// maxSkew is how far apart two sightings of one connection may lie, if no PSN shows them to be one.
	maxSkew = 2 * time.Minute
	// maxLives is how many earlier uses of a QP are searched, and maxSightings how many reports may share a connection.
	maxLives     = 16
	maxSightings = 16
)

// sighting is a connection as one report has it.
type sighting struct {
	*connection
	report int
	joined *joined
	// flipped is set if its client is the server of the first sighting.
	flipped bool
	// psn is the first of the client and of the server, or 0.
	psn      [2]uint32
	findings []*claim
}

// joined is one connection, in every report that has it.
type joined struct {
	sightings []*sighting
	id        int
}

// flow names one end of a connection. Two sightings have one in common, even if each lacks the other end's QP.
type flow struct {
	address, peer string
	qp            uint32
	port          uint16 // only without a QP
	psn           uint32
}

func (s *sighting) ends() [2]analyzer.Endpoint { return [2]analyzer.Endpoint{s.Client, s.Server} }

// side returns which of the sighting's directions is that side of the joined connection.
func (s *sighting) side(side int) int {
	if s.flipped {
		return 1 - side
	}
	return side
}

// flows returns a sighting's flows: first with their first PSN, which tells the uses of a QP apart, then without.
func (s *sighting) flows() []flow {
	exact, loose := make([]flow, 0, 4), make([]flow, 0, 2)
	for side, end := range s.ends() {
		f := flow{address: end.Address, peer: s.ends()[1-side].Address, qp: end.QP}
		if f.qp == 0 && side == 0 {
			f.port = end.Port // A server's port would be that of all its connections.
		}
		if f.qp == 0 && f.port == 0 {
			continue
		}
		loose = append(loose, f)
		if f.psn = s.psn[side]; f.psn != 0 {
			exact = append(exact, f)
		}
	}
	return append(exact, loose...)
}

// firstPSNs prefers what the handshake declared, which no capture can have missed the start of.
func firstPSNs(c *connection) [2]uint32 {
	psn := [2]uint32{c.Directions[0].FirstPSN, c.Directions[1].FirstPSN}
	for _, p := range c.Parameters {
		if p.Name != "first PSN" {
			continue
		}
		if declared, err := strconv.ParseUint(p.Declared, 0, 24); err == nil {
			for side, name := range [...]string{"client", "server"} {
				if p.Side == name || p.Side == "both" {
					psn[side] = uint32(declared)
				}
			}
		}
	}
	return psn
}

// join returns the sightings of each report, and the connections that they are of.
func join(reports []*Saved) (byReport [][]sighting, all []*joined) {
	var inOrder []*sighting
	for i, r := range reports {
		sightings := make([]sighting, len(r.Connections))
		for j := range sightings {
			sightings[j] = sighting{connection: &r.Connections[j], report: i, psn: firstPSNs(&r.Connections[j])}
			inOrder = append(inOrder, &sightings[j])
		}
		byReport = append(byReport, sightings)
	}
	slices.SortStableFunc(inOrder, func(a, b *sighting) int { return a.Start.Compare(b.Start) })
	lives := map[flow][]*joined{}
	for _, s := range inOrder {
		flows := s.flows()
		for i := 0; i < len(flows) && s.joined == nil; i++ {
			s.joinLatest(lives[flows[i]], flows[i].psn != 0)
		}
		if s.joined == nil {
			s.joined = &joined{}
			all = append(all, s.joined)
		}
		s.joined.sightings = append(s.joined.sightings, s)
		for _, f := range flows {
			if earlier := lives[f]; len(earlier) == 0 || earlier[len(earlier)-1] != s.joined {
				lives[f] = append(earlier, s.joined)
			}
		}
	}
	return byReport, all
}

// joinLatest joins the latest life of a flow that nothing speaks against. With the same PSN, time does not.
func (s *sighting) joinLatest(lives []*joined, samePSN bool) {
	for _, j := range slices.Backward(lives[max(0, len(lives)-maxLives):]) {
		if len(j.sightings) >= maxSightings || !samePSN && s.Start.Sub(j.sightings[0].End) > maxSkew {
			continue
		}
		for _, s.flipped = range [...]bool{false, true} {
			if !slices.ContainsFunc(j.sightings, s.contradicts) {
				s.joined = j
				return
			}
		}
	}
	s.flipped = false
}

func (s *sighting) contradicts(other *sighting) bool {
	declared := s.Pairing == analyzer.PairingHandshake && other.Pairing == analyzer.PairingHandshake
	if s.report == other.report || declared && (s.flipped != other.flipped || differ(s.psn[0], other.psn[0])) {
		return true
	}
	for side := range 2 {
		a, b := s.ends()[s.side(side)], other.ends()[other.side(side)]
		if a.Address != b.Address || differ(a.QP, b.QP) || differ(a.Port, b.Port) {
			return true
		}
	}
	return false
}

// differ reports whether two values are known and not the same.
func differ[N uint16 | uint32](a, b N) bool { return a != 0 && b != 0 && a != b }

// lead is the sighting that knows most: that of the worst finding that stands, or else of most packets.
func (j *joined) lead() *sighting {
	weight := func(s *sighting) (worst int) {
		for _, c := range s.findings {
			worst = max(worst, c.Severity.Rank())
		}
		return worst
	}
	return slices.MaxFunc(j.sightings, func(a, b *sighting) int {
		return cmp.Or(weight(a)-weight(b), a.gravity()-b.gravity(), cmp.Compare(a.Packets, b.Packets))
	})
}

// gravity orders verdicts. To have seen too little says nothing against a sighting that saw enough.
func (s *sighting) gravity() int {
	if s.Verdict == analyzer.VerdictUnknown && s.Cause == "" {
		return -1
	}
	return s.Verdict.Rank()
}

// connection is the lead's, with the worst verdict and what the others add to its ends.
func (j *joined) connection() analyzer.Connection {
	lead := j.lead()
	c, detail, filters := lead.Connection, lead.Detail, lead.filters()
	c.ID, c.Verdict = j.id, slices.MaxFunc(j.sightings, func(a, b *sighting) int { return a.gravity() - b.gravity() }).Verdict
	ends := [2]*analyzer.Endpoint{&c.Client, &c.Server}
	for _, s := range j.sightings {
		if s == lead {
			continue
		}
		for side := range 2 {
			end, other := ends[lead.side(side)], s.ends()[s.side(side)]
			end.QP, end.Port = cmp.Or(end.QP, other.QP), cmp.Or(end.Port, other.Port)
		}
		if s.Start.Before(c.Start) {
			c.Start = s.Start
		}
		if s.End.After(c.End) {
			c.End = s.End
		}
		c.Service, detail.Captures = cmp.Or(c.Service, s.Service), append(detail.Captures, s.Captures...)
		filters = append(filters, s.filters()...)
	}
	if len(filters) > 1 {
		detail.WiresharkFilters = filters
	}
	c.SetDetail(detail)
	return c
}

// filters has one for each capture of the sighting. A report may have saved only the first.
func (s *sighting) filters() []string {
	filters := make([]string, len(s.Captures))
	if copy(filters, s.WiresharkFilters) == 0 && len(filters) > 0 {
		filters[0] = s.WiresharkFilter
	}
	return filters
}
