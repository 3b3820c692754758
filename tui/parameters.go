package tui

import (
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// overviewText says who a connection joins, over what, and when.
func overviewText(t *theme, r *analyzer.Report, c *connection, d *analyzer.Detail, width int) []line {
	var rows [][]string
	for _, remark := range view.Overview(r, c, d) {
		rows = append(rows, []string{remark.Label, remark.Text})
	}
	return t.grid(rows, width, func(int) ink { return plain })
}

// parametersText sets what was declared beside what was observed, then the traffic and where the time went.
func parametersText(t *theme, r *analyzer.Report, c *connection, d *analyzer.Detail, width int) []line {
	var lines []line
	for _, section := range slices.Concat(view.Sections(c, d), view.SpeedSections(r, c)) {
		lines = append(lines, inked(strong, section.Title))
		lines = append(lines, t.grid(append([][]string{section.Header}, section.Rows...), width, func(row int) ink {
			switch {
			case row == 0:
				return quiet
			case slices.Contains(section.Flagged, row-1):
				return warning
			}
			return plain
		})...)
		lines = append(lines, nil)
	}
	return slices.Concat(lines, []line{inked(strong, "Connection")}, overviewText(t, r, c, d, width))
}
