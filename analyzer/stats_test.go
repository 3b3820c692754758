package analyzer_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	iw "github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

func measuredPair() (w *dialogue.Wire, client, server *dialogue.QP) {
	w = dialogue.New(dialogue.RoCEv2)
	client, server = w.Pair(w.Host(1), w.Host(2))
	return w, client, server
}

func near[N float64 | uint64 | time.Duration](t *testing.T, what string, got, want N, tolerance float64) {
	t.Helper()
	if math.Abs(float64(got)-float64(want)) > tolerance*float64(want) {
		t.Errorf("%s: got %v, want %v within %g%%", what, got, want, 100*tolerance)
	}
}

// tenth keeps one frame in ten: at random, or in runs of some length, as a sniffer that is overrun does.
func (r recording) tenth(dice *rand.Rand, run int) (kept recording) {
	for part := range slices.Chunk(r, 10*run) {
		start := dice.IntN(10) * run
		if run == 1 {
			kept = append(kept, slices.DeleteFunc(slices.Clone(part), func(capture.Frame) bool { return dice.IntN(10) != 0 })...)
		} else {
			kept = append(kept, part[min(start, len(part)):min(start+run, len(part))]...)
		}
	}
	return kept
}

func TestDeliveredBytes(t *testing.T) {
	for _, c := range []struct {
		name           string
		play           func(w *dialogue.Wire, client, server *dialogue.QP)
		client, server uint64
		estimated      bool
	}{
		{"a READ's data is the responder's", func(_ *dialogue.Wire, c, s *dialogue.QP) { s.Ack(c.Send(10)); s.Ack(c.Read(5000)) }, 10, 5000, false},
		{"what is resent counts once", func(_ *dialogue.Wire, c, s *dialogue.QP) {
			write := c.Write(3000)
			s.NAK(write.Part(1), bth.NAKSequence)
			c.GoBack(write.Part(1))
			s.Ack(write)
		}, 3000, 0, false},
		{"what is lost before the sniffer and resent counts once", func(_ *dialogue.Wire, c, s *dialogue.QP) {
			write := c.Write(3000)
			s.NAK(write.Part(1).Miss(), bth.NAKSequence)
			c.GoBack(write.Part(1))
			s.Ack(write)
		}, 3000, 0, false},
		{"what is never acknowledged did not move", func(w *dialogue.Wire, c, s *dialogue.QP) {
			s.Ack(c.Send(100))
			w.Repeat(c.Send(200), 3, time.Second)
		}, 100, 0, false},
		{"nor did what was refused", func(_ *dialogue.Wire, c, s *dialogue.QP) { s.NAK(c.Write(500), bth.NAKRemoteAccess) }, 0, 0, false},
		{"nor a lone request", func(_ *dialogue.Wire, c, _ *dialogue.QP) { c.Send(64) }, 0, 0, false},
		{"a READ moved as much as came", func(_ *dialogue.Wire, c, s *dialogue.QP) { s.Ack(c.Read(4096)).Last().Miss() }, 0, 3072, false},
		{"a missed middle is an MTU", func(_ *dialogue.Wire, c, s *dialogue.QP) {
			send := c.Send(2500)
			send.Part(1).Miss()
			s.Ack(send)
		}, 2500, 0, true},
		{"the RETH gives a missed last packet", func(_ *dialogue.Wire, c, s *dialogue.QP) {
			s.Ack(c.Write(5000))
			write := c.Write(2100)
			write.Last().Miss()
			s.Ack(write)
		}, 7100, 0, true},
		{"the MSN tells short messages from parts of a long one", func(_ *dialogue.Wire, c, s *dialogue.QP) {
			s.Ack(c.Send(10*1024 + 16))
			for range 3 {
				s.Ack(c.Send(16).Miss()).Miss()
			}
			s.Ack(c.Send(16))
		}, 10*1024 + 5*16, 0, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, client, server := measuredPair()
			client.Connect()
			c.play(w, client, server)
			r := recording(w.Frames()).analyzed()
			got := r.ConnectionStats(&r.Connections[0])
			if got.Directions[0].Bytes != c.client || got.Directions[1].Bytes != c.server || got.Estimated != c.estimated || r.Connections[0].Bytes != got.Bytes {
				t.Errorf("got %d and %d of %d, estimated %t; want %d and %d, %t",
					got.Directions[0].Bytes, got.Directions[1].Bytes, r.Connections[0].Bytes, got.Estimated, c.client, c.server, c.estimated)
			}
		})
	}
}

