package merge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

const (
	corpus   = "../../testdata/pcaps"
	released = "../test/released/testdata/report.json"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func analyse(files ...string) *analyzer.Report {
	return must(analyzer.ReadFiles(context.Background(), files, analyzer.Options{}))
}

func asJSON(r *analyzer.Report) []byte {
	var text bytes.Buffer
	return must(&text, format.JSON(&text, r)).Bytes()
}

func saved(r *analyzer.Report, name string) *Saved {
	return must(Read(bytes.NewReader(asJSON(r)), name))
}

func mergeEach(files []string) *analyzer.Report {
	var reports []*Saved
	for _, file := range files {
		reports = append(reports, saved(analyse(file), filepath.Base(file)+".json"))
	}
	return Merge(reports, nil)
}

func causes(r *analyzer.Report) (checks []string) {
	for _, f := range r.Findings {
		if f.Severity != analyzer.SeverityNote {
			checks = append(checks, f.Check)
		}
	}
	return checks
}

// The captures come with clocks 37 s apart, and some without their start.
func TestMergedReportsAgreeWithTheCapturesTogether(t *testing.T) {
	cases, unexplained := 0, 0
	for _, row := range must(truth.Load(corpus)) {
		if row.View != truth.Both && row.View != truth.Hosts {
			continue
		}
		cases++
		files := must(row.Files(corpus, t.TempDir()))
		together, merged := analyse(files...), mergeEach(files)
		if merged.Verdict() != together.Verdict() || len(merged.Connections) != len(together.Connections) {
			t.Errorf("%v: %v with %d connections, and together %v with %d", row, merged.Verdict(), len(merged.Connections), together.Verdict(), len(together.Connections))
		}
		got, want := causes(merged), causes(together)
		for _, check := range got {
			switch {
			case slices.Contains(want, check):
			case check == noResponse && strings.Contains(strings.Join(merged.Findings[0].Next, ""), "needs the packets"):
				unexplained++ // It names no cause.
				t.Logf("%v: needs the packets for %v", row, want)
			default:
				t.Errorf("%v: the causes are %v, and together %v", row, got, want)
			}
		}
		if len(got) > len(want) {
			t.Errorf("%v: the causes are %v, and together only %v", row, got, want)
		}
		for _, c := range merged.Connections {
			if c.Cause != "" && !slices.ContainsFunc(view.FindingsOf(merged, c.ID), func(f *analyzer.Finding) bool { return f.Check == c.Cause }) {
				t.Errorf("%v: connection %d has the cause %s, and no such finding", row, c.ID, c.Cause)
			}
		}
	}
	if t.Logf("%d of %d cases need the packets", unexplained, cases); cases < 100 || unexplained > cases/10 {
		t.Error("too few cases were merged to a cause")
	}
}

func TestOneReportComesBackAsItWas(t *testing.T) {
	for _, pattern := range []string{"ecmp-dead-path/*.pcap", "iwarp-ok-loss/client.pcap"} {
		original := analyse(must(filepath.Glob(filepath.Join(corpus, pattern)))...)
		again := Merge([]*Saved{saved(original, "a.json")}, nil)
		if diff := cmp.Diff(string(asJSON(original)), string(asJSON(again))); diff != "" {
			t.Errorf("%s: %s", pattern, diff)
		}
	}
}

func TestEachCaptureKeepsItsFilter(t *testing.T) {
	files := []string{corpus + "/loss-writes/client.pcap", corpus + "/loss-writes/server.pcap"}
	want := []string{analyse(files[0]).Connections[0].Filter(0), analyse(files[1]).Connections[0].Filter(0)}
	for name, r := range map[string]*analyzer.Report{
		"saved together": Merge([]*Saved{saved(analyse(files...), "both.json")}, nil),
		"saved apart":    mergeEach(files),
	} {
		c := &r.Connections[0]
		if got := []string{c.Filter(0), c.Filter(1)}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestReleasedReportMerges(t *testing.T) {
	old := must(readFile(released))
	connections, checks := len(old.Connections), causes(&old.Report)
	r := Merge([]*Saved{old, must(readFile(released)), saved(analyse(corpus+"/ok-write/client.pcap"), "new.json")}, nil)
	slices.Sort(checks)
	if got := slices.Sorted(slices.Values(causes(r))); len(r.Connections) != connections+1 || !slices.Equal(got, checks) {
		t.Errorf("%d connections with %v, want %d with %v", len(r.Connections), got, connections+1, checks)
	}
	writeAll(t, r)
}

func writeAll(t *testing.T, r *analyzer.Report) {
	t.Helper()
	for _, name := range format.Names() {
		var text bytes.Buffer
		if err := format.Named(name).Write(t.Context(), &text, r, view.Options{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if i := bytes.IndexByte(text.Bytes(), 0x1b); i >= 0 {
			t.Errorf("%s has an escape character: %.40q", name, text.Bytes()[i:])
		}
	}
	if len(r.Connections) > 0 {
		if err := format.Show(t.Context(), io.Discard, r, r.Connections[0].ID, view.Options{}); err != nil {
			t.Error(err)
		}
	}
}

// ring returns the reports of a job in which each host has connections to the next. Those of the host with the
// index dead fail, the one that it began first. Each host's clock is a second ahead of the one before.
func ring(hosts, perPair, dead int) (texts [][]byte) {
	healthy, failed := analyse(corpus+"/ok-write/client.pcap"), analyse(corpus+"/link-down/client.pcap")
	models := map[bool]connection{}
	for fails, r := range map[bool]*analyzer.Report{false: healthy, true: failed} {
		models[fails] = connection{r.Connections[0], r.Connections[0].Detail()}
	}
	address := func(host int) string { return fmt.Sprintf("10.0.%d.%d", host%hosts/250, host%hosts%250+1) }
	for host := range hosts {
		zero := time.Unix(int64(1e9+host), 0).UTC()
		s := Saved{Report: analyzer.Report{Schema: 1, Findings: []analyzer.Finding{}, Captures: []analyzer.Capture{{Name: "x.pcap", Packets: 9, Start: zero, End: zero.Add(time.Minute)}}}}
		for _, client := range []int{(host + hosts - 1) % hosts, host} {
			for qp := range uint32(perPair) {
				fails := client == host && (host == dead || (host+1)%hosts == dead)
				c := models[fails]
				c.ID, c.Start, c.End, c.Parameters = len(s.Connections)+1, zero, zero.Add(time.Second), models[false].Parameters
				c.Client, c.Server = analyzer.Endpoint{Address: address(client), QP: 1000 + qp}, analyzer.Endpoint{Address: address(client + 1), QP: 2000 + qp}
				if s.Connections = append(s.Connections, c); fails && qp == 0 {
					f := failed.Findings[0]
					f.Connections, f.Time = nil, zero.Add(time.Duration(500+dead-host)*time.Millisecond)
					s.Findings = append(s.Findings, f)
				}
				if fails {
					s.Findings[0].Connections = append(s.Findings[0].Connections, c.ID)
				}
			}
		}
		texts = append(texts, must(json.Marshal(s)))
	}
	return texts
}

func mergeTexts(texts [][]byte) *analyzer.Report {
	var reports []*Saved
	for i, text := range texts {
		reports = append(reports, must(Read(bytes.NewReader(text), fmt.Sprintf("gpu%d.json", i))))
	}
	return Merge(reports, nil)
}

func TestJobHasOneCauseAndOneCommonHost(t *testing.T) {
	r := mergeTexts(ring(30, 2, 7))
	if len(r.Connections) != 60 || len(r.Findings) != 1 || len(r.Findings[0].Connections) != 4 {
		t.Fatalf("%d connections, and the findings %+v", len(r.Connections), r.Findings)
	}
	// By their own clocks, the host before it failed first.
	for _, want := range []string{"share 60 of 60", "from 10.0.0.8 to 10.0.0.9, was the first of 4 to fail", "all 4 involve 10.0.0.8", "differ by up to 29"} {
		if !strings.Contains(r.Relations[0].Summary, want) {
			t.Errorf("%q lacks %q", r.Relations[0].Summary, want)
		}
	}
	f := r.Findings[0]
	if f.Suspects[0].Address != "10.0.0.8" || r.CaptureLabel(f.Evidence[0].Capture) != "gpu7" || !strings.HasSuffix(f.Headline, "(and 3 more connections)") {
		t.Errorf("%+v, from %s", f, r.CaptureLabel(f.Evidence[0].Capture))
	}
	if part := r.Select(analyzer.Selection{Hosts: []string{"10.0.0.7"}}); len(part.Findings) != 1 || len(part.Findings[0].Connections) != 2 {
		t.Errorf("a selection has the findings %+v", part.Findings)
	}
	writeAll(t, r)
}

// The lab reuses its addresses and QP numbers.
func TestOtherRunsAreNotJoined(t *testing.T) {
	for _, cases := range [][2]string{{"link-down", "ok-write"}, {"iwarp-ok-loss", "iwarp-rping-link-down"}} {
		r := mergeEach([]string{corpus + "/" + cases[0] + "/client.pcap", corpus + "/" + cases[1] + "/server.pcap"})
		if r.Relations[0].Kind != analyzer.RelationUnrelated {
			t.Errorf("%v: %s", cases, r.Relations[0].Summary)
		}
	}
}

func TestBadFilesGetClearErrors(t *testing.T) {
	good := string(asJSON(analyse(corpus + "/link-down/client.pcap")))
	edit := func(old, with string) string { return strings.Replace(good, old, with, 1) }
	for text, want := range map[string]string{
		" \n":                                  "the file is empty",
		good[:len(good)/2]:                     "cut short",
		good + good:                            "a file of its own",
		"FAILED: it did":                       "not a saved report: invalid character",
		"[1]":                                  "not a saved report: it cannot be array",
		`{"id": 1}`:                            `what "report --format json" writes`,
		`{"schema": 2, "captures": 7}`:         "schema 2",
		edit(`"packets": 48`, `"packets": -1`): "packets cannot be number -1",
		edit(`"capture": 0`, `"capture": 1`):   "refers to capture 1",
		edit(`"captures":[0]`, `"captures":[-1]`):          "refers to capture -1",
		edit(`"id":1`, `"id":5`):                           "about connection 1, which it does not list",
		edit(`"verdict":"failed"`, `"verdict":"fine"`):     `the verdict "fine"`,
		edit(`"severity": "error"`, `"severity": "fatal"`): `the severity "fatal"`,
	} {
		if _, err := Read(strings.NewReader(text), "x.json"); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "x.json: ") {
			t.Errorf("%.40q gives %v, want %q", text, err, want)
		}
	}
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good))
	for _, text := range []string{"\ufeff" + good, strings.ReplaceAll(good, "\n", "\r\n"), utf16} {
		if got := asJSON(mergeTexts([][]byte{[]byte(text)})); string(got) != good {
			t.Errorf("%.20q reads differently", text)
		}
	}
}

func FuzzMerge(f *testing.F) {
	client, server := asJSON(analyse(corpus+"/peer-qp-reset/client.pcap")), asJSON(analyse(corpus+"/peer-qp-reset/server.pcap"))
	f.Add(client)
	f.Add(bytes.ReplaceAll(client, []byte("192."), []byte(`\u001b[2J`)))
	f.Add([]byte(`{"schema":1,"captures":[{}],"findings":[{"severity":"error"},{"severity":"error","connections":[0,0]}],"connections":[{"verdict":"failed"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := Read(bytes.NewReader(text), "x.json"); err == nil {
			writeAll(t, mergeTexts([][]byte{text}))
			writeAll(t, mergeTexts([][]byte{text, server}))
		}
	})
}

// BenchmarkMerge reads and merges 1,000 files of 32 connections each.
func BenchmarkMerge(b *testing.B) {
	var files []string
	folder := b.TempDir()
	for i, text := range ring(1000, 16, 500) {
		files = append(files, filepath.Join(folder, fmt.Sprintf("gpu%d.json", i)))
		must(0, os.WriteFile(files[i], text, 0o600))
	}
	for b.Loop() {
		reports, _ := ReadFiles(b.Context(), files)
		if r := Merge(reports, nil); len(r.Connections) != 16000 {
			b.Fatal(len(r.Connections))
		}
	}
}

// Each value of a report in turn is made null, negative, empty or an escape sequence. The result is an error or a report that can be written.
func TestEveryValueDamaged(t *testing.T) {
	server := asJSON(analyse(corpus + "/peer-qp-reset/server.pcap"))
	var tree any
	must(0, json.Unmarshal(asJSON(analyse(corpus+"/peer-qp-reset/client.pcap")), &tree))
	var damage func(value any, set func(any))
	damage = func(value any, set func(any)) {
		var bad any
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				damage(member, func(v any) { value[key] = v })
			}
		case []any:
			if len(value) > 0 {
				damage(value[0], func(v any) { value[0] = v })
			}
		case string:
			bad = "\x1b[2J"
		case float64:
			bad = -1 << 40
		}
		set(bad)
		text := must(json.Marshal(tree))
		set(value)
		if _, err := Read(bytes.NewReader(text), "x.json"); err == nil {
			writeAll(t, mergeTexts([][]byte{text}))
			writeAll(t, mergeTexts([][]byte{text, server}))
		}
	}
	damage(tree, func(v any) { tree = v })
}
