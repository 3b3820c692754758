package ladder

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func useTemp(t *testing.T, folder string) {
	t.Setenv("TMPDIR", folder)
	t.Setenv("TMP", folder)
}

// bothEnds spools the server's packets as one capture and the client's as another.
func bothEnds(messages int) (*spool, []analyzer.Event) {
	var s script
	s.healthy(messages)
	var events spool
	for capture, fromClient := range []bool{false, true} {
		for i := range s.events {
			if e := &s.events[i]; e.FromClient == fromClient {
				e.Capture, e.Offset, e.Size = capture, int64(i)<<20, i
				events.add(e)
			}
		}
	}
	return &events, s.events
}

func TestSpoolMergesByTime(t *testing.T) {
	folder := t.TempDir()
	useTemp(t, folder)
	for messages, wantFile := range map[int]bool{10: false, spoolMemory / recordSize: true} {
		events, want := bothEnds(messages)
		n := 0
		err := events.merge(t.Context(), func(e *analyzer.Event) bool {
			if *e != want[n] {
				t.Fatalf("event %d is %+v, want %+v", n, e, want[n])
			}
			n++
			return true
		})
		if err != nil || n != len(want) || (events.file != nil) != wantFile {
			t.Errorf("merged %d of %d, file %v: %v", n, len(want), events.file, err)
		}
		events.close()
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestSpoolWithoutRoom(t *testing.T) {
	useTemp(t, filepath.Join(t.TempDir(), "missing"))
	events, _ := bothEnds(spoolMemory / recordSize)
	if err := events.merge(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
