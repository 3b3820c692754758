package align

import "time"

// mirrorWindow is how soon an identical packet may be a mirror's copy. No timeout resends that quickly.
const mirrorWindow = int64(100 * time.Microsecond)

// dropMirrored leaves one entry for each time that a packet was sent. Without an IP ID a resend
// has the bytes of its original, and follows a NAK within microseconds. So once the receiver
// has asked for packets again, one that comes more often than most packets do was sent again.
func (s *Sketch) dropMirrored(d *direction) {
	usual := s.usualCopies(d.entries)
	// One direction of a tap does not show what was asked for.
	blind := s.direction(d.reverseKey()).packets == 0
	kept, copies := d.entries[:0], 0
	for _, e := range d.entries {
		if n := len(kept); n > 0 && s.soonRepeats(kept[n-1], e) {
			original := s.at(kept[n-1])
			if asked := blind || s.at(e).prompted; copies < usual || !asked {
				copies++
				original.hidesResend = copies > usual
				continue
			}
		}
		kept, copies = append(kept, e), 1
	}
	d.entries = kept
}

// usualCopies returns how many times the capture holds most packets of a direction.
func (s *Sketch) usualCopies(entries []entry) int {
	const most = 8 // more than a host has layers of interfaces
	var packets [most + 1]int
	usual := 1
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && s.soonRepeats(entries[0], entries[n]) {
			n++
		}
		entries, n = entries[n:], min(n, most)
		if packets[n]++; packets[n] > packets[usual] {
			usual = n
		}
	}
	return usual
}

func (s *Sketch) soonRepeats(original, e entry) bool {
	if original.print() != e.print() {
		return false
	}
	// Two MADs can have one print, since some adapters give all the same PSN.
	first, again := s.at(original), s.at(e)
	return first.seq == again.seq && again.time-first.time <= mirrorWindow
}
