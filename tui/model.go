package tui

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// The smallest terminal that is drawn on.
const minWidth, minHeight = 40, 12

type size struct{ width, height int }

// screen is what lies between the title and the hints. Screens form a stack,
// with the overview at the bottom.
type screen interface {
	title() line
	// refresh catches up with the model's latest snapshot.
	refresh() tea.Cmd
	act(action) tea.Cmd
	view(size) []line
	hints() []hint
	// close cancels whatever the screen has running.
	close()
}

// model is the viewer. Only the update loop touches it.
type model struct {
	options Options
	theme   *theme
	archive archive
	workers *workers
	feed    feed

	size    size
	screens []screen
	prompt  *prompt
	// notice stands in place of the hints until the next key.
	notice          line
	saving, looking task
}

func newModel(ctx context.Context, source Source, a archive, options Options) *model {
	m := &model{options: options, theme: newTheme(options, true), archive: a, workers: newWorkers(ctx)}
	m.feed = feed{source: source, ctx: m.workers.ctx}
	m.screens = []screen{newOverview(m)}
	return m
}

func (m *model) Init() tea.Cmd {
	if m.options.Color {
		return tea.Batch(m.feed.start(), tea.RequestBackgroundColor)
	}
	return m.feed.start()
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) { return m, m.handle(msg) }

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.size = size{msg.Width, msg.Height}
	case tea.BackgroundColorMsg:
		*m.theme = *newTheme(m.options, msg.IsDark())
	case snapshot:
		return tea.Batch(m.feed.take(msg), m.top().refresh())
	case analyzer.Progress:
		return m.feed.advance(msg)
	case finished:
		return msg()
	case tea.PasteMsg:
		if m.prompt != nil {
			return m.prompt.edit(msg)
		}
	case tea.KeyPressMsg:
		return m.press(msg)
	}
	return nil
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	m.notice = nil
	if m.prompt != nil && key.String() != "ctrl+c" {
		return m.answer(key)
	}
	switch a := actionOf(key); a {
	case actQuit:
		return tea.Quit
	case actSuspend:
		return tea.Suspend
	case actRedraw:
		return tea.ClearScreen
	case actHelp:
		return m.read("Keys", helpText)
	case actCapture:
		return m.read("Capture", func(t *theme, width int) []line { return captureText(t, &m.feed, width) })
	case actTimeline:
		return m.toggleTimeline()
	case actGoTo:
		return m.askFrame()
	case actLinks, actEvents, actExchanges, actDatagrams:
		return m.browse(a)
	case actBack:
		if !m.looking.busy() {
			return m.top().act(a)
		}
		m.looking.stop()
		return nil
	case actPause:
		if m.feed.final {
			return m.say("There is nothing to pause: reading has ended.")
		}
		return m.feed.togglePause()
	default:
		return m.top().act(a)
	}
}

func (m *model) top() screen { return m.screens[len(m.screens)-1] }

func (m *model) push(s screen) tea.Cmd {
	m.looking.stop()
	m.screens = append(m.screens, s)
	return s.refresh()
}

func (m *model) pop() tea.Cmd {
	m.looking.stop()
	m.top().close()
	m.screens = m.screens[:len(m.screens)-1]
	return m.top().refresh()
}

// say and complain set the notice. Their command is nil, for an action to return.
func (m *model) say(format string, args ...any) tea.Cmd {
	m.notice = inked(plain, fmt.Sprintf(format, args...))
	return nil
}

func (m *model) complain(err error) tea.Cmd {
	m.notice = inked(bad, err.Error())
	return nil
}

func (m *model) View() tea.View {
	view := tea.NewView(m.theme.render(m.draw()))
	view.AltScreen = true
	return view
}

func (m *model) draw() []line {
	t, width := m.theme, m.size.width
	if width < minWidth || m.size.height < minHeight {
		text := fmt.Sprintf("The viewer needs %d columns and %d rows. q quits.", minWidth, minHeight)
		return t.box(t.wrap(inked(plain, text), width, 0), m.size)
	}
	footer := m.footer()
	body := size{width, m.size.height - 1 - len(footer)}
	lines := []line{t.spread(m.top().title(), m.status(), width)}
	lines = append(lines, t.box(m.top().view(body), body)...)
	return t.box(append(lines, footer...), m.size)
}

func (m *model) status() line {
	status := m.feed.status(m.options.Live)
	switch {
	case m.saving.busy():
		return append(inked(accent, "saving…  "), status...)
	case m.looking.busy():
		return append(inked(accent, "looking…  "), status...)
	}
	return status
}

// titleWidth is the room that the status leaves.
func (m *model) titleWidth() int {
	if status := m.status(); len(status) > 0 {
		return m.size.width - status.width() - columnGutter
	}
	return m.size.width
}

func (m *model) footer() []line {
	var lines []line
	if m.notice != nil {
		lines = m.theme.wrap(m.notice, m.size.width, 0)
	}
	if most := m.size.height / 2; len(lines) > most {
		lines = append(lines[:most-1], inked(warning, "… and more than fits here"))
	}
	switch {
	case m.prompt != nil:
		return append(lines, m.prompt.view(m.theme, m.size.width))
	case lines == nil:
		return []line{hintLine(m.top().hints(), m.size.width)}
	}
	return lines
}

// capturesTitle names the first captures, and their folder only once.
func capturesTitle(r *analyzer.Report) string {
	const named = 2
	var names []string
	for i := range min(len(r.Captures), named) {
		name := r.Captures[i].Name
		if i > 0 && filepath.Dir(name) == filepath.Dir(names[0]) {
			name = filepath.Base(name)
		}
		names = append(names, name)
	}
	if more := len(r.Captures) - named; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
