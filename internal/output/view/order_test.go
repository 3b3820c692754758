package view

import (
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestWorstAgreesWithSorting(t *testing.T) {
	verdicts := []analyzer.Verdict{analyzer.VerdictHealthy, analyzer.VerdictFailed, analyzer.VerdictDegraded, analyzer.VerdictStalled}
	r := &analyzer.Report{}
	for id := 1; id <= 1000; id++ {
		r.Connections = append(r.Connections, analyzer.Connection{ID: id, Verdict: verdicts[id%len(verdicts)], Bytes: uint64(id * 37 % 101)})
	}
	all := InOrder(r)
	slices.SortFunc(all, WorstFirst)
	for _, n := range []int{0, 1, 20, fewEnough, fewEnough + 1, 5000} {
		if want, _ := atMost(all, n); !slices.Equal(Worst(r, n), want) {
			t.Errorf("the worst %d differ", n)
		}
	}
}
