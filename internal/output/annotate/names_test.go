package annotate_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
)

func TestNames(t *testing.T) {
	for _, c := range [][3]string{
		{"out", "a.pcap", "out"},
		{"out.pcapng", "x/client.pcap server.pcap.zst", "out.client.pcapng out.server.pcapng"},
		{"out", "cap.pcap1 node.7", "out.cap.pcap1.pcapng out.node.7.pcapng"},
		{"out.pcapng", "x/sniffer.pcap y/Sniffer.pcap", "out.A.sniffer.pcapng out.B.Sniffer.pcapng"},
		{"folder/", "x/a.pcap", filepath.FromSlash("folder/a.annotated.pcapng")},
	} {
		if got := annotate.Names(c[0], strings.Fields(c[1])); !slices.Equal(got, strings.Fields(c[2])) {
			t.Errorf("%s for %s: got %v, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestSpoolKeepsWhatCameBeforeAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	pipe, feed := io.Pipe()
	defer feed.Close()
	go func() {
		_, _ = io.WriteString(feed, "so far")
		_, _ = feed.Write(nil) // Returns once the text is stored and more is asked for.
		interrupt()
	}()
	files, remove, err := annotate.Spool(ctx, []string{"names.go", "-"}, pipe)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(files[1]); files[0] != "names.go" || string(got) != "so far" {
		t.Errorf("files %v, content %q: %v", files, got, err)
	}
	remove()
	if _, err := os.Stat(filepath.Dir(files[1])); err == nil {
		t.Error("the copy was not removed")
	}
}
