package format_test

import (
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

func TestAHostThatHoldsUpAJobIsOnTheFirstScreen(t *testing.T) {
	r, err := analyzer.ReadFiles(t.Context(), []string{"../../../testdata/pcaps/ring-late-rank/mirror.pcap"}, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := format.Text(&text, r, view.Options{}); err != nil {
		t.Fatal(err)
	}
	flowed := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{"OK: all 4 connections are healthy, but 192.0.2.13 is slow (late-host)", "% less time", `"explain late-host"`} {
		if !strings.Contains(flowed, want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
}
