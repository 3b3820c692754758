package collective

import (
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	mtu = 4096
	us  = time.Microsecond
)

// bench is a tracker with a clock.
type bench struct {
	Tracker
	now record.Moment
}

// sender is one QP.
type sender struct {
	*bench
	hosts     record.HostPair
	way, back Pair
	sample    record.Sample
	missed    int
}

func (b *bench) sender(from, to uint64) *sender {
	return &sender{bench: b, hosts: record.HostPair{Src: packet.Addr{Lo: from}, Dst: packet.Addr{Lo: to}}}
}

// write sends a WRITE of so many packets, a microsecond apart. The capture misses those that are listed.
func (s *sender) write(packets int, missed ...int) {
	for i := range packets {
		op := bth.WriteMiddle
		switch i {
		case 0:
			op = bth.WriteFirst
		case packets - 1:
			op = bth.WriteLast
		}
		s.now.Frame, s.now.Time = s.now.Frame+1, s.now.Time+int64(us)
		if slices.Contains(missed, i) {
			s.missed++
			continue
		}
		previous := s.sample.Time
		s.sample = record.Sample{Moment: s.now, Opcode: bth.Opcode(op), PSN: s.sample.PSN.Add(1 + s.missed), Payload: mtu, Length: uint32(packets * mtu)}
		s.Add(&s.hosts, &s.way, &s.back, Packet{&s.sample, ib.QPN(s.hosts.Dst.Lo), s.missed, previous})
		s.missed = 0
	}
}

// ofThree returns a sender at a vantage point that has seen enough hosts for a job.
func ofThree() *sender {
	b := new(bench)
	b.sender(2, 3).write(2 * busy)
	s := b.sender(1, 2)
	s.write(2 * busy)
	return s
}

func (s *sender) lulls() []record.Lull {
	c, _ := s.Snapshot()
	return c.Lulls[s.hosts.From()]
}

func TestPaceLeavesOutWaitsAndCountsWhatWasMissed(t *testing.T) {
	s := ofThree()
	for range 10 {
		s.now.Time += int64(time.Millisecond)
		s.write(10, 2, 3, 7)
	}
	c, _ := s.Snapshot()
	pace := c.Transfers[1].Pace
	if pace.Stretches != 11 || pace.Gap() != us || pace.Sender.Bytes != pace.Packets*mtu {
		t.Errorf("got %d stretches of %d packets and %d bytes, %v apart", pace.Stretches, pace.Packets, pace.Sender.Bytes, pace.Gap())
	}
}

func TestShortLullsDoNotPushOutALongOne(t *testing.T) {
	s := ofThree()
	s.now.Time += int64(time.Second)
	for range 10 * lullsPerClass {
		s.write(2)
		s.now.Time += int64(50 * us)
	}
	lulls := s.lulls()
	if len(lulls) != lullsPerClass+1 || !slices.ContainsFunc(lulls, func(l record.Lull) bool { return l.Until.Time-l.From > int64(time.Second) }) {
		t.Errorf("got %d lulls, or not the long one", len(lulls))
	}
}

func TestAMissedMessageIsNoLull(t *testing.T) {
	s := ofThree()
	s.write(4)
	s.now.Time += int64(time.Millisecond)
	s.write(4, 0, 1, 2, 3)
	if s.write(4); len(s.lulls()) != 0 {
		t.Errorf("got %+v", s.lulls())
	}
}

func TestAMessageThatWasMissedOnItsWayInCastsDoubt(t *testing.T) {
	s := ofThree()
	peer := s.sender(3, 1)
	peer.write(2 * busy)
	s.now.Time += int64(time.Millisecond)
	peer.write(4)
	s.write(4)
	peer.write(4)
	s.now.Time += int64(time.Millisecond)
	peer.write(4, 0, 1, 2, 3)
	s.write(4)
	peer.write(4)
	if lulls := s.lulls(); len(lulls) != 2 || lulls[0].Doubtful || !lulls[1].Doubtful {
		t.Errorf("want only the second of two lulls in doubt; got %+v", lulls)
	}
}

func TestTooManyHostsLeaveNothingToJudge(t *testing.T) {
	b := new(bench)
	for host := range uint64(MaxHosts) {
		b.sender(1, 2+host).write(2 * busy)
	}
	if c, eviction := b.Snapshot(); len(c.Transfers) > 0 || len(b.hosts) > MaxHosts || eviction.Count != 1 || eviction.Limit != MaxHosts {
		t.Errorf("got %d transfers, %d hosts and %+v", len(c.Transfers), len(b.hosts), eviction)
	}
}

func BenchmarkAdd(b *testing.B) {
	const packets = 64
	s := ofThree()
	for b.Loop() {
		s.write(packets)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*packets), "ns/packet")
}