func TestFiguresHoldWhenTheSnifferDrops(t *testing.T) {
	streams := map[string]func() recording{
		"iWARP": func() recording {
			p := new(tcpPair)
			p.dial(7471)
			p.up()
			for range 4000 {
				p.c.FPDU(iw.Write(1, 0, make([]byte, 1400)))
				p.s.Ack()
			}
			return p.AtClient()
		},
	}
	for _, op := range []bth.Operation{bth.SendOnly, bth.WriteOnly, bth.ReadRequest} {
		streams[op.String()] = func() recording {
			w, client, server := measuredPair()
			for range 1000 {
				server.Ack(client.Post(dialogue.Work{Operation: op, Size: 7500}))
			}
			return w.Frames()
		}
	}
	for name, stream := range streams {
		t.Run(name, func(t *testing.T) {
			all := stream()
			want := all.analyzed().Total()
			for _, run := range []int{1, 20} {
				kept := all.tenth(diceFor(t), run)
				if name == "iWARP" {
					kept = slices.Concat(all[:8], slices.DeleteFunc(kept, func(f capture.Frame) bool { return !f.Time.After(all[7].Time) })) // the handshake
				}
				got := kept.analyzed().Total()
				near(t, "bytes", got.Bytes, want.Bytes, 0.05)
				near(t, "rate", got.Rate, want.Rate, 0.05)
				if want.Estimated || !got.Estimated {
					t.Errorf("estimated: %t of all, %t of a tenth", want.Estimated, got.Estimated)
				}
			}
		})
	}
}

// twoBursts has 100 WRITEs of 4,096 bytes, and 10 s later 300 whose ACKs take 200 µs.
func twoBursts() (w *dialogue.Wire, second time.Time, slowest *dialogue.Packet) {
	w, client, server := measuredPair()
	for range 100 {
		server.Ack(client.Write(4096))
	}
	w.Wait(10 * time.Second)
	second = w.Now()
	for i := range 300 {
		write := client.Write(4096)
		if w.Wait(200*time.Microsecond - dialogue.Step); i == 150 {
			slowest = write.Last()
			w.Wait(700 * time.Microsecond)
		}
		server.Ack(write)
	}
	return w, second, slowest
}

func TestIdleTimeIsLeftOutAndBurstsKeepTheirDetail(t *testing.T) {
	w, second, slowest := twoBursts()
	r := recording(w.Frames()).analyzed()
	total, first := r.Total(), 499*dialogue.Step
	near(t, "active", total.Active, first+w.Now().Sub(second), 0.01)
	near(t, "peak", total.PeakRate, 4096/(5*dialogue.Step).Seconds(), 0.1)
	near(t, "p50", total.RoundTrip.P50, 200*time.Microsecond, 0)
	if trip := total.RoundTrip; trip.Max != 900*time.Microsecond || trip.MaxFrame != slowest.Frame || total.Messages != (analyzer.MessageSizes{Count: 400, Mean: 4096, P50: 4096, Max: 4096}) {
		t.Errorf("got %+v and %+v; the slowest is frame %d", trip, total.Messages, slowest.Frame)
	}
	bursts := total.Timeline.Bursts()
	if len(bursts) != 2 || bursts[0].Bytes != 100*4096 || !bursts[1].Start.Equal(second) {
		t.Fatalf("bursts: %+v", bursts)
	}
	for _, rate := range total.Timeline.Rates(bursts[0].Start, bursts[0].End(), 5) {
		near(t, "a fifth of the first burst", rate, 100*4096/first.Seconds(), 0.1)
	}
}

func TestSinceAndUntilWindowTheFigures(t *testing.T) {
	w, second, _ := twoBursts()
	r, between := recording(w.Frames()).analyzed(), second.Add(-time.Second)
	early, late := r.Select(analyzer.Selection{Until: between}), r.Select(analyzer.Selection{Since: between})
	if e, l := early.Total(), late.Total(); e.Bytes != 100*4096 || l.Bytes != 300*4096 || e.Messages.Count != 100 || e.Estimated ||
		e.RoundTrip.Max != dialogue.Step || l.RoundTrip.P50 != 200*time.Microsecond || l.RoundTrip.Samples != 300 {
		t.Errorf("before: %+v, %+v\nafter: %+v, %+v", e.Bytes, e.RoundTrip, l.Bytes, l.RoundTrip)
	}
	near(t, "duration", late.ConnectionStats(&late.Connections[0]).Duration, w.Now().Sub(between), 0.001)
}

