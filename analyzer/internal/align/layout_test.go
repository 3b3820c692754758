package align_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/align"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

func parts(l *align.Layout) [][]int {
	var files [][]int
	for _, v := range l.Vantages {
		files = append(files, v.Files)
	}
	return files
}

// The lab's two taps share one clock, so the true offset is the one applied here.
func TestTwoEnds(t *testing.T) {
	for _, name := range labCases(t) {
		client, server := load(t, name, "client"), load(t, name, "server")
		if name == "iwarp-unreachable" { // the two share only an ARP exchange, as any two runs would
			continue
		}
		for _, offset := range []time.Duration{0, 37 * time.Second, -5 * time.Hour} {
			for _, drift := range []float64{0, 200e-6} {
				l := relate(align.AssumeNothing, client, server.skewed(offset, drift))
				if !areEnds(l) {
					t.Errorf("%s, offset %v, drift %g: vantage points %+v, copies %v", name, offset, drift, l.Vantages, l.Copies)
					continue
				}
				v := l.Vantages[1]
				if miss := (v.Clock.OffsetAt(v.Start) - offset).Abs(); miss > v.Clock.Uncertainty+500*time.Microsecond {
					t.Errorf("%s, offset %v, drift %g: clock %+v is off by %v", name, offset, drift, v.Clock, miss)
				}
				for _, leg := range l.Compare(knownFlows{}).All {
					if leg.Src == host(1) && (leg.Near != 0 || !leg.Sided) {
						t.Errorf("%s, offset %v, drift %g: the client's packets start at capture %d, sided %v", name, offset, drift, leg.Near, leg.Sided)
					}
				}
			}
		}
	}
}

func TestSeparateLabRunsAreUnrelated(t *testing.T) {
	names := labCases(t)
	var clients, servers []trace
	for _, name := range names {
		clients, servers = append(clients, load(t, name, "client")), append(servers, load(t, name, "server"))
	}
	for i := range names {
		for k := range names {
			if l := relate(align.AssumeNothing, clients[i], servers[k]); i != k && !areUnrelated(l) && !idleNeighbors(l, servers[k]) {
				t.Errorf("client of %s and server of %s: %+v", names[i], names[k], l.Vantages)
			}
		}
	}
}

// idleNeighbors reports whether a capture without traffic was taken for a part of the run seconds before or after it.
func idleNeighbors(l *align.Layout, tr trace) bool {
	return len(l.Vantages) == 1 && !slices.ContainsFunc(tr, func(p packet.Packet) bool { return p.Kind == packet.KindRDMA || p.Kind == packet.KindTCP })
}

func TestIdenticalRunsAreUnrelated(t *testing.T) {
	for seed := range uint64(50) {
		client, server := run(seed, host(1), host(2), 20)
		if l := relate(align.AssumeNothing, client, server.skewed(time.Hour, 0)); !areEnds(l) {
			t.Errorf("seed %d: the ends of one run: %+v", seed, l.Vantages)
		}
		clientAgain, serverAgain := run(seed+1000, host(1), host(2), 20)
		for _, later := range []time.Duration{500 * time.Millisecond, time.Hour} {
			for _, again := range []trace{clientAgain, serverAgain} {
				if l := relate(align.AssumeNothing, client, again.skewed(later, 0)); !areUnrelated(l) {
					t.Errorf("seed %d: another run %v later: %+v", seed, later, l.Vantages)
				}
			}
		}
	}
}

func TestDriftIsMeasured(t *testing.T) {
	const drift = 80e-6
	client, server := run(1, host(1), host(2), 20_000)
	clock := relate(align.AssumeNothing, client, server.skewed(time.Hour, drift)).Vantages[1].Clock
	if math.Abs(clock.Drift-drift) > 1e-6 || clock.Uncertainty > 2*oneWay {
		t.Errorf("clock = %+v, want a drift of %g", clock, drift)
	}
	if back := clock.Then(clock.Inverse()); back.OffsetAt(epoch).Abs() > 2 {
		t.Errorf("there and back leaves %v", back.OffsetAt(epoch))
	}
}

