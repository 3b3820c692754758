// Package format writes a report in each of its formats. The words come from
// package view.
package format

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format/html"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

// Format is one way to write a whole report.
type Format struct {
	Name string
	// Extensions are the endings of a file's name that ask for it.
	Extensions []string
	// RowsOnly is set if it has no place for caveats, nor to say why it is empty.
	RowsOnly bool
	Write    func(context.Context, io.Writer, *analyzer.Report, view.Options) error
}

// all lists the formats, the default first.
var all = []Format{
	{Name: "text", Write: writeText},
	{Name: "json", Extensions: []string{".json"}, Write: writeJSON},
	{Name: "csv", Extensions: []string{".csv"}, RowsOnly: true, Write: writeCSV},
	{Name: "markdown", Extensions: []string{".md"}, Write: Markdown},
	{Name: "html", Extensions: []string{".html", ".htm"}, Write: html.Write},
}

// Names returns the name of every format, the default first.
func Names() []string {
	names := make([]string, len(all))
	for i, f := range all {
		names[i] = f.Name
	}
	return names
}

// Named returns the format with that name, or the default.
func Named(name string) Format {
	return find(func(f Format) bool { return f.Name == name })
}

// OfFile returns the format that a file's name asks for, or the default.
func OfFile(name string) Format {
	extension := strings.ToLower(filepath.Ext(name))
	return find(func(f Format) bool { return slices.Contains(f.Extensions, extension) })
}

func find(matches func(Format) bool) Format { return all[max(slices.IndexFunc(all, matches), 0)] }

func writeText(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
	return Text(w, r, o)
}

func writeJSON(_ context.Context, w io.Writer, r *analyzer.Report, o view.Options) error {
	return jsonWithLog(w, r, o.LogData)
}

func writeCSV(_ context.Context, w io.Writer, r *analyzer.Report, _ view.Options) error {
	return CSV(w, r, view.InOrder(r))
}
