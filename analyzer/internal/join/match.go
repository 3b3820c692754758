package join

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Vantage points agree on flows, but need not on which two make a connection:
// one may lack the handshake, or have guessed otherwise. So records are taken
// apart into flows, the flows are matched, and the surest pairing of each wins.

// Transit is more than a packet takes from one capture to another, on any path that RDMA is used on.
const Transit = 100 * time.Millisecond

// Half is what one side of one record sent.
type Half struct {
	View
	Role record.Role
}

// as returns the record with the half's sender in the given role, or none if that cannot be.
func (h Half) as(r record.Role) View {
	switch {
	case h.Role == r:
		return h.View
	case h.Handshake != nil || h.Stream != nil:
		return View{}
	}
	turned := *h.Connection
	turned.Sides[0], turned.Sides[1], turned.Trail = turned.Sides[1], turned.Sides[0], nil
	return View{Connection: &turned, At: h.At}
}

// flowKey names what one side sends. Like align, it leaves out the tunnel.
type flowKey struct {
	src, dst packet.Addr
	qp       ib.QPN
	ports    [2]uint16 // on iWARP
}

func flowKeyOf(c *record.Connection, r record.Role) flowKey {
	from, to := &c.Sides[r], &c.Sides[r.Peer()]
	if c.Stream != nil {
		return flowKey{src: from.Addr, dst: to.Addr, ports: [2]uint16{from.Port, to.Port}}
	}
	return flowKey{src: from.Addr, dst: to.Addr, qp: to.QP}
}

// isNamed reports whether a record says enough of a side's flow to find it in another.
func isNamed(c *record.Connection, r record.Role) bool {
	return c.Stream != nil || c.Sides[r.Peer()].QP != 0
}

// flow is one life of one flow key, in every record that has it.
type flow struct {
	halves []Half
	end    int64 // on the report's clock
	// earlier is the life before this one.
	earlier *flow
	owner   *assembly
	role    record.Role // within the owner
}

type entry struct {
	View
	flows [2]*flow // nil where not named
}

// assembly is a connection being put together.
type assembly struct {
	merged
	flows [2]*flow
}

// match returns the connections of a group of vantage points.
func (p *Placement) match(group int) []Connection {
	records := p.recordsOf(group)
	p.matchFlows(records)
	slices.SortStableFunc(records, func(a, b entry) int { return compareRecords(b.View, a.View) })
	all := make([]Connection, 0, len(records)/min(len(p.Groups[group]), 2))
	begin := func(r *entry) *assembly {
		a := &assembly{merged: merged{placed: p, group: group}}
		all = append(all, Connection{view: r.View, merged: &a.merged})
		return a
	}
	for i := range records {
		records[i].assemble(begin)
	}
	for i := range records {
		records[i].attachRest(begin)
	}
	for i := range all {
		all[i].nameClient()
	}
	return all
}

// nameClient makes the side that spoke first in any capture the client, where no handshake says who is.
func (c *Connection) nameClient() {
	first := [2]int64{math.MaxInt64, math.MaxInt64}
	for r, halves := range c.merged.sides {
		for _, h := range halves {
			if h.Handshake != nil || h.Stream != nil {
				return
			}
			if requests := h.Sides[h.Role].Requests; requests.Packets > 0 {
				first[r] = min(first[r], c.Clocks().Time(requests.First))
			}
		}
	}
	if sides := &c.merged.sides; first[record.Server] < first[record.Client] {
		sides[0], sides[1] = sides[1], sides[0]
		c.view = Half{c.view, record.Server}.as(record.Client)
	}
}

func (p *Placement) recordsOf(group int) []entry {
	size := 0
	for _, v := range p.Groups[group] {
		size += len(p.Vantages[v].Connections)
	}
	records := make([]entry, 0, size)
	for _, v := range p.Groups[group] {
		for _, c := range p.Vantages[v].Connections {
			records = append(records, entry{View: View{Connection: c, At: p.Vantages[v]}})
		}
	}
	slices.SortStableFunc(records, func(a, b entry) int { return cmp.Compare(p.Clocks.Time(a.First), p.Clocks.Time(b.First)) })
	return records
}

