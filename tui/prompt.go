package tui

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// maxTyped is longer than any path or useful filter.
const maxTyped = 4096

// prompt takes a line of text in place of the hints.
type prompt struct {
	label string
	input textinput.Model
	// changed and cancelled may be nil. If accepted returns false the prompt stays.
	changed   func(string) tea.Cmd
	accepted  func(string) (tea.Cmd, bool)
	cancelled func() tea.Cmd
}

func (m *model) ask(p prompt, initial string) tea.Cmd {
	p.input = textinput.New()
	p.input.CharLimit = maxTyped
	p.input.SetVirtualCursor(false)
	// That key runs a clipboard program. The terminal's own paste works over ssh too.
	p.input.KeyMap.Paste.SetEnabled(false)
	p.input.SetValue(initial)
	m.prompt = &p
	return p.input.Focus()
}

// askFilter applies the filter as it is typed.
func (m *model) askFilter(current string, apply func(string) tea.Cmd) tea.Cmd {
	return m.ask(prompt{
		label:     "Filter",
		changed:   apply,
		accepted:  func(string) (tea.Cmd, bool) { return nil, true },
		cancelled: func() tea.Cmd { return apply(current) },
	}, current)
}

func (m *model) answer(key tea.KeyPressMsg) tea.Cmd {
	switch p := m.prompt; key.Code {
	case tea.KeyEnter:
		cmd, done := p.accepted(p.input.Value())
		if done {
			m.prompt = nil
		}
		return cmd
	case tea.KeyEscape:
		if m.prompt = nil; p.cancelled != nil {
			return p.cancelled()
		}
		return nil
	default:
		return p.edit(key)
	}
}

func (p *prompt) edit(msg tea.Msg) tea.Cmd {
	before := p.input.Value()
	// With no cursor of its own and no clipboard, the input has no commands.
	if p.input, _ = p.input.Update(msg); p.changed != nil && p.input.Value() != before {
		return p.changed(p.input.Value())
	}
	return nil
}

// view scrolls the text so that the cursor stays in sight.
func (p *prompt) view(t *theme, width int) line {
	typed, at := []rune(p.input.Value()+" "), p.input.Position()
	label, before := p.label+": ", t.clean(string(typed[:at]))
	if over := ansi.StringWidth(label+before) + 2 - width; over > 0 {
		before = ansi.TruncateLeft(before, over, "")
	}
	return line{{label, strong}, {before, plain}, {string(typed[at]), selected}, {string(typed[at+1:]), plain}}
}
