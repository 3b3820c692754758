package ladder

import (
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestSeriesUnwrapsAndKeepsTrouble(t *testing.T) {
	s := script{psn: 0xFFFF00}
	s.healthy(20000)
	s.loss()
	s.now += time.Second
	s.healthy(20000)
	series := s.build(Options{MaxPoints: 100}).Series
	client := &series[0]
	if !series[1].Empty() || !client.Thinned() || client.Origin != 0xFFFF00 || client.Low != 0 || client.High != 40001 {
		t.Errorf("origin %#x, positions %d to %d", client.Origin, client.Low, client.High)
	}
	for kind, want := range map[PointKind]int{PointResend: 2, PointLost: 1, PointNAK: 1} {
		if got := len(client.Points[kind]); got != want {
			t.Errorf("%d points of %s, want %d", got, kind, want)
		}
	}
	data := client.Points[PointData]
	if len(data) > 100 || len(data) < 40 {
		t.Errorf("%d points of data", len(data))
	}
	for _, corner := range []int64{0, 20001, 20002, 40001} {
		if !slices.ContainsFunc(data, func(p Point) bool { return p.Position == corner }) {
			t.Errorf("position %d, an end of a burst, was thinned out", corner)
		}
	}
}

func TestSeriesOfTCP(t *testing.T) {
	p := newPlot(true, 10)
	for _, e := range []analyzer.Event{
		{Kind: analyzer.EventAck, FromClient: true, Sequence: 7},
		{Kind: analyzer.EventRequest, FromClient: true, Sequence: 0xF0000000},
		{Kind: analyzer.EventRequest, FromClient: true, Sequence: 0x10000000},
		{Kind: analyzer.EventRefusal, Name: "Terminate", Sequence: 12345},
	} {
		p.add(&e, 0)
	}
	series := p.series()
	if s := series[0]; s.High != 0x20000000 || s.Points[PointNAK][0].Position != s.High || s.Unit != "byte" || !series[1].Empty() {
		t.Errorf("got %+v", series)
	}
}
