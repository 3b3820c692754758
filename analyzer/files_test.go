package analyzer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

func TestReadFilesTakesFolders(t *testing.T) {
	atA, atB := newTwoHosts(dialogue.RoCEv2).recordings()
	folder := t.TempDir()
	in := func(names ...string) string { return filepath.Join(folder, filepath.Join(names...)) }
	for _, err := range []error{
		os.Mkdir(in("b"), 0o700), dialogue.SavePcap(in("a"), atA), dialogue.SavePcap(in("b", "a"), atB), os.WriteFile(in("0.pcap"), nil, 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(folder, in("b", "loop")); err != nil {
		t.Log("without a loop of links:", err)
	}
	r := readNamed(t, analyzer.Options{}, folder)
	if diff := cmp.Diff([]analyzer.SkippedFile{{Name: in("0.pcap"), Reason: "the file is empty"}}, r.Skipped); diff != "" {
		t.Error(diff)
	}
	frames := 0
	err := r.Replay(t.Context(), nil, func(*analyzer.Event, *capture.Frame) bool { frames++; return true })
	if err != nil || len(r.Captures) != 2 || len(r.Connections) != 1 || frames != len(atA)+len(atB) {
		t.Errorf("%d captures, %d connections, %d frames, error %v", len(r.Captures), len(r.Connections), frames, err)
	}
}
