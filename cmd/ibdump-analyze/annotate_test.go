package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// interrupter is the end of a pipe at which Ctrl-C is pressed.
type interrupter context.CancelFunc

func (press interrupter) Read([]byte) (int, error) {
	press()
	return 0, io.EOF
}

func TestInterruptedAnnotateKeepsTheWholeOutput(t *testing.T) {
	input, folder := testenv.Pcap("loss-writes/client.pcap"), t.TempDir()
	out := filepath.Join(folder, "out.pcapng")
	annotate := func(ctx context.Context, name string, stdin io.Reader) (status int, said string, saved []byte) {
		var stderr strings.Builder
		status = run(ctx, &env{stdin: stdin, stdout: io.Discard, stderr: &stderr}, []string{"annotate", name, "-w", out})
		saved, _ = os.ReadFile(out)
		return status, stderr.String(), saved
	}
	_, _, whole := annotate(t.Context(), input, nil)
	content, err := os.ReadFile(input)
	if err != nil || len(whole) < len(content) {
		t.Fatalf("%d bytes were saved of %d: %v", len(whole), len(content), err)
	}

	ctx, press := context.WithCancel(t.Context())
	status, said, saved := annotate(ctx, "-", io.MultiReader(bytes.NewReader(content[:len(content)/2]), interrupter(press)))
	if status != exitOK || !strings.Contains(said, "out.partial.pcapng") || !bytes.Equal(saved, whole) {
		t.Errorf("from a pipe: status %d, %d bytes of %d: %s", status, len(saved), len(whole), said)
	}

	status, said, saved = annotate(ctx, input, nil)
	if status != exitTrouble || !strings.Contains(said, "interrupted") || !bytes.Equal(saved, whole) {
		t.Errorf("from a file: status %d, %d bytes of %d: %s", status, len(saved), len(whole), said)
	}
}
