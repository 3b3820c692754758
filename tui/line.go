package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// leastRoom is the width that wrapped text keeps, however far it is indented.
const leastRoom = 20

// span is text in one ink. It need not be clean.
type span struct {
	text string
	ink  ink
}

// line is what panes draw with.
type line []span

func inked(i ink, text string) line { return line{{text, i}} }

// labelled is as in "next: post more receives". The label may be empty.
func labelled(i ink, label, text string) line {
	if label == "" {
		return inked(plain, text)
	}
	return line{{label + ":", i}, {" " + text, plain}}
}

func blank(width int) span { return span{text: strings.Repeat(" ", max(width, 0))} }

func (l line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

func (l line) width() int { return ansi.StringWidth(l.String()) }

// cut splits a clean line after that many bytes.
func (l line) cut(at int) (head, tail line) {
	for i, s := range l {
		if at < len(s.text) {
			head = append(slices.Clip(l[:i]), span{s.text[:at], s.ink})
			return head, append(line{{s.text[at:], s.ink}}, l[i+1:]...)
		}
		at -= len(s.text)
	}
	return l, nil
}

func (t *theme) cleanLine(l line) line {
	clean := make(line, len(l))
	for i, s := range l {
		clean[i] = span{t.clean(s.text), s.ink}
	}
	return clean
}

// fit makes a line exactly so wide. An ellipsis shows that it was cut.
func (t *theme) fit(l line, width int) line {
	if l = t.cleanLine(l); width <= 0 {
		return nil
	}
	if l.width() > width {
		l, _ = l.cut(len(ansi.Truncate(l.String(), width-1, "")))
		l = append(l, span{t.clean("…"), l[len(l)-1].ink})
	}
	return append(l, blank(width-l.width()))
}

// box makes lines fill exactly that size.
func (t *theme) box(lines []line, s size) []line {
	boxed := make([]line, max(s.height, 0))
	for i := range boxed {
		if i < len(lines) {
			boxed[i] = lines[i]
		}
		boxed[i] = t.fit(boxed[i], s.width)
	}
	return boxed
}

// beside joins two boxes of one height.
func beside(left []line, between span, right []line) []line {
	joined := make([]line, len(left))
	for i := range joined {
		joined[i] = slices.Concat(left[i], line{between}, right[i])
	}
	return joined
}

// spread puts left and right at the two ends of a line. The left gives way.
func (t *theme) spread(left, right line, width int) line {
	if right = t.cleanLine(right); len(right) > 0 {
		right = append(line{blank(2)}, right...)
	}
	return append(t.fit(left, width-right.width()), right...)
}

// rule heads a pane: ── title ─────── position ──
func (t *theme) rule(title line, position string, width int) line {
	l := t.cleanLine(slices.Concat(inked(quiet, "─"), title))
	if position = " " + t.clean(position) + " "; position == "  " || l.width()+len(position) >= width {
		position = ""
	}
	fill := strings.Repeat("─", max(width-l.width()-ansi.StringWidth(position)-1, 0))
	return t.fit(append(l, span{fill + position + "─", quiet}), width)
}

// paneTitle shows whether a pane has the keys.
func paneTitle(title string, focused bool) line {
	if focused {
		return inked(selected, " "+title+" ")
	}
	return inked(strong, " "+title+" ")
}

// wrap breaks a line at spaces, and inside a word that is too long. The lines
// after the first are indented by hang.
func (t *theme) wrap(l line, width, hang int) []line {
	var lines []line
	const widestCharacter = 2
	hang = min(hang, max(width/2, width-leastRoom))
	for l = t.cleanLine(l); l.width() > width && width-hang >= widestCharacter; {
		text := l.String()
		at, skip := len(ansi.Truncate(text, width, "")), 0
		if space := strings.LastIndexByte(text[:at+1], ' '); space > hang && strings.TrimSpace(text[:space]) != "" {
			space = beforeCommand(text, space, hang, width-hang)
			at, skip = space, len(text[space:])-len(strings.TrimLeft(text[space:], " "))
		}
		head, rest := l.cut(at)
		if _, rest = rest.cut(skip); rest == nil {
			return append(lines, head)
		}
		lines, l = append(lines, head), append(line{blank(hang)}, rest...)
	}
	return append(lines, l)
}

// beforeCommand moves a break that would split a command in backticks to the
// space before the command, if it fits the room on the next line.
func beforeCommand(text string, space, hang, room int) int {
	length := strings.IndexByte(text[space:], '`')
	if strings.Count(text[:space], "`")%2 == 0 || length < 0 {
		return space
	}
	start := strings.LastIndexByte(text[:strings.LastIndexByte(text[:space], '`')], ' ')
	closing, _, _ := strings.Cut(text[space+length:], " ")
	if start <= hang || strings.TrimSpace(text[:start]) == "" || ansi.StringWidth(text[start+1:space+length]+closing) > room {
		return space
	}
	return start
}

// elide shortens clean text in the middle, since addresses and paths differ at their ends.
func (t *theme) elide(text string, width int) string {
	over := ansi.StringWidth(text) - width
	if over <= 0 {
		return text
	}
	head := max(width-1, 0) / 4
	return ansi.Truncate(text, head, "") + t.clean("…") + ansi.TruncateLeft(text, head+over+1, "")
}

// grid aligns rows of equal length and wraps their last column. Where that
// would leave it too little room, the last column goes under the others.
func (t *theme) grid(rows [][]string, width int, inkOf func(row int) ink) []line {
	const indent, gutter = 2, 2
	if len(rows) == 0 {
		return nil
	}
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], ansi.StringWidth(t.clean(row[i])))
		}
	}
	var lines []line
	for n, row := range rows {
		front := line{blank(indent)}
		for i, w := range widths {
			front = append(front, t.fit(inked(inkOf(n), row[i]), w+gutter)...)
		}
		hang, end := front.width(), span{t.clean(row[last]), inkOf(n)}
		if room := width - hang; room < min(leastRoom, ansi.StringWidth(end.text)) {
			lines = append(lines, t.wrap(front, width, 2*indent)...)
			if front, hang = (line{blank(2 * indent)}), 2*indent; end.text == "" {
				continue
			}
		}
		lines = append(lines, t.wrap(append(front, end), width, hang)...)
	}
	return lines
}
