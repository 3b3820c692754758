package html

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	dom "golang.org/x/net/html"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
)

const sizeLimit = 5_000_000

// parsed is a page as a browser would read it.
type parsed struct {
	elements, ids, links []string
	text                 string
	byID                 map[string]*dom.Node
}

func parse(t *testing.T, page string) parsed {
	t.Helper()
	root, err := dom.Parse(strings.NewReader(page))
	must(t, err)
	p := parsed{text: textOf(root), byID: map[string]*dom.Node{}}
	for n := range root.Descendants() {
		if n.Type != dom.ElementNode {
			continue
		}
		element := n.Data
		for _, a := range n.Attr {
			switch element += " " + a.Key; {
			case a.Key == "id":
				p.ids, p.byID[a.Val] = append(p.ids, a.Val), n
			case a.Key == "href" && n.Data != "link":
				p.links = append(p.links, a.Val)
			}
		}
		p.elements = append(p.elements, element)
	}
	return p
}

func (p parsed) wants(t *testing.T, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.text) {
			t.Errorf("the page lacks %q", pattern)
		}
	}
}

func (p parsed) checkLinks(t *testing.T) {
	t.Helper()
	for _, link := range p.links {
		if p.byID[strings.TrimPrefix(link, "#")] == nil {
			t.Errorf("the link %s leads nowhere", link)
		}
	}
	if len(p.byID) != len(p.ids) {
		t.Errorf("IDs repeat: %q", p.ids)
	}
}

func TestOneFailure(t *testing.T) {
	p := parse(t, render(t, recorded(t, "rnr-exceeded/client.pcap")))
	p.wants(t, "FAILED: the only connection failed", "IBV_WC_RNR_RETRY_EXC_ERR", "ms of silence",
		"data 6 ACK 5 resend 3 NAK 4", `Time lost.* RNR waits \(1\)`, "Parameters.* RNR retry count", "Look-alikes")
	if !slices.Contains(p.links, "#frame-1-17") || slices.Contains(p.ids, "hosts") || slices.Contains(p.ids, "left-out") {
		t.Errorf("links %q, IDs %q", p.links, p.ids)
	}
}

func TestBothEnds(t *testing.T) {
	r := recorded(t, "loss-writes/client.pcap", "loss-writes/server.pcap")
	p := parse(t, render(t, r))
	p.checkLinks(t)
	p.wants(t, "How they relate relation conclusion ends", `Paths .* 192.0.2.1 192.0.2.2 A and B`,
		"A = client.pcap 192.0.2.1 pcap.* B = server.pcap 192.0.2.2 pcap", "wireshark, A frame.* wireshark, B frame")
	if !slices.Contains(p.links, "#arrow-lost") {
		t.Error("no arrow stops half-way")
	}
	toFrames := slices.DeleteFunc(p.links, func(link string) bool { return !strings.HasPrefix(link, "#frame-") })
	if len(toFrames) != len(r.Findings[0].Evidence) {
		t.Errorf("%d pieces of evidence have the links %q", len(r.Findings[0].Evidence), toFrames)
	}
}

func TestTheHeaderSaysWhatItLeavesToTheTables(t *testing.T) {
	r := recorded(t, "loss-writes/client.pcap", "loss-writes/server.pcap")
	r.Paths = slices.Repeat(r.Paths, 3)
	parse(t, render(t, r)).wants(t, "Under Captures : 4 more paths")
}

type hostNames map[string]string

func (n hostNames) Name(address string) string { return n[address] }
func (hostNames) Ranks(string) []int           { return nil }

func TestHostsGoByName(t *testing.T) {
	r := oneBadServer(t)
	r.NameHosts(hostNames{"10.0.0.1": "gpu1", "10.0.1.3": "store3"})
	p := parse(t, render(t, r))
	for id, want := range map[string]string{"hosts": "10.0.1.2 store3 10.0.1.4", "connections": "gpu1 (10.0.0.1) store3 (10.0.1.3)", "findings": "look at gpu1"} {
		if text := textOf(p.byID[id]); !strings.Contains(text, want) {
			t.Errorf("#%s lacks %q: %.900s", id, want, text)
		}
	}
}

func TestAReportWithoutPacketsSaysSo(t *testing.T) {
	saved, err := json.Marshal(recorded(t, "loss-writes/client.pcap", "loss-writes/server.pcap"))
	must(t, err)
	var r analyzer.Report
	must(t, json.Unmarshal(saved, &r))
	p := parse(t, render(t, &r))
	p.checkLinks(t)
	p.wants(t, "No link to a ladder: the report holds no packets", "Give the captures to see the ladder")
}

func TestBurstsFarApartEachGetAPlot(t *testing.T) {
	parse(t, render(t, twoBursts(t))).wants(t, "OK: .* Rate of the whole job .* mean of 96.2 ms",
		"Burst 1 of 2: 205 kB in (2|1.9.) ms", "Burst 2 of 2: 205 kB in .* 10.003", "Hosts host .* 10.0.0.1 0 B 410 kB")
}

func TestCommandsAreTimed(t *testing.T) {
	parse(t, render(t, recorded(t, "ok-nvme/client.pcap"))).wants(t, `Commands command answered .* nvme Read \d+`)
}

