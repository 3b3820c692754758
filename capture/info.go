package capture

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Info describes a capture as far as it has been read.
type Info struct {
	// Format is "pcap", "pcapng" or "erf".
	Format string
	// Compression is "gzip", "zstd", "xz", "lz4", "bzip2" or empty.
	Compression string
	// Dropped is how many packets the sniffer admits to losing, in pcapng
	// statistics or ERF loss counters. Zero does not mean that it lost none.
	Dropped uint64
	// Damage lists the first 100 damaged places, and MoreDamage counts the rest.
	Damage     []Damage
	MoreDamage int
	// BytesRead is how much of the input was read, before decompression.
	BytesRead int64
	// Names are the first 65,536 entries of a pcapng's name blocks, which must not be changed.
	// Host is where it was captured, if it says. Both are untrusted.
	Names []Name
	Host  string
}

// Damage is a stretch of a capture that could not be read.
type Damage struct {
	// Frame is the number that the next frame has, or would have had.
	Frame uint64
	// Offset is where the stretch starts in the uncompressed file, and Skipped
	// is its length.
	Offset, Skipped int64
	Reason          string
	// Resumed says that a good record follows. Wireshark stops at the damage,
	// so it has no numbers for the frames from here on.
	Resumed bool
}

// String words the damage as a warning.
func (d Damage) String() string {
	s := fmt.Sprintf("at frame %d, byte offset %d: %s", d.Frame, d.Offset, d.Reason)
	skipped := fmt.Sprintf("%d bytes", d.Skipped)
	if d.Skipped == 1 {
		skipped = "1 byte"
	}
	switch {
	case d.Resumed:
		return s + "; skipped " + skipped + " to the next good record, so frame numbers from here differ from Wireshark's"
	case d.Skipped > 0:
		return s + "; skipped the last " + skipped + " and read everything before"
	}
	return s + "; read everything before"
}

// ledger holds what Info reports, where another goroutine may look at it.
type ledger struct {
	dropped atomic.Uint64

	mu     sync.Mutex
	damage []Damage
	more   int
	end    int64 // of the latest damage, listed or not
	names  []Name
	hosts  soleHost
}

// note records damage, as part of the previous stretch if the two touch.
func (l *ledger) note(d Damage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	touches := len(l.damage) > 0 && l.end == d.Offset && d.Resumed
	l.end = d.Offset + d.Skipped
	switch {
	case touches && l.more == 0:
		l.damage[len(l.damage)-1].Skipped += d.Skipped
	case touches:
	case len(l.damage) < maxDamage:
		l.damage = append(l.damage, d)
	default:
		l.more++
	}
}

func (l *ledger) info() Info {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Info{Dropped: l.dropped.Load(), Damage: slices.Clone(l.damage), MoreDamage: l.more, Names: slices.Clip(l.names), Host: l.hosts.name}
}
