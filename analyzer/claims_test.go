package analyzer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// These tests hold a report to what its packets show.

func committed(t *testing.T, name string) recording { return testenv.Frames(t, testenv.Pcap(name)) }

func (r recording) snapped(length int) recording {
	r = slices.Clone(r)
	for i := range r {
		r[i].Data = r[i].Data[:min(len(r[i].Data), length)]
	}
	return r
}

func TestPartsClaimNoMoreThanTheyShow(t *testing.T) {
	for name, test := range map[string]struct {
		part    recording
		verdict analyzer.Verdict
		never   string
	}{
		"a dead link, cut amid the retries": {committed(t, "ipv6-link-down/client.pcap")[:30], analyzer.VerdictUnknown, "sender saw"},
		"a black hole, without its start":   {committed(t, "mtu-black-hole/client.pcap")[17:23], analyzer.VerdictFailed, "ever "},
		"a dead QP, cut to 64 bytes":        {committed(t, "peer-qp-reset/client.pcap").snapped(64), analyzer.VerdictStalled, "sender saw"},
	} {
		r := test.part.analyzed()
		f := r.Findings[0]
		if text := fmt.Sprint(f); r.Verdict() != test.verdict || f.Check != "no-response" || f.Confidence != analyzer.ConfidenceLikely || strings.Contains(text, test.never) {
			t.Errorf("%s: want %s, a likely no-response and no %q; got %s: %s", name, test.verdict, test.never, r.Verdict(), text)
		}
	}
}

func TestBothEndsOfABlackHoleNeedNoREADLength(t *testing.T) {
	r := analyzeTogether(t, committed(t, "first-read-black-hole/client.pcap").snapped(64), committed(t, "first-read-black-hole/server.pcap").snapped(64))
	if f := r.Findings[0]; f.Check != "mtu-black-hole" {
		t.Errorf("got %s: %s", f.Check, f.Headline)
	}
}

func TestTimersGetTheirShareOfTheTimeLost(t *testing.T) {
	lost := committed(t, "loss-writes/client.pcap").analyzed().Connections[0].Detail().TimeLost
	if len(lost) != 2 || lost[0].Cause != "timeouts" || lost[0].Duration < 1430*time.Millisecond || lost[1].Duration > 60*time.Millisecond {
		t.Errorf("want 1.43 s of timeouts, and the little rest for go-back-N; got %v", lost)
	}
}

func TestAWarningHidesNoError(t *testing.T) {
	r := readNamed(t, analyzer.Options{}, testenv.Pcap("synthetic/ib-sweep-unanswered.pcap"), testenv.Pcap("loss-writes/client.pcap"))
	if got := r.Verdict(); got.Rank() <= analyzer.VerdictDegraded.Rank() {
		t.Errorf("got %s for %v", got, faultList(r))
	}
}

func TestTheSniffersOwnDropsCastDoubt(t *testing.T) {
	for dropped, want := range map[uint64]analyzer.Confidence{0: analyzer.ConfidenceCertain, 50_000: analyzer.ConfidenceLikely} {
		a := analyzer.New(analyzer.Options{})
		for _, f := range committed(t, "link-down/client.pcap") {
			a.Add(f)
		}
		a.AddDrops(dropped)
		if f := a.Report().Findings[0]; f.Check != "no-response" || f.Confidence != want {
			t.Errorf("with %d drops: got %s, %s; want no-response, %s", dropped, f.Check, f.Confidence, want)
		}
	}
}

func TestDoubtGoesByTheCaptureThatIsJudged(t *testing.T) {
	for missedAtSender, want := range map[bool]analyzer.Confidence{false: analyzer.ConfidenceCertain, true: analyzer.ConfidenceLikely} {
		w := newTwoHosts(dialogue.RoCEv2)
		missed := w.server.Send(64)
		w.client.Ack(missed)
		w.server.Exchange(2)
		send := w.server.Send(64).Lose()
		for range 7 {
			w.Repeat(send, 1, resendWait).Lose()
		}
		w.Wait(time.Minute)
		w.server.DREQ().Lose()
		missed.Missed = !missedAtSender
		atClient := w.At(w.a)
		missed.Missed = missedAtSender
		if f := analyzeTogether(t, atClient, w.At(w.b)).Findings[0]; f.Check != "no-response" || f.Confidence != want {
			t.Errorf("missed at the sender: %t; got %s, %s; want no-response, %s", missedAtSender, f.Check, f.Confidence, want)
		}
	}
}

func TestAGroupIsAsSureAsItsLeastSureMember(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	late, _ := w.Pair(w.a, w.b)
	late.Peer.Ack(late.Send(64).Miss()).Miss()
	late.Exchange(2)
	first, second := w.client.Send(64), late.Send(64)
	for range 7 {
		w.Repeat(first, 1, resendWait)
		w.Again(second)
	}
	w.Wait(time.Minute)
	w.client.DREQ()
	r := recording(w.Frames()).analyzed()
	if f := r.Findings[0]; len(f.Connections) != 2 || f.Connections[0] != 1 || f.Confidence != analyzer.ConfidenceLikely {
		t.Errorf("want one likely finding, led by connection 1; got %v", r.Findings)
	}
}

func TestProofOfLossLeavesNoDoubtBehind(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	lost := w.client.Send(3000).Lose()
	w.server.NAK(lost, bth.NAKSequence)
	w.server.Ack(w.client.GoBack(lost))
	atA, atB := w.recordings()
	if f := atA.analyzed().Findings[0]; f.Confidence != analyzer.ConfidenceLikely || len(f.Candidates) == 0 {
		t.Errorf("one capture leaves no doubt: %v", f)
	}
	if f := analyzeTogether(t, atA, atB).Findings[0]; f.Confidence != analyzer.ConfidenceCertain || len(f.Candidates) > 0 || strings.Contains(findingText(f), "capture at both") {
		t.Errorf("two captures leave doubt: %v", f)
	}
}

func TestTimeLostAtOnceCountsOnce(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	var sends []*dialogue.Packet
	for range 8 {
		q, _ := w.Pair(w.a, w.b)
		q.Exchange(1)
		sends = append(sends, q.Send(64))
	}
	for range 7 {
		w.Wait(resendWait)
		for _, send := range sends {
			w.Again(send)
		}
	}
	r := recording(w.Frames()).analyzed()
	if f, lasts := r.Findings[0], r.Captures[0].End.Sub(r.Captures[0].Start); len(f.Connections) != len(sends) || f.Cost > lasts || f.Cost < 7*resendWait {
		t.Errorf("%d connections lost %v in a capture of %v", len(f.Connections), f.Cost, lasts)
	}
}

// A TCP segment that is all there is of its stream, and one that is sent again as a probe, show neither health nor a fault.
func TestTheEdgesOfAStreamProveNothing(t *testing.T) {
	lone := committed(t, "iwarp-nvme-link-down/client.pcap")[226:227]
	probe := committed(t, "smb-loss/client.pcap")[:214]
	for name, part := range map[string]recording{"lone": lone, "probe": probe} {
		if r := part.analyzed(); len(r.Connections) != 1 || r.Connections[0].Verdict != analyzer.VerdictUnknown || len(faultList(r)) > 0 {
			t.Errorf("%s: connections %+v, faults %v", name, r.Connections, faultList(r))
		}
	}
}
