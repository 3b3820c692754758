package live

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func finding(severity analyzer.Severity, check string, connections ...int) analyzer.Finding {
	return analyzer.Finding{Severity: severity, Check: check, Connections: connections}
}

func TestTracker(t *testing.T) {
	type findings = []analyzer.Finding
	silent := func(ids ...int) analyzer.Finding { return finding(analyzer.SeverityError, "no-response", ids...) }
	loss := finding(analyzer.SeverityWarning, "packet-loss", 1)
	note := finding(analyzer.SeverityNote, "congestion", 1)
	mad := func(frame uint64) analyzer.Finding {
		return analyzer.Finding{Severity: analyzer.SeverityError, Check: "mad-error", Evidence: []analyzer.Evidence{{Frame: frame}}}
	}
	// Reports are a second apart, and remember connections 1 to 4.
	for name, c := range map[string]struct {
		reports []findings
		want    []string
	}{
		"an error is told at once, and once": {[]findings{{silent(1)}, {silent(1)}}, []string{"0 finding 1"}},
		"a warning must last":                {[]findings{{loss}, {loss}, {loss}}, []string{"2 finding 1"}},
		"a passing warning is never told":    {[]findings{{loss}, {}, {loss}, {}}, nil},
		"traffic is waited for":              {slices.Repeat([]findings{{finding(analyzer.SeverityNote, "no-rdma-traffic")}}, 31), []string{"30 finding 1"}},
		"it clears":                          {[]findings{{silent(1)}, {}}, []string{"0 finding 1", "1 cleared 1"}},
		"it is evicted, not cleared":         {[]findings{{silent(9)}, {}}, []string{"0 finding 1"}},
		"its first connection is evicted":    {[]findings{{silent(9, 2)}, {silent(2)}}, []string{"0 finding 1"}},
		"another check replaces it":          {[]findings{{silent(1)}, {loss}}, []string{"0 finding 1", "1 replaced 1"}},
		"a note does not":                    {[]findings{{silent(1)}, {note}}, []string{"0 finding 1", "1 cleared 1"}},
		"two become one":                     {[]findings{{silent(1), silent(2, 3)}, {silent(2, 3, 1)}}, []string{"0 finding 1", "0 finding 2"}},
		"it eases": {
			[]findings{{silent(1)}, {finding(analyzer.SeverityWarning, "no-response", 1)}}, []string{"0 finding 1", "1 changed 1"},
		},
		"it spreads, told by doubling": {
			[]findings{{silent(1)}, {silent(1, 2)}, {silent(1, 2, 3)}, {silent(1, 2, 3, 4)}},
			[]string{"0 finding 1", "1 changed 1", "3 changed 1"},
		},
		"without a connection": {[]findings{{mad(5)}, {mad(5), mad(8)}}, []string{"0 finding 1", "1 finding 2"}},
	} {
		t.Run(name, func(t *testing.T) {
			tr := tracker{urgent: analyzer.SeverityError, counts: map[Label]uint64{}}
			var got []string
			for second, list := range c.reports {
				r := &analyzer.Report{Findings: list, Connections: []analyzer.Connection{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}}}
				for _, u := range tr.observe(r, time.Unix(int64(second), 0)) {
					got = append(got, fmt.Sprint(second, " ", u.Kind, " ", u.ID))
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestVerdictsAreCountedOncePerConnection(t *testing.T) {
	counts := newTally()
	for _, verdict := range []analyzer.Verdict{analyzer.VerdictHealthy, analyzer.VerdictStalled, analyzer.VerdictHealthy} {
		counts.countVerdicts(&analyzer.Report{Connections: []analyzer.Connection{{ID: 1, Verdict: verdict}}})
	}
	counts.countVerdicts(&analyzer.Report{Connections: []analyzer.Connection{{ID: 2, Verdict: analyzer.VerdictHealthy}}})
	if v := counts.Verdicts; v[analyzer.VerdictHealthy] != 2 || v[analyzer.VerdictStalled] != 1 || len(counts.reached) != 1 {
		t.Errorf("counted %v, and remembers %d connections", v, len(counts.reached))
	}
}

func TestSlowReaderIsToldWhatItMissed(t *testing.T) {
	o := outbox{updates: make(chan Update, maxUpdates)}
	for range maxUpdates + 6 {
		o.warn("news")
	}
	o.admitSkips(true)
	close(o.updates)
	var last Update
	for last = range o.updates { //nolint:revive // Only the last matters.
	}
	if want := "the output was too slow and missed 7 updates; the capture and the final report are not affected"; last.Message != want {
		t.Errorf("the last update is %q", last.Message)
	}
}
