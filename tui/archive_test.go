package tui

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func analyze(t *testing.T, names ...string) *analyzer.Report {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func openFiles(t *testing.T, names ...string) *driver {
	return newDriver(t, captures{}, large, Options{}).deliver(snapshot{report: analyze(t, names...), final: true})
}

// readInOrder dissects a file from start to end, as the decode command does.
func readInOrder(t *testing.T, name string) []packet {
	t.Helper()
	var packets []packet
	var d dissect.Dissector
	for _, frame := range testenv.Frames(t, name) {
		packets = append(packets, packet{d.Dissect(&frame), frame.Data})
	}
	return packets
}

func writeTemp(t *testing.T, name string, data []byte) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func gzipped(t *testing.T, name string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, readFile(t, name)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return writeTemp(t, "packed.gz", packed.Bytes())
}

func asPcapng(t *testing.T, name string) string {
	out := filepath.Join(t.TempDir(), "copy.pcapng")
	if _, err := annotate.Save(t.Context(), analyze(t, name), out, annotate.Options{}); err != nil {
		t.Fatal(err)
	}
	return out
}

// walk visits the packets of the first ladder that the viewer opens.
func walk(t *testing.T, d *driver, visit func(r *analyzer.Report, want frameRef)) {
	t.Helper()
	s, ok := d.press("enter").top().(*connectionScreen)
	if !ok || len(s.ladder.rungs) == 0 {
		t.Fatalf("Enter opened no ladder:\n%s", d.screen())
	}
	for i, r := range s.ladder.rungs {
		if s.ladder.cursor.at = i; r.Kind == ladder.RowPacket {
			visit(s.report, s.ladder.frame())
		}
	}
}

func TestPacketsAreReadBackAsDecodeShowsThem(t *testing.T) {
	rnr := testenv.Pcap("rnr-exceeded/client.pcap")
	for name, c := range map[string]struct {
		files    []string
		seekable bool
	}{
		"pcap":       {[]string{rnr}, true},
		"pcapng":     {[]string{asPcapng(t, rnr)}, true},
		"gzip":       {[]string{gzipped(t, rnr)}, false},
		"InfiniBand": {[]string{testenv.Pcap("synthetic/ib-grh-one-side.pcap")}, true},
		"iWARP":      {[]string{testenv.Pcap("iwarp-bad-stag/client.pcap")}, true},
		"two ends":   {[]string{rnr, testenv.Pcap("rnr-exceeded/server.pcap")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			walk(t, openFiles(t, c.files...), func(r *analyzer.Report, ref frameRef) {
				// A ladder does not know where the other end's capture has a packet.
				if _, sought := seekPacket(r, ref); sought != (c.seekable && ref.event.Frame == ref.number) {
					t.Errorf("frame %d: sought is %v", ref.number, sought)
				}
				got, err := captures{}.packet(t.Context(), r, ref)
				if err != nil {
					t.Fatal(err)
				}
				want := readInOrder(t, r.Captures[ref.capture].Name)[ref.number-1]
				if diff := cmp.Diff(string(want.tree.AppendText(nil)), string(got.tree.AppendText(nil))); diff != "" || !bytes.Equal(want.data, got.data) {
					t.Errorf("frame %d differs (-want +got):\n%s", ref.number, diff)
				}
			})
		})
	}
}

func TestAFrameWithoutAnEventIsFoundByItsNumber(t *testing.T) {
	name := testenv.Pcap("synthetic/ib-sweep-unanswered.pcap")
	findByNumber(t, name)
	if runtime.GOOS != "windows" {
		findByNumber(t, writeTemp(t, "escape\x1b.pcap", []byte(readFile(t, name))))
	}
}

func findByNumber(t *testing.T, name string) {
	r := analyze(t, name)
	got, err := captures{}.packet(t.Context(), r, frameRef{frameID: frameID{number: 3}})
	if err != nil || !bytes.Equal(got.data, readInOrder(t, name)[2].data) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := (captures{}).packet(t.Context(), r, frameRef{frameID: frameID{number: 1 << 30}}); !errors.Is(err, errFrameGone) {
		t.Errorf("a frame beyond the end gave %v", err)
	}
}

func TestAnotherFileUnderTheSameNameIsNotSought(t *testing.T) {
	name := writeTemp(t, "a.pcap", []byte(readFile(t, testenv.Pcap("rnr-exceeded/client.pcap"))))
	other := []byte(readFile(t, testenv.Pcap("iwarp-ok-send/client.pcap")))
	walk(t, openFiles(t, name), func(r *analyzer.Report, ref frameRef) {
		if err := os.WriteFile(name, other, 0o644); err != nil {
			t.Fatal(err)
		}
		if p, sought := seekPacket(r, ref); sought {
			t.Errorf("frame %d came back as %v", ref.number, p.tree.Summary)
		}
	})
}

func TestSaveWritesJustTheMarkedConnections(t *testing.T) {
	d := openFiles(t, testenv.Pcap("ok-no-cm-lockstep/client.pcap"))
	t.Chdir(t.TempDir())
	d.press(">", "space", "space", "s", "enter").shows("Wrote: connections.pcapng")
	all := d.feed.report.Connections
	if got, want := len(readInOrder(t, "connections.pcapng")), all[0].Packets+all[1].Packets; uint64(got) != want || len(all) < 3 {
		t.Errorf("saved %d frames, want %d, from 2 of %d connections", got, want, len(all))
	}
}
