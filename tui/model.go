package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/internal/report"
)

// verdict shows the verdict until a key is pressed.
type verdict struct{ source Source }

func (verdict) Init() tea.Cmd { return nil }

func (v verdict) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, ok := msg.(tea.KeyPressMsg); ok {
		return v, tea.Quit
	}
	return v, nil
}

func (v verdict) View() tea.View { return tea.NewView(report.Summarize(v.source.Report()).String()) }
