package truth_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket/pcapgo"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

// times returns when each frame of a file was captured.
func times(t *testing.T, path string) []time.Time {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := pcapgo.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	var all []time.Time
	for _, info, err := reader.ReadPacketData(); err == nil; _, info, err = reader.ReadPacketData() {
		all = append(all, info.Timestamp)
	}
	return all
}

func TestPairsComeInEitherOrderWithOneClockWrong(t *testing.T) {
	for name, sides := range map[string][2]string{"ok-send": {"client", "server"}, "ok-atomic": {"server", "client"}} {
		files, err := truth.Row{Case: name, View: truth.Both}.Files(testenv.Pcap("."), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []time.Duration{0, 37250 * time.Millisecond} {
			original := testenv.Pcap(name + "/" + sides[i] + ".pcap")
			if got := times(t, files[i])[0].Sub(times(t, original)[0]); got != want {
				t.Errorf("%s: file %d is %v after the %s's, want %v", name, i, got, sides[i], want)
			}
			if strings.Contains(filepath.Base(files[i]), sides[i]) {
				t.Errorf("%s gives its side away", files[i])
			}
		}
	}
}

func TestFilesNamesAMissingTap(t *testing.T) {
	_, err := truth.Row{Case: "absent", View: truth.Both}.Files(t.TempDir(), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), filepath.Join("absent", "server.pcap")) {
		t.Errorf("got %v", err)
	}
}

func TestSkipCutsBothTapsAtOneMoment(t *testing.T) {
	const name, skip = "loss-writes", 150 // by then the server's tap has fewer frames
	start := times(t, testenv.Pcap(name+"/client.pcap"))[skip]
	for _, view := range []truth.View{truth.Client, truth.Server} {
		files, err := truth.Row{Case: name, View: view, Skip: skip}.Files(testenv.Pcap("."), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		whole := times(t, testenv.Pcap(name+"/"+string(view)+".pcap"))
		if got, want := times(t, files[0]), slices.DeleteFunc(whole, start.After); !slices.Equal(got, want) {
			t.Errorf("%s: got %d frames, want %d", view, len(got), len(want))
		}
	}
	_, err := truth.Row{Case: name, View: truth.Both, Skip: 1 << 20}.Files(testenv.Pcap("."), t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "cannot skip") {
		t.Errorf("skipping everything: got %v", err)
	}
}

func TestHostsGetTheirOwnFilesAndClocks(t *testing.T) {
	corpus := t.TempDir()
	if err := os.CopyFS(filepath.Join(corpus, "job"), os.DirFS(testenv.Pcap("ok-send"))); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(corpus, "job", "client.pcap"), filepath.Join(corpus, "job", "mirror.pcap")); err != nil {
		t.Fatal(err)
	}
	files, err := truth.Row{Case: "job", View: truth.Hosts}.Files(corpus, t.TempDir())
	if err != nil || len(files) != 2 {
		t.Fatalf("got %v, %v; want two files", files, err)
	}
	const exchanged = 45 // five CM messages, and twenty SENDs with their ACKs
	a, b := times(t, files[0]), times(t, files[1])
	if len(a) != exchanged || len(b) != exchanged || b[0].Sub(a[0]) != 37250*time.Millisecond {
		t.Errorf("got %d frames from %v, and %d from %v", len(a), a[0], len(b), b[0])
	}
}
