package analyzer_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestPathsAndClocks(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.server.Ack(w.Repeat(w.client.Send(64).Lose(), 1, resendWait))
	atA, atB := w.recordings()
	r := analyzeTogether(t, atA, slices.Delete(atB, 5, 6)) // the second SEND
	want := []analyzer.Path{
		{From: "192.0.2.1", To: "192.0.2.2", ToCapture: 1, Sent: 9, Arrived: 7, Lost: 1, NotCaptured: 1, Rewrites: []string{}},
		{From: "192.0.2.2", To: "192.0.2.1", FromCapture: 1, Sent: 7, Arrived: 7, Rewrites: []string{}},
	}
	if diff := cmp.Diff(want, r.Paths); diff != "" {
		t.Error(diff)
	}
	if a, b := r.Captures[0].ClockOffset, r.Captures[1].ClockOffset; a != 0 || b != 3*time.Hour {
		t.Errorf("clock offsets %v and %v", a, b)
	}
	if summary := r.Relations[0].Summary; !strings.Contains(summary, "0.pcap nearer 192.0.2.1 and 1.pcap nearer 192.0.2.2") {
		t.Error(summary)
	}
}

func TestImposedRelation(t *testing.T) {
	client, server, other := testenv.Pcap("ok-send/client.pcap"), testenv.Pcap("ok-send/server.pcap"), testenv.Pcap("ok-nvme/client.pcap")
	for _, test := range []struct {
		imposed, want analyzer.RelationKind
		second        string
		connections   int
	}{
		{"", analyzer.RelationEnds, server, 1},
		{analyzer.RelationUnrelated, analyzer.RelationUnrelated, server, 2},
		{"", analyzer.RelationUnrelated, other, 3},
		{analyzer.RelationRotated, analyzer.RelationRotated, other, 3},
	} {
		r := readNamed(t, analyzer.Options{Relation: test.imposed}, client, test.second)
		if kinds := relationKinds(r); !slices.Equal(kinds, []analyzer.RelationKind{test.want}) || len(r.Connections) != test.connections {
			t.Errorf("%+v: %v, with %d connections", test, kinds, len(r.Connections))
		}
	}
	if _, err := analyzer.ReadFiles(t.Context(), []string{client, server}, analyzer.Options{Relation: analyzer.RelationSame}); err == nil {
		t.Error("a relation that cannot be imposed is accepted")
	}
}

// Identical resends are all that these two share, so only the user can say that they belong together.
func TestImposedEnds(t *testing.T) {
	w := &twoHosts{Wire: dialogue.New(dialogue.InfiniBand)}
	w.a, w.b = w.Host(1), w.Host(2)
	w.client, w.server = w.Pair(w.a, w.b)
	w.retry(w.client.Send(64), func(p *dialogue.Packet) { p.Delay += time.Duration(len(w.Packets)%3) * time.Microsecond })
	atA, atB := w.recordings()
	r := readNamed(t, analyzer.Options{Relation: analyzer.RelationEnds}, saveRecordings(t, atA, atB)...)
	if len(r.Connections) != 1 || r.Findings[0].Check != "peer-qp-silent" || r.Findings[0].Confidence != analyzer.ConfidenceLikely {
		t.Errorf("%d connections, %v, %+v", len(r.Connections), r.Relations, r.Findings)
	}
}

// ringJob has each host send to the next and to one far away, until the link of one host dies.
func ringJob(hosts, victim int) (recordings []recording) {
	w := dialogue.New(dialogue.RoCEv2)
	var clients []*dialogue.QP
	for i := range hosts {
		for _, step := range []int{1, 17} {
			client, _ := w.Pair(w.Host(1+i), w.Host(1+(i+step)%hosts))
			client.PSN = 0
			clients = append(clients, client)
		}
	}
	for range 3 {
		for _, client := range clients {
			client.Exchange(1)
		}
	}
	stuck := map[*dialogue.QP]*dialogue.Packet{}
	for range 6 {
		for _, client := range clients {
			switch {
			case stuck[client] != nil:
				w.Again(stuck[client]).Lose()
			case client.From == w.Host(victim) || client.To == w.Host(victim):
				stuck[client] = client.Send(64).Lose()
			default:
				client.Exchange(1)
			}
		}
		w.Wait(resendWait)
	}
	dice := rand.New(rand.NewPCG(5, 5))
	for _, i := range dice.Perm(hosts) {
		recordings = append(recordings, recording(w.At(w.Host(1+i))).skewed(time.Duration(dice.Int64N(int64(time.Millisecond)<<(i%24))), 0))
	}
	return recordings
}

