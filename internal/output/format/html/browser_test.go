package html

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// browserTimeout ends a wait for something that the page never shows.
const browserTimeout = 6 * time.Minute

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
	b.do(chromedp.EmulateViewport(width, 660), chromedp.Navigate("file://"+filepath.ToSlash(path)))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	x, y := b.locate(selector)
	b.do(chromedp.MouseClickXY(x, y))
}

// locate scrolls to an element and returns its middle. Unlike chromedp's queries it fails at once, and works after Back.
func (b *browser) locate(selector string) (x, y float64) {
	b.t.Helper()
	element := "document.querySelector(" + strconv.Quote(selector) + ")"
	b.eval(element + `.scrollIntoView({block: "center"})`)
	_, err := fmt.Sscanf(b.eval("(r => [r.x + r.width / 2, r.y + r.height / 2])("+element+".getBoundingClientRect())"), "%f,%f", &x, &y)
	must(b.t, err)
	return x, y
}

func (b *browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s: got %q, want %q", expression, got, want)
	}
}

// await is expect for what the page does in its own time.
func (b *browser) await(expression, want string) {
	b.t.Helper()
	const patience = 20 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(10 * time.Millisecond) {
		// An error means that the tab is between two pages.
		if got, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")); got == want {
			return
		}
	}
	b.expect(expression, want)
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return got
}

func (b *browser) emulate(media, scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(b.t, err)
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
