package recorder_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func frame(number uint64) *capture.Frame {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, 100), number)[:100]
	return &capture.Frame{Number: number, Time: time.Unix(1_700_000_000, 0), Data: data, Link: capture.LinkEthernet}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the run's number of each frame in a file, and its drops.
func read(t *testing.T, name string) (numbers []uint64, dropped uint64) {
	t.Helper()
	r, err := capture.Open(name)
	must(t, err)
	defer r.Close()
	for {
		f, err := r.Next()
		if errors.Is(err, io.EOF) {
			return numbers, r.Info().Dropped
		}
		must(t, err)
		numbers = append(numbers, binary.BigEndian.Uint64(f.Data))
	}
}

func TestFileIsCompleteAfterEachFlush(t *testing.T) {
	name := filepath.Join(t.TempDir(), "out.pcapng")
	r, err := recorder.Create(recorder.Options{Name: name})
	must(t, err)
	for n := uint64(1); n <= 3; n++ {
		r.AddDrops(0, 10)
		must(t, errors.Join(r.Write(frame(n)), r.Flush()))
		if numbers, dropped := read(t, name); uint64(len(numbers)) != n || dropped != 10*n {
			t.Errorf("after %d frames the file has %d, and %d drops", n, len(numbers), dropped)
		}
	}
	must(t, errors.Join(r.Close(), r.Close()))
}

func newRing(t *testing.T, frames uint64) (r *recorder.Recorder, dir string) {
	dir = t.TempDir()
	r, err := recorder.Create(recorder.Options{Name: filepath.Join(dir, "ring.pcapng"), RingBytes: 16 << 10, RingFiles: 4})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	for n := uint64(1); n <= frames; n++ {
		must(t, r.Write(frame(n)))
		r.AddDrops(0, 1)
	}
	return r, dir
}

func TestRingKeepsTheLatest(t *testing.T) {
	const total = 1000
	r, dir := newRing(t, total)
	must(t, r.Close())
	if entries, _ := os.ReadDir(dir); len(entries) != 4 {
		t.Fatalf("%d files", len(entries))
	}
	next := r.Files()[0].First
	if _, _, ok := r.Locate(next - 1); ok {
		t.Error("a deleted frame was located")
	}
	for _, file := range r.Files() {
		numbers, dropped := read(t, file.Name)
		if info, _ := os.Stat(file.Name); info.Size() > 4<<10+256 || dropped != uint64(len(numbers)) {
			t.Errorf("%s has %d bytes, %d frames and %d drops", file.Name, info.Size(), len(numbers), dropped)
		}
		for i, number := range numbers {
			if name, local, _ := r.Locate(number); number != next || name != file.Name || local != uint64(i+1) {
				t.Fatalf("frame %d, where %d was due, is located at %d of %s", number, next, local, name)
			}
			next++
		}
	}
	if next != total+1 {
		t.Errorf("the ring ends before frame %d", next)
	}
}

func TestRingStopsRatherThanDeleteWhatItKeeps(t *testing.T) {
	r, _ := newRing(t, 500)
	keep := r.Files()[2].First
	must(t, os.Remove(r.Files()[0].Name)) // as a user who moves a file away
	r.Keep(keep)
	var err error
	for n := uint64(501); err == nil && n < 1000; n++ {
		err = r.Write(frame(n))
	}
	if !errors.Is(err, recorder.ErrHeld) || r.Files()[0].First != keep {
		t.Errorf("error %v; the ring starts at %d, want %d", err, r.Files()[0].First, keep)
	}
}

func TestEachPortIsAnInterface(t *testing.T) {
	name := filepath.Join(t.TempDir(), "out.pcapng")
	r, err := recorder.Create(recorder.Options{Name: name, Interfaces: []recorder.Interface{
		{Name: "mlx5_0:1", Link: capture.LinkEthernet}, {Name: "mlx5_1:1", Link: capture.LinkEthernet},
	}})
	must(t, err)
	order := []int{1, 0, 1}
	for i, iface := range order {
		f := frame(uint64(i + 1))
		f.Interface = iface
		must(t, r.Write(f))
		r.AddDrops(iface, 10)
	}
	must(t, r.Close())
	for i, f := range testenv.Frames(t, name) {
		if f.Interface != order[i] {
			t.Errorf("frame %d is on interface %d", i+1, f.Interface)
		}
	}
	file, err := os.ReadFile(name)
	if numbers, dropped := read(t, name); err != nil || len(numbers) != 3 || dropped != 30 || !bytes.Contains(file, []byte("mlx5_1:1")) {
		t.Errorf("%d frames and %d drops in %q", len(numbers), dropped, file)
	}
}

func TestMissingFolder(t *testing.T) {
	_, err := recorder.Create(recorder.Options{Name: filepath.Join(t.TempDir(), "absent", "out.pcapng")})
	if err == nil || !strings.Contains(err.Error(), "its folder does not exist") {
		t.Errorf("got error %v", err)
	}
}

// disk has room for so many bytes.
type disk struct {
	bytes.Buffer
	room int
}

func (d *disk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.room-d.Len())])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestFullDiskClaimsOnlyWhatItHolds(t *testing.T) {
	for room := 400; room < 200_000; room += 1237 {
		out := &disk{room: room}
		r, err := recorder.Create(recorder.Options{Stream: out})
		for n := uint64(1); err == nil; n++ {
			if err = r.Write(frame(n)); err == nil && n%700 == 0 {
				r.AddDrops(0, 1)
				err = r.Flush()
			}
		}
		if !errors.Is(err, syscall.ENOSPC) || !errors.Is(r.Close(), syscall.ENOSPC) {
			t.Fatalf("got error %v", err)
		}
		reader, err := capture.NewReader(out)
		must(t, err)
		var held uint64
		for _, err := reader.Next(); err == nil; _, err = reader.Next() {
			held++
		}
		if claimed := r.Files()[0].Frames; claimed != held {
			t.Fatalf("%d bytes hold %d frames, and %d are claimed", room, held, claimed)
		}
	}
}
