package track_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

const step = dialogue.Step

func newPair() (w *dialogue.Wire, client, server *dialogue.QP) {
	w = dialogue.New(dialogue.RoCEv2)
	client, server = w.Pair(w.Host(1), w.Host(2))
	return w, client, server
}

// onlyConnection analyzes a dialogue that must make one connection.
func onlyConnection(t *testing.T, w *dialogue.Wire) *analyzer.Connection {
	t.Helper()
	frames := w.Frames()
	r := analyze(frames)
	if len(r.Connections) != 1 {
		t.Fatalf("want one connection%s", transcript(r, frames))
	}
	return &r.Connections[0]
}

func TestOperationsAreCountedOnceAcrossTheWrap(t *testing.T) {
	w, c, s := newPair()
	c.PSN = 0xFFFFFC
	c.Connect()
	s.Ack(c.Send(2500))
	write := c.Write(3000)
	s.NAK(write.Part(1), bth.NAKSequence)
	c.GoBack(write.Part(1))
	s.Ack(write)
	s.Ack(c.Read(4097))
	s.Ack(c.Atomic())
	s.Ack(c.Send(0))
	s.Exchange(2)

	connection := onlyConnection(t, w)
	want := [2]analyzer.Direction{{
		Packets: 13, FirstPSN: 0xFFFFFC, LastPSN: 8, Resent: 2, SequenceNAKs: 1,
		Operations: []analyzer.Operation{
			{Name: "SEND", Messages: 2, Bytes: 2500}, {Name: "WRITE", Messages: 1, Bytes: 3000},
			{Name: "READ", Messages: 1, Bytes: 4097}, {Name: "ATOMIC", Messages: 1, Bytes: 8},
		},
	}, {
		Packets: 12, FirstPSN: uint32(s.PSN) - 2, LastPSN: uint32(s.PSN) - 1,
		Operations: []analyzer.Operation{{Name: "SEND", Messages: 2, Bytes: 128}},
	}}
	ignore := []cmp.Option{cmpopts.IgnoreFields(analyzer.Direction{}, "UDPSourcePort", "SourceMAC", "DestinationMAC", "Goodput", "Latency"), cmpopts.IgnoreFields(analyzer.Operation{}, "Goodput")}
	if diff := cmp.Diff(want, connection.Detail().Directions, ignore...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if connection.Packets != uint64(len(w.Packets)) || connection.Bytes != 2500+3000+4097+8+128 || connection.Resent != 2 {
		t.Errorf("got %d packets, %d bytes, %d resent", connection.Packets, connection.Bytes, connection.Resent)
	}
}

func TestLatencyLeavesOutResends(t *testing.T) {
	w, c, s := newPair()
	for _, delay := range []time.Duration{100 * us, 300 * us} {
		send := c.Send(1000)
		w.Wait(delay - step)
		s.Ack(send)
	}
	s.Ack(w.Repeat(c.Send(1000), 1, 67*ms))
	elapsed := w.Now().Sub(dialogue.Start) - step

	d := onlyConnection(t, w).Detail().Directions[0]
	if want := (analyzer.Latency{Samples: 2, Min: 100 * us, Mean: 200 * us, Max: 300 * us}); d.Latency != want {
		t.Errorf("got latency %+v, want %+v", d.Latency, want)
	}
	if want := 3000 / elapsed.Seconds(); math.Abs(d.Goodput-want) > 1 {
		t.Errorf("got goodput %v, want %v", d.Goodput, want)
	}
}

func TestWhatWasNeverAcknowledgedIsNoGoodput(t *testing.T) {
	w, c, s := newPair()
	send := c.Send(1000)
	w.Wait(ms - step)
	s.Ack(send)
	w.Repeat(c.Write(100_000), 7, 67*ms)
	if got, want := onlyConnection(t, w).Detail().Directions[0].Goodput, 1000/ms.Seconds(); math.Abs(got-want) > 1 {
		t.Errorf("got goodput %v, want %v", got, want)
	}
}

func TestReadsSpanPSNsAtAnUnknownMTU(t *testing.T) {
	for mtu := 256; mtu <= 4096; mtu *= 2 {
		w, c, s := newPair()
		c.MTU, s.MTU = mtu, mtu
		for _, read := range []*dialogue.Packet{c.Read(4096), c.Read(10_000), c.Read(0), c.Read(4096)} {
			s.Ack(read)
		}
		frames := w.Frames()
		r := analyze(frames)
		if len(r.Findings) > 0 || len(r.Connections) != 1 || r.Connections[0].Detail().Directions[0].LastPSN != uint32(c.PSN)-1 {
			t.Errorf("MTU %d: want one clean connection that ends before PSN %v%s", mtu, c.PSN, transcript(r, frames))
		}
	}
}

func TestDeclaredBesideObserved(t *testing.T) {
	w, c, s := newPair()
	c.TrafficClass = 106
	c.REQ(func(m *cm.REQ) { m.Primary.ACKTimeout, m.RetryCount, m.RNRRetryCount, m.FlowControl = 17, 5, 2, true })
	s.REP(func(m *cm.REP) { m.RNRRetryCount, m.ResponderResources, m.InitiatorDepth = 6, 4, 1 })
	c.RTU()
	c.MTU, s.Credits = 512, 8
	s.Ack(c.Write(2000))
	s.Ack(w.Repeat(c.Send(8), 2, 68*ms))
	c.Ack(w.Repeat(s.Send(8), 1, 540*ms))
	refused := c.Send(8)
	s.RNR(refused, 12)
	s.Ack(w.Repeat(refused, 1, 640*us))
	for _, read := range []*dialogue.Packet{c.Read(8), c.Read(8), c.Read(8)} {
		s.Ack(read)
	}

	got := onlyConnection(t, w).Detail().Parameters
	for _, want := range []analyzer.Parameter{
		{Name: "ACK timeout", Side: "client", Declared: "code 17", Observed: "code 14", Differs: true},
		{Name: "ACK timeout", Side: "server", Declared: "code 17", Observed: "code 17"},
		{Name: "retry count", Side: "client", Declared: "5", Observed: "2"},
		{Name: "RNR retry count", Side: "client", Declared: "6", Observed: "1"},
		{Name: "RNR retry count", Side: "server", Declared: "2"},
		{Name: "RNR timer", Side: "client", Observed: "code 12"},
		{Name: "READ depth", Side: "client", Declared: "4", Observed: "3"},
		{Name: "READ depth", Side: "server", Declared: "1"},
		{Name: "path MTU", Side: "client", Declared: "1024", Observed: "512", Differs: true},
		{Name: "flow control", Side: "client", Declared: "no", Observed: "16 credits", Differs: true},
		{Name: "flow control", Side: "server", Declared: "yes", Observed: "31", Differs: true},
		{Name: "DSCP", Side: "client", Declared: "26", Observed: "26"},
		{Name: "DSCP", Side: "server", Declared: "26", Observed: "0", Differs: true},
		{Name: "first PSN", Side: "client", Declared: "0x31000", Observed: "0x31000"},
	} {
		has := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		i := slices.IndexFunc(got, func(p analyzer.Parameter) bool { return p.Name == want.Name && p.Side == want.Side })
		if i < 0 {
			t.Errorf("no %s for the %s", want.Name, want.Side)
		} else if p := got[i]; !has(p.Declared, want.Declared) || !has(p.Observed, want.Observed) || p.Differs != want.Differs {
			t.Errorf("got %+v, want %+v", p, want)
		}
	}
}

func TestGrowingWaitsAreNoOneTimeout(t *testing.T) {
	w, c, s := newPair()
	c.Connect()
	send := c.Send(8)
	for _, wait := range growing[:4] {
		w.Repeat(send, 1, wait)
	}
	s.Ack(send)
	got := onlyConnection(t, w).Detail().Parameters
	p := got[slices.IndexFunc(got, func(p analyzer.Parameter) bool { return p.Name == "ACK timeout" })]
	if p.Differs || !strings.Contains(p.Observed, " to ") {
		t.Errorf("got %+v, want a range that is not held against the declared value", p)
	}
}

func TestTimeLostByCause(t *testing.T) {
	w, c, s := newPair()
	w.Repeat(c.REQ(), 1, 4*time.Second)
	s.REP()
	c.RTU()

	refused := c.Send(8)
	s.RNR(refused, 0)
	s.Ack(w.Repeat(refused, 1, 655*ms))

	s.Credits = 0
	last := c.Send(8)
	s.Ack(last)
	w.Wait(500 * ms)
	s.Credits = 8
	s.Ack(last)
	c.Exchange(1)

	w.Repeat(w.Host(9).Pause(c.From, 0, 0xFFFF), 60, 5*ms)
	c.Exchange(1)

	for range 2 {
		s.Ack(w.Repeat(c.Send(8), 1, 67*ms))
	}

	write := c.Write(2000)
	s.NAK(write, bth.NAKSequence)
	w.Wait(20 * ms)
	c.GoBack(write)
	s.Ack(write)

	want := []analyzer.TimeLost{
		{Cause: "set-up", Count: 1, Duration: 4 * time.Second},
		{Cause: "RNR waits", Count: 1, Duration: 655 * ms},
		{Cause: "credits", Count: 1, Duration: 500 * ms},
		{Cause: "pauses", Count: 1, Duration: 300 * ms},
		{Cause: "timeouts", Count: 2, Duration: 134 * ms},
		{Cause: "go-back-N", Count: 1, Duration: 20 * ms},
	}
	near := cmp.Comparer(func(a, b time.Duration) bool { return (a - b).Abs() < ms })
	if diff := cmp.Diff(want, onlyConnection(t, w).Detail().TimeLost, near); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestPairingSaysWhatItRestsOn(t *testing.T) {
	for want, play := range map[analyzer.Pairing]func(*dialogue.Wire, *dialogue.QP){
		analyzer.PairingHandshake: func(_ *dialogue.Wire, c *dialogue.QP) { c.Connect() },
		analyzer.PairingInferred:  func(_ *dialogue.Wire, c *dialogue.QP) { c.Exchange(1) },
		analyzer.PairingNone:      func(_ *dialogue.Wire, c *dialogue.QP) { c.Send(8) },
		analyzer.PairingGuess: func(w *dialogue.Wire, _ *dialogue.QP) {
			twins := lockstepPairs(w, 2, nil)
			first, second := twins[0].Send(8), twins[1].Send(8)
			twins[0].Peer.Ack(first)
			twins[1].Peer.Ack(second)
		},
	} {
		w, c, _ := newPair()
		play(w, c)
		for _, connection := range analyze(w.Frames()).Connections {
			if connection.Pairing != want {
				t.Errorf("got %s, want %s", connection.Pairing, want)
			}
		}
	}
}