func TestAFlawOfTheCaptureIsNotMarked(t *testing.T) {
	r := twoBursts(t)
	r.Findings = []analyzer.Finding{{Check: "capture-truncated", Severity: analyzer.SeverityNote, Time: r.Captures[0].End}}
	if strings.Contains(render(t, r), `class="marker`) {
		t.Error("the plot has a marker")
	}
}

func TestAFindingIsMarkedWhenItBegan(t *testing.T) {
	r := twoBursts(t)
	r.Findings = []analyzer.Finding{{Check: "packet-loss", Severity: analyzer.SeverityWarning, Time: r.Captures[0].End}}
	page := render(t, r)
	marker := fmt.Sprintf(`href="#finding-1"><title>packet-loss</title><path d="M%d `, plotArea.Right-inset)
	if !strings.Contains(page, marker) || strings.Count(page, `class="marker`) > 2 {
		t.Errorf("the page lacks %s, or has it in the first burst", marker)
	}
}

func TestNothingCaptured(t *testing.T) {
	parse(t, render(t, analyzer.New(analyzer.Options{}).Report())).wants(t, "NO CONNECTIONS")
}

func TestSelectionIsOwnedUpTo(t *testing.T) {
	var page strings.Builder
	must(t, Write(t.Context(), &page, recorded(t, "ok-send/client.pcap"), view.Options{SelectedFrom: 40}))
	parse(t, page.String()).wants(t, "a selection: 1 of 40 connections")

	page.Reset()
	none := recorded(t, "rnr-exceeded/client.pcap").Select(analyzer.Selection{Hosts: []string{"192.0.2.99"}})
	must(t, Write(t.Context(), &page, none, view.Options{SelectedFrom: 1}))
	parse(t, page.String()).wants(t, "NO CONNECTIONS: the selection matches none of 1 connection")
}

func TestTheLogIsInTheHeader(t *testing.T) {
	var page strings.Builder
	log := []view.Remark{{Label: "first error", Text: "rank 3, line 12"}}
	must(t, Write(t.Context(), &page, recorded(t, "rnr-exceeded/client.pcap"), view.Options{Log: log}))
	parse(t, page.String()).wants(t, "first error: rank 3, line 12 Findings")
}

func TestHeadlineOfAnotherConnectionIsMarked(t *testing.T) {
	parse(t, render(t, oneBadServer(t))).wants(t, "Connection 26 .{0,120} as on connection 25: ")
}

func TestWriteErrorIsReturned(t *testing.T) {
	r, w := io.Pipe()
	must(t, r.Close())
	if err := Write(t.Context(), w, recorded(t, "ok-send/client.pcap"), view.Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestTextStaysText(t *testing.T) {
	const markup = `"'></title></svg><b id="x">&amp; {{.}}`
	plain := parse(t, render(t, withText(oneBadServer(t), "plain")))
	page := render(t, withText(oneBadServer(t), markup+"\u202e\x1b"))
	marked := parse(t, page)
	marked.wants(t, regexp.QuoteMeta(markup+`\u202e\x1b`))
	if !slices.Equal(plain.elements, marked.elements) || strings.ContainsAny(page, "\u202e\x1b") {
		t.Error("text changed the page's structure")
	}
}

func TestMoreConnectionsThanFit(t *testing.T) {
	t.Parallel()
	page := render(t, cluster(t, 64, 4096, func(int) bool { return true }))
	t.Logf("%d bytes", len(page))
	if len(page) >= sizeLimit {
		t.Errorf("%d bytes", len(page))
	}
	p := parse(t, page)
	p.checkLinks(t)
	p.wants(t, "all 4,096 connections failed", "the worst 2,000 of 4,096",
		"Left out.* ladders of 3,996 troubled connections.* rows of 2,096 connections and 3,072 more host pairs")
}

func TestLongConnectionsGetFewerLadders(t *testing.T) {
	r := oneBadServer(t)
	for packets, want := range map[uint64]int{2: 12, maxPackets / 5: 5, maxPackets: fewPages} {
		for i := range r.Connections {
			r.Connections[i].Packets = packets
		}
		if ids := withLadders(r); len(ids) != want || ids[0] != r.Findings[0].Connections[0] {
			t.Errorf("with %d packets each: %v", packets, ids)
		}
	}
}

func TestLongTextSpendsEveryBudget(t *testing.T) {
	r := oneBadServer(t)
	r.Findings = slices.Repeat(r.Findings, 30)
	r.Captures = slices.Repeat(r.Captures, 2000)
	page := render(t, withText(r, strings.Repeat("<", 4000)))
	if len(page) >= sizeLimit {
		t.Errorf("%d bytes", len(page))
	}
	p := parse(t, page)
	p.checkLinks(t)
	p.wants(t, "Left out.* ladders of.* more findings?.* rows of.* more host pairs.* more files.* more warning")
}

func TestBudgetsLeaveRoomForTheFrame(t *testing.T) {
	frame := len(render(t, analyzer.New(analyzer.Options{}).Report()))
	if parts := pagesBudget + tableBudget + findingsBudget + matrixBudget + checksBudget + trafficBudget + fabricBudget + 6*listingBudget; parts+2*frame >= sizeLimit {
		t.Errorf("%d bytes of parts and %d of frame", parts, frame)
	}
}
