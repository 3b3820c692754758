package tui

import (
	"cmp"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	columnGutter = 2
	// sampledRows are measured besides the visible ones, so that columns keep
	// their places while a long table scrolls.
	sampledRows = 64
	// leastColumn is how far a column can be squeezed.
	leastColumn = 8
)

func timeOfDay(t time.Time) string { return t.UTC().Format("15:04:05.000") }

type column[T any] struct {
	title string
	cell  func(T) string
	ink   func(T) ink // nil for plain
	// short, if set, stands in for a cell that does not fit.
	short func(T) string
	right bool
	// spare orders the columns that give way on a narrow screen, the highest
	// first. Those with 0 always stay.
	spare int
	// elastic columns are squeezed once no other can give way.
	elastic bool

	width int
}

// table is columns that have been fitted to a width.
type table[T any] struct {
	theme   *theme
	columns []column[T]
}

// fitTable measures the rows near the cursor, and a sample of the others.
func fitTable[T any](t *theme, columns []column[T], rows []T, c *cursor, s size) table[T] {
	sample := slices.Clone(rows[clamp(c.at-s.height, len(rows)):min(c.at+s.height, len(rows))])
	for i := len(rows) - 1; i >= 0; i -= len(rows)/sampledRows + 1 {
		sample = append(sample, rows[i])
	}
	fitted := table[T]{theme: t}
	for _, col := range columns {
		for _, row := range sample {
			col.width = max(col.width, ansi.StringWidth(t.clean(col.cell(row))))
		}
		if col.width > 0 || col.spare == 0 {
			col.width = max(col.width, len(col.title))
			fitted.columns = append(fitted.columns, col)
		}
	}
	for fitted.width() > s.width {
		if !fitted.dropColumn() && !fitted.squeeze() {
			break
		}
	}
	return fitted
}

func (t *table[T]) width() int {
	width := -columnGutter
	for _, col := range t.columns {
		width += col.width + columnGutter
	}
	return width
}

func (t *table[T]) dropColumn() bool {
	sparest := slices.MaxFunc(t.columns, func(a, b column[T]) int { return a.spare - b.spare }).spare
	if sparest > 0 {
		t.columns = slices.DeleteFunc(t.columns, func(c column[T]) bool { return c.spare == sparest })
	}
	return sparest > 0
}

func (t *table[T]) squeeze() bool {
	widest := &column[T]{width: leastColumn}
	for i := range t.columns {
		if col := &t.columns[i]; col.elastic && col.width > widest.width {
			widest = col
		}
	}
	widest.width--
	return widest.elastic
}

func (t *table[T]) header() line {
	return t.line(func(col *column[T]) span { return span{col.title, quiet} })
}

func (t *table[T]) row(row T) line {
	return t.line(func(col *column[T]) span {
		cell := span{text: cmp.Or(col.cell(row), "-")}
		if col.short != nil && ansi.StringWidth(cell.text) > col.width {
			cell.text = col.short(row)
		}
		if col.ink != nil {
			cell.ink = col.ink(row)
		}
		return cell
	})
}

func (t *table[T]) line(cellOf func(*column[T]) span) line {
	var l line
	for i := range t.columns {
		col := &t.columns[i]
		cell := cellOf(col)
		cell.text = t.theme.elide(t.theme.clean(cell.text), col.width)
		if padding := blank(col.width - ansi.StringWidth(cell.text)); col.right {
			l = append(l, padding, cell, blank(columnGutter))
		} else {
			l = append(l, cell, padding, blank(columnGutter))
		}
	}
	return l[:len(l)-1]
}