// compareRecords orders records by how well they know their connection.
func compareRecords(a, b View) int {
	if order := cmp.Or(cmp.Compare(setbackOf(a), setbackOf(b)), cmp.Compare(repeatedREPs(a), repeatedREPs(b)),
		cmp.Compare(stepsSeen(a), stepsSeen(b)), cmp.Compare(a.Pairing, b.Pairing)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(attempts(a), attempts(b)), cmp.Compare(a.Packets(), b.Packets()), cmp.Compare(a.Duration(), b.Duration()))
}

// setback is trouble in a handshake that a record with more of its steps may not show.
type setback uint8

const (
	smooth      setback = iota
	delayed             // the REQ was repeated or put off, and the connection came about
	unheard             // the REP was repeated
	unconfirmed         // it was repeated, and nothing followed
)

func setbackOf(v View) setback {
	h := v.Handshake
	if h == nil {
		return smooth
	}
	established := h.Saw(record.RTU) || v.Sides[record.Client].Packets+v.Sides[record.Server].Packets > 0
	switch {
	case repeatedREPs(v) > 0 && !established:
		return unconfirmed
	case repeatedREPs(v) > 0:
		return unheard
	case established && (h.Saw(record.MRA) || h.Copies(record.REQ).Count > 1):
		return delayed
	}
	return smooth
}

// repeatedREPs counts the server's signs that the handshake is not complete, whatever else a record shows.
func repeatedREPs(v View) int {
	if v.Handshake == nil {
		return 0
	}
	return max(v.Handshake.Copies(record.REP).Count-1, 0)
}

func stepsSeen(v View) (n int) {
	count := func(seen bool) {
		if seen {
			n++
		}
	}
	if s := v.Stream; s != nil {
		for _, seen := range []bool{s.SYN.Count > 0, s.SYNACK.Count > 0, s.Request != nil, s.Reply != nil, s.Termination != nil, s.Close.Seen()} {
			count(seen)
		}
	}
	for step := record.REQ; v.Handshake != nil && step <= record.DREP; step++ {
		count(v.Handshake.Saw(step))
	}
	return n
}

// attempts counts the packets of the handshake, of which the sender's capture has most.
func attempts(v View) uint64 {
	return v.Packets() - v.Sides[record.Client].Packets - v.Sides[record.Server].Packets
}

// matchFlows gives each side of each record its flow. The records are in order of time.
func (p *Placement) matchFlows(records []entry) {
	// Hashes take a third of the room of the keys, and under a random seed none collide.
	latest, seed := make(map[uint64]*flow, len(records)), maphash.MakeSeed()
	add := func(r *entry, role record.Role) {
		key := maphash.Comparable(seed, flowKeyOf(r.Connection, role))
		f := p.findFlow(latest[key], Half{r.View, role})
		if f == nil {
			f = &flow{halves: make([]Half, 0, 2), earlier: latest[key]}
			latest[key] = f
		}
		p.enter(r, role, f)
	}
	for i := range records {
		for _, role := range record.Roles {
			if isNamed(records[i].Connection, role) {
				add(&records[i], role)
			}
		}
	}
	for i := range records {
		r := &records[i]
		if r.flows != [2]*flow{} {
			continue
		}
		twin := p.findTwin(records, i)
		if twin == nil {
			add(r, record.Client)
			continue
		}
		for _, role := range record.Roles {
			if f := twin.flows[role]; f != nil {
				p.enter(r, role, f)
			}
		}
	}
}

func (p *Placement) enter(r *entry, role record.Role, f *flow) {
	f.halves, f.end = append(f.halves, Half{r.View, role}), max(f.end, p.Clocks.Time(r.Last))
	r.flows[role] = f
}

