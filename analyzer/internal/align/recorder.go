package align

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Limits, shared equally by all files. docs/several-captures.md states them.
const (
	// MaxRecords is the number of packets remembered, at 72 bytes each.
	MaxRecords = 1 << 18
	// MaxDirections is the number of ordered pairs of hosts.
	MaxDirections = 1 << 17

	// A file's share does not shrink below what is needed to relate it.
	minRecords, minDirections = 256, 256
	// firstRecords is allocated before a file proves to be large.
	firstRecords = 256
	// maxMACs is enough to recognise the link that a capture was taken on.
	maxMACs = 8
)

// direction is what one capture saw of the packets from one host to another.
// The counts are exact even when the records are a sample.
type direction struct {
	key      uint64
	src, dst packet.Addr

	packets              uint64
	rdma, connected, tcp uint64
	// cut counts RDMA packets that were captured too short to be recognised.
	cut uint64
	// outgoing is how many more packets the capture marks as sent than as received.
	outgoing int64

	// entries are the records in order of print. Only a Sketch has them.
	entries []entry
	kept    int32
	// prompted is set once a NAK or a READ request has come the other way.
	prompted bool
	// level says that one packet in 2^level is recorded.
	level uint8
}

// Recorder remembers the packets of one file: all while they fit its share of
// the limits, and then a sample that any other Recorder would pick as well.
// One goroutine owns it.
type Recorder struct {
	sketch         Sketch
	index          map[uint64]uint16
	recent         [4096]uint16 // spares most packets the look-up in index
	recordLimit    int
	directionLimit int
	// pairLevel says that one pair of hosts in 2^pairLevel is recorded.
	pairLevel int
}

// NewRecorder returns a Recorder for one of so many files.
func NewRecorder(files int) *Recorder {
	return &Recorder{
		sketch:         Sketch{first: math.MaxInt64, last: math.MinInt64, tick: int64(time.Second)},
		index:          map[uint64]uint16{},
		recordLimit:    max(MaxRecords/files, minRecords),
		directionLimit: min(max(MaxDirections/files, minDirections), math.MaxUint16),
	}
}

// Add takes the file's next packet, of any kind.
func (r *Recorder) Add(p *packet.Packet) {
	s := &r.sketch
	s.notice(p)
	src, dst := p.Src, p.Dst
	switch p.Kind {
	case packet.KindRDMA, packet.KindTCP, packet.KindICMP, packet.KindCut:
	case packet.KindNeighbor:
		n, ok := p.Neighbor()
		if !ok {
			return
		}
		src, dst = n.Sender, n.Target
		s.countNeighbor(n)
	default:
		return
	}
	key := keyOf(src, dst)
	at := &r.recent[key%uint64(len(r.recent))]
	if int(*at) >= len(s.directions) || s.directions[*at].key != key {
		index, ok := r.lookUp(key, src, dst)
		if !ok {
			s.overflow++
			return
		}
		*at = index
	}
	r.record(p, *at)
}

// lookUp finds or adds a direction. It fails at the limit.
func (r *Recorder) lookUp(key uint64, src, dst packet.Addr) (uint16, bool) {
	s := &r.sketch
	at, known := r.index[key]
	if known || len(s.directions) == r.directionLimit {
		return at, known
	}
	at = uint16(len(s.directions))
	r.index[key] = at
	if n := len(s.directions); n == cap(s.directions) {
		s.directions = slices.Grow(s.directions, n) // append grows by a quarter, which leaves more garbage
	}
	s.directions = append(s.directions, direction{key: key, src: src, dst: dst})
	r.samplePair(&s.directions[at])
	return at, true
}

