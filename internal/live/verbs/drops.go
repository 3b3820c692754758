//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import "time"

const (
	// counterAge is how stale the kernel's copy of the counter may be: its lifespan of 10 ms, and a jiffy.
	counterAge = 20 * time.Millisecond
	// baselineInterval spaces the readings while the ring has room. Each is a command to the firmware.
	baselineInterval = time.Second
)

// dropCounter counts the sniffer's drops by the port's out_of_buffer. Every QP of
// the port raises that, so a rise is the sniffer's only if its ring ran empty
// meanwhile, and the counter stood still while the ring last had room.
type dropCounter struct {
	read              func() (uint64, bool)
	value             uint64
	readAt, starvedAt time.Time
	// counting is set if the last reading followed an empty ring.
	counting bool
	// shared is set while other QPs are raising the counter.
	shared bool
}

func (d *dropCounter) start(read func() (uint64, bool)) {
	if read == nil {
		return
	}
	if value, ok := read(); ok {
		*d = dropCounter{read: read, value: value, readAt: time.Now()}
	}
}

// starve notes that the ring is empty.
func (d *dropCounter) starve() { d.starvedAt = time.Now() }

// starved reports whether there may be drops that the last reading did not have.
func (d *dropCounter) starved() bool { return d.starvedAt.After(d.readAt.Add(-counterAge)) }

func (d *dropCounter) due() bool {
	since := time.Since(d.readAt)
	return d.read != nil && (since >= baselineInterval || since >= counterAge && d.starved())
}

// take returns the drops since the last call, as far as they can be told.
func (d *dropCounter) take() uint64 {
	if d.read == nil || d.counting && time.Since(d.readAt) < counterAge {
		return 0
	}
	starved := d.starved()
	d.readAt = time.Now()
	value, ok := d.read()
	if !ok {
		d.read = nil
		return 0
	}
	rise := value - min(d.value, value) // It may have been reset, or have wrapped.
	if d.value, d.counting = value, starved; !starved {
		d.shared = rise > 0
	}
	if d.shared {
		return 0
	}
	return rise
}
