package socket_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/socket"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/veth"
)

// frames makes n different frames with these bytes after the addresses.
func frames(n int, header ...byte) [][]byte {
	const experimental = 0x88b5
	list := make([][]byte, n)
	for i := range list {
		frame := append([]byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1}, header...)
		frame = binary.BigEndian.AppendUint16(frame, experimental)
		list[i] = append(frame, bytes.Repeat(binary.BigEndian.AppendUint32(nil, uint32(i)), 20+i%300)...)
	}
	return list
}

func open(t *testing.T, opts socket.Options) source.Source {
	src, err := socket.Open(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := src.Close(); err != nil {
			t.Error(err)
		}
	})
	return src
}

// drain reads until that many frames are accounted for and no more come.
func drain(src source.Source, want int) (all source.Batch, err error) {
	for deadline := time.Now().Add(10 * time.Second); err == nil && time.Now().Before(deadline); {
		var b source.Batch
		err = src.Read(&b)
		for frames, drop := range b.Runs() {
			all.Frames = append(all.Frames, frames...)
			all.Drop(drop.Interface, drop.Count)
		}
		all.Warnings = append(all.Warnings, b.Warnings...)
		if b.Idle && len(all.Frames)+int(all.Dropped()) >= want {
			break
		}
	}
	return all, err
}

func TestDeliversFramesAsSent(t *testing.T) {
	for _, c := range []struct {
		name, from, on string
		snap           int
		sent           [][]byte
	}{
		{"received", veth.Near, veth.Far, 0, frames(3000)},
		{"sent", veth.Near, veth.Near, 0, frames(10)},
		{"VLAN tag with a priority", veth.Near, veth.Far, 0, frames(10, 0x81, 0x00, 0x60, 100)},
		{"two tags", veth.Near, veth.Far, 0, frames(10, 0x88, 0xa8, 0, 7, 0x81, 0x00, 0x60, 100)},
		{"snap length", veth.Near, veth.Far, 64, frames(10)},
		{"loopback, once each", "lo", "lo", 0, frames(10)},
	} {
		t.Run(c.name, func(t *testing.T) {
			veth.Enter(t)
			veth.IP(t, "link", "set", "lo", "up")
			src := open(t, socket.Options{Interface: c.on, RingBytes: 32 << 20, SnapLength: c.snap, Promiscuous: true})
			start := time.Now()
			veth.Send(t, c.from, c.sent)
			got, err := drain(src, len(c.sent))
			if err != nil || got.Dropped() != 0 || len(got.Frames) != len(c.sent) {
				t.Fatalf("error %v, %d dropped, %d of %d frames", err, got.Dropped(), len(got.Frames), len(c.sent))
			}
			for i, f := range got.Frames {
				want := c.sent[i]
				if c.snap > 0 {
					want = want[:c.snap]
				}
				if !bytes.Equal(f.Data, want) || f.Length != len(c.sent[i]) || f.Time.Before(start) {
					t.Fatalf("frame %d is %d bytes at %v:\n%x, want\n%x", i, f.Length, f.Time, f.Data, want)
				}
			}
		})
	}
}

func TestEveryDropIsCounted(t *testing.T) {
	veth.Enter(t)
	src := open(t, socket.Options{Interface: veth.Far})
	sent := frames(5000)
	for range 3 { // The ring goes round.
		veth.Send(t, veth.Near, sent)
		got, err := drain(src, len(sent))
		if err != nil || got.Dropped() == 0 || len(got.Frames) == 0 || len(got.Frames)+int(got.Dropped()) != len(sent) {
			t.Fatalf("error %v; %d frames and %d drops of %d sent", err, len(got.Frames), got.Dropped(), len(sent))
		}
		if got.Drops[0].After != len(got.Frames) {
			t.Errorf("the drops are %+v, though they came after all %d frames", got.Drops, len(got.Frames))
		}
	}
}

func TestOutlivesLinkDownButNotRemoval(t *testing.T) {
	veth.Enter(t)
	src := open(t, socket.Options{Interface: veth.Near})
	veth.IP(t, "link", "set", veth.Near, "down")
	if got, err := drain(src, 0); err != nil || !slices.Equal(got.Warnings, []string{"the interface is down"}) {
		t.Fatalf("error %v, warnings %q", err, got.Warnings)
	}
	veth.IP(t, "link", "set", veth.Near, "up")
	veth.Send(t, veth.Near, frames(3))
	if got, err := drain(src, 3); err != nil || len(got.Frames) != 3 {
		t.Fatalf("error %v, %d frames", err, len(got.Frames))
	}
	veth.IP(t, "link", "delete", veth.Near)
	if _, err := drain(src, 1); err == nil || !strings.Contains(err.Error(), "was removed") {
		t.Errorf("got error %v", err)
	}
}

func TestWarnsOfLostCarrier(t *testing.T) {
	veth.Enter(t)
	src := open(t, socket.Options{Interface: veth.Near})
	for _, step := range []struct{ peer, want string }{
		{"down", "the interface has no carrier"}, {"up", "the interface has its carrier again"},
	} {
		veth.IP(t, "link", "set", veth.Far, step.peer)
		var b source.Batch
		for deadline := time.Now().Add(time.Minute); len(b.Warnings) == 0 && time.Now().Before(deadline); {
			if err := src.Read(&b); err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(b.Warnings, []string{step.want}) {
			t.Errorf("with its peer %s, got warnings %q", step.peer, b.Warnings)
		}
	}
}

func TestUnknownInterface(t *testing.T) {
	veth.Enter(t)
	if _, err := socket.Open(socket.Options{Interface: "absent0"}); err == nil || !strings.Contains(err.Error(), "cannot find the network interface") {
		t.Errorf("got error %v", err)
	}
}
