package analyzer_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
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

func TestTwoEndsNameTheDirectionOfALoss(t *testing.T) {
	for want, lose := range map[string]func(*twoHosts, *dialogue.Packet){
		"packets from 192.0.2.1 to 192.0.2.2 went missing": func(_ *twoHosts, p *dialogue.Packet) { p.Lose() },
		"answers from 192.0.2.2 to 192.0.2.1 went missing": func(w *twoHosts, p *dialogue.Packet) { w.server.Ack(p).Lose() },
	} {
		w := newTwoHosts(dialogue.RoCEv2)
		request := w.client.Send(64)
		lose(w, request)
		w.server.Ack(w.Repeat(request, 1, resendWait))
		w.client.Exchange(3)
		atA, atB := w.recordings()
		if r := analyzeTogether(t, atA, atB); len(r.Findings) == 0 || !strings.HasPrefix(r.Findings[0].Headline, want) {
			t.Errorf("want %q, got %+v", want, r.Findings)
		}
	}
}

// What one end's sniffer missed takes nothing from what the other shows.
func TestMissesAtOneEndLeaveTheOthersEvidence(t *testing.T) {
	isRequest := func(f capture.Frame) bool { return len(f.Data) == 58+200 }
	w := newTwoHosts(dialogue.RoCEv2)
	w.retry(w.client.Send(200), arrive)
	w.goOn()
	atA, atB := w.recordings()
	first := slices.IndexFunc(atA, isRequest)
	if got := faultList(analyzeTogether(t, slices.Delete(atA, first+1, first+6), atB)); !slices.Equal(got, []string{"error peer-qp-silent"}) {
		t.Errorf("retries that only the receiver's capture has: %v", got)
	}

	client := recording(testenv.Frames(t, testenv.Pcap("cm-req-lost-once/client.pcap")))
	server := recording(testenv.Frames(t, testenv.Pcap("cm-req-lost-once/server.pcap")))
	for i := range client {
		without := slices.Delete(slices.Clone(client), i, i+1)
		if alone, both := faultList(analyzeTogether(t, without)), faultList(analyzeTogether(t, without, server)); len(both) == 0 && slices.Contains(alone, "warning handshake-retried") {
			t.Errorf("without frame %d, the client's capture gives %v, and both nothing", i+1, alone)
		}
	}
}
