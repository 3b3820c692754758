package annotate_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func analyse(t *testing.T, names ...string) *analyzer.Report {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func save(t *testing.T, r *analyzer.Report, o annotate.Options) []annotate.Output {
	t.Helper()
	outputs, err := annotate.Save(t.Context(), r, filepath.Join(t.TempDir(), "out.pcapng"), o)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

func TestEachCaptureIsCopiedWhole(t *testing.T) {
	names := []string{testenv.Pcap("loss-writes/server.pcap"), testenv.Pcap("loss-writes/client.pcap")}
	outputs := save(t, analyse(t, names...), annotate.Options{})
	if len(outputs) != len(names) {
		t.Fatalf("got %+v", outputs)
	}
	for _, out := range outputs {
		same := func(a, b capture.Frame) bool {
			return a.Number == b.Number && a.Time.Equal(b.Time) && a.Length == b.Length && bytes.Equal(a.Data, b.Data)
		}
		if !slices.EqualFunc(testenv.Frames(t, names[out.Capture]), testenv.Frames(t, out.Name), same) || out.Commented == 0 {
			t.Errorf("%+v is no annotated copy of %s", out, names[out.Capture])
		}
	}
}

func TestCaptureOfNothingIsCopiedToo(t *testing.T) {
	const fileHeader = 24
	input := filepath.Join(t.TempDir(), "empty.pcap")
	content, err := os.ReadFile(testenv.Pcap("ok-send/client.pcap"))
	if err != nil || os.WriteFile(input, content[:fileHeader], 0o666) != nil {
		t.Fatal("cannot make the input", err)
	}
	if out := save(t, analyse(t, input), annotate.Options{}); len(out) != 1 || len(testenv.Frames(t, out[0].Name)) != 0 {
		t.Errorf("got %+v", out)
	}
}

func TestExtractHoldsOneConnection(t *testing.T) {
	r := analyse(t, testenv.Pcap("ecmp-dead-path/client.pcap"))
	want := r.Connections[1]
	extract := analyse(t, save(t, r, annotate.Options{Connections: []int{want.ID}})[0].Name)
	if got := extract.Connections; len(got) != 1 || got[0].Client != want.Client || extract.Captures[0].Packets != want.Packets {
		t.Errorf("got %+v in %d frames, want %+v", got, extract.Captures[0].Packets, want)
	}
}

func TestFailureLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	input, out := filepath.Join(folder, "in.pcap"), filepath.Join(folder, "out.pcapng")
	content, err := os.ReadFile(testenv.Pcap("ok-send/client.pcap"))
	if err := errors.Join(err, os.WriteFile(input, content, 0o666)); err != nil {
		t.Fatal(err)
	}
	r := analyse(t, input)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	try := func(ctx context.Context, r *analyzer.Report, name string, ids []int, want error) {
		if _, err := annotate.Save(ctx, r, name, annotate.Options{Connections: ids}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	try(t.Context(), r, input, nil, outfile.ErrIsInput)
	try(t.Context(), r, out, []int{}, annotate.ErrNoFrames)
	try(cancelled, r, out, nil, context.Canceled)
	try(t.Context(), analyzer.New(analyzer.Options{}).Report(), out, nil, analyzer.ErrNoReplay)
	if left, _ := os.ReadDir(folder); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestDropsInERFHeadersCountOnce(t *testing.T) {
	const lossAt = 13
	frames := testenv.Frames(t, testenv.Pcap(infiniBandCase))
	frames[2].Data[lossAt] = 5
	input := filepath.Join(t.TempDir(), "in.pcap")
	if err := dialogue.SavePcap(input, frames); err != nil {
		t.Fatal(err)
	}
	if got := analyse(t, save(t, analyse(t, input), annotate.Options{})[0].Name).Captures[0].Dropped; got != 5 {
		t.Errorf("%d were dropped", got)
	}
}
