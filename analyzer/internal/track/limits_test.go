package track_test

import (
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ethernet"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/ledger"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/rc"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/subnet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func wantEviction(t *testing.T, r *analyzer.Report, table string, limit int) uint64 {
	t.Helper()
	i := slices.IndexFunc(r.Evictions, func(e analyzer.Eviction) bool { return e.Table == table && e.Limit == limit })
	if i < 0 {
		t.Fatalf("the report does not say that %s passed %d: %v", table, limit, r.Evictions)
	}
	return r.Evictions[i].Count
}

func TestFinishedConnectionsAreEvictedHealthyFirst(t *testing.T) {
	const limit, n, denied = 400, ledger.TimeWait + 900, 3
	w := dialogue.New(dialogue.RoCEv2)
	for id := 1; id <= n; id++ {
		c, s := w.Pair(w.Host(1), w.Host(2))
		c.Port = uint16(id)
		if c.Connect(); id == denied {
			s.NAK(c.Write(8), bth.NAKRemoteAccess)
		}
		c.Disconnect()
	}
	r := analyzeWith(analyzer.Options{MaxConnections: limit}, w.Frames())
	evicted := wantEviction(t, r, "finished connections", limit)
	if kept := len(r.Connections); kept+int(evicted) != n || kept > limit+ledger.TimeWait+1 {
		t.Errorf("of %d connections, %d are kept and %d evicted", n, kept, evicted)
	}
	for _, c := range r.Connections {
		if c.ID != int(c.Client.Port) {
			t.Fatalf("connection %d became %d", c.Client.Port, c.ID)
		}
	}
	if r.Connection(1) != nil || r.Connection(n) == nil || r.Connection(denied) == nil || r.Findings[0].Connections[0] != denied {
		t.Errorf("want the oldest gone, and the newest and the failed one kept; got findings %v", r.Findings)
	}
}

func TestOpenConnectionsAreEvictedQuietAndHealthyFirst(t *testing.T) {
	const limit, n = 32, 200
	w, stuck, _ := newPair()
	w.Repeat(stuck.Send(8), 3, 67*ms)
	busy, _ := w.Pair(w.Host(1), w.Host(3))
	for range n {
		busy.Exchange(1)
		c, _ := w.Pair(w.Host(1), w.Host(4))
		c.Exchange(1)
	}
	r := analyzeWith(analyzer.Options{MaxConnections: limit}, w.Frames())
	wantEviction(t, r, "open connections", limit)
	forgotten := wantEviction(t, r, "finished connections", limit)
	if kept := len(r.Connections); kept > 2*limit+2 || kept+int(forgotten) != n+2 || r.Connections[kept-1].ID != n+2 {
		t.Errorf("%d are kept and %d forgotten; the last is %d", kept, forgotten, r.Connections[kept-1].ID)
	}
	if r.Connection(1).Cause != "no-response" || r.Connection(2).Packets != 2*n {
		t.Errorf("the stuck one has cause %q, and the busy one %d packets", r.Connection(1).Cause, r.Connection(2).Packets)
	}
}

func TestOpenMADsAreEvictedUnrepeatedFirst(t *testing.T) {
	w := dialogue.New(dialogue.InfiniBand)
	w.Repeat(w.Host(1).Discover(w.Host(2), 1, 7), 3, 200*ms)
	for i := range subnet.MaxOpen {
		w.Host(1).Query(w.Host(3+i), mad.ClassPerformance, mad.MethodGet, mad.AttrPortCounters)
	}
	r := analyze(w.Frames())
	evicted := wantEviction(t, r, "open MADs", subnet.MaxOpen)
	if len(r.Exchanges)+int(evicted) != subnet.MaxOpen+1 || !slices.Equal(faults(r), []string{"error mad-unanswered"}) {
		t.Errorf("got %d exchanges, %d evicted, and %v", len(r.Exchanges), evicted, faults(r))
	}
}

func TestAnsweredMADsAreBounded(t *testing.T) {
	const excess = 5
	w := dialogue.New(dialogue.InfiniBand)
	for range subnet.MaxFailed + excess {
		w.Host(2).Reply(w.Host(1).Discover(w.Host(2), 1), mad.StatusBusy)
	}
	var last *dialogue.Packet
	for range 3 * subnet.MaxRecent {
		last = w.Host(2).Reply(w.Host(1).Discover(w.Host(2), 2), 0)
	}
	r := analyze(w.Frames())
	evicted, n := wantEviction(t, r, "failed MADs", subnet.MaxFailed), len(r.Exchanges)
	if evicted != excess || n != subnet.MaxFailed+subnet.MaxRecent || r.Exchanges[n-1].ResponseFrame != last.Frame {
		t.Errorf("got %d exchanges and %d evicted", n, evicted)
	}
}

func TestNeighborsAreBounded(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	for i := range ethernet.MaxNeighbors + 3 {
		w.Host(i + 1).Identify(w.Host(1))
	}
	if evicted := wantEviction(t, analyze(w.Frames()), "neighbour addresses", ethernet.MaxNeighbors); evicted != 3 {
		t.Errorf("got %d evicted, want 3", evicted)
	}
}

