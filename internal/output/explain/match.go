package explain

import (
	"regexp"
	"strconv"
	"strings"
)

// Patterns are compiled when a query needs them, so that no other command pays
// for them at start-up. All text is in lower case by then.

// separator is what logs put between a word and its number.
const separator = `[\s:=(]*`

func mentions(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }

// number returns the first decimal or hexadecimal number that follows the
// prefix, if it is a whole word and no part of a time, address or version.
func number(text, prefix string) (int, bool) {
	match := regexp.MustCompile(`(?:` + prefix + `)(0x[0-9a-f]+|-?[0-9]+)(?:$|[.:](?:\s|$)|[^\w.:-])`).FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	digits, isHex := strings.CutPrefix(match[len(match)-1], "0x")
	base := 10
	if isHex {
		base = 16
	}
	n, err := strconv.ParseInt(digits, base, 32)
	return int(n), err == nil
}
