package analyzer_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// TestMain seeds the property tests. -rapid.seed tries others.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// diceFor returns the randomness of one test, under the run's seed.
func diceFor(t *testing.T) *rand.Rand {
	seed, err := strconv.ParseUint(flag.Lookup("rapid.seed").Value.String(), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(t.Name())))))
}

func eachCapture(t *testing.T, test func(*testing.T, recording)) {
	for _, name := range testenv.Pcaps(t) {
		t.Run(filepath.Base(filepath.Dir(name))+"/"+filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			test(t, testenv.Frames(t, name))
		})
	}
}

func (r recording) analyzed() *analyzer.Report {
	a := analyzer.New(analyzer.Options{})
	for _, f := range r {
		a.Add(f)
	}
	return a.Report()
}

// shortCapture is the most frames at which every cut is tried.
const shortCapture = 100

func TestCutAtEveryFrame(t *testing.T) {
	eachCapture(t, func(t *testing.T, whole recording) {
		if len(whole) > shortCapture {
			return
		}
		checkParts(t, whole, func(yield func(string, recording) bool) {
			for i := 1; i < len(whole); i++ {
				if !yield(fmt.Sprint("frames 1-", i), whole[:i]) || !yield(fmt.Sprintf("frames %d-", i+1), whole[i:]) {
					return
				}
			}
		})
	})
}

func TestCutAndThinnedAtRandom(t *testing.T) {
	const rounds = 2
	eachCapture(t, func(t *testing.T, whole recording) {
		dice := diceFor(t)
		checkParts(t, whole, func(yield func(string, recording) bool) {
			for range rounds {
				from, to := dice.IntN(len(whole)), dice.IntN(len(whole))
				from, to = min(from, to), max(from, to)+1
				percent := []int{2, 10, 30, 60, 90}[dice.IntN(5)]
				thin := func(r recording) recording {
					return slices.DeleteFunc(slices.Clone(r), func(capture.Frame) bool { return dice.IntN(100) < percent })
				}
				for _, part := range []recording{whole[:to], whole[from:], whole[from:to], thin(whole), thin(whole[from:to])} {
					if !yield("frames "+part.numbers(), part) {
						return
					}
				}
			}
		})
	})
}

// A second capture may only settle a fact, however little of either is left.
func TestBothEndsCutAndThinnedAtRandom(t *testing.T) {
	rows, err := truth.Load(corpusFolder)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range slices.DeleteFunc(rows, func(r truth.Row) bool { return r.View != truth.Both || r.Skip > 0 }) {
		t.Run(row.Case, func(t *testing.T) {
			t.Parallel()
			dice := diceFor(t)
			ends := []recording{committed(t, row.Case+"/client.pcap"), committed(t, row.Case+"/server.pcap")}
			known := slices.Concat(analyzeTogether(t, ends...).Findings, ends[0].analyzed().Findings, ends[1].analyzed().Findings)
			percent, snap := []int{0, 2, 10, 30, 60}[dice.IntN(5)], []int{64, 96, 1 << 16, 1 << 16, 1 << 16}[dice.IntN(5)]
			for i, r := range ends {
				if dice.IntN(3) == 0 {
					r = r[dice.IntN(len(r)):]
				}
				ends[i] = slices.DeleteFunc(r.snapped(snap), func(capture.Frame) bool { return dice.IntN(100) < percent })
			}
			if len(ends[0]) == 0 || len(ends[1]) == 0 {
				return
			}
			for _, f := range analyzeTogether(t, ends...).Findings {
				isNew := !slices.ContainsFunc(known, func(k analyzer.Finding) bool { return k.Check == f.Check }) &&
					!slices.Contains(strings.Split(row.Checks, "|"), f.Check)
				if isNew && f.Severity != analyzer.SeverityNote && f.Confidence == analyzer.ConfidenceCertain {
					t.Errorf("frames %sand %scut to %d bytes: %s is certain: %s", ends[0].numbers(), ends[1].numbers(), snap, f.Check, f.Headline)
				}
			}
		})
	}
}

// numbers lists the frames as editcap takes them.
func (r recording) numbers() (list string) {
	for i := 0; i < len(r); i++ {
		list += fmt.Sprint(r[i].Number)
		first := i
		for i+1 < len(r) && r[i+1].Number == r[i].Number+1 {
			i++
		}
		if i > first {
			list += fmt.Sprint("-", r[i].Number)
		}
		list += " "
	}
	return list
}

