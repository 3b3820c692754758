package analyzer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// On InfiniBand a resend has the bytes of its original, and follows it as closely as a mirror's copy would.
func TestResendAfterANAKIsNoCopy(t *testing.T) {
	plain := func(r recording) []recording { return []recording{r} }
	for name, sniff := range map[string]func(recording) []recording{
		"plain": plain,
		"tapped": func(r recording) []recording {
			out, in := r.tapped()
			return []recording{out, in}
		},
		"mirrored twice": func(r recording) []recording {
			var twice recording
			for _, frame := range r {
				twice = append(twice, frame, frame)
			}
			return plain(twice)
		},
	} {
		w := newTwoHosts(dialogue.InfiniBand)
		lost, next := w.client.Send(64).Lose(), w.client.Send(64)
		w.server.NAK(lost, bth.NAKSequence)
		w.Again(lost)
		w.server.Ack(w.Again(next))
		w.client.Exchange(5)
		atA, atB := w.recordings()
		r := analyzeTogether(t, append(sniff(atA), atB)...)
		if p := r.Paths[0]; !slices.Equal(faultList(r), []string{"warning packet-loss"}) || p.Lost != 1 || p.Reordered+p.NotCaptured != 0 {
			t.Errorf("%s: %v, %+v", name, faultList(r), p)
		}
	}
}

// However little two ends share, the second is not the rest of the first, with the clocks' offset for an outage.
func TestTwoEndsAreNotRotatedParts(t *testing.T) {
	everyNth := func(n, from int, r recording) (kept recording) {
		for i := from; i < len(r); i += n {
			kept = append(kept, r[i])
		}
		return kept
	}
	coarse := func(r recording) recording {
		r = slices.Clone(r)
		for i := range r {
			r[i].Time = r[i].Time.Truncate(time.Second)
		}
		return r
	}
	for _, name := range []string{"ok-send", "ok-read", "iwarp-ok-send"} {
		client := recording(testenv.Frames(t, testenv.Pcap(name+"/client.pcap")))
		server := recording(testenv.Frames(t, testenv.Pcap(name+"/server.pcap"))).skewed(37*time.Second, 0)
		for how, files := range map[string][]recording{
			"odd and even":  {everyNth(2, 0, client), everyNth(2, 1, server)},
			"even and odd":  {everyNth(2, 1, client), everyNth(2, 0, server)},
			"one in seven":  {everyNth(7, 6, client), everyNth(7, 3, server)},
			"whole seconds": {coarse(client), coarse(server)},
		} {
			if r := analyzeTogether(t, files...); slices.Contains(relationKinds(r), analyzer.RelationRotated) {
				t.Errorf("%s, %s: %v, %v", name, how, r.Relations, faultList(r))
			}
		}
	}
}
