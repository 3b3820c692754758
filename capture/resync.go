package capture

// pcap and ERF records have no marker, so after damage a record is recognised
// by evidence. Each sound header in a chain is one piece; so is a time close to
// that of the last good record, and a chain that ends exactly where the file does.
const evidenceNeeded = 3

// Simulators count time from 0, and an array of small numbers in a payload looks
// just like their records. So times before firstDate, in 1987, prove little.
const (
	firstDate           = 1 << 29
	evidenceWithoutDate = 6
)

// minPacket, an Ethernet header, is the least that such a record must hold to be evidence.
const minPacket = 14

// nearSeconds is how far apart two records' times may be and still vouch for
// each other. Random bytes come this close once in 25,000 tries.
const nearSeconds = 24 * 60 * 60

func near(a, b uint32) bool { return max(a, b)-min(a, b) <= nearSeconds }

// clock remembers the second of the last good record.
type clock struct {
	second uint32
	set    bool
}

// expects tells whether a record of this second would be no surprise.
func (c clock) expects(second uint32) bool { return !c.set || near(second, c.second) }

// chained is a format whose records are found only by their predecessor's length.
type chained interface {
	// sound parses a record header, and tells whether it is beyond suspicion.
	sound(header []byte) (second uint32, size int, ok bool)
}

// chainHeaderLen is the length of both a pcap and an ERF record header.
const chainHeaderLen = 16

// startsChain weighs the evidence that a record starts at the window.
func startsChain(w *window, f chained, last clock) bool {
	var previous clock
	for at, missing := 0, evidenceNeeded; missing > 0; missing-- {
		data := w.peek(at + chainHeaderLen)
		if len(data) < at+chainHeaderLen {
			return len(data) == at && missing == 1
		}
		second, size, ok := f.sound(data[at:])
		if !ok || !previous.expects(second) {
			return false
		}
		if at == 0 {
			switch {
			case second < firstDate && !last.expects(second):
				return false
			case second < firstDate:
				missing = evidenceWithoutDate
			case last.set && last.expects(second):
				missing--
			}
		}
		previous, at = clock{second, true}, at+size
	}
	return true
}

// resync drops the record at the window and all up to the next good one. It
// returns the damage, for the caller to give a reason.
func (r *Reader) resync() Damage {
	w := &r.window
	d := Damage{Frame: r.scan.number + 1, Offset: w.offset}
	for len(w.peek(1)) > 0 && !d.Resumed {
		w.consume(1)
		d.Resumed = r.format.startsRecord(w)
	}
	d.Skipped = w.offset - d.Offset
	return d
}
