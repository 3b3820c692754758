package ladder

import (
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// The space between the two rails, where there is room and where there is not.
	wideLane, narrowLane = 13, 7
	wideFrom             = 90
	// minCaption is the least room that captions get, however narrow the page.
	minCaption = 16
)

// glyphs are what a ladder is drawn with.
type glyphs struct {
	rail, brokenRail, right, left, lost, fold, pin string
	strokes                                        [3]string
}

var (
	unicodeGlyphs = glyphs{"│", "┆", "►", "◄", "×", "·", "└ ", [3]string{"─", "═", "~"}}
	asciiGlyphs   = glyphs{"|", ":", ">", "<", "X", ".", "^ ", [3]string{"-", "=", "~"}}
)

// Line is one line of a ladder in plain text.
type Line struct {
	Text string
	Tone Tone
}

// Layout draws a ladder's rows as text:
//
//	frame      time  client   server
//	   16  0.012000  │────────────►│  SEND Only, PSN 0x5e21a7, 64 B  [resent later]
//	   17  0.012100  │◄────────────│  RNR NAK, PSN 0x5e21a7
//	                 │             │  └ receiver-not-ready: wait 655 ms
//	                 ┆             ┆  655 ms of silence
//	   18  0.667500  │══════×      │  SEND Only, PSN 0x5e21a7, 64 B  [resent, lost]
type Layout struct {
	ladder                     *Ladder
	glyphs                     *glyphs
	frame, time, lane, caption int // widths
}

// Layout fits the ladder to a width, in ASCII if asked. It serves for unfolded rows too.
func (l *Ladder) Layout(width int, ascii bool) Layout {
	t := Layout{ladder: l, glyphs: &unicodeGlyphs, frame: len("frame"), time: len("0.000000"), lane: wideLane}
	if ascii {
		t.glyphs = &asciiGlyphs
	}
	if width < wideFrom {
		t.lane = narrowLane
	}
	for i := range l.Rows {
		t.frame = max(t.frame, len(l.Frame(&l.Rows[i])))
		t.time = max(t.time, len(l.Elapsed(&l.Rows[i])))
	}
	t.caption = max(width-words.Width(t.margin("", "", t.rails(t.glyphs.rail, " "))), minCaption)
	return t
}

// Header is the line that names the columns. The client's rail is on the left.
func (t Layout) Header() Line {
	sides := words.Pad("client", t.lane+2-len("server")) + "server"
	if t.lane == narrowLane {
		sides = words.Pad("cli", t.lane+2-len("srv")) + "srv"
	}
	return Line{strings.TrimRight(t.margin("frame", "time", sides), " "), ToneQuiet}
}

// Lines draws a row: first the row itself, then whatever of its caption did not
// fit, and what findings say about it.
func (t Layout) Lines(r *Row) []Line {
	g, caption := t.glyphs, t.ladder.Caption(r)
	rest := t.margin("", "", t.rails(g.rail, " "))
	first := rest
	switch r.Kind {
	case RowGap:
		first = t.margin("", "", t.rails(g.brokenRail, " "))
	case RowFold:
		first = t.margin("", "", t.rails(g.rail, g.fold))
	case RowPacket:
		first = t.margin(t.ladder.Frame(r), t.ladder.Elapsed(r), t.arrow(r))
	}
	parts := []string{caption}
	if remarks := r.Remarks(); remarks != "" {
		parts = append(parts, "["+remarks+"]")
	}
	if whole := strings.Join(parts, "  "); words.Width(whole) <= t.caption {
		parts = []string{whole}
	}
	var lines []Line
	for _, part := range parts {
		lines, first = t.wrap(lines, first, rest, part, t.caption, r.Tone()), rest
	}
	for _, pin := range r.Pins {
		lines = t.wrap(lines, rest+g.pin, rest+"  ", strings.TrimSuffix(pin.Check+": "+pin.Label, ": "), t.caption-2, ToneEvidence)
	}
	return lines
}

// All draws the header and every row.
func (t Layout) All() []Line {
	lines := []Line{t.Header()}
	for i := range t.ladder.Rows {
		lines = append(lines, t.Lines(&t.ladder.Rows[i])...)
	}
	return lines
}

// String is All, without tones.
func (t Layout) String() string {
	var text strings.Builder
	for _, line := range t.All() {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}

func (t Layout) wrap(lines []Line, first, rest, text string, width int, tone Tone) []Line {
	if t.glyphs == &asciiGlyphs {
		text = words.ASCII(text)
	}
	for _, part := range words.Wrap(text, width) {
		lines, first = append(lines, Line{first + part, tone}), rest
	}
	return lines
}

func (t Layout) margin(frame, time, lane string) string {
	return words.PadLeft(frame, t.frame) + "  " + words.PadLeft(time, t.time) + "  " + lane + "  "
}

func (t Layout) rails(rail, fill string) string { return rail + strings.Repeat(fill, t.lane) + rail }

func (t Layout) arrow(r *Row) string {
	g, length := t.glyphs, t.lane-1
	right, left := g.right, g.left
	if r.Lost() {
		length, right, left = t.lane/2, g.lost, g.lost
	}
	shaft := strings.Repeat(g.strokes[r.Stroke()], length)
	if r.Event.FromClient {
		return g.rail + words.Pad(shaft+right, t.lane) + g.rail
	}
	return g.rail + words.PadLeft(left+shaft, t.lane) + g.rail
}
