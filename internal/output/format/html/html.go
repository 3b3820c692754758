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
// Of the options, only the selection and the log bear on it.
func Write(ctx context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
	b := builder{report: r, anchors: map[string]bool{}}
	d := document{Assets: assets(), Summary: o.Summary(r)}
	if o.SelectedFrom > len(r.Connections) {
		d.Selection = "This page covers a selection: " + words.Number(len(r.Connections)) + " of " + words.Count(o.SelectedFrom, "connection") + "."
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
	d.Traffic, d.Fabric = b.traffic(), b.fabric()
	d.FabricLeads = d.Fabric != "" && len(r.Connections) == 0
	d.Table, d.Matrix = b.table(), b.matrix()
	d.Remarks, d.Captures = b.background(o.Log)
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
	FabricLeads              bool

	Lead, Remarks, Findings, Traffic, Fabric, Matrix, Pages, Checks template.HTML
	Table                                                           table
	Captures                                                        []listing
}