func TestEachByteCountsOnceAcrossCaptures(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	sent := 150_000 + recording(w.Frames()).analyzed().Total().Bytes
	for range 50 {
		w.server.Ack(w.client.Write(3000))
		w.server.Ack(w.client.Read(2000))
	}
	atA, atB := w.recordings()
	for name, r := range map[string]*analyzer.Report{
		"both": analyzeTogether(t, atA, atB), "the sender's is cut": analyzeTogether(t, atA[:len(atA)/2], atB), "the sender's drops": analyzeTogether(t, atA.thinned(diceFor(t)), atB),
	} {
		if hosts := r.Stats().Hosts; len(hosts) != 2 || hosts[0].Bytes != sent || hosts[0].ReceivedBytes != 100_000 || hosts[1].Bytes != 100_000 {
			t.Errorf("%s: %d and %d bytes", name, hosts[0].Bytes, hosts[1].Bytes)
		}
	}
}

func TestLimits(t *testing.T) {
	const wait = 500 * time.Microsecond
	inFlight := func(depth int, op bth.Operation) func(*dialogue.Wire, *dialogue.QP, *dialogue.QP) {
		return func(w *dialogue.Wire, c, s *dialogue.QP) {
			var open []*dialogue.Packet
			for range depth {
				open = append(open, c.Post(dialogue.Work{Operation: op, Size: 2048}))
			}
			w.Wait(wait)
			for _, request := range open {
				s.Ack(request)
			}
		}
	}
	for want, round := range map[analyzer.Limit]func(w *dialogue.Wire, client, server *dialogue.QP){
		analyzer.LimitOneMessage: inFlight(1, bth.WriteOnly),
		analyzer.LimitWindow:     inFlight(4, bth.WriteOnly),
		analyzer.LimitReadDepth:  inFlight(4, bth.ReadRequest),
		analyzer.LimitSender:     func(_ *dialogue.Wire, c, s *dialogue.QP) { s.Ack(c.Write(40_000)) },
		analyzer.LimitCongestion: func(_ *dialogue.Wire, c, s *dialogue.QP) { s.Ack(c.Write(40_000)); s.CNP() },
		analyzer.LimitIdle:       func(w *dialogue.Wire, c, s *dialogue.QP) { s.Ack(c.Write(4096)); w.Wait(10 * wait) },
		analyzer.LimitStalls: func(w *dialogue.Wire, c, s *dialogue.QP) {
			s.Ack(c.Write(4096))
			s.Ack(w.Repeat(c.Send(64), 1, 20*time.Millisecond))
		},
	} {
		w, client, server := measuredPair()
		for range 50 {
			round(w, client, server)
		}
		r := recording(w.Frames()).analyzed()
		if got := r.ConnectionStats(&r.Connections[0]); got.Limit != want {
			t.Errorf("got %q, want %q, with %+v", got.Limit, want, got.Time)
		}
		r = r.Select(analyzer.Selection{Since: dialogue.Start.Add(w.Now().Sub(dialogue.Start) / 7)})
		if got := r.ConnectionStats(&r.Connections[0]); got.Limit != want {
			t.Errorf("in a window: got %q, want %q, with %+v", got.Limit, want, got.Time)
		}
	}
}

func TestASmallMTULimitsOnlyAFullLink(t *testing.T) {
	for gap, want := range map[time.Duration]analyzer.Limit{354: analyzer.LimitSmallMTU, 500: analyzer.LimitSender} { // 354 ns is 25 Gb/s
		w, client, server := measuredPair()
		server.Ack(client.Write(500 * 1024))
		frames := recording(w.Frames())
		for i := range frames {
			frames[i].Time = dialogue.Start.Add(time.Duration(i) * gap)
		}
		if r := frames.analyzed(); r.ConnectionStats(&r.Connections[0]).Limit != want {
			t.Errorf("a packet every %v: got %q, want %q", gap, r.ConnectionStats(&r.Connections[0]).Limit, want)
		}
	}
}

func TestUnmeasuredConnectionsStillCount(t *testing.T) {
	const connections = 5000
	w := dialogue.New(dialogue.RoCEv2)
	for range connections {
		client, server := w.Pair(w.Host(1), w.Host(2))
		server.Ack(client.Send(1500))
	}
	stats := recording(w.Frames()).analyzed().Stats()
	var drawn uint64
	for _, in := range stats.Timeline {
		drawn += in.Bytes
	}
	if stats.Total.Bytes != connections*1500 || drawn != stats.Total.Bytes || stats.Total.RoundTrip.P50 != dialogue.Step || !stats.Total.Approximate {
		t.Errorf("%d bytes, %d of them drawn; %+v", stats.Total.Bytes, drawn, stats.Total.RoundTrip)
	}
}

