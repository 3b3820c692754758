package tui

import (
	"context"
	"fmt"
	"slices"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func listedIDs(t *testing.T, r *analyzer.Report, q query) []int {
	t.Helper()
	l, err := newListing(t.Context(), newFakeArchive(), newDigest(r), q)
	if err != nil {
		t.Fatal(err)
	}
	var ids []int
	for _, c := range l.connections {
		ids = append(ids, c.ID)
	}
	return ids
}

func TestFilter(t *testing.T) {
	r := testReport()
	r.Connections = append(r.Connections, testConnection(4, analyzer.VerdictUnknown, ""))
	r.Connections[3].Client, r.Connections[3].Server = analyzer.Endpoint{Address: "LID 7"}, analyzer.Endpoint{Address: "LID 71"}
	for text, want := range map[string][]int{
		"":                                  {1, 2, 3, 4},
		"!":                                 {1, 2, 3, 4},
		"FAIL":                              {2},
		"loss":                              {3},
		"!healthy roce":                     {2, 3, 4},
		"192.0.2.":                          {1, 2},
		"192.0.2.10":                        {2},
		"!192.0.2.1":                        {3, 4},
		"2001:0DB8:0:1:ba59:9fff:fe1a:77c2": {3},
		":40002":                            {2},
		"0x12":                              {2},
		"0x10":                              nil,
		"#3":                                {3},
		"LID 7":                             {4},
		"lid 1":                             nil,
		"QP 0x102":                          {2},
		"qp 258":                            {2},
		"0X0102":                            {2},
		"258":                               {2},
		"25":                                nil,
		"0x12/0x102":                        {2},
		"192.0.2.10 -> 192.0.2.1":           {2},
		"192.0.2.9:40001 → 192.0.2.1:7471":  {1},
		"192.0.2.1:747":                     nil,
		"192.0.2.10:7471":                   nil,
		"[2001:db8:0:1:ba59:9fff:fe1a:77c2]:7471": {3},
		"2001:db8:0:1:ba59:9fff:fe1a:77c":         nil,
		"port 40002":                              {2},
		"Connection 2":                            {2},
		"RoCE v2, RC failed":                      {2},
		"warning[packet-loss]":                    {3},
		"failed qp":                               {2},
		"!lid 0x7":                                {1, 2, 3},
		"failed healthy":                          nil,
	} {
		if diff := cmp.Diff(want, listedIDs(t, r, query{filter: text, order: orderByID})); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
}

func TestRetriesThatOutlastTheCaptureAreNotShownAsFine(t *testing.T) {
	r := crowdedReport(3)
	r.Connections[0].Verdict = analyzer.VerdictUnknown
	r.Connections[1].Verdict, r.Connections[1].Cause = analyzer.VerdictUnknown, "peer-silent"
	d := open(t, r, small).shows("UNKNOWN: 1 of 3 connections had retries open").pointsAt("2  unknown, retrying")
	d.press("enter").shows("Connection 2  unknown, retrying")
	d.press("esc", "j", "enter", "1").shows("too little to judge").lacks("retrying")
	if diff := cmp.Diff([]int{2}, listedIDs(t, r, query{filter: "retrying"})); diff != "" {
		t.Error(diff)
	}
}

func TestSuspectsShowWhereNoPreviewFits(t *testing.T) {
	r := crowdedReport(100)
	r.Findings = testReport().Findings[:1]
	r.Findings[0].Suspects = []analyzer.Suspect{{Name: "leaf3", Port: 17}}
	open(t, r, size{120, 24}).lacks("first attempt").shows("look at: leaf3 port 17")
}

func TestHostsGoByTheirNames(t *testing.T) {
	r := testReport()
	r.Connections[0].Client.Name, r.Connections[1].Client.Name, r.Connections[2].Client.Name = "gpu12", "gpu1", "storage-head-7"
	open(t, r, large).shows("gpu1 (192.0.2.10:40002)")
	open(t, r, small).shows("  storage-head-7  ").press("N", "enter").shows("storage-head-7 → ")
	for text, want := range map[string][]int{"gpu": {2, 1}, "GPU1": {2}, "gpu12 (192.0.2.9:40001)": {1}} {
		if diff := cmp.Diff(want, listedIDs(t, r, query{filter: text, order: orderByID + 1})); diff != "" {
			t.Errorf("%q, by client (-want +got):\n%s", text, diff)
		}
	}
}

func TestOrders(t *testing.T) {
	want := map[string][]int{
		"worst first": {2, 3, 1}, "oldest first": {1, 2, 3}, "by client": {1, 2, 3}, "by server": {1, 2, 3},
		"longest first": {3, 2, 1}, "most packets first": {3, 2, 1}, "most data first": {3, 2, 1},
		"most resends first": {3, 1, 2}, "by cause": {3, 2, 1},
		"fastest first": {1, 3, 2}, "longest round trips first": {3, 2, 1}, "most time lost first": {2, 1, 3},
	}
	for i, o := range orders {
		if diff := cmp.Diff(want[o.name], listedIDs(t, testReport(), query{order: i})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", o.name, diff)
		}
	}
	if diff := cmp.Diff([]int{1, 3, 2}, listedIDs(t, testReport(), query{reversed: true})); diff != "" {
		t.Errorf("reversed (-want +got):\n%s", diff)
	}
	byRate := slices.IndexFunc(orders, func(o order) bool { return o.column == "RATE" })
	if diff := cmp.Diff([]int{3, 1, 2}, listedIDs(t, testReport(), query{order: byRate, reversed: true})); diff != "" {
		t.Errorf("slowest first, and the unknown last (-want +got):\n%s", diff)
	}
}

func TestOrdersAgreeWithTheCommandLine(t *testing.T) {
	r := analyze(t, testenv.Pcap("rnr-beside-access-error/client.pcap"))
	for _, measure := range view.Measures {
		want := view.InOrder(r)
		title := measure.Sort(r, want).Title
		by := slices.IndexFunc(orders, func(o order) bool { return o.column == title })
		l, err := newListing(t.Context(), captures{}, newDigest(r), query{order: by})
		if err != nil || len(want) < 2 || !slices.Equal(l.connections, want) {
			t.Errorf("%d connections by %s come in another order (%v)", len(want), measure.Name, err)
		}
	}
}

func TestEscapeUndoesAFilter(t *testing.T) {
	d := open(t, testReport(), small).press("/", "loss").shows("1/1 ").lacks("healthy")
	d.press("esc").shows("healthy")
	d.press("/", "quiet", "enter").shows("None of 3 connections matches")
	d.press("esc").shows("healthy")
	if len(d.other) > 0 {
		t.Errorf("typing a q into the filter sent %v", d.other)
	}
}

func TestSelectionSurvivesSnapshots(t *testing.T) {
	d := newDriver(t, newFakeArchive(), small, Options{}).deliver(snapshot{report: crowdedReport(50)})
	d.pointsAt(" 50 ").deliver(snapshot{report: crowdedReport(60)}).pointsAt(" 60 ")
	d.press("jj").pointsAt(" 58 ").deliver(snapshot{report: crowdedReport(500)}).pointsAt(" 58 ")
}

func TestFollowConnections(t *testing.T) {
	d := newDriver(t, newFakeArchive(), small, Options{Live: true}).deliver(snapshot{report: crowdedReport(50)})
	d.press("f").deliver(snapshot{report: crowdedReport(60)}).pointsAt(" 60 ").shows("following", "oldest first")
	d.press("k").deliver(snapshot{report: crowdedReport(70)}).pointsAt(" 59 ").lacks("following")
}

func TestArrowsCrossBetweenTheLists(t *testing.T) {
	open(t, testReport(), small).press("jjj", "enter").shows("Connection 2  failed").
		press("esc", "k", "enter").shows("Connection 3  degraded")
}

func TestQuit(t *testing.T) {
	for _, keys := range [][]string{{"q"}, {"enter", "?", "q"}, {"/", "ctrl+c"}} {
		if d := open(t, testReport(), small).press(keys...); !cmp.Equal(d.other, []tea.Msg{tea.QuitMsg{}}) {
			t.Errorf("%v sent %v", keys, d.other)
		}
	}
}

func TestExchanges(t *testing.T) {
	d := open(t, testReport(), small).press("m").pointsAt("5003").shows("Frame 5003")
	d.press("2").shows("No response was captured.")
	d.press("k").shows("Frame 5002").press("y").shows("frame.number in {5001,5002}")
	d.press("n").pointsAt("5003")
	d.press("/", "lid 1", "enter").pointsAt("5001").lacks("PathRecord").press("n").shows("None of these is marked as failed.")
	d.press("esc").shows("PathRecord").press("esc").shows("Connections")
	open(t, crowdedReport(1), small).press("m").shows("no MAD exchanges")
}

func BenchmarkKey(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			d := open(b, crowdedReport(n), large)
			for b.Loop() {
				d.press("j")
			}
		})
	}
}

func BenchmarkListing(b *testing.B) {
	a := newFakeArchive()
	d := newDigest(crowdedReport(100_000))
	for name, q := range map[string]query{"sorted": {}, "filtered": {filter: "192.0.2.9 healthy"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := newListing(context.Background(), a, d, q); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
