package diff_test

import (
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/diff"
)

func TestCommandTimesAreCompared(t *testing.T) {
	read := func(run string) *analyzer.Report {
		r, err := analyzer.ReadFiles(t.Context(), []string{"../../../testdata/pcaps/" + run + "/client.pcap"}, analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	c := diff.Compare(read("nfs-fine"), read("nfs-slow-disk"))
	for _, name := range []string{"longest time of nfs WRITE", "command time at the server"} {
		if !slices.ContainsFunc(c.Differences, func(d diff.Difference) bool { return d.Name == name && d.Side == "server" }) {
			t.Errorf("%q is not among %+v", name, c.Differences)
		}
	}
	if !slices.Contains(c.Same, "command size") {
		t.Errorf("the size is not among %q", c.Same)
	}
}