func TestIWARPBytesAreThoseOfItsMessages(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := analyzeTCP(drawHealthyStream(t).AtClient(), analyzer.Options{})
		var sent uint64
		for _, d := range r.Connections[0].Detail().Directions {
			for _, op := range d.Operations {
				sent += op.Bytes
			}
		}
		if total := r.Total(); total.Bytes != sent || total.Estimated {
			t.Fatalf("%d bytes of %d, estimated %t", total.Bytes, sent, total.Estimated)
		}
	})
}

func TestFiguresAddUp(t *testing.T) {
	eachCapture(t, func(t *testing.T, whole recording) {
		for _, part := range []recording{whole, whole.thinned(diceFor(t))} {
			r := part.analyzed()
			var bytes uint64
			for i := range r.Connections {
				c := r.ConnectionStats(&r.Connections[i])
				spent := []time.Duration{c.Time.Sending, c.Time.Network, c.Time.Timers, c.Time.Receiver, c.Time.Pauses, c.Time.Application}
				if c.Time.Sending+c.Time.Network+c.Time.Lost()+c.Time.Application != c.Duration || slices.Min(spent) < 0 || c.Active > c.Duration || c.Bytes != r.Connections[i].Bytes {
					t.Errorf("connection %d: %v, active %v of %v; %d bytes of %d", c.ID, spent, c.Active, c.Duration, c.Bytes, r.Connections[i].Bytes)
				}
				if i := slices.IndexFunc(c.Directions[:], func(f analyzer.Figures) bool { return f.Bytes == c.Bytes }); i >= 0 && c.PeakRate != c.Directions[i].PeakRate {
					t.Errorf("connection %d peaks at %v, and its only sender at %v", c.ID, c.PeakRate, c.Directions[i].PeakRate)
				}
				bytes += c.Bytes
			}
			stats := r.Stats()
			var sent, received, drawn uint64
			for _, h := range stats.Hosts {
				sent, received = sent+h.Bytes, received+h.ReceivedBytes
			}
			for _, in := range stats.Timeline {
				drawn += in.Bytes
			}
			if got := []uint64{stats.Total.Bytes, sent, received, drawn}; slices.Min(got) != bytes || slices.Max(got) != bytes {
				t.Errorf("total, sent, received and drawn are %v, and the connections have %d", got, bytes)
			}
		}
	})
}

func TestFiguresSurviveABadClock(t *testing.T) {
	w, _, _ := twoBursts()
	all := recording(w.Frames())
	rapid.Check(t, func(t *rapid.T) {
		frames := slices.Clone(all[:600])
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(frames)-1), 1, 200).Draw(t, "frames") {
			frames[i].Time = time.Unix(0, rapid.Int64().Draw(t, "time"))
		}
		r := frames.analyzed()
		stats, c := r.Stats(), r.ConnectionStats(&r.Connections[0])
		stats.Timeline.Rates(dialogue.Start, w.Now(), 10)
		if _, err := json.Marshal([]any{stats, c}); err != nil || stats.Total.Bytes != 120*4096 || stats.Total.Rate < 0 {
			t.Fatalf("%d bytes at %v: %v", stats.Total.Bytes, stats.Total.Rate, err)
		}
	})
}

func TestManyFlowsAreActiveWhileAnyIs(t *testing.T) {
	// Each flow rests for most of the time, and has more bursts than its timeline has room for.
	const flows, rounds = 100, 150
	for name, rest := range map[string]time.Duration{"taking turns": 0, "resting together": 20 * time.Millisecond} {
		w := dialogue.New(dialogue.RoCEv2)
		var clients []*dialogue.QP
		for range flows {
			client, _ := w.Pair(w.Host(1), w.Host(2))
			clients = append(clients, client)
		}
		for range rounds {
			for _, c := range clients {
				c.Peer.Ack(c.Send(64))
			}
			w.Wait(rest)
		}
		near(t, name, recording(w.Frames()).analyzed().Stats().Hosts[0].Rate, 64/(2*dialogue.Step).Seconds(), 0.1)
	}
}

func TestOnlyDeliveredMessagesCount(t *testing.T) {
	w, client, server := measuredPair()
	client.Connect()
	for range 5 {
		server.Ack(client.Send(64))
	}
	server.RNR(client.Send(5000), 12)
	client.Read(100)
	if got := recording(w.Frames()).analyzed().Total(); got.Bytes != 320 || got.Messages.Count != 5 || got.Messages.Mean != 64 {
		t.Errorf("got %d bytes in %+v", got.Bytes, got.Messages)
	}
}