func TestRotatedPartsInAnyOrder(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for _, name := range labCases(t) {
		whole := load(t, name, "client")
		for _, size := range []int{3, 7, len(whole)/2 + 1} {
			chunks := slices.Collect(slices.Chunk(whole, size))
			order := dice.Perm(len(chunks))
			shuffled := make([]trace, len(chunks))
			for i, at := range order {
				shuffled[at] = chunks[i]
			}
			if got := parts(relate(align.AssumeNothing, shuffled...)); !cmp.Equal(got, [][]int{order}) {
				t.Errorf("%s in parts of %d: got %v, want %v", name, size, got, order)
			}
		}
	}
}

// With clocks in step, the next part from the other end starts just as the own one does.
func TestBothEndsRotated(t *testing.T) {
	client, server := run(1, host(1), host(2), 300)
	for _, offset := range []time.Duration{0, 3 * time.Hour} {
		server := server.skewed(offset, 0)
		l := relate(align.AssumeNothing, client[200:400], server[:201], server[400:], client[:200], client[400:], server[201:400])
		if diff := cmp.Diff([][]int{{3, 0, 4}, {1, 5, 2}}, parts(l)); diff != "" || !areEnds(l) {
			t.Fatalf("offset %v: %+v\n%s", offset, l.Vantages, diff)
		}
		j := l.Compare(knownFlows{}).Find(0, host(1), host(2)).Journey(align.Frame{File: 0, Number: 1})
		if want := (align.Frame{File: 1, Number: 201}); j.Fate != align.Arrived || j.Far != want {
			t.Errorf("offset %v: journey %+v, want arrival as %v", offset, j, want)
		}
	}
}

func TestCopies(t *testing.T) {
	whole := load(t, "ok-write", "client")
	for name, test := range map[string]struct {
		traces []trace
		want   []align.Copy
	}{
		"twice":   {[]trace{whole, whole}, []align.Copy{{File: 1, Of: 0, Whole: true}}},
		"shifted": {[]trace{whole, whole.skewed(time.Hour, 0)}, []align.Copy{{File: 1, Of: 0, Whole: true}}},
		"drifted": {[]trace{whole, whole.skewed(time.Hour, 1e-4)}, []align.Copy{{File: 1, Of: 0, Whole: true}}},
		"excerpt": {[]trace{whole[10:30], whole, whole[10:30]}, []align.Copy{{File: 2, Of: 1}, {File: 0, Of: 1}}},
		"filtered": {
			[]trace{whole, whole.without(func(p packet.Packet) bool { return p.Src == host(2) })},
			[]align.Copy{{File: 1, Of: 0}},
		},
	} {
		l := relate(align.AssumeNothing, test.traces...)
		if diff := cmp.Diff(test.want, l.Copies, cmpopts.IgnoreFields(align.Copy{}, "Clock")); diff != "" || len(l.Vantages) != 1 {
			t.Errorf("%s: %d vantage points\n%s", name, len(l.Vantages), diff)
		}
	}
}

func TestAssumptions(t *testing.T) {
	client, server := load(t, "ok-send", "client"), load(t, "ok-send", "server")
	if l := relate(align.AssumeUnrelated, client, server); !areUnrelated(l) {
		t.Errorf("unrelated: %+v", l.Vantages)
	}
	if got := parts(relate(align.AssumeRotated, client.skewed(time.Hour, 0), client[:9])); !cmp.Equal(got, [][]int{{1, 0}}) {
		t.Errorf("rotated: %v", got)
	}
	if l := relate(align.AssumeEnds, client[:2], server[:2]); !areEnds(l) {
		t.Errorf("ends: %+v", l.Vantages)
	}
}

// ring is a job in which each host sends to the next, with clocks up to hours apart.
func ring(hosts, messages int) (traces []trace, offsets []time.Duration) {
	dice := rand.New(rand.NewPCG(2, 2))
	traces = make([]trace, hosts)
	for i := range hosts {
		next := (i + 1) % hosts
		out, in := run(uint64(i), host(i), host(next), messages)
		traces[i], traces[next] = append(traces[i], out...), append(traces[next], in...)
	}
	for i := range traces {
		slices.SortStableFunc(traces[i], func(a, b packet.Packet) int { return int(a.Time - b.Time) })
		offsets = append(offsets, time.Duration(dice.Int64N(int64(time.Second)<<(i%15))))
		traces[i] = traces[i].skewed(offsets[i], 0)
	}
	return traces, offsets
}

