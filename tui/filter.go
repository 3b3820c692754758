package tui

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// filter is what was typed after "/": terms that a row must all satisfy. It takes
// the words that the viewer itself writes, so that any of them can be pasted.
type filter []term

type term struct {
	text    string
	negated bool
	// whole is set for an address or a number, which is never found as part of a longer one.
	whole bool
}

// numbered are the words that name the number after them, with how rows spell the two.
var numbered = map[string]string{"lid": "lid %d", "qp": "qp %#x", "psn": "psn %#x", "port": "port %d", "connection": "#%d", "frame": "#%d"}

var arrows = strings.NewReplacer("<->", " ", "->", " ", "→", " ", "↔", " ")

func parseFilter(text string) filter {
	var f filter
	words := strings.Fields(arrows.Replace(strings.ToLower(text)))
	for i := range words {
		words[i] = strings.Trim(words[i], ",;()")
	}
	for i := 0; i < len(words); i++ {
		var t term
		if t.text, t.negated = strings.CutPrefix(words[i], "!"); t.text == "" {
			continue
		}
		if format, ok := numbered[t.text]; ok {
			if i+1 == len(words) && i > 0 {
				break // Its number is still being typed.
			}
			if n, ok := parseNumber(words[min(i+1, len(words)-1)]); ok {
				t.text, t.whole = fmt.Sprintf(format, n), true
				i++
			}
		} else if address, err := netip.ParseAddr(t.text); err == nil && !strings.HasSuffix(t.text, ":") {
			t.text, t.whole = address.String(), true
		} else if n, ok := parseNumber(t.text); ok && strings.HasPrefix(t.text, "0x") {
			t.text, t.whole = fmt.Sprintf("%#x", n), true
		} else {
			t.whole = ok
		}
		f = append(f, t)
	}
	return f
}

// parseNumber takes decimal, in which a leading zero means nothing, and hexadecimal after "0x".
func parseNumber(text string) (uint64, bool) {
	base := 10
	if digits, isHex := strings.CutPrefix(text, "0x"); isHex {
		text, base = digits, 16
	}
	n, err := strconv.ParseUint(text, base, 64)
	return n, err == nil
}

// matches reports whether a row with these values is wanted.
func (f filter) matches(values ...string) bool {
	row := strings.ToLower(strings.Join(values, "\n"))
	return !slices.ContainsFunc(f, func(t term) bool { return t.foundIn(row) == t.negated })
}

func (t term) foundIn(row string) bool {
	for from := 0; ; from++ {
		at := strings.Index(row[from:], t.text)
		if at < 0 {
			return false
		}
		from += at
		if end := from + len(t.text); (from == 0 || !t.runsInto(row[from], row[from-1])) && (end == len(row) || !t.runsInto(row[end-1], row[end])) {
			return true
		}
	}
}

// runsInto reports whether the character beside one of the term's ends makes it
// something else, as the 2 makes "node1" into "node12".
func (t term) runsInto(end, beside byte) bool {
	if t.whole {
		return isDigit(beside) || beside >= 'a' && beside <= 'z' || beside == '.' || beside == ':'
	}
	return isDigit(end) && isDigit(beside)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
