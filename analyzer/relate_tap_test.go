package analyzer_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// tapped splits a recording of two hosts by who sent each frame.
func (r recording) tapped() (first, other recording) {
	var decoder packet.Decoder
	var opening, p packet.Packet
	decoder.Decode(&r[0], &opening)
	for _, frame := range r {
		if decoder.Decode(&frame, &p); p.SrcMAC == opening.SrcMAC && (p.Has(packet.HasMACs) || p.Src == opening.Src) {
			first = append(first, frame)
		} else {
			other = append(other, frame)
		}
	}
	return first, other
}

func isTap(r *analyzer.Report) bool { return slices.Contains(relationKinds(r), analyzer.RelationTap) }

func TestTapIsTheWhole(t *testing.T) {
	eachLabPair(t, func(t *testing.T, client, _ recording) {
		out, in := client.tapped()
		if diff := cmp.Diff(gist(analyzeTogether(t, client)), gist(readNamed(t, analyzer.Options{Relation: analyzer.RelationTap}, saveRecordings(t, in, out)...))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTapWithTwoClocks(t *testing.T) {
	for _, name := range []string{"ok-send", "rnr-exceeded", "loss-writes", "iwarp-ok-send", "access-bad-rkey"} {
		whole := recording(testenv.Frames(t, testenv.Pcap(name+"/client.pcap")))
		out, in := whole.tapped()
		for _, ahead := range []time.Duration{0, 40 * time.Microsecond, 20 * time.Millisecond, -20 * time.Millisecond} {
			r := analyzeTogether(t, out, in.skewed(ahead, 0))
			if diff := cmp.Diff(gist(analyzeTogether(t, whole)), gist(r)); diff != "" || !isTap(r) {
				t.Errorf("%s, %v: %v\n%s", name, ahead, r.Relations, diff)
			}
			// The offset shows only by as much as it exceeds the hosts' fastest answer.
			c := r.Captures[1]
			if found := float64(c.ClockOffset) / float64(ahead); ahead.Abs() > time.Millisecond && (found <= 0 || found > 1) || c.Start.Sub(in[0].Time.Add(ahead)).Abs() > time.Microsecond {
				t.Errorf("%s, %v: offset %v, start %v", name, ahead, c.ClockOffset, c.Start)
			}
		}
		late := saveRecordings(t, out, in.skewed(time.Hour, 0))
		if isTap(readNamed(t, analyzer.Options{}, late...)) {
			t.Errorf("%s: files an hour apart are taken for a tap", name)
		}
		if got, want := faultList(readNamed(t, analyzer.Options{Relation: analyzer.RelationTap}, late...)), faultList(analyzeTogether(t, whole)); !slices.Equal(got, want) {
			t.Errorf("%s, an hour apart, as asked: %v, want %v", name, got, want)
		}
	}
}

func TestRotatedTapAtOneOfTwoEnds(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.client.Exchange(1500) // more than a batch
	w.retry(w.client.Send(64), func(p *dialogue.Packet) { w.server.Ack(p).Lose() })
	atA, atB := w.recordings()
	out, in := atA.tapped()
	files := []recording{in[1200:], out[:300], atB, out[300:], in[:1200]}
	r := analyzeTogether(t, files...)
	if diff := cmp.Diff(gist(analyzeTogether(t, atA, atB)), gist(r)); diff != "" || !isTap(r) {
		t.Fatalf("%v\n%s", r.Relations, diff)
	}
	for _, ids := range [][]int{nil, {1}} {
		seen, previous := make([]uint64, len(files)), -1
		err := r.Replay(t.Context(), ids, func(e *analyzer.Event, f *capture.Frame) bool {
			if e.Capture != previous && seen[e.Capture] > 0 {
				t.Fatalf("capture %d is taken up again", e.Capture)
			}
			previous = e.Capture
			if seen[e.Capture]++; e.Frame != seen[e.Capture] || e.Connection != 1 || !bytes.Equal(f.Data, files[e.Capture][e.Frame-1].Data) {
				t.Fatalf("frame %d of the capture is %+v", seen[e.Capture], e)
			}
			return true
		})
		for i, file := range files {
			if err != nil || seen[i] != uint64(len(file)) {
				t.Errorf("capture %d: %d frames of %d, error %v", i, seen[i], len(file), err)
			}
		}
	}
}

func TestEndsOfADeadLinkAreNoTap(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	before := len(w.At(w.a))
	back := w.server.Send(64).Lose()
	w.retry(w.client.Send(64), func(p *dialogue.Packet) { p.Lose(); w.Again(back).Lose() })
	if r := analyzeTogether(t, w.At(w.a)[before:], w.At(w.b)[before:]); isTap(r) {
		t.Error(r.Relations)
	}
}
