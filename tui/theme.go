package tui

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// ink is what a piece of text means. None carries that meaning alone.
type ink uint8

const (
	plain ink = iota
	quiet
	strong
	accent
	good
	warning
	bad
	selected

	inks
)

var (
	verdictInk = map[analyzer.Verdict]ink{
		analyzer.VerdictFailed: bad, analyzer.VerdictStalled: bad, analyzer.VerdictDegraded: warning,
		analyzer.VerdictUnknown: accent, analyzer.VerdictHealthy: good,
	}
	severityInk = map[analyzer.Severity]ink{analyzer.SeverityError: bad, analyzer.SeverityWarning: warning, analyzer.SeverityNote: accent}
	toneInk     = map[ladder.Tone]ink{
		ladder.ToneQuiet: quiet, ladder.ToneControl: accent, ladder.ToneWarning: warning, ladder.ToneBad: bad, ladder.ToneEvidence: strong,
	}
)

func badIf(troubled bool) ink {
	if troubled {
		return bad
	}
	return plain
}

// asciiGlyphs stand in for what the viewer itself draws with.
var asciiGlyphs = strings.NewReplacer("─", "-", "│", "|", "┊", ":", "┤", "+", "└", "+", "┴", "+", "▲", "^", "►", ">", "•", "o", "·", ".")

// theme turns lines into what the terminal is sent. It sets no background and
// uses the standard colours only, so the user's own scheme keeps them readable.
type theme struct {
	styles [inks]lipgloss.Style
	ascii  bool
}

func newTheme(o Options, dark bool) *theme {
	t := &theme{ascii: o.ASCII}
	style := lipgloss.NewStyle()
	t.styles[quiet], t.styles[selected] = style.Faint(true), style.Reverse(true)
	t.styles[strong], t.styles[bad] = style.Bold(true), style.Bold(true)
	if !o.Color {
		return t
	}
	// Yellow and cyan wash out on white.
	pick := lipgloss.LightDark(dark)
	for i, c := range map[ink]color.Color{
		accent: pick(lipgloss.Blue, lipgloss.Cyan), warning: pick(lipgloss.Magenta, lipgloss.Yellow),
		good: lipgloss.Green, bad: lipgloss.Red,
	} {
		t.styles[i] = t.styles[i].Foreground(c)
	}
	return t
}

// clean makes any text fit to be measured and shown. Cleaning twice changes nothing.
func (t *theme) clean(text string) string {
	if t.ascii {
		text = asciiGlyphs.Replace(words.ASCII(text))
	}
	return words.Safe(text)
}

// render is the only way to the terminal, so nothing gets there uncleaned.
func (t *theme) render(lines []line) string {
	var out strings.Builder
	for n, l := range lines {
		if n > 0 {
			out.WriteByte('\n')
		}
		for _, s := range l {
			if text := t.clean(s.text); s.ink == plain || text == "" {
				out.WriteString(text)
			} else {
				out.WriteString(t.styles[s.ink].Render(text))
			}
		}
	}
	return out.String()
}

// plainText is render for a file.
func (t *theme) plainText(lines []line) string {
	var out strings.Builder
	for _, l := range lines {
		out.WriteString(strings.TrimRight(t.clean(l.String()), " ") + "\n")
	}
	return out.String()
}
