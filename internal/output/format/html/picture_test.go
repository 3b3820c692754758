package html

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the pictures in docs/images")

// maxPicture keeps docs/reports.md quick to load.
const maxPicture = 300_000

// TestPictures makes the pictures of docs/reports.md with: go test ./internal/output/format/html -run TestPictures -update
//
// They are not compared with the committed ones, since fonts differ between machines.
func TestPictures(t *testing.T) {
	if !*update {
		t.Skip("only with -update")
	}
	b := newBrowser(t)
	b.open(render(t, recorded(t, "rnr-exceeded/client.pcap")), 1200)
	bottom, err := chromedp.Run(b.ctx, chromedp.Evaluate[int64](`Math.ceil(document.querySelector(".columns").getBoundingClientRect().bottom)`))
	must(t, err)
	b.do(chromedp.EmulateViewport(1200, bottom+16))
	for scheme, file := range map[string]string{"light": "report.png", "dark": "report-dark.png"} {
		b.emulate("", scheme)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(t, err)
		if picture = withPalette(t, picture); len(picture) > maxPicture {
			t.Fatalf("%s would have %d bytes", file, len(picture))
		}
		must(t, os.WriteFile(testenv.Path("docs", "images", file), picture, 0o666))
	}
}

// withPalette shrinks a PNG to its commonest colours, and one for each group of rarer ones that look alike.
func withPalette(t *testing.T, picture []byte) []byte {
	full, err := png.Decode(bytes.NewReader(picture))
	must(t, err)
	var palette color.Palette
	counts, bounds := map[color.Color]int{}, full.Bounds()
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			c := full.At(x, y)
			if counts[c]++; counts[c] == 1 {
				palette = append(palette, c)
			}
		}
	}
	slices.SortStableFunc(palette, func(a, b color.Color) int { return counts[b] - counts[a] })
	const commonest, coarse, most = 100, 13, 256
	seen, rank := map[[3]uint32]bool{}, 0
	palette = slices.DeleteFunc(palette, func(c color.Color) bool {
		r, g, b, _ := c.RGBA()
		region := [3]uint32{r >> coarse, g >> coarse, b >> coarse}
		spare := rank >= commonest && seen[region]
		seen[region], rank = true, rank+1
		return spare
	})
	reduced := image.NewPaletted(bounds, palette[:min(len(palette), most)])
	draw.Draw(reduced, bounds, full, image.Point{}, draw.Src)
	var out bytes.Buffer
	must(t, png.Encode(&out, reduced))
	return out.Bytes()
}
