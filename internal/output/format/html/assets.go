package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var (
	//go:embed assets/*.html
	templateFiles embed.FS
	//go:embed assets/page.css
	style string
	//go:embed assets/table.js
	tableScript string
	//go:embed assets/plot.js
	plotScript string
	//go:embed assets/page.js
	pageScript string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"spans":    spans,
		"headline": view.Headline,
		"number":   words.Number[int],
		"contains": slices.Contains[[]int],
	}).ParseFS(templateFiles, "assets/*.html"))
})

type inlineAssets struct {
	Style  template.CSS
	Script template.JS
	// Policy has the browser refuse every other style, script and request.
	Policy string
}

func assets() inlineAssets {
	script := `"use strict";` + tableScript + plotScript + pageScript
	// A checkout on Windows may have added carriage returns, which a browser drops before it hashes.
	style, script := strings.ReplaceAll(style, "\r", ""), strings.ReplaceAll(script, "\r", "")
	policy := "default-src 'none'; img-src data:; style-src " + hashSource(style) + "; script-src " + hashSource(script)
	return inlineAssets{template.CSS(style), template.JS(script), policy}
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
