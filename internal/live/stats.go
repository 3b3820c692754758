package live

import (
	"fmt"
	"maps"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Stats count the packets of a capture so far.
type Stats struct {
	// Packets were passed on to be analysed and saved.
	Packets uint64 `json:"packets"`
	// Dropped were lost by the adapter, the kernel or the program that feeds the pipe.
	Dropped uint64 `json:"dropped"`
	// Discarded were captured while the analysis or the disk was too far behind.
	Discarded uint64 `json:"discarded"`
	// Overruns counts the times that the sniffer QP ran out of buffers. Dropped
	// has what that cost only where the adapter tells.
	Overruns uint64 `json:"overruns"`
}

// Losses lists what was lost, or is "" if nothing is known to be.
func (s Stats) Losses() string {
	var parts []string
	if s.Dropped > 0 {
		parts = append(parts, words.Count(s.Dropped, "packet")+" dropped at the source")
	}
	if s.Discarded > 0 {
		parts = append(parts, words.Count(s.Discarded, "packet")+" discarded because the analysis or the disk fell behind")
	}
	if s.Overruns > 0 {
		parts = append(parts, s.overrunWarning())
	}
	return strings.Join(parts, "; ")
}

func (s Stats) overrunWarning() string {
	return fmt.Sprintf("the sniffer's ring ran empty %s, which may have cost more packets than were counted", words.Count(s.Overruns, "time"))
}

// Label is a kind of finding.
type Label struct {
	Check    string
	Severity analyzer.Severity
}

// Totals are counts that only grow, though findings clear and connections are forgotten.
type Totals struct {
	// Findings counts those announced, and again when their check or severity changed.
	Findings map[Label]uint64
	// Verdicts counts the connections that have been seen with each verdict.
	Verdicts map[analyzer.Verdict]uint64
}

// tally keeps the totals.
type tally struct {
	Totals
	// reached has, for each remembered connection, a bit for each verdict that was counted.
	reached map[int]uint8
}

func newTally() *tally {
	return &tally{Totals: Totals{Findings: map[Label]uint64{}, Verdicts: map[analyzer.Verdict]uint64{}}}
}

func (t *tally) countVerdicts(r *analyzer.Report) {
	reached := make(map[int]uint8, len(r.Connections))
	for i := range r.Connections {
		c := &r.Connections[i]
		before, bit := t.reached[c.ID], uint8(1)<<c.Verdict.Rank()
		if before&bit == 0 {
			t.Verdicts[c.Verdict]++
		}
		reached[c.ID] = before | bit
	}
	t.reached = reached
}

func (t *tally) snapshot() Totals {
	return Totals{Findings: maps.Clone(t.Findings), Verdicts: maps.Clone(t.Verdicts)}
}