func TestTrailsAreBounded(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	for range ledger.MaxTrails {
		c, _ := w.Pair(w.Host(1), w.Host(2))
		c.Exchange(1)
	}
	kept := 0
	for _, c := range analyze(w.Frames()).Connections {
		kept += len(c.Retained())
	}
	if kept != ledger.MaxTrails {
		t.Errorf("got the packets of %d flows", kept)
	}
}

// feeder gives a tracker decoded packets, for the limits that take too many to render.
type feeder struct {
	*track.Tracker
	frames uint64
}

func newFeeder(config track.Config) *feeder { return &feeder{Tracker: track.New(config)} }

func (f *feeder) add(from, to int, p packet.Packet) {
	f.frames++
	p.Frame, p.Time, p.IPID = f.frames, int64(f.frames)*int64(ms), uint16(f.frames)
	p.Src, p.Dst = packet.AddrOfLID(ib.LID(from)), packet.AddrOfLID(ib.LID(to))
	f.Add(&p)
}

func (f *feeder) send(from, to int, qp ib.QPN, psn int) {
	f.add(from, to, packet.Packet{Kind: packet.KindRDMA, Opcode: bth.NewOpcode(bth.RC, bth.SendOnly), DestQP: qp, PSN: ib.PSN(psn)})
}

func (f *feeder) answer(qp ib.QPN, psn int, syndrome bth.Syndrome, msn int) {
	f.add(2, 1, packet.Packet{
		Kind: packet.KindRDMA, Opcode: bth.NewOpcode(bth.RC, bth.Acknowledge), DestQP: qp, PSN: ib.PSN(psn), Syndrome: syndrome, MSN: uint32(msn),
	})
}

func TestHostPairsAreBounded(t *testing.T) {
	f := newFeeder(track.Config{})
	for i := range rc.MaxHostPairs/2 + 1 {
		f.send(1+i>>8, 1000+i&0xFF, 7, 0)
	}
	s := f.Snapshot()
	if len(s.Pairs) > rc.MaxHostPairs || len(s.Connections) != rc.MaxHostPairs/2+1 || len(s.Evictions) != 1 || s.Evictions[0].Table != "host pairs" {
		t.Errorf("got %d routes, %d connections and %v", len(s.Pairs), len(s.Connections), s.Evictions)
	}
}

func TestContactsAreBounded(t *testing.T) {
	f := newFeeder(track.Config{})
	for i := range ethernet.MaxContacts + 10 {
		f.add(1, 2+i, packet.Packet{Kind: packet.KindICMP, Payload: make([]byte, 8)})
	}
	if got := len(f.Snapshot().Contacts); got != ethernet.MaxContacts {
		t.Errorf("got %d contacts", got)
	}
}

func TestRestartsAreBounded(t *testing.T) {
	f := newFeeder(track.Config{MaxConnections: 64})
	for range rc.MaxRestarts + 10 {
		for psn := range 2 {
			f.send(1, 2, 7, psn)
			f.answer(7, psn, bth.ACKNoCredits, psn+1)
		}
	}
	if got := len(f.Snapshot().Restarts); got != rc.MaxRestarts {
		t.Errorf("got %d restarts", got)
	}
}

// Past a window's limit the refusal is still found, and only the request can no longer be cited.
func TestWindowsAreBounded(t *testing.T) {
	for name, tt := range map[string]struct {
		hoarders, open int
		cited          bool
	}{
		"within":     {0, rc.MaxWindow, true},
		"one flow's": {0, rc.MaxWindow + 1, false},
		"all flows'": {rc.SharedWindowSlots/rc.MaxWindow + 1, 100, false},
	} {
		f := newFeeder(track.Config{})
		for psn := range tt.hoarders * rc.MaxWindow {
			f.send(1, 3, ib.QPN(8+psn/rc.MaxWindow), psn)
		}
		for psn := range tt.open {
			f.send(1, 2, 7, psn)
		}
		f.answer(7, 0, bth.NAKRemoteOperation, 0)
		refusal := f.Snapshot().Connections[tt.hoarders].Sides[record.Client].Requests.Anomalies.FatalNAK
		if refusal == nil || refusal.Request.Seen() != tt.cited {
			t.Errorf("%s: got refusal %+v", name, refusal)
		}
	}
}

func TestPairingStopsWhenItsBudgetIsSpent(t *testing.T) {
	const n = 1000
	// The budget is in debt by what the requests earn.
	f := newFeeder(track.Config{ScanCredit: -32 * n})
	for qp := range ib.QPN(n) {
		f.send(1, 2, qp+2, int(qp)*1000)
	}
	f.answer(2, 0, bth.ACKNoCredits, 1)
	if first := f.Snapshot().Connections[0]; first.Pairing != record.Guessed || first.Sides[record.Client].Requests.EverAcked() {
		t.Errorf("got pairing %d; want the answer left to the snapshot's guess", first.Pairing)
	}
	if s := f.Snapshot(); len(s.Holes) != 1 || s.Holes[0].Kind != record.Unmatched || len(s.Evictions) != 1 {
		t.Errorf("got holes %v and evictions %v; want both to say that pairing stopped", s.Holes, s.Evictions)
	}
	for psn := 1; psn < n/10; psn++ {
		f.send(1, 2, 2, psn)
		f.answer(2, psn, bth.ACKNoCredits, psn+1)
	}
	if got := len(f.Snapshot().Connections); got != n {
		t.Errorf("got %d connections; want later packets to have paid for the pairing", got)
	}
}
