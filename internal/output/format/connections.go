package format

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const columnGutter = "  "

type connection = analyzer.Connection

type column struct {
	title string
	right bool
	// spare orders the columns that give way on a narrow screen, the highest
	// first. Those with 0 always stay.
	spare int
	cell  func(*connection) string
}

var (
	allColumns = []column{
		{"ID", true, 0, func(c *connection) string { return strconv.Itoa(c.ID) }},
		{"VERDICT", false, 0, func(c *connection) string { return string(c.Verdict) }},
		{"CLIENT", false, 0, func(c *connection) string { return view.WithoutQP(c.Client) }},
		{"SERVER", false, 0, func(c *connection) string { return view.WithoutQP(c.Server) }},
		{"QPS", false, 2, view.QPPair},
		{"FABRIC", false, 7, func(c *connection) string { return c.Fabric + " " + c.Transport }},
		{"SERVICE", false, 8, func(c *connection) string { return c.Service }},
		{"START (UTC)", false, 9, func(c *connection) string { return c.Start.UTC().Format("15:04:05.000") }},
		{"DURATION", true, 5, func(c *connection) string { return words.Duration(c.End.Sub(c.Start)) }},
		{"PACKETS", true, 6, func(c *connection) string { return words.Number(c.Packets) }},
		{"DATA", true, 3, func(c *connection) string { return words.Bytes(c.Bytes) }},
		{"RESENT", true, 4, func(c *connection) string { return words.Number(c.Resent) }},
		{"CAUSE", false, 1, func(c *connection) string { return c.Cause }},
	}
	briefColumns = slices.DeleteFunc(slices.Clone(allColumns), func(c column) bool { return c.spare >= 9 })
)

// Connections writes a row for each connection. Columns that do not fit the
// width, or that no row needs, are left out. The figures' columns stay, in place of any with the same title.
func Connections(w io.Writer, list []*analyzer.Connection, o view.Options, figures ...view.Column) error {
	s, columns := newSheet(w, o), slices.Clone(allColumns)
	for _, figure := range figures {
		columns = slices.DeleteFunc(columns, func(c column) bool { return c.title == figure.Title })
		columns = slices.Insert(columns, len(columns)-1, column{figure.Title, true, 0, figure.Cell})
	}
	s.connections(list, columns)
	return s.err
}

type sizedColumn struct {
	column
	width int
}

// fit measures the columns in a pass of its own, so that no row need be held.
func (s *sheet) fit(list []*connection, columns []column) []sizedColumn {
	var sized []sizedColumn
	needed := -len(columnGutter)
	for _, col := range columns {
		width := 0
		for _, c := range list {
			width = max(width, words.Width(s.clean(col.cell(c))))
		}
		if width > 0 || col.spare == 0 {
			width = max(width, len(col.title))
			sized, needed = append(sized, sizedColumn{col, width}), needed+width+len(columnGutter)
		}
	}
	for needed > s.Width {
		sparest := slices.MaxFunc(sized, func(a, b sizedColumn) int { return a.spare - b.spare })
		if sparest.spare == 0 {
			break
		}
		sized = slices.DeleteFunc(sized, func(c sizedColumn) bool { return c.spare == sparest.spare })
		needed -= sparest.width + len(columnGutter)
	}
	return sized
}

func (s *sheet) connections(list []*connection, columns []column) {
	sized := s.fit(list, columns)
	cells := make([]string, len(sized))
	for i, col := range sized {
		cells[i] = col.pad(col.title)
	}
	s.line(s.paint(faint, strings.TrimRight(strings.Join(cells, columnGutter), " ")))
	for _, c := range list {
		if s.err != nil {
			return
		}
		for i, col := range sized {
			cells[i] = col.pad(s.clean(col.cell(c)))
		}
		const verdictColumn = 1
		cells[verdictColumn] = s.paint(verdictInk[c.Verdict], cells[verdictColumn])
		s.line(strings.Join(cells, columnGutter))
	}
}

func (c sizedColumn) pad(text string) string {
	if text == "" {
		text = view.Absent
	}
	if c.right {
		return words.PadLeft(text, c.width)
	}
	return words.Pad(text, c.width)
}