func (r *Recorder) record(p *packet.Packet, at uint16) {
	s := &r.sketch
	d := &s.directions[at]
	var id identity
	switch p.Kind {
	case packet.KindRDMA:
		id.setRDMA(d.key, p)
	case packet.KindTCP:
		id.setTCP(d.key, p)
	case packet.KindCut:
		d.cut++
		return
	default:
		id.setBackground(d.key, p)
	}
	d.count(id.class, p)
	if id.class == classNAK || id.class == classRequest && p.Opcode.Operation() == bth.ReadRequest {
		if back, known := r.index[d.reverseKey()]; known {
			s.directions[back].prompted = true
		}
	}
	s.digest = mix(s.digest^id.print, uint64(p.ICRC)<<8|uint64(p.HopLimit))
	s.edges.add(d.key, &id, p)

	depth := id.depth(d.key)
	if depth >= d.level && len(s.records) == cap(s.records) {
		r.makeRoom()
	}
	if depth < d.level {
		return
	}
	d.kept++
	s.records = append(s.records, record{
		print: id.print, time: p.Time, frame: p.Frame, flow: id.flow, seq: id.seq, icrc: p.ICRC, turn: turnOf(&id, p),
		direction: at, prompted: d.prompted, srcPort: p.SrcPort, tag: tagOf(p), trafficClass: p.TrafficClass, hopLimit: p.HopLimit,
		depth: depth, class: id.class, crc: p.CRC, distinctive: id.distinctive,
	})
}

func (d *direction) count(c class, p *packet.Packet) {
	d.packets++
	switch {
	case c.isConnected():
		d.connected++
		d.rdma++
	case c.isRDMA():
		d.rdma++
	case c.isTCP():
		d.tcp++
	}
	switch {
	case p.Has(packet.Outgoing):
		d.outgoing++
	case p.Has(packet.Incoming):
		d.outgoing--
	}
}

// makeRoom grows the records or, at the limit, frees a quarter of them.
func (r *Recorder) makeRoom() {
	const growth = 8 // few steps leave little garbage
	s := &r.sketch
	if size := len(s.records); size < r.recordLimit {
		size = min(max(growth*size, firstRecords), r.recordLimit)
		s.records = append(make([]record, 0, size), s.records...)
		return
	}
	for target := r.recordLimit * 3 / 4; len(s.records) > target; {
		if !s.raiseLevels(target) {
			r.halvePairs()
		}
		s.dropUnsampled()
	}
}

// raiseLevels halves the sampling of the busiest directions until about target
// records remain. A quiet direction, as a failed one often is, stays whole.
// It fails if that would leave every direction too few to set a clock by.
func (s *Sketch) raiseLevels(target int) bool {
	const enough = 32
	for total := len(s.records); total > target; {
		var most int32
		for i := range s.directions {
			most = max(most, s.directions[i].kept)
		}
		if most <= enough {
			return false
		}
		for i := range s.directions {
			if d := &s.directions[i]; d.kept > most/2 {
				total -= int(d.kept - d.kept/2)
				d.kept /= 2
				d.level++
			}
		}
	}
	return true
}

// halvePairs gives up on half the pairs of hosts. In a job in which all talk to
// all, a few good samples relate the captures where many poor ones do not.
func (r *Recorder) halvePairs() {
	r.pairLevel++
	for i := range r.sketch.directions {
		r.samplePair(&r.sketch.directions[i])
	}
}

func (r *Recorder) samplePair(d *direction) {
	if bits.LeadingZeros64(d.key+d.reverseKey()) < r.pairLevel {
		d.level = math.MaxUint8
	}
}

func (s *Sketch) dropUnsampled() {
	s.records = slices.DeleteFunc(s.records, func(r record) bool { return r.depth < s.directions[r.direction].level })
	for i := range s.directions {
		s.directions[i].kept = 0
	}
	for i := range s.records {
		s.directions[s.records[i].direction].kept++
	}
}

// Sketch ends the recording. The Recorder must not be used again.
func (r *Recorder) Sketch() *Sketch {
	s := r.sketch
	*r = Recorder{}
	s.edges.seal()
	s.seal()
	return &s
}
