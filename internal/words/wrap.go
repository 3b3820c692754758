package words

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// units stay on the line of the number before them.
var units = []string{"ns", "µs", "ms", "s", "min", "h", "B", "kB", "MB", "GB", "TB", "b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"}

// Wrap breaks text at spaces into lines of at most width characters. A longer
// word gets a line of its own. A command in backticks is kept on one line if it
// fits, so that it can be copied. There is always at least one line.
func Wrap(text string, width int) []string {
	if Width(text) <= width {
		return []string{text}
	}
	var lines []string
	line := ""
	for _, word := range joinCommands(joinUnits(text), width) {
		switch {
		case line == "":
			line = word
		case Width(line)+1+Width(word) <= width:
			line += " " + word
		default:
			lines, line = append(lines, line), word
		}
	}
	return append(lines, line)
}

func joinUnits(text string) []string {
	var parts []string
	for word := range strings.FieldsSeq(text) {
		last := len(parts) - 1
		if last >= 0 && endsInDigit(parts[last]) && slices.Contains(units, strings.TrimRight(word, ".,;:)")) {
			parts[last] += " " + word
		} else {
			parts = append(parts, word)
		}
	}
	return parts
}

func joinCommands(parts []string, width int) []string {
	hasOneBacktick := func(s string) bool { return strings.Count(s, "`") == 1 }
	var joined []string
	for len(parts) > 0 {
		n := 1
		if hasOneBacktick(parts[0]) {
			n += 1 + slices.IndexFunc(parts[1:], hasOneBacktick)
		}
		if command := strings.Join(parts[:n], " "); Width(command) <= width {
			joined = append(joined, command)
		} else {
			joined = append(joined, parts[:n]...)
		}
		parts = parts[n:]
	}
	return joined
}

func endsInDigit(s string) bool { return s[len(s)-1] >= '0' && s[len(s)-1] <= '9' }

// Width counts the characters of s.
func Width(s string) int { return utf8.RuneCountInString(s) }

// Pad fills s with spaces up to width characters.
func Pad(s string, width int) string { return s + strings.Repeat(" ", max(width-Width(s), 0)) }

// PadLeft puts spaces before s, up to width characters.
func PadLeft(s string, width int) string { return strings.Repeat(" ", max(width-Width(s), 0)) + s }

// Clip shortens s to width characters, the last of which is then an ellipsis.
func Clip(s string, width int) string {
	switch {
	case Width(s) <= width:
		return s
	case width < 1:
		return ""
	}
	return string([]rune(s)[:width-1]) + "…"
}

var plain = strings.NewReplacer(
	"→", "->", "←", "<-", "↔", "<>", "µ", "u", "×", "x",
	"…", "~", "±", "+-", "≥", ">=", "≤", "<=", "–", "-", "−", "-",
)

// ASCII replaces the signs that reports use, such as arrows and µ, for terminals that lack them.
func ASCII(s string) string { return plain.Replace(s) }