func TestJobInWhichOneHostFails(t *testing.T) {
	const hosts, victim = 256, 77
	r := analyzeTogether(t, ringJob(hosts, victim)...)
	if len(r.Connections) != 2*hosts || len(r.Relations) != 1 || r.Relations[0].Kind != analyzer.RelationJob {
		t.Fatalf("%d connections, relations %v", len(r.Connections), r.Relations)
	}
	if got := faultList(r); !slices.Equal(got, []string{"error path-blocked"}) || len(r.Findings[0].Connections) != 4 {
		t.Fatalf("faults %v: %+v", got, r.Findings)
	}
	// Of the four that fail, the dialogue has the lowest host send first.
	first := r.Connection(r.Findings[0].Connections[0])
	want := fmt.Sprintf("connection %d was the first of 4 to fail, and all involve 192.0.2.77", first.ID)
	if first.Client.Address != "192.0.2.60" || !strings.Contains(r.Relations[0].Summary, want) {
		t.Errorf("%v failed first; %s", first.Client, r.Relations[0].Summary)
	}
}

func TestOneOfSeveralIsMissing(t *testing.T) {
	names := []string{testenv.Pcap("ok-send/client.pcap"), filepath.Join(t.TempDir(), "missing.pcap")}
	if _, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{}); !os.IsNotExist(err) {
		t.Errorf("error %v", err)
	}
}

func TestReportsWhileReadingSeveral(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.client.Exchange(3000)
	atA, atB := w.recordings()
	names := saveRecordings(t, atA[:2000], atB, atA[2000:])
	for _, cancelled := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		if cancelled {
			cancel()
		}
		files, err := analyzer.Open(ctx, names, analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for reading := true; reading; {
			select {
			case <-files.Done():
				reading = false
			default:
			}
			if p, faults := files.Progress(), faultList(files.Report()); p.Bytes > p.Total || len(faults) > 0 {
				t.Errorf("progress %+v, faults %v", p, faults)
			}
		}
		cancel()
		r, p := files.Report(), files.Progress()
		if r.Partial != cancelled || files.Err() != nil || !cancelled && (len(r.Connections) != 1 || p.Bytes != p.Total) {
			t.Errorf("cancelled %v: partial %v, %d connections, %+v, error %v", cancelled, r.Partial, len(r.Connections), p, files.Err())
		}
	}
}

// With more packets than are remembered, the figures are estimates, and the finding is no less sure.
func TestFaultOutsideTheSample(t *testing.T) {
	const files = 256 // which leaves each a thousand packets
	w := newTwoHosts(dialogue.RoCEv2)
	w.client.Exchange(4000)
	w.retry(w.client.Send(64), vanish)
	w.goOn()
	atA, atB := w.recordings()
	names := saveRecordings(t, atA, atB, atA[:1])
	r := readNamed(t, analyzer.Options{}, append(names[:2], slices.Repeat(names[2:], files-2)...)...)
	if f := r.Findings[0]; f.Check != "path-blocked" || f.Confidence != analyzer.ConfidenceCertain || !r.Paths[0].Estimated {
		t.Fatalf("%+v\n%+v", f, r.Paths)
	}
	lost := 0
	err := r.Replay(t.Context(), []int{1}, func(e *analyzer.Event, _ *capture.Frame) bool {
		if e.Marks&analyzer.MarkLost != 0 {
			lost++
		}
		return true
	})
	if err != nil || lost < 5 || lost > 6 {
		t.Errorf("%d packets are marked as lost, error %v", lost, err)
	}
}

func BenchmarkJob(b *testing.B) {
	names := saveRecordings(b, ringJob(256, 77)...)
	for b.Loop() {
		readNamed(b, analyzer.Options{}, names...)
	}
}

func BenchmarkTwoEnds(b *testing.B) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.client.Exchange(200_000)
	atA, atB := w.recordings()
	names := saveRecordings(b, atA, atB)
	for files, name := range []string{"one", "both"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				readNamed(b, analyzer.Options{}, names[:files+1]...)
			}
		})
	}
}
