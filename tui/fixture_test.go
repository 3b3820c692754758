package tui

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/explain"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

// The reports here are built by hand, so that the goldens do not change with a check's wording.

var epoch = time.Date(2025, 3, 1, 14, 3, 22, 0, time.UTC)

func after(ms float64) time.Time { return epoch.Add(time.Duration(ms * float64(time.Millisecond))) }

func testConnection(id int, verdict analyzer.Verdict, cause string) connection {
	return connection{
		ID: id, Verdict: verdict, Cause: cause, Fabric: "RoCE v2", Transport: "RC", Pairing: analyzer.PairingHandshake,
		Client: analyzer.Endpoint{Address: fmt.Sprintf("192.0.2.%d", id%200+8), QP: uint32(0x10 + id), Port: uint16(40000 + id%1000)},
		Server: analyzer.Endpoint{Address: "192.0.2.1", QP: uint32(0x100 + id), Port: 7471},
		Start:  after(float64(id)), End: after(float64(100 * id)), Packets: uint64(10 * id), Bytes: uint64(4096 * id),
	}
}

// testReport has a healthy connection (1), a refused one (2), a lossy one over IPv6 (3), and MADs.
func testReport() *analyzer.Report {
	r := &analyzer.Report{
		Captures: []analyzer.Capture{{Name: "sniffer.pcap", Format: "pcap", Start: epoch, End: after(3000), Packets: 5120, RDMAPackets: 5100}},
		Connections: []connection{
			testConnection(1, analyzer.VerdictHealthy, ""),
			testConnection(2, analyzer.VerdictFailed, "receiver-not-ready"),
			testConnection(3, analyzer.VerdictDegraded, "packet-loss"),
		},
		Findings: []analyzer.Finding{{
			Check: "receiver-not-ready", Severity: analyzer.SeverityError, Headline: "192.0.2.1 had no receive posted for QP 0x102",
			Connections: []int{2}, Time: after(12), Symptom: `the sender saw IBV_WC_RNR_RETRY_EXC_ERR (13) "RNR retry counter exceeded"`,
			Evidence: []analyzer.Evidence{
				{Frame: 2, Packet: "REP", Label: "allowed 1 retry"},
				{Frame: 44, Packet: "SEND Only, PSN 0x114", Label: "first attempt"},
				{Frame: 47, Packet: "RNR NAK", Label: "refusal 2, the last"},
			},
			Next: []string{"post receives before accepting, and repost as they complete"}, WiresharkFilter: "frame.number in {2,44,47}",
		}, {
			Check: "mad-unanswered", Severity: analyzer.SeverityError, Headline: "the SA did not answer a path query", Time: after(20),
			Evidence: []analyzer.Evidence{{Frame: 5003, Packet: "SA Get PathRecord", Label: "first attempt"}, {Frame: 5005, Packet: "SA Get PathRecord", Label: "last attempt"}},
		}, {
			Check: "packet-loss", Severity: analyzer.SeverityWarning, Headline: "4 packets were sent again", Connections: []int{3}, Time: after(30),
			Evidence: []analyzer.Evidence{{Frame: 121, Packet: "NAK", Label: "asks for PSN 0x110"}},
		}},
		Exchanges: []exchange{
			{Frame: 5001, Time: after(18), From: "LID 4", To: "LID 1", Request: "SMP Get PortInfo", Attempts: 1, ResponseFrame: 5002, Latency: 31 * time.Microsecond, Outcome: "ok"},
			{Frame: 5003, Time: after(20), From: "LID 4", To: "LID 12", Request: "SA Get PathRecord", Attempts: 3, Outcome: "no response", Failed: true},
		},
	}
	lossy := &r.Connections[2]
	lossy.Client.Address, lossy.Server.Address, lossy.Resent = "2001:db8:0:1:ba59:9fff:fe1a:e3ea", "2001:db8:0:1:ba59:9fff:fe1a:77c2", 4
	return r
}

// crowdedReport has n healthy connections.
func crowdedReport(n int) *analyzer.Report {
	r := &analyzer.Report{Captures: testReport().Captures}
	for id := 1; id <= n; id++ {
		r.Connections = append(r.Connections, testConnection(id, analyzer.VerdictHealthy, ""))
	}
	return r
}

// dialogue writes a connection's events, 10 µs apart unless told to wait.
type dialogue struct {
	events []analyzer.Event
	frame  uint64
	now    time.Time
}

