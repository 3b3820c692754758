package format

import (
	"io"
	"math"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// minWidth is the narrowest that text is wrapped to, whatever is asked for.
	minWidth = 40
	// minLastColumn is the room below which a table's last column moves under its row.
	minLastColumn = 36
	gutter        = "   "
)

// ink is an SGR parameter. Only the 16 standard colours are used, so that the
// terminal's own theme keeps them readable.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "1;31"
	green  ink = "1;32"
	yellow ink = "1;33"
	cyan   ink = "36"
)

var (
	verdictInk = map[analyzer.Verdict]ink{
		analyzer.VerdictFailed: red, analyzer.VerdictStalled: red, analyzer.VerdictDegraded: yellow,
		analyzer.VerdictUnknown: bold, analyzer.VerdictHealthy: green,
	}
	severityInk = map[analyzer.Severity]ink{analyzer.SeverityError: red, analyzer.SeverityWarning: yellow, analyzer.SeverityNote: cyan}
	toneInk     = map[ladder.Tone]ink{
		ladder.ToneQuiet: faint, ladder.ToneControl: cyan, ladder.ToneWarning: yellow, ladder.ToneBad: red, ladder.ToneEvidence: bold,
	}
)

// sheet writes lines of text. It stops at the first failure, which stays in err.
type sheet struct {
	view.Options
	out   io.Writer
	lines int
	err   error
}

func newSheet(w io.Writer, o view.Options) *sheet {
	if o.Width == 0 {
		o.Width = math.MaxInt32
	}
	o.Width = max(o.Width, minWidth)
	return &sheet{Options: o, out: w}
}

// height is how many lines draw would take.
func (s *sheet) height(draw func(*sheet)) int {
	trial := newSheet(io.Discard, s.Options)
	draw(trial)
	return trial.lines
}

// line writes text that is already clean.
func (s *sheet) line(text string) {
	if s.lines++; s.err == nil {
		_, s.err = io.WriteString(s.out, strings.TrimRight(text, " ")+"\n")
	}
}

// clean makes any text fit to be measured and shown.
func (s *sheet) clean(text string) string {
	if s.ASCII {
		text = words.ASCII(text)
	}
	return words.Safe(text)
}

func (s *sheet) paint(i ink, text string) string {
	if !s.Color || i == plain || text == "" {
		return text
	}
	return "\x1b[" + string(i) + "m" + text + "\x1b[0m"
}

// remark writes "label: text" after an indent, and what overflows a little further in.
func (s *sheet) remark(indent string, i ink, label, text string) {
	const hang = "    "
	if label != "" {
		label = s.clean(label) + ":"
	}
	text = strings.TrimSpace(label + " " + s.clean(text))
	first := words.Wrap(text, s.Width-len(indent))[0]
	if after, ok := strings.CutPrefix(first, label); ok {
		s.line(indent + s.paint(i, label) + after)
	} else {
		s.line(indent + first)
	}
	if rest := strings.Fields(text)[len(strings.Fields(first)):]; len(rest) > 0 {
		for _, part := range words.Wrap(strings.Join(rest, " "), s.Width-len(indent+hang)) {
			s.line(indent + hang + part)
		}
	}
}

// table aligns rows of equal length. The last column is wrapped.
func (s *sheet) table(indent string, rows [][]string, inkOf func(row int) ink) {
	if len(rows) == 0 {
		return
	}
	last := len(rows[0]) - 1
	widths, lastWidth := make([]int, last), 0
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], words.Width(s.clean(row[i])))
		}
		lastWidth = max(lastWidth, words.Width(s.clean(row[last])))
	}
	for n, row := range rows {
		var front strings.Builder
		for i, width := range widths {
			front.WriteString(words.Pad(s.clean(row[i]), width) + gutter)
		}
		s.tableRow(indent, front.String(), s.clean(row[last]), min(lastWidth, minLastColumn), inkOf(n))
	}
}

func (s *sheet) tableRow(indent, front, last string, needed int, i ink) {
	room := s.Width - len(indent) - words.Width(front)
	if room < needed && words.Width(last) > room {
		s.line(indent + s.paint(i, strings.TrimRight(front, " ")))
		if last == "" {
			return
		}
		front = "    "
		room = s.Width - len(indent) - len(front)
	}
	for _, part := range words.Wrap(last, room) {
		s.line(indent + s.paint(i, strings.TrimRight(front+part, " ")))
		front = strings.Repeat(" ", words.Width(front))
	}
}

func noInk(int) ink { return plain }
