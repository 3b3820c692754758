package html

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// The widths of a screen, and of A4 within its margins, in CSS pixels.
const laptop, phone, paper = 1280, 380, 718

// TestInChromium starts one browser for all that needs one.
func TestInChromium(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	many, one := render(t, oneBadServer(t)), render(t, recorded(t, "rnr-exceeded/client.pcap"))
	bothEnds := render(t, recorded(t, "loss-writes/client.pcap", "loss-writes/server.pcap"))
	for _, c := range []struct {
		page  string
		width int64
		tests []func(*browser)
	}{
		{many, laptop, []func(*browser){sorts}},
		{many, laptop, []func(*browser){filters, returnsFromAMatrixCell, returnsFromAFold, returnsFromAnotherPage}},
		{one, laptop, []func(*browser){findsPorts, zooms, followsTheColorScheme}},
		{bothEnds, laptop, []func(*browser){copies}},
		{render(t, twoBursts(t)), laptop, []func(*browser){zoomsInOnARate}},
		{render(t, byLID(oneBadServer(t))), laptop, []func(*browser){findsLIDs}},
		{many, paper, []func(*browser){fitsPaper}},
		{bothEnds, paper, []func(*browser){fitsPaper}},
		{bothEnds, phone, []func(*browser){fitsTheScreen, leadsWithTheNextStep, ownsUpToHiddenColumns}},
		{one, phone, []func(*browser){fitsTheScreen, leadsWithTheNextStep}},
		{render(t, recorded(t, "ok-ipv6/client.pcap")), phone, []func(*browser){fitsTheScreen}},
		{render(t, withText(oneBadServer(t), "<img src=absent.png>"+strings.Repeat("x", 200))), phone, []func(*browser){fitsTheScreen}},
		{render(t, analyzer.New(analyzer.Options{}).Report()), phone, []func(*browser){fitsTheScreen}},
		{one, laptop, []func(*browser){offersNothingThatNeedsTheScript, noticesComplaints}},
	} {
		b.open(c.page, c.width)
		for _, test := range c.tests {
			test(b)
		}
	}
}

// firstRows gives the IDs of the table's first visible rows.
const firstRows = `[...document.querySelectorAll(".rows tbody tr")].filter(r => r.checkVisibility()).slice(0, 4).map(r => r.cells[0].textContent)`

func (b *browser) expectRows(ids string) {
	b.t.Helper()
	b.expect(firstRows, ids)
}

func (b *browser) finds(query, ids string) {
	b.t.Helper()
	b.eval(`document.getElementById("filter").value = ` + strconv.Quote(query))
	b.eval(`document.getElementById("filter").dispatchEvent(new Event("input"))`)
	if got := b.eval(firstRows); got != ids {
		b.t.Errorf("%q finds %q, want %q", query, got, ids)
	}
}

func sorts(b *browser) {
	const id, verdict, client, data = 1, 2, 4, 11
	sortBy := func(column int) { b.click(fmt.Sprintf(".rows th:nth-child(%d) button", column)) }
	b.expectRows("25,26,27,28")
	sortBy(id)
	b.expectRows("1,2,3,4")
	sortBy(id)
	b.expectRows("144,143,142,141")
	sortBy(client) // 10.0.0.9 comes before 10.0.0.12
	sortBy(client)
	b.expectRows("36,144,132,120")
	sortBy(data)
	b.expectRows("144,143,142,141")
	sortBy(verdict)
	sortBy(verdict)
	b.expectRows("25,26,27,28")
}

func filters(b *browser) {
	b.do(chromedp.SendKeys(chromedp.CSS("#filter"), "FAILED 10.0.0.1"))
	b.expectRows("25")
	b.expect(`document.getElementById("matches").value`, "1 of 144 rows")
	for query, ids := range map[string]string{
		"QP 0x14d": "78", "qpn=0x00014d": "78", "0x14d/0x14d": "78", "333": "78", "QP 333": "78", "10.0.0.6 QP 0x14d (333)": "78", "0x14": "",
		"10.0.0.1 -> 10.0.1.2": "13", "10.0.0.1→10.0.1.2": "13", "10.0.1.2 -> 10.0.0.1": "", "-> 10.0.1.12": "144,143,142,141",
		"connection 7": "7", "fail 10.0.0": "25,26,27,28", "[": "",
	} {
		b.finds(query, ids)
	}
	b.finds("", "25,26,27,28")
}

func findsPorts(b *browser) {
	for query, ids := range map[string]string{
		"192.0.2.1:58900 → 192.0.2.2:7471": "1", "port 7471": "1", "port 747": "", "-> QP 0x14": "1", "QP 0x14 ->": "",
	} {
		b.finds(query, ids)
	}
}

func byLID(r *analyzer.Report) *analyzer.Report {
	for i := range r.Connections {
		r.Connections[i].Client.Address = strings.Replace(r.Connections[i].Client.Address, "10.0.0.", "LID ", 1)
	}
	return r
}

func findsLIDs(b *browser) {
	b.finds("LID 1 failed", "25")
	b.finds("lid 0xc failed", "36")
}

// leaveBy follows a link with the keyboard, and returns a function that goes Back and expects all to be as it was.
func (b *browser) leaveBy(link string) (back func()) {
	b.t.Helper()
	b.eval(`document.querySelector(` + strconv.Quote(link) + `).focus()`)
	const state = `[location.href, scrollY, document.activeElement.outerHTML.slice(0, 200), document.getElementById("filter")?.value, ` + firstRows + `]`
	before, scrolled := b.eval(state), b.eval("scrollY")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await("scrollY !== "+scrolled, "true")
	return func() {
		b.t.Helper()
		b.eval("history.back()")
		b.await(state, before)
	}
}

