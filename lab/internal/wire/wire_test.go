package wire_test

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/wire"
)

// exchange sends a one-byte frame for each letter from the client, and waits for some to reach the server.
// It returns the letters at the client's tap, at the server's tap, and at the server.
func exchange(t *testing.T, fault wire.Fault, letters string, arriving int) [3]string {
	t.Helper()
	client, clientEnd := net.Pipe()
	server, serverEnd := net.Pipe()
	defer client.Close()
	defer server.Close()
	w := wire.Join(clientEnd, serverEnd)
	w.Start(fault)
	var stream []byte
	for _, letter := range []byte(letters) {
		stream = append(stream, 0, 0, 0, 1, letter)
	}
	if _, err := client.Write(stream); err != nil {
		t.Fatal(err)
	}
	var seen [3]string
	for range arriving {
		var frame [5]byte
		if _, err := io.ReadFull(server, frame[:]); err != nil {
			t.Fatal(err)
		}
		seen[2] += string(frame[4:])
	}
	for side, tap := range w.Stop() {
		for _, p := range tap {
			seen[side] += string(p.Data)
		}
	}
	return seen
}

func TestTheFaultLiesBetweenTheTaps(t *testing.T) {
	capitalise := func(f *wire.Frame) wire.Fate {
		f.Data[0] -= 'a' - 'A'
		return wire.Fate{}
	}
	tests := map[string]struct {
		fault wire.Fault
		want  string
	}{
		"none":          {nil, "abcde"},
		"loss":          {wire.Drop(wire.Nth(wire.FromClient, 2, 3)), "ade"},
		"edit":          {capitalise, "ABCDE"},
		"a long wire":   {wire.Delay(wire.Any, time.Millisecond), "abcde"},
		"the other way": {wire.Drop(wire.FromServer), "abcde"},
	}
	for name, test := range tests {
		if got, want := exchange(t, test.fault, "abcde", len(test.want)), [3]string{"abcde", test.want, test.want}; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestADelayedFrameIsOvertaken(t *testing.T) {
	if got, want := exchange(t, wire.Delay(wire.Nth(wire.Any, 1), time.Hour), "abc", 2), [3]string{"abc", "bc", "bc"}; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFrameThatIsTurnedBackPassesEachTapOnce(t *testing.T) {
	client, clientEnd := net.Pipe()
	server, serverEnd := net.Pipe()
	defer client.Close()
	defer server.Close()
	w := wire.Join(clientEnd, serverEnd)
	w.Start(func(*wire.Frame) wire.Fate { return wire.Fate{TurnedBack: true} })
	sent := [...]byte{0, 0, 0, 1, 'a'}
	if _, err := client.Write(sent[:]); err != nil {
		t.Fatal(err)
	}
	var got [len(sent)]byte
	if _, err := io.ReadFull(client, got[:]); err != nil || got != sent {
		t.Fatalf("got % x, %v", got, err)
	}
	if taps := w.Stop(); len(taps[wire.Client]) != 1 || len(taps[wire.Server]) != 1 {
		t.Errorf("the taps saw %d and %d frames", len(taps[wire.Client]), len(taps[wire.Server]))
	}
}