func TestJob(t *testing.T) {
	const hosts = 256
	traces, offsets := ring(hosts, 700) // more than a file's share
	l := relate(align.AssumeNothing, traces...)
	if len(l.Vantages) != hosts {
		t.Fatalf("%d vantage points", len(l.Vantages))
	}
	for i, v := range l.Vantages {
		if miss := (v.Clock.OffsetAt(v.Start) - offsets[i] + offsets[0]).Abs(); v.Group != 0 || miss > v.Clock.Uncertainty {
			t.Errorf("host %d: group %d, clock %+v is off by %v", i, v.Group, v.Clock, miss)
		}
	}
	legs := l.Compare(knownFlows{}).All
	if len(legs) != 2*hosts {
		t.Errorf("%d legs", len(legs))
	}
	for _, leg := range legs {
		if leg.Src != host(leg.Near) || leg.Dst != host(leg.Far) || leg.Arrived != 700 || leg.Sent != 700 {
			t.Errorf("%v to %v: captures %d and %d, %+v", leg.Src, leg.Dst, leg.Near, leg.Far, leg.Figures)
		}
	}
}

// Each capture has so many peers that few of its directions are in the sample at all.
func TestAllToAll(t *testing.T) {
	const hosts, files = 48, 512
	traces := make([]trace, files)
	for i := range hosts {
		for k := range i {
			out, in := run(uint64(i*hosts+k), host(i), host(k), 24)
			traces[i], traces[k] = append(traces[i], out...), append(traces[k], in...)
		}
	}
	for i := range hosts {
		slices.SortStableFunc(traces[i], func(a, b packet.Packet) int { return int(a.Time - b.Time) })
		traces[i] = traces[i].skewed(time.Duration(i)*time.Second, 0)
	}
	l := relate(align.AssumeNothing, traces...)
	for i, v := range l.Vantages[:hosts] {
		if v.Group != 0 || len(v.Files) != 1 {
			t.Errorf("host %d: %+v", i, v)
		}
	}
	legs := l.Compare(knownFlows{}).All
	wrong := slices.ContainsFunc(legs, func(leg *align.Leg) bool { return leg.Src != host(leg.Near) || leg.Lost > 0 })
	if len(legs) != hosts*(hosts-1) || wrong {
		t.Errorf("%d legs; some wrong: %v", len(legs), wrong)
	}
}

// A mirror in the middle of the path is at neither end.
func TestThreeVantagePoints(t *testing.T) {
	client, server := run(1, host(1), host(2), 50)
	middle := slices.Clone(client)
	for i := range middle {
		middle[i].Time += (server[i].Time - client[i].Time) / 2
	}
	leg := relate(align.AssumeNothing, server, middle.skewed(time.Hour, 0), client).Compare(knownFlows{}).Find(0, host(1), host(2))
	if leg.Near != 2 || leg.Far != 0 || leg.Arrived != 50 {
		t.Errorf("from %d to %d: %+v", leg.Near, leg.Far, leg.Figures)
	}
}

func BenchmarkRecorder(b *testing.B) {
	client, _ := run(1, host(1), host(2), 1)
	r := align.NewRecorder(2)
	p := client[0]
	for b.Loop() {
		p.Frame++
		p.Time += 1000
		p.Dst, p.PSN = packet.Addr{Lo: p.Frame % 64}, p.PSN.Add(1)
		r.Add(&p)
	}
}

func BenchmarkJob(b *testing.B) {
	traces, _ := ring(256, 700)
	for b.Loop() {
		relate(align.AssumeNothing, traces...).Compare(knownFlows{})
	}
}

// A sniffer that stamps its own packets late makes them seem to arrive before they leave.
func TestHostsOutweighDelays(t *testing.T) {
	atTwo, atOne := run(1, host(1), host(2), 50)
	besideOne, _ := run(2, host(1), host(3), 5)
	besideTwo, _ := run(3, host(2), host(4), 5)
	late := func(tr trace) trace { return tr.skewed(time.Second, 0) }
	l := relate(align.AssumeNothing, slices.Concat(atOne, late(besideOne)), slices.Concat(atTwo, late(besideTwo)))
	if leg := l.Compare(knownFlows{}).Find(0, host(1), host(2)); leg.Near != 0 || !leg.Sided {
		t.Errorf("the packets start at capture %d, sided %v", leg.Near, leg.Sided)
	}
}
