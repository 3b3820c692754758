package html

import (
	"context"
	"html/template"
	"slices"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// maxPages bounds the ladders that are in memory at once.
	maxPages = 100
	// fewPages start unfolded. In a report of so few connections, healthy ones have a page too.
	fewPages = 3
	// maxPackets bounds the time that goes into ladders which no finding cites, after the first few.
	maxPackets = 500_000
)

// ladderOptions suit a plot some 500 pixels wide, and a ladder of two screens.
var ladderOptions = ladder.Options{MaxRows: 60, MaxPoints: 400}

// page is all that is shown of one connection.
type page struct {
	*analyzer.Connection
	Anchor, Ends, Note string
	Open               bool

	Findings []*analyzer.Finding
	Overview []view.Remark
	Filters  []view.Remark
	Rungs    []rung
	Plots    []plot
	Costs    []cost
	Sections []view.Section
}

// rung is a row of a ladder.
type rung struct {
	Anchor, Frame, Time, Sender string
	// Class has the row's kind, tone, stroke and direction.
	Class string
	// Arrow is the ID of a shape, or "" for a fold or a gap.
	Arrow            string
	Caption, Remarks string
	Pins             []ladder.Pin
}

// cost is a bar of the time lost.
type cost struct {
	Cause, Text string
	Percent     int
}

func pageAnchor(id int) string { return "connection-" + strconv.Itoa(id) }

// withLadders returns the connections that get a page: first those that findings
// cite, notes included, then the worst of the others.
func withLadders(r *analyzer.Report) []int {
	var ids []int
	var packets uint64
	consider := func(c *analyzer.Connection) {
		if c != nil && len(ids) < maxPages && !slices.Contains(ids, c.ID) {
			ids, packets = append(ids, c.ID), packets+c.Packets
		}
	}
	for i := range r.Findings {
		consider(view.FirstConnection(r, &r.Findings[i]))
	}
	for _, c := range view.Worst(r, maxPages) {
		affordable := len(ids) < fewPages || packets+c.Packets <= maxPackets
		if affordable && c.Verdict.Troubled() || len(r.Connections) <= fewPages {
			consider(c)
		}
	}
	return ids
}

func (b *builder) pages(ctx context.Context, troubled int) (template.HTML, error) {
	ladders, err := ladder.Build(ctx, b.report, withLadders(b.report), ladderOptions)
	if err != nil {
		return "", err
	}
	markup, kept := b.fit("page", pagesBudget, len(ladders), func(i int) any { return b.page(ladders[i], i < fewPages) })
	b.ladders = ladders[:kept]
	for _, l := range b.ladders {
		if b.anchors[pageAnchor(l.Connection.ID)] = true; l.Connection.Verdict.Troubled() {
			troubled--
		}
	}
	if troubled > 0 {
		b.leftOut = append(b.leftOut, "the "+words.Plural(troubled, "ladder")+" of "+words.Count(troubled, "troubled connection"))
	}
	return markup, nil
}

func (b *builder) page(l *ladder.Ladder, open bool) page {
	c, detail := l.Connection, l.Connection.Detail()
	p := page{
		Connection: c, Anchor: pageAnchor(c.ID), Ends: view.Ends(c), Note: l.Note(), Open: open,
		Findings: view.FindingsOf(b.report, c.ID),
		Overview: view.Overview(b.report, c, &detail),
		Filters:  view.ConnectionFilters(b.report, c, &detail),
		Costs:    costs(c, detail.TimeLost),
	}
	detail.TimeLost = nil // It is drawn as bars, so it needs no table.
	p.Sections = append(view.SpeedSections(b.report, c), view.Sections(c, &detail)...)
	for i := range l.Rows {
		p.Rungs = append(p.Rungs, rungOf(l, &l.Rows[i]))
	}
	for i, side := range []string{"client", "server"} {
		if series := &l.Series[i]; !series.Empty() {
			p.Plots = append(p.Plots, sequencePlot(series, side))
		}
	}
	return p
}

var (
	kindClass   = map[ladder.RowKind]string{ladder.RowPacket: "packet", ladder.RowFold: "fold", ladder.RowGap: "gap"}
	toneClass   = map[ladder.Tone]string{ladder.ToneQuiet: " quiet", ladder.ToneControl: " control", ladder.ToneWarning: " odd", ladder.ToneBad: " bad"}
	strokeClass = map[ladder.Stroke]string{ladder.StrokeResent: " resent", ladder.StrokeLate: " late"}
)

func rungOf(l *ladder.Ladder, r *ladder.Row) rung {
	shown := rung{Class: kindClass[r.Kind] + toneClass[r.Tone()], Caption: l.Caption(r), Remarks: r.Remarks(), Pins: r.Pins}
	if r.Kind != ladder.RowPacket {
		return shown
	}
	shown.Frame, shown.Time, shown.Sender, shown.Arrow = l.Frame(r), l.Elapsed(r), "client", "arrow"
	shown.Class += strokeClass[r.Stroke()]
	if !r.Event.FromClient {
		shown.Sender, shown.Class = "server", shown.Class+" back"
	}
	if r.Lost() {
		shown.Arrow = "arrow-lost"
	}
	if len(r.Pins) > 0 {
		shown.Anchor = frameAnchor(r)
	}
	return shown
}

func costs(c *analyzer.Connection, lost []analyzer.TimeLost) []cost {
	life := max(c.End.Sub(c.Start), 1)
	var bars []cost
	for _, t := range lost {
		// A wait may outlast the last packet, and both directions may wait at once.
		part := min(t.Duration, life)
		bars = append(bars, cost{
			Cause:   t.Cause + " (" + words.Number(t.Count) + ")",
			Text:    words.Duration(t.Duration) + ", " + words.Percent(part, life),
			Percent: max(int(100*part.Seconds()/life.Seconds()), 1),
		})
	}
	return bars
}