const client, server = true, false

func (d *dialogue) add(fromClient bool, kind analyzer.EventKind, name string, psn uint32, marks analyzer.Marks) {
	d.frame, d.now = d.frame+1, d.now.Add(10*time.Microsecond)
	d.events = append(d.events, analyzer.Event{
		Frame: d.frame, Time: d.now, FromClient: fromClient, Kind: kind, Name: name, Sequence: psn, Length: 64, Marks: marks,
	})
}

func (d *dialogue) sends(from, to uint32, marks analyzer.Marks) {
	for psn := from; psn < to; psn++ {
		d.add(client, analyzer.EventRequest, "SEND Only", psn, marks)
		d.add(server, analyzer.EventAck, "ACK", psn, 0)
	}
}

func refusedEvents() []analyzer.Event {
	d := dialogue{now: after(2)}
	d.add(client, analyzer.EventSetup, "REQ", 0, 0)
	d.add(server, analyzer.EventSetup, "REP", 0, 0)
	d.add(client, analyzer.EventSetup, "RTU", 0, 0)
	d.sends(0x100, 0x114, 0)
	d.add(client, analyzer.EventRequest, "SEND Only", 0x114, 0)
	d.add(server, analyzer.EventRefusal, "RNR NAK", 0x114, 0)
	d.now = d.now.Add(655 * time.Millisecond)
	d.add(client, analyzer.EventRequest, "SEND Only", 0x114, analyzer.MarkResent)
	d.add(server, analyzer.EventRefusal, "RNR NAK", 0x114, 0)
	d.add(client, analyzer.EventClose, "DREQ", 0, 0)
	d.add(server, analyzer.EventClose, "DREP", 0, 0)
	return d.events
}

func lossyEvents() []analyzer.Event {
	d := dialogue{now: after(3), frame: 100}
	d.sends(0x108, 0x110, 0)
	d.add(client, analyzer.EventRequest, "SEND Only", 0x110, analyzer.MarkLost)
	for psn := uint32(0x111); psn < 0x114; psn++ {
		d.add(client, analyzer.EventRequest, "SEND Only", psn, 0)
	}
	d.add(server, analyzer.EventRefusal, "NAK", 0x110, 0)
	d.sends(0x110, 0x114, analyzer.MarkResent)
	d.sends(0x114, 0x11c, 0)
	return d.events
}

func healthyEvents(sends uint32) []analyzer.Event {
	d := dialogue{now: after(1), frame: 200}
	d.sends(0, sends, 0)
	return d.events
}

// rnrNAK is a RoCE v2 frame, which stands for every frame.
var rnrNAK, _ = hex.DecodeString(strings.Join([]string{
	"02000000000a" + "020000000001" + "0800",
	"45000030000140004011b6b0" + "c0000201" + "c000020a",
	"c000" + "12b7" + "001c" + "0000",
	"1100ffff" + "00000012" + "00000114",
	"20000014",
	"00000000",
}, ""))

// fakeArchive has the packets of testReport.
type fakeArchive struct {
	events map[int][]analyzer.Event
	// pipe makes it a capture that cannot be read again.
	pipe bool
	// broken is what reading fails with.
	broken error
}

func newFakeArchive() *fakeArchive {
	return &fakeArchive{events: map[int][]analyzer.Event{1: healthyEvents(1200), 2: refusedEvents(), 3: lossyEvents()}}
}

func (*fakeArchive) detail(c *connection) analyzer.Detail {
	var lost []analyzer.TimeLost
	if c.Verdict == analyzer.VerdictFailed {
		lost = []analyzer.TimeLost{{Cause: "RNR waits", Count: 1, Duration: c.End.Sub(c.Start)}}
	}
	return analyzer.Detail{
		TimeLost:   lost,
		Directions: [2]analyzer.Direction{{Packets: 22, RNRNAKs: 2, Resent: 1}, {Packets: 22}},
		Parameters: []analyzer.Parameter{
			{Name: "path MTU", Side: "both", Declared: "1024", Observed: "1024"},
			{Name: "ACK timeout", Side: "client", Declared: "2.15 s", Observed: "67 ms", Differs: true, Note: "the application set its own after the handshake"},
			{Name: "RNR timer", Side: "client", Observed: "655 ms"},
		},
		Captures: []int{0}, WiresharkFilter: fmt.Sprintf("infiniband.bth.destqp == %#x", c.Server.QP),
	}
}

