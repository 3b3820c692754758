package tui

import (
	"fmt"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The overview:
//
//	FAILED: 1 of 12 connections failed (receiver-not-ready)
//	─ Findings ──────────────────────────────────────── 1/1 ─
//	►error[receiver-not-ready]: 192.0.2.2 had no receive posted
//	─ Connections, worst first ─────────────────────── 1/12 ─
//	  ID  VERDICT  CLIENT           SERVER          CAUSE
//	   1  failed   192.0.2.1:40112  192.0.2.2:7471  receiver-not-ready
//	─ Selected ──────────────────────────────────────────────
const (
	// leastPreview is the fewest lines that are worth a preview, with its rule.
	leastPreview = 5
	// From tallScreen on, a long list leaves a third of the height to the preview.
	tallScreen = 36
	// tableChrome is the connections' rule and header.
	tableChrome = 2
)

func (o *overview) title() line {
	title := inked(strong, "ibdump-analyze")
	if o.shown == nil {
		return title
	}
	t := o.m.theme
	room := o.m.titleWidth() - title.width() - columnGutter
	return append(title, blank(columnGutter), span{t.elide(t.clean(capturesTitle(o.shown.report)), room), plain})
}

func (o *overview) view(s size) []line {
	if o.shown == nil {
		return []line{inked(quiet, "Reading…")}
	}
	lines := o.verdict(s)
	lines = append(lines, o.findingsPane(size{s.width, (s.height - len(lines)) / 3})...)
	if o.shown.leadsWithFabric() {
		lines = append(lines, o.fabricPane(size{s.width, s.height - len(lines)})...)
		if room := s.height - len(lines); room >= leastPreview {
			return append(lines, o.preview(size{s.width, room})...)
		}
		return lines
	}
	room := s.height - len(lines)
	preview := room - tableChrome - max(len(o.shown.connections), 1)
	if s.height >= tallScreen {
		preview = max(preview, s.height/3)
	}
	if preview < leastPreview {
		return append(lines, o.connectionsPane(size{s.width, room})...)
	}
	return slices.Concat(lines, o.connectionsPane(size{s.width, room - preview}), o.preview(size{s.width, preview}))
}

func (o *overview) verdict(s size) []line {
	t, summary := o.m.theme, o.shown.summary
	lines := t.wrap(labelled(verdictInk[summary.Verdict], summary.Word, summary.Sentence), s.width, 2)
	if err := o.m.feed.err; err != nil {
		lines = append(lines, t.wrap(labelled(bad, "reading failed", err.Error()), s.width, 2)...)
	}
	most := max(s.height/4, 2)
	for _, remark := range o.shown.remarks {
		switch {
		case remark.Label == "partial" && !o.m.feed.final: // The verdict and the status both say so.
		case remark.Alarming:
			lines = append(lines, t.wrap(labelled(warning, remark.Label, remark.Text), s.width, 2)...)
		case len(lines) < most:
			lines = append(lines, labelled(quiet, remark.Label, remark.Text))
		}
	}
	if len(lines) > most {
		return append(lines[:most-1], inked(warning, fmt.Sprintf("  … %v shows the rest", actCapture)))
	}
	return lines
}

// findingsPane takes no more of the height than it needs.
func (o *overview) findingsPane(s size) []line {
	t, findings := o.m.theme, o.shown.report.Findings
	if len(findings) == 0 {
		return nil
	}
	rows := list{len(findings), func(i int) []line {
		return t.wrap(brief(&findings[i]), s.width-gutterWidth, 2)
	}, pointerIf(o.onFindings, pointerHidden)}
	lines := o.findings.draw(t, rows, s)
	return append([]line{t.rule(paneTitle("Findings", o.onFindings), o.findings.position(len(findings)), s.width)}, lines...)
}

func (o *overview) connectionsPane(s size) []line {
	t, connections := o.m.theme, o.shown.connections
	title := append(paneTitle("Connections", !o.onFindings), span{" " + o.query.String() + " ", plain})
	position := o.connections.position(len(connections))
	if o.query != o.shown.query {
		position = "working…"
	} else if len(o.marked) > 0 {
		position = words.Number(len(o.marked)) + " marked, " + position
	}
	lines := []line{t.rule(title, position, s.width)}
	if len(connections) == 0 {
		return t.box(append(lines, inked(quiet, " "+o.emptiness())), s)
	}
	const markWidth = 1
	body := size{s.width, s.height - tableChrome}
	table := fitTable(t, o.shown.columns(), connections, &o.connections, size{s.width - gutterWidth - markWidth, body.height})
	rows := list{len(connections), func(i int) []line {
		mark := blank(markWidth)
		if o.marked[connections[i].ID] {
			mark = span{"*", strong}
		}
		return []line{append(line{mark}, table.row(connections[i])...)}
	}, pointerIf(!o.onFindings, pointerHidden)}
	lines = append(lines, append(line{blank(gutterWidth + markWidth)}, table.header()...))
	return t.box(append(lines, o.connections.draw(t, rows, body)...), s)
}

func (o *overview) emptiness() string {
	switch r := o.shown.report; {
	case len(r.Connections) > 0:
		return fmt.Sprintf("None of %s matches. %v clears the filter.", words.Count(len(r.Connections), "connection"), actBack)
	case r.Partial:
		return "None yet."
	}
	return "None."
}

// preview fills what room is left with the selected finding or connection.
func (o *overview) preview(s size) []line {
	t, r := o.m.theme, o.shown.report
	var title string
	var lines []line
	switch f, c := o.subject(); {
	case o.onFindings:
		title, lines = view.Tag(f), findingBody(t, r, f, frameID{}, s.width)
	case o.shown.leadsWithFabric():
		return o.fabricPreview(s)
	case c != nil:
		detail := o.m.archive.detail(c)
		title, lines = fmt.Sprintf("Connection %d", c.ID), overviewText(t, r, c, &detail, s.width)
		if f != nil {
			lines = append(lines, findingText(t, r, f, frameID{}, s.width)...)
		}
	default:
		return nil
	}
	more := ""
	if len(lines) >= s.height {
		more = fmt.Sprintf("%v shows all", actOpen)
	}
	return append([]line{t.rule(paneTitle(title, false), more, s.width)}, lines...)
}
