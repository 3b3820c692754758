package format

import (
	"regexp"
	"strings"
)

// zeroWidthSpace parts what trackers act on after the Markdown is parsed, where
// a backslash no longer helps: mentions and references to issues.
const zeroWidthSpace = "&#8203;"

var (
	markup = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "://", `\://`, "www.", `www\.`,
		"@", "@"+zeroWidthSpace, "#", `\#`+zeroWidthSpace)

	// An underscore inside a word, as in IBV_WC_SUCCESS, means nothing.
	outerUnderscores = regexp.MustCompile(`(^|[^\pL\pN_])_+|_+($|[^\pL\pN_])`)
	listMarker       = regexp.MustCompile(`^(\d*)([-+.)])([- ]|$)`)
)

// escape makes any text stand for itself in a heading, list item or table cell.
func (d document) escape(text string) string {
	return listMarker.ReplaceAllString(escapeInline(strings.TrimSpace(d.clean(text))), `$1\$2$3`)
}

func escapeInline(text string) string {
	return outerUnderscores.ReplaceAllStringFunc(markup.Replace(text), func(s string) string { return strings.ReplaceAll(s, "_", `\_`) })
}

// withCommands is escape for advice, whose commands stand between backticks.
func (d document) withCommands(text string) string {
	parts := strings.Split(d.clean(text), "`")
	if len(parts)%2 == 0 || strings.Contains(text, "``") {
		return d.escape(text)
	}
	for i, part := range parts {
		if parts[i] = escapeInline(part); i%2 == 1 {
			parts[i] = code(part)
		}
	}
	return strings.Join(parts, "")
}

// code puts text in a span that nothing in it can close.
func code(text string) string {
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}
