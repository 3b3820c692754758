package view

import (
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestFlowControlIsShownAndNotFlagged(t *testing.T) {
	s := parameters(&analyzer.Detail{Parameters: []analyzer.Parameter{
		{Name: "flow control", Side: "client", Declared: "yes", Observed: "no", Differs: true, Note: "binds nothing"},
		{Name: "path MTU", Side: "client", Declared: "4096", Observed: "1024", Differs: true},
	}})
	want := [][]string{{"flow control", "client", "yes", "no", "binds nothing"}, {"path MTU", "client", "4096", "1024", "DIFFERS"}}
	if !slices.EqualFunc(s.Rows, want, slices.Equal) || !slices.Equal(s.Flagged, []int{1}) {
		t.Errorf("rows %q, of which %v are flagged", s.Rows, s.Flagged)
	}
}
