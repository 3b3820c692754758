package ladder

import (
	"fmt"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// RowKind says what a row stands for.
type RowKind uint8

// The kinds of row.
const (
	RowPacket RowKind = iota
	RowFold           // consecutive packets that are not shown
	RowGap            // a time without packets
)

// Row is one rung of a ladder.
type Row struct {
	Kind RowKind
	// Event is the packet, the first packet of a fold, or the one that ends a gap.
	Event analyzer.Event
	// Index is that packet's place among the connection's, from 0.
	Index uint64
	// ResentLater marks the first copy of a packet that had to be sent again.
	ResentLater bool
	// Pins are what findings say about the packet.
	Pins []Pin
	Fold *Fold         // of a RowFold
	Gap  time.Duration // of a RowGap
}

// Stroke is the way in which a packet's arrow is drawn.
type Stroke uint8

// The strokes.
const (
	StrokePlain Stroke = iota
	StrokeResent
	StrokeLate
)

// Tone is how much a row matters, for those who draw it to turn into colour.
type Tone uint8

// The tones.
const (
	TonePlain    Tone = iota
	ToneQuiet         // folds, gaps, a mirror's copies
	ToneControl       // setting up and closing
	ToneWarning       // resent, late, congested
	ToneBad           // refused, lost, corrupt
	ToneEvidence      // what a finding says; never a row's own tone
)

const (
	badMarks     = analyzer.MarkLost | analyzer.MarkBadICRC
	troubleMarks = badMarks | analyzer.MarkResent | analyzer.MarkLate | analyzer.MarkAfterGap
)

func (r *Row) has(marks analyzer.Marks) bool { return r.Event.Marks&marks != 0 }

// Lost reports whether the arrow stops half-way.
func (r *Row) Lost() bool { return r.Kind == RowPacket && r.has(analyzer.MarkLost) }

// Stroke returns how to draw the packet's arrow.
func (r *Row) Stroke() Stroke {
	switch {
	case r.has(analyzer.MarkResent):
		return StrokeResent
	case r.has(analyzer.MarkLate):
		return StrokeLate
	}
	return StrokePlain
}

// Tone returns how much the row matters.
func (r *Row) Tone() Tone {
	switch kind := r.Event.Kind; {
	case r.Kind == RowFold && r.Fold.Troubled():
		return ToneWarning
	case r.Kind != RowPacket, r.has(analyzer.MarkDuplicate):
		return ToneQuiet
	case kind == analyzer.EventRefusal, r.has(badMarks):
		return ToneBad
	case kind == analyzer.EventCNP, r.has(troubleMarks | analyzer.MarkCongested):
		return ToneWarning
	case kind == analyzer.EventSetup, kind == analyzer.EventClose:
		return ToneControl
	}
	return TonePlain
}

var markWords = []struct {
	mark analyzer.Marks
	word string
}{
	{analyzer.MarkResent, "resent"},
	{analyzer.MarkLate, "late"},
	{analyzer.MarkAfterGap, "after a gap"},
	{analyzer.MarkLost, "lost"},
	{analyzer.MarkBadICRC, "bad CRC"},
	{analyzer.MarkCongested, "congestion mark"},
	{analyzer.MarkDuplicate, "mirror's copy"},
}

// Remarks puts a packet's marks into words, as in "resent, lost", and gives
// the other number of a packet that is cited in another capture.
func (r *Row) Remarks() string {
	if r.Kind != RowPacket {
		return ""
	}
	var remarks []string
	for _, m := range markWords {
		if r.has(m.mark) {
			remarks = append(remarks, m.word)
		}
	}
	if r.ResentLater {
		remarks = append(remarks, "resent later")
	}
	if r.Event.Echo {
		remarks = append(remarks, "not from the sender's capture")
	}
	if other := r.otherFrame(); other != "" {
		remarks = append(remarks, "also frame "+other)
	}
	return strings.Join(remarks, ", ")
}

// Caption says what a row is: "SEND Only, PSN 0x5e21a7, 64 B", "1,204 packets
// in 35 ms" or "655 ms of silence".
func (l *Ladder) Caption(r *Row) string {
	switch r.Kind {
	case RowFold:
		return r.Fold.String()
	case RowGap:
		return words.Duration(r.Gap) + " of silence"
	}
	caption := r.Event.Name
	if position := l.position(&r.Event); position != "" {
		caption += ", " + position
	}
	if r.Event.Length > 0 && carriesData(&r.Event) {
		caption += fmt.Sprintf(", %d B", r.Event.Length)
	}
	return caption
}

// Frame names the row's frame; see FrameName.
func (l *Ladder) Frame(r *Row) string { return FrameName(l.report, r.Event.Capture, r.Event.Frame) }

// Elapsed writes the row's time in seconds since the ladder's start.
func (l *Ladder) Elapsed(r *Row) string {
	return fmt.Sprintf("%.6f", r.Event.Time.Sub(l.Start).Seconds())
}

func (l *Ladder) position(e *analyzer.Event) string {
	switch iwarp := isIWARP(l.Connection); {
	case !carriesData(e) && e.Kind != analyzer.EventAck && !isNAK(e):
		return ""
	case !iwarp:
		return fmt.Sprintf("PSN %#x", e.Sequence)
	case e.Kind == analyzer.EventAck:
		return fmt.Sprintf("up to %d", e.Sequence)
	}
	return fmt.Sprintf("seq %d", e.Sequence)
}

// SplitName parts what a packet is from the storage command that it belongs to, which
// ends its name as in "SEND Only (NVMe Read, 8 blocks, CID 17)".
func SplitName(e *analyzer.Event) (packet, command string) {
	if !strings.HasSuffix(e.Name, ")") {
		return e.Name, ""
	}
	packet, command, _ = strings.Cut(e.Name, " (")
	return packet, strings.TrimSuffix(command, ")")
}

func isIWARP(c *analyzer.Connection) bool { return c.Fabric == "iWARP" }

func carriesData(e *analyzer.Event) bool {
	return e.Kind == analyzer.EventRequest || e.Kind == analyzer.EventResponse
}

// isNAK tells the refusals that have a PSN from REJ, Terminate and TCP reset.
func isNAK(e *analyzer.Event) bool {
	return e.Kind == analyzer.EventRefusal && strings.Contains(e.Name, "NAK")
}
