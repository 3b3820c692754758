package analyzer_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

// stepped sets the clock back before the frame at an index.
func (r recording) stepped(at int, by time.Duration) recording {
	return slices.Concat(r[:at], r[at:].skewed(-by, 0))
}

func TestClockStepsBack(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.retry(w.client.Send(64), vanish)
	w.goOn()
	atA, atB := w.recordings()
	const at = 7 // between a SEND and its ACK, or the next SEND
	want := analyzeTogether(t, atA)
	for _, by := range []time.Duration{50 * time.Millisecond, time.Second, time.Hour} {
		frames := atA.stepped(at, by)
		live := analyzer.New(analyzer.Options{})
		for _, frame := range frames {
			live.Add(frame)
		}
		for name, r := range map[string]*analyzer.Report{"file": analyzeTogether(t, frames), "Add": live.Report()} {
			if diff := cmp.Diff(gist(want), gist(r)); diff != "" {
				t.Errorf("%s, %v:\n%s", name, by, diff)
			}
			c, whole := r.Captures[0], want.Captures[0]
			if lost := whole.End.Sub(c.End); lost != atA[at].Time.Sub(atA[at-1].Time) {
				t.Errorf("%s, %v: the capture is %v shorter", name, by, lost)
			}
			if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "the clock steps back") || !strings.Contains(c.Warnings[0], "at frame 8;") {
				t.Errorf("%s, %v: warnings %q", name, by, c.Warnings)
			}
		}
		for step := 1; step < len(atA); step++ {
			if got := faultList(analyzeTogether(t, atA.stepped(step, by), atB)); !slices.Equal(got, []string{"error path-blocked"}) {
				t.Errorf("two ends, %v before frame %d: %v", by, step+1, got)
			}
		}
	}
}

func TestClockStepsBackInARotatedPart(t *testing.T) {
	w := newTwoHosts(dialogue.RoCEv2)
	w.Wait(time.Second)
	w.client.Exchange(20)
	w.Wait(time.Second)
	w.client.Exchange(20)
	atA, _ := w.recordings()
	frames := atA.stepped(20, 200*time.Millisecond)
	r := analyzeTogether(t, frames[60:], frames[:60])
	if kinds := relationKinds(r); !slices.Equal(kinds, []analyzer.RelationKind{analyzer.RelationRotated}) || r.Verdict() != analyzer.VerdictHealthy {
		t.Errorf("%v, %v", kinds, faultList(r))
	}
	if first, second := r.Captures[1], r.Captures[0]; second.Start.Before(first.End) {
		t.Errorf("the second part starts at %v, and the first ends at %v", second.Start, first.End)
	}
}

func TestTimesAfterCorrection(t *testing.T) {
	const year = 365 * 24 * 3600 * 1000
	type stamp struct{ link, ms int }
	for _, test := range []struct {
		name   string
		stamps []stamp
		end    int
		warned bool
	}{
		{"a step", []stamp{{0, 0}, {0, 5}, {0, -995}, {0, -990}}, 10, true},
		{"two steps", []stamp{{0, 0}, {0, -100}, {0, -99}, {0, -500}, {0, -498}}, 3, true},
		{"queues out of step", []stamp{{0, 0}, {0, 5}, {0, 3}}, 5, false},
		{"one time far ahead", []stamp{{0, 0}, {0, year}, {0, 2}, {0, 3}}, 3, false},
		{"one time far behind", []stamp{{0, 0}, {0, -year}, {0, 2}, {0, 3}}, 3, true},
		{"interfaces written in turns", []stamp{{0, 0}, {0, 250}, {1, 1}, {1, 251}}, 251, false},
		{"a quiet interface shares the step", []stamp{{1, 0}, {0, 5000}, {0, 4000}, {1, 4007}}, 5007, true},
		{"an interface with its own clock", []stamp{{0, 0}, {1, -37000}, {0, -1000}, {1, -36999}}, -36999, true},
	} {
		start := time.Unix(1_700_000_000, 0)
		a := analyzer.New(analyzer.Options{})
		for _, s := range test.stamps {
			a.Add(capture.Frame{Time: start.Add(time.Duration(s.ms) * time.Millisecond), Interface: s.link, Link: capture.LinkEthernet, Data: make([]byte, 60), Length: 60})
		}
		c := a.Report().Captures[0]
		if end := c.End.Sub(start).Milliseconds(); end != int64(test.end) || len(c.Warnings) > 0 != test.warned {
			t.Errorf("%s: ends at %d ms, want %d; warnings %q", test.name, end, test.end, c.Warnings)
		}
	}
}
