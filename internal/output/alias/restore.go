package alias

import (
	"encoding/hex"
	"net/netip"
	"regexp"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	separators = ":.-"
	// longestSpelling is a GID with a colon after each byte.
	longestSpelling = 47
)

// run matches text that may be an identifier, or hold one between separators.
var run = regexp.MustCompile(`[0-9A-Za-z:.-]+`)

// Restore puts the originals in place of the aliases in a text, in any of their
// usual spellings. It also returns how many it found.
func (m *Map) Restore(text string) (restored string, found int) {
	restored = run.ReplaceAllStringFunc(text, func(rest string) string {
		var out strings.Builder
		for rest != "" {
			original, n := m.leading(rest)
			if n > 0 {
				found++
				out.WriteString(words.Safe(original))
			} else {
				if n = strings.IndexAny(rest, separators) + 1; n == 0 {
					n = len(rest)
				}
				out.WriteString(rest[:n])
			}
			rest = rest[n:]
		}
		return out.String()
	})
	return restored, found
}

// leading finds the longest alias that text begins with, up to a separator.
func (m *Map) leading(text string) (original string, length int) {
	for n := min(len(text), longestSpelling); n > 0; n-- {
		if n == len(text) || strings.IndexByte(separators, text[n]) >= 0 {
			if original := m.listed[canonical(text[:n])]; original != "" {
				return original, n
			}
		}
	}
	return "", 0
}

var (
	hexGroups      = regexp.MustCompile(`^(0x[0-9a-f]+|[0-9a-f]{8,}|[0-9a-f]{2}([:-][0-9a-f]{2})+|[0-9a-f]{4}([:.-][0-9a-f]{4})+)$`)
	dropSeparators = strings.NewReplacer("0x", "", ":", "", ".", "", "-", "")
)

// canonical gives all spellings of an identifier the same form.
func canonical(text string) string {
	text = strings.ToLower(text)
	ip, err := netip.ParseAddr(text)
	// Eight bytes between colons are a GUID, though they would do for an IPv6 address.
	if hexGroups.MatchString(text) {
		digits := dropSeparators.Replace(text)
		b, _ := hex.DecodeString(digits)
		if len(b) != 16 {
			return "0x" + strings.TrimLeft(digits, "0")
		}
		ip, err = netip.AddrFrom16([16]byte(b)), nil
	}
	if err != nil {
		return text
	}
	return ip.Unmap().String()
}