// findTwin returns, for a record of CM messages that name no QP, such as a lone
// REJ, another vantage point's record of the same hosts at the same time.
func (p *Placement) findTwin(records []entry, index int) (twin *entry) {
	const reach = 64 // records either way
	r := &records[index]
	apart := func(other *entry) time.Duration {
		return time.Duration(p.Clocks.Time(other.Last) - p.Clocks.Time(r.Last)).Abs()
	}
	for i := max(index-reach, 0); i < min(index+reach, len(records)); i++ {
		other := &records[i]
		named := isNamed(other.Connection, record.Client) || isNamed(other.Connection, record.Server)
		sameHosts := other.Sides[0].Addr == r.Sides[0].Addr && other.Sides[1].Addr == r.Sides[1].Addr
		if named && sameHosts && other.At != r.At && other.Handshake != nil && apart(other) <= Transit && (twin == nil || apart(other) < apart(twin)) {
			twin = other
		}
	}
	return twin
}

// findFlow picks among the latest lives of a QP number the one that a record is of, or none.
func (p *Placement) findFlow(latest *flow, h Half) (best *flow) {
	const lives = 8 // more than can begin while the clocks are in doubt
	start := p.Clocks.Time(h.First)
	for f, n := latest, 0; f != nil && n < lives; f, n = f.earlier, n+1 {
		other := f.halves[0]
		doubt := int64(p.Clocks.Uncertainty(h.First, other.First))
		sameVantage := slices.ContainsFunc(f.halves, func(o Half) bool { return o.At == h.At })
		switch {
		case differentHandshakes(h.Handshake, other.Handshake):
		case sameVantage:
			// This vantage point took for a new connection what another saw go on.
			if best == nil && start < f.end-doubt-int64(Transit) {
				best = f
			}
		case start <= f.end+doubt+int64(Transit):
			best = f // the earliest that this vantage point has not matched yet
		case best == nil && f == latest && continues(h, other):
			best = f
		}
	}
	return best
}

func differentHandshakes(a, b *record.Handshake) bool {
	return a != nil && b != nil && a.Offer.Known && b.Offer.Known && a.Offer.PSN != b.Offer.PSN
}

// continues reports whether a record may be the rest of one that another vantage point saw earlier.
func continues(later, earlier Half) bool {
	opens := later.Handshake != nil && later.Handshake.Saw(record.REQ) || later.Stream != nil && later.Stream.SYN.Count > 0
	return !opens && !earlier.Closed().Seen()
}

// assemble makes the record's flows a connection, as far as surer records have left them free.
func (r *entry) assemble(begin func(*entry) *assembly) {
	if r.owner() == nil {
		a := begin(r)
		for _, role := range record.Roles {
			a.take(r.flows[role], role)
		}
		return
	}
	for _, role := range record.Roles {
		if f, other := r.flows[role], r.flows[role.Peer()]; f != nil && f.owner == nil && other.owner.flows[other.role.Peer()] == nil {
			other.owner.take(f, other.role.Peer())
		}
	}
}

// owner returns one of the record's flows that has a connection, or nil.
func (r *entry) owner() *flow {
	for _, f := range r.flows {
		if f != nil && f.owner != nil {
			return f
		}
	}
	return nil
}

func (a *assembly) take(f *flow, role record.Role) {
	if f != nil {
		a.flows[role], f.owner, f.role = f, a, role
		a.sides[role] = append(f.halves, a.sides[role]...)
	}
}

// attachRest places the record's sides that found no connection, so that no packet is left
// out. Requests make a connection of their own, and anything else goes with the other side.
func (r *entry) attachRest(begin func(*entry) *assembly) {
	owned := r.owner()
	for _, role := range record.Roles {
		switch f := r.flows[role]; {
		case f != nil && f.owner != nil:
		case f != nil && r.Sides[role].Requests.Packets > 0:
			begin(r).take(f, role)
		default:
			side := &owned.owner.sides[owned.role.Peer()]
			*side = append(slices.Clip(*side), Half{r.View, role})
		}
	}
}
