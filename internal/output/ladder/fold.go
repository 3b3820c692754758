package ladder

import (
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Fold sums up consecutive packets. Ladder.Unfold gives them back.
type Fold struct {
	// First is the Index of the first packet.
	First      uint64
	Packets    uint64
	Start, End time.Time
	// Name is what the packets are, if all are the same.
	Name string
	// Bytes is their payload, without resends.
	Bytes uint64
	// LongestGap is the longest of the gaps in time between them, or 0.
	LongestGap time.Duration

	Resent, Late, Lost, BadCRC, Refusals, Congestion uint64
}

// Troubled reports whether the fold hides more than a healthy run.
func (f *Fold) Troubled() bool { return f.Resent+f.Late+f.Lost+f.BadCRC+f.Refusals > 0 }

func (f *Fold) String() string {
	text := words.Count(f.Packets, "packet")
	if f.Name != "" {
		text = words.Number(f.Packets) + " × " + f.Name
	}
	if f.Bytes > 0 {
		text += ", " + words.Bytes(f.Bytes)
	}
	text += " in " + words.Duration(max(f.End.Sub(f.Start), 0))
	var among []string
	note := func(n uint64, what string) {
		if n > 0 {
			among = append(among, words.Number(n)+" "+what)
		}
	}
	note(f.Resent, "resent")
	note(f.Late, "late")
	note(f.Lost, "lost")
	note(f.BadCRC, words.Plural(f.BadCRC, "bad CRC"))
	note(f.Refusals, words.Plural(f.Refusals, "refusal"))
	note(f.Congestion, words.Plural(f.Congestion, "congestion signal"))
	if f.LongestGap > 0 {
		among = append(among, "silent for up to "+words.Duration(f.LongestGap))
	}
	if len(among) == 0 {
		return text
	}
	return text + ": " + strings.Join(among, ", ")
}

func foldOf(r *Row) Fold {
	if r.Fold != nil {
		return *r.Fold
	}
	e := &r.Event
	name, _ := SplitName(e)
	f := Fold{
		First: r.Index, Packets: 1, Start: e.Time, End: e.Time, Name: name,
		Resent:     one(r.has(analyzer.MarkResent)),
		Late:       one(r.has(analyzer.MarkLate)),
		Lost:       one(r.has(analyzer.MarkLost)),
		BadCRC:     one(r.has(analyzer.MarkBadICRC)),
		Refusals:   one(e.Kind == analyzer.EventRefusal),
		Congestion: one(e.Kind == analyzer.EventCNP || r.has(analyzer.MarkCongested)),
	}
	// A READ request's length is that of its responses, which count for themselves.
	asks := e.Kind == analyzer.EventRequest && strings.Contains(name, "READ")
	if carriesData(e) && !asks && !r.has(analyzer.MarkResent|analyzer.MarkDuplicate) {
		f.Bytes = uint64(e.Length)
	}
	return f
}

func one(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// absorb adds the row that follows the fold.
func (f *Fold) absorb(r *rung) {
	next := foldOf(&r.Row)
	if f.Name != next.Name {
		f.Name = ""
	}
	f.End, f.LongestGap = next.End, max(f.LongestGap, r.silence, next.LongestGap)
	f.Packets += next.Packets
	f.Bytes += next.Bytes
	f.Resent += next.Resent
	f.Late += next.Late
	f.Lost += next.Lost
	f.BadCRC += next.BadCRC
	f.Refusals += next.Refusals
	f.Congestion += next.Congestion
}

// minFold is the fewest packets that are worth a fold's row.
const minFold = 3

// rung is a packet or a fold while the ladder is being built.
type rung struct {
	Row
	silence time.Duration // before it, if that counts as a gap
	near    bool          // it is notable, or close to a packet that is
	edge    bool          // it is among the last of a stretch of such packets
	cited   bool          // it is evidence, or next to evidence
}

// column collects rungs, and folds those that are not to be shown.
type column struct {
	rungs []rung
	// loose counts the hidden packets at the end that are still too few to fold.
	loose int
}

func (c *column) show(r *rung) {
	c.rungs, c.loose = append(c.rungs, *r), 0
}

func (c *column) hide(r *rung) {
	if last := len(c.rungs) - 1; last >= 0 && c.rungs[last].Kind == RowFold {
		c.rungs[last].Fold.absorb(r)
		return
	}
	c.rungs = append(c.rungs, *r)
	if c.loose++; c.loose < minFold && r.Kind != RowFold {
		return
	}
	first := len(c.rungs) - c.loose
	head := &c.rungs[first]
	fold := foldOf(&head.Row)
	for i := first + 1; i < len(c.rungs); i++ {
		fold.absorb(&c.rungs[i])
	}
	head.Row = Row{Kind: RowFold, Event: head.Event, Index: head.Index, Fold: &fold}
	c.rungs, c.loose = c.rungs[:first+1], 0
}

// shorten folds all but the evidence between the first and the last rungs. The
// start gets the larger share, since the first trouble explains the rest.
func (c *column) shorten(limit int) {
	if len(c.rungs) <= limit {
		return
	}
	head, tail := (limit-1)*2/3, len(c.rungs)-(limit-1)/3
	shorter := column{rungs: make([]rung, 0, 2*limit)}
	for i := range c.rungs {
		// A fold that follows the folded middle joins it.
		if r := &c.rungs[i]; r.Kind == RowFold && i == tail || i >= head && i < tail && !r.cited {
			shorter.hide(r)
		} else {
			shorter.show(r)
		}
	}
	*c = shorter
}

// rows gives each gap a row of its own.
func (c *column) rows() []Row {
	rows := make([]Row, 0, len(c.rungs))
	for _, r := range c.rungs {
		if r.silence > 0 {
			rows = append(rows, Row{Kind: RowGap, Event: r.Event, Index: r.Index, Gap: r.silence})
		}
		rows = append(rows, r.Row)
	}
	return rows
}