// checkParts holds each part of a capture to the rule that taking frames away can only make a fact unknown.
func checkParts(t *testing.T, whole recording, parts iter.Seq2[string, recording]) {
	all, dead := whole.analyzed(), neverAcknowledged(whole)
	healthy := len(faultList(all)) == 0
	for name, part := range parts {
		r := part.analyzed()
		for _, f := range r.Findings {
			known := slices.ContainsFunc(all.Findings, func(w analyzer.Finding) bool { return w.Check == f.Check })
			switch {
			case f.Severity == analyzer.SeverityNote, known: // a part may lack what showed it to be harmless
			case healthy:
				t.Fatalf("%s: a healthy capture gets %s %s: %s", name, f.Severity, f.Check, f.Headline)
			case f.Confidence == analyzer.ConfidenceCertain:
				t.Fatalf("%s: %s is certain, and the whole gives %v: %s", name, f.Check, faultList(all), f.Headline)
			}
		}
		for _, request := range dead {
			if c := request.connection(r); c != nil && request.retriedIn(part) && (c.Verdict == analyzer.VerdictHealthy || c.Verdict == analyzer.VerdictDegraded) {
				t.Fatalf("%s: connection %d is %s, though frames %v are one request, which is never acknowledged", name, c.ID, c.Verdict, request.frames)
			}
		}
	}
}

// request is an RC request or a TCP segment, with all its copies. It is worked out apart from the trackers.
type request struct {
	requestKey
	frames []uint64
	last   int64
}

type requestKey struct {
	src, dst packet.Addr
	tcp      bool
	// to is the QP, or the two ports.
	to, sequence uint32
}

func ports(from, to uint16) uint32 { return uint32(from)<<16 | uint32(to) }

// neverAcknowledged returns the requests that were sent more than once, and that no response covers.
func neverAcknowledged(whole recording) (dead []*request) {
	const mirrorsDelay = int64(100 * time.Microsecond)
	var (
		decoder   packet.Decoder
		responses []packet.Packet
		requests  = map[requestKey]*request{}
	)
	for i := range whole {
		var p packet.Packet
		decoder.Decode(&whole[i], &p)
		key := requestKey{p.Src, p.Dst, false, uint32(p.DestQP), uint32(p.PSN)}
		switch {
		case p.Kind == packet.KindTCP:
			if responses, key = append(responses, p), (requestKey{p.Src, p.Dst, true, ports(p.SrcPort, p.DstPort), p.TCP.Seq}); p.PayloadLen == 0 {
				continue
			}
		case p.Kind != packet.KindRDMA || p.Opcode.Transport() != bth.RC:
			continue
		case p.Opcode.Operation().IsResponse():
			responses = append(responses, p)
			continue
		}
		if requests[key] == nil {
			requests[key] = &request{requestKey: key}
		}
		if r := requests[key]; r.frames == nil || p.Time-r.last > mirrorsDelay {
			if r.frames, r.last = append(r.frames, p.Frame), p.Time; len(r.frames) == 2 {
				dead = append(dead, r)
			}
		}
	}
	return slices.DeleteFunc(dead, func(r *request) bool { return slices.ContainsFunc(responses, r.coveredBy) })
}

func (r *request) coveredBy(p packet.Packet) bool {
	const window = 1 << 16
	switch ahead := (uint32(p.PSN) - r.sequence) & (1<<24 - 1); {
	case p.Src != r.dst || p.Dst != r.src || r.tcp != (p.Kind == packet.KindTCP):
		return false
	case r.tcp:
		return ports(p.DstPort, p.SrcPort) == r.to && int32(p.TCP.Ack-r.sequence) > 0
	default:
		return ahead < window && (ahead > 0 || p.Syndrome.IsACK())
	}
}

func (r *request) retriedIn(part recording) bool {
	copies := 0
	for _, number := range r.frames {
		if _, found := slices.BinarySearchFunc(part, number, func(f capture.Frame, n uint64) int { return int(f.Number) - int(n) }); found {
			copies++
		}
	}
	return copies > 1
}

func (r *request) connection(report *analyzer.Report) *analyzer.Connection {
	for i := range report.Connections {
		c := &report.Connections[i]
		for _, ends := range [][2]analyzer.Endpoint{{c.Client, c.Server}, {c.Server, c.Client}} {
			from, to := ends[0], ends[1]
			if from.Address == r.src.String() && to.Address == r.dst.String() && (!r.tcp && to.QP == r.to || r.tcp && ports(from.Port, to.Port) == r.to) {
				return c
			}
		}
	}
	return nil
}