// stats has two bursts of 1 ms, at 4 Gb/s and 8 Gb/s, 2 s apart.
func (*fakeArchive) stats(*analyzer.Report) *analyzer.Stats {
	total := analyzer.Figures{Bytes: 1_500_000, Active: 2 * time.Millisecond, Rate: 750e6, PeakRate: 1e9, Timeline: analyzer.Timeline{
		{Start: after(500), Duration: time.Millisecond, Bytes: 500_000}, {Start: after(2500), Duration: time.Millisecond, Bytes: 1_000_000},
	}}
	return &analyzer.Stats{Total: total, Hosts: []analyzer.HostStats{{Address: "192.0.2.9", Figures: total}, {Address: "192.0.2.1"}}}
}

// connectionStats has each client send evenly all its life, but for the refused one.
func (*fakeArchive) connectionStats(_ *analyzer.Report, c *connection) (s analyzer.ConnectionStats) {
	s.RoundTrip.P99 = time.Duration(c.ID) * time.Microsecond
	if life := c.End.Sub(c.Start); c.Verdict != analyzer.VerdictFailed {
		s.Bytes, s.Active, s.Rate = c.Bytes, life, 1e9/float64(c.ID)
		s.Timeline = analyzer.Timeline{{Start: c.Start, Duration: life, Bytes: c.Bytes}}
	}
	s.Directions[0] = s.Figures
	return s
}

func (*fakeArchive) explanation(check string) (explain.Page, bool) {
	return explain.Page{Name: check, Summary: "What the check finds.", Sections: []explain.Section{
		{Title: "What it means", Markdown: strings.Repeat("A sentence that is long enough to be wrapped. ", 5)},
		{Title: "What to do", Markdown: "- One step.\n- Another."},
	}}, true
}

func (a *fakeArchive) sketch(r *analyzer.Report, c *connection) *ladder.Ladder {
	const kept = 6
	b, events := ladder.NewBuilder(r, c, ladder.Options{Unfolded: true}), a.events[c.ID]
	for _, e := range events[len(events)-kept:] {
		b.Add(&e)
	}
	return b.Ladder()
}

func (a *fakeArchive) ladder(_ context.Context, r *analyzer.Report, c *connection) (*ladder.Ladder, error) {
	b := ladder.NewBuilder(r, c, ladder.Options{})
	for _, e := range a.events[c.ID] {
		b.Add(&e)
	}
	l := b.Ladder()
	l.Incomplete = a.pipe
	return l, a.broken
}

func (a *fakeArchive) unfold(_ context.Context, l *ladder.Ladder, fold *ladder.Fold, skip uint64) ([]ladder.Row, error) {
	var rows []ladder.Row
	for i := fold.First + skip; i < fold.First+fold.Packets && len(rows) < pageSize; i++ {
		rows = append(rows, ladder.Row{Event: a.events[l.Connection.ID][i], Index: i})
	}
	return rows, a.broken
}

func (a *fakeArchive) walk(_ context.Context, l *ladder.Ladder, visit func(*ladder.Row) bool) error {
	for i, e := range a.events[l.Connection.ID] {
		if !visit(&ladder.Row{Event: e, Index: uint64(i)}) {
			break
		}
	}
	return a.broken
}

func (a *fakeArchive) locate(_ context.Context, _ *analyzer.Report, id frameID) (analyzer.Event, error) {
	if a.pipe {
		return analyzer.Event{}, analyzer.ErrNoReplay
	}
	for connection, events := range a.events {
		for _, e := range events {
			if e.Connection = connection; frameOf(&e) == id {
				return e, a.broken
			}
		}
	}
	return analyzer.Event{Capture: id.capture, Frame: id.number}, a.broken
}

func (a *fakeArchive) datagrams(_ context.Context, _ *analyzer.Report, f *flow) ([]analyzer.Event, error) {
	return []analyzer.Event{{Frame: f.Frame, Time: f.Start, Name: "UD SEND Only", Length: 60}}, a.broken
}

func (a *fakeArchive) packet(_ context.Context, _ *analyzer.Report, want frameRef) (*packet, error) {
	if a.pipe {
		return nil, analyzer.ErrNoReplay
	}
	frame := capture.Frame{Number: want.number, Time: after(12), Data: rnrNAK, Length: len(rnrNAK), Link: capture.LinkEthernet}
	return new(decoder).decode(frame), a.broken
}
