package html

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// browserTimeout ends a wait for something that the page never shows.
const browserTimeout = 3 * time.Minute

// browser is headless Chromium. Its test fails if a page writes to the console or asks for anything but itself.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	b := &browser{t: t}
	ctx, stopClock := context.WithTimeout(context.Background(), browserTimeout)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(b.listen))
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		stopClock()
		for _, complaint := range b.takeComplaints() {
			t.Error(complaint)
		}
	})
	return b
}

func (b *browser) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, fmt.Sprint("console: ", e.Type))
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, fmt.Sprintf("exception: %+v", e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, "log: "+e.Entry.Text)
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasSuffix(url, "/report.html") && !strings.HasPrefix(url, "data:") {
			b.complaints = append(b.complaints, "request: "+url)
		}
	}
}

func (b *browser) takeComplaints() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints := b.complaints
	b.complaints = nil
	return complaints
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(page string, width int64) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "report.html")
	must(b.t, os.WriteFile(path, []byte(page), 0o666))
	b.do(chromedp.EmulateViewport(width, 800), chromedp.Navigate("file://"+filepath.ToSlash(path)))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) expect(expression, want string) {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil || got != want {
		b.t.Errorf("%s: got %q, want %q (%v)", expression, got, want, err)
	}
}

// expectRows checks the IDs of the table's first visible rows.
func (b *browser) expectRows(ids string) {
	b.t.Helper()
	b.expect(`[...document.querySelectorAll(".rows tbody tr")].filter(r => r.checkVisibility()).slice(0, 4).map(r => r.cells[0].textContent)`, ids)
}

func TestInChromium(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	many := render(t, oneBadServer(t))
	b.open(many, 1280)
	sorts(b)
	b.open(many, 1280)
	filters(b)
	unfoldsLinks(b)
	for _, r := range []*analyzer.Report{
		recorded(t, "rnr-exceeded/client.pcap"),
		recorded(t, "loss-writes/client.pcap", "loss-writes/server.pcap"),
		recorded(t, "iwarp-no-receive/client.pcap"),
		recorded(t, "ok-ipv6/client.pcap"),
		withText(oneBadServer(t), "<img src=absent.png>"+strings.Repeat("x", 200)),
		analyzer.New(analyzer.Options{}).Report(),
	} {
		b.open(render(t, r), 380)
		b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
	}
	noticesComplaints(b)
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
	b.expectRows("25,34,35,36")
	b.expect(`document.getElementById("matches").value`, "4 of 144 rows")
	b.click(`.matrix button[value="10.0.0.1 → 10.0.1.1"]`)
	b.expectRows("1")
	b.click(".matrix tbody tr:last-child button.failed")
	b.expectRows("36")
}

func unfoldsLinks(b *browser) {
	const open = `document.getElementById("connection-36").open`
	b.expect(open, "false")
	b.click(`.rows a[href="#connection-36"]`)
	b.expect(open, "true")
}

// noticesComplaints shows that silence from the other pages means something.
func noticesComplaints(b *browser) {
	for _, complaint := range b.takeComplaints() {
		b.t.Error(complaint)
	}
	b.open(`<!DOCTYPE html><img src="absent.png"><script>console.error(1); absent()</script>`, 380)
	got := strings.Join(b.takeComplaints(), "\n")
	for _, kind := range []string{"request:", "console:", "exception:"} {
		if !strings.Contains(got, kind) {
			b.t.Errorf("no %s in %q", kind, got)
		}
	}
	b.open("<!DOCTYPE html>", 380)
	b.takeComplaints()
}
