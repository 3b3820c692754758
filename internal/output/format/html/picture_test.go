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

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the pictures in docs/images")

// maxPicture keeps the README quick to load.
const maxPicture = 300_000

// TestPictures makes the README's pictures with: go test ./internal/output/format/html -run TestPictures -update
//
// They are not compared with the committed ones, since fonts differ between machines.
func TestPictures(t *testing.T) {
	b := newBrowser(t)
	b.open(render(t, recorded(t, "rnr-exceeded/client.pcap")), 1200)
	bottom, err := chromedp.Run(b.ctx, chromedp.Evaluate[int64](`Math.ceil(document.querySelector(".columns").getBoundingClientRect().bottom)`))
	must(t, err)
	b.do(chromedp.EmulateViewport(1200, bottom+16))
	for _, c := range []struct{ scheme, file, background string }{
		{"light", "report.png", "rgb(246, 247, 249)"},
		{"dark", "report-dark.png", "rgb(18, 22, 27)"},
	} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: c.scheme}},
		})
		must(t, err)
		b.expect("getComputedStyle(document.body).backgroundColor", c.background)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(t, err)
		if !*update {
			continue
		}
		if picture = withPalette(t, picture); len(picture) > maxPicture {
			t.Fatalf("%s would have %d bytes", c.file, len(picture))
		}
		must(t, os.WriteFile(testenv.Path("docs", "images", c.file), picture, 0o666))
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