func returnsFromAMatrixCell(b *browser) {
	const cell = `.matrix a[data-filter="10.0.0.1 → 10.0.1.1"]`
	b.leaveBy(cell)()
	b.leaveBy(cell)
	b.expectRows("1")
	b.eval("scrollTo(0, 0)")
	back := b.leaveBy(".matrix tbody tr:last-child a.failed") // to the same anchor
	b.expectRows("36")
	back()
	b.eval("history.back()")
	b.await(firstRows, "25,26,27,28")
	b.eval("history.forward()")
	b.await(firstRows, "1")
	b.eval("history.back()")
	b.await(firstRows, "25,26,27,28")
}

func returnsFromAFold(b *browser) {
	const open = `document.getElementById("connection-36").open`
	b.expect(open, "false")
	back := b.leaveBy(`.rows a[href="#connection-36"]`)
	b.expect(open, "true")
	back()
	back = b.leaveBy(".evidence a")
	b.expect(`document.querySelector(":target").className.includes("cited")`, "true")
	back()
	b.leaveBy(".finding a.check")()
}

func returnsFromAnotherPage(b *browser) {
	b.finds("10.0.0.2", "26,134,122,110")
	b.click(".rows th:first-child button")
	b.expectRows("2,14,26,38")
	b.open("<!DOCTYPE html>", laptop)
	b.eval("history.back()")
	b.await(`[document.getElementById("filter")?.value, `+firstRows+`]`, "10.0.0.2,2,14,26,38")
}

func copies(b *browser) {
	const command = ".finding code:not(.filter)"
	b.click(command + " + .copy")
	b.await("document.activeElement.textContent", "copied")
	b.eval(`document.getElementById("filter").focus()`)
	b.do(chromedp.KeyEvent("v", func(p *input.DispatchKeyEventParams) {
		if p.Text, p.UnmodifiedText = "", ""; p.Type == "keyDown" {
			p.Commands = []string{"paste"}
		}
	}))
	b.await(`document.getElementById("filter").value`, b.eval(`document.querySelector("`+command+`").textContent`))
}

// zooms drags over a burst of six packets, 11 ms of a plot of 2 s.
func zooms(b *browser) {
	const plot = `document.querySelector(".connection .plot")`
	const labels = `[...` + plot + `.querySelectorAll(".xticks text, .yticks text")].map(label => label.textContent)`
	const width = plot + `.querySelector(".trace.data").getBBox().width`
	whole := b.eval(labels)
	b.expect(width+" < 3", "true")
	x, y := b.locate(".connection .trace.data")
	b.do(chromedp.MouseEvent("mousePressed", x-3, y+20, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent("mouseMoved", x+3, y+20, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", x+3, y+20, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.expect(width+" > 100", "true")
	b.expect(labels+`.some(label => label.startsWith("0.14"))`, "true")
	b.click(".connection .zoom button:last-child")
	b.expect(labels, whole) // which the script has now drawn
	b.click(".connection .zoom button:first-of-type")
	b.expect(labels+`.join() !== "`+whole+`"`, "true")
}

// zoomsInOnARate goes from a plot of 10 s, where a burst's rate is lost in the mean, to the burst.
func zoomsInOnARate(b *browser) {
	const plot = `document.querySelector("#traffic figure")`
	const top = `Math.max(...[...` + plot + `.querySelectorAll(".yticks text")].map(label => label.textContent.replace(",", "")))`
	const text = plot + `.textContent.replace(/\s+/g, " ")`
	whole := b.eval(text)
	b.expect(top+" < 20", "true")
	for range 5 {
		b.click("#traffic .zoom button:first-of-type")
	}
	b.expect(top, "800") // Mb/s
	b.click("#traffic .zoom button:last-child")
	b.expect(text, whole)
}

func followsTheColorScheme(b *browser) {
	for scheme, background := range map[string]string{"light": "rgb(246, 247, 249)", "dark": "rgb(18, 22, 27)"} {
		b.emulate("", scheme)
		b.expect("getComputedStyle(document.body).backgroundColor", background)
	}
}

func fitsTheScreen(b *browser) {
	b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
}

func fitsPaper(b *browser) {
	b.emulate("print", "")
	b.expect(`[...document.querySelectorAll(".wide")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent.slice(0, 40))`, "")
	b.expect(`[...document.querySelectorAll("button.copy, input")].some(e => e.checkVisibility())`, "false")
	fitsTheScreen(b)
	b.emulate("", "")
}

func leadsWithTheNextStep(b *browser) {
	b.expect(`(box => box.height > 0 && box.bottom < innerHeight)(document.querySelector(".lead").getBoundingClientRect())`, "true")
}

func ownsUpToHiddenColumns(b *browser) {
	b.await(`getComputedStyle(document.querySelector(".rows"), "::before").content`, `"Scroll sideways for more →"`)
	b.expect(`document.querySelector(".ladder td.time").checkVisibility()`, "true")
}

func offersNothingThatNeedsTheScript(b *browser) {
	const controls = `[...document.querySelectorAll("button, input")].some(e => e.checkVisibility())`
	b.expect(controls, "true")
	for _, disabled := range []bool{true, false} {
		_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: disabled})
		must(b.t, err)
		b.do(chromedp.Reload())
		b.expect(controls, strconv.FormatBool(!disabled))
	}
}
