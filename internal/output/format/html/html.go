// Package html writes an analysis as one HTML file that needs no network.
//
// The page reads without its script, which only sorts, filters, zooms and copies. Each
// part has a budget of bytes, so the file stays under 5 MB whatever was captured,
// and the page names what did not fit.
package html

import (
	"context"
	"html/template"
	"io"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Write writes the page. It reads the captures again, for the ladders and plots.
func Write(ctx context.Context, w io.Writer, r *analyzer.Report) error {
	return WriteSelection(ctx, w, r, len(r.Connections))
}

// WriteSelection is Write for a report that was selected from one of total connections.
func WriteSelection(ctx context.Context, w io.Writer, r *analyzer.Report, total int) error {
	b := builder{report: r, anchors: map[string]bool{}}
	d := document{Assets: assets(), Summary: view.Summarize(r)}
	if total > len(r.Connections) {
		d.Selection = "This page covers a selection: " + words.Number(len(r.Connections)) + " of " + words.Count(total, "connection") + "."
		if len(r.Connections) == 0 {
			d.Summary.Sentence = "nothing matches the selection"
		}
	}
	if len(r.Captures) > 0 {
		d.Name = words.Clip(view.CaptureName(r, 0), maxTitle)
	}
	// The other parts link to the connections that have a page, so those come first.
	var err error
	if d.Pages, err = b.pages(ctx, d.Summary.Troubled()); err != nil {
		return err
	}
	d.Findings, d.Checks = b.findings(), b.checks()
	d.Table, d.Matrix = b.table(), b.matrix()
	d.Remarks, d.Captures = b.background()
	if lead := leadOf(r); lead != nil {
		d.Lead, _ = b.fit("lead", listingBudget, 1, func(int) any { return lead })
	}
	d.LeftOut = words.List(b.leftOut)
	if b.err != nil {
		return b.err
	}
	return templates().ExecuteTemplate(w, "document", d)
}

const maxTitle = 80

type document struct {
	Assets  inlineAssets
	Summary view.Summary

	Name, Selection, LeftOut string

	Lead, Remarks, Findings, Matrix, Pages, Checks template.HTML
	Table                                          table
	Captures                                       []listing
}
