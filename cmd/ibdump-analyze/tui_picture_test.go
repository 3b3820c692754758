//go:build linux || darwin

package main

import (
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// TestViewerPicture photographs the real program's screen. With -update it saves the picture.
func TestViewerPicture(t *testing.T) {
	tt := onTerminal(t, exec.Command(program, "tui", viewedCapture), 170, 37)
	tt.await("FAILED")
	tt.press(keyEnter, "Ladder", "Opcode")
	tt.press("j", "Syndrome")
	picture := tt.picture()
	for before := ""; before != picture; before, picture = picture, tt.picture() {
		time.Sleep(50 * time.Millisecond)
	}
	var parsed struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(picture), &parsed); err != nil || !strings.Contains(strings.Join(parsed.Texts, " "), "receiver-not-ready") {
		t.Fatalf("the picture is no SVG of the finding (%v):\n%s", err, picture)
	}
	if *update {
		if err := os.WriteFile(testenv.Path("docs", "images", "viewer.svg"), []byte(picture), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// The picture's measures in pixels, and its colours.
const (
	cellWidth, cellHeight, baseline, pictureMargin = 8, 16, 12, 12

	paper, pen = "#15181e", "#d8dee9"

	noBreakSpace = "\u00a0" // which SVG does not collapse
)

var palette = map[ansi.BasicColor]string{ansi.Red: "#ff7b72", ansi.Green: "#7ee787", ansi.Yellow: "#e3b341", ansi.Cyan: "#56d4dd"}

// picture draws the screen as SVG.
func (tt *terminal) picture() string {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	var svg strings.Builder
	width, height := tt.screen.Width()*cellWidth+2*pictureMargin, tt.screen.Height()*cellHeight+2*pictureMargin
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" `+
		`font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="13.3">`+"\n", width, height)
	fmt.Fprintf(&svg, "<title>The viewer on a connection that failed for want of a receive buffer</title>\n")
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", paper)
	for y := range tt.screen.Height() {
		for x := 0; x < tt.screen.Width(); {
			style, start, text := tt.screen.CellAt(x, y).Style, x, ""
			for ; x < tt.screen.Width() && tt.screen.CellAt(x, y).Style.Equal(&style); x++ {
				text += tt.screen.CellAt(x, y).Content
			}
			drawRun(&svg, start, y, text, style)
		}
	}
	return svg.String() + "</svg>\n"
}

// drawRun stretches text to its cells, so that columns line up in any font.
func drawRun(svg *strings.Builder, column, row int, text string, style uv.Style) {
	x, y, fill, more := pictureMargin+column*cellWidth, pictureMargin+row*cellHeight, pen, ""
	if basic, ok := style.Fg.(ansi.BasicColor); ok {
		fill = palette[basic]
	}
	if style.Attrs&uv.AttrReverse != 0 {
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, ansi.StringWidth(text)*cellWidth, cellHeight, fill)
		fill = paper
	}
	if style.Attrs&uv.AttrBold != 0 {
		more += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrFaint != 0 {
		more += ` opacity=".6"`
	}
	if trimmed := strings.TrimSpace(text); trimmed != "" {
		x += strings.Index(text, trimmed) * cellWidth
		fmt.Fprintf(svg, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
			x, y+baseline, ansi.StringWidth(trimmed)*cellWidth, fill, more, html.EscapeString(strings.ReplaceAll(trimmed, " ", noBreakSpace)))
	}
}
