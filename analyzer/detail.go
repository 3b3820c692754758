package analyzer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Detail works out the rest of what is known about the connection.
func (c *Connection) Detail() Detail {
	if c.saved != nil {
		return *c.saved
	}
	d := Detail{Parameters: []Parameter{}, PrivateData: []PrivateData{}, TimeLost: []TimeLost{}, Captures: []int{}}
	s := c.joined.Views()
	if s.Setup.Connection == nil { // a Connection that no analysis made
		d.Directions[0].Operations, d.Directions[1].Operations = []Operation{}, []Operation{}
		return d
	}
	for _, r := range record.Roles {
		d.Directions[r] = directionOf(&s.Witness[r].Sides[r])
	}
	views := c.joined.Records()
	for _, v := range views {
		for _, capture := range capturesOf(v) {
			d.Captures, d.WiresharkFilters = append(d.Captures, capture), append(d.WiresharkFilters, filterIn(v.Connection, capture))
		}
	}
	if len(d.Captures) > 0 {
		d.WiresharkFilter = d.WiresharkFilters[0]
	}
	if len(d.Captures) < 2 {
		d.WiresharkFilters = nil
	}
	if s.Setup.Stream != nil {
		d.describeStream(&s)
	} else {
		d.describeParameters(&s)
		d.describePrivateData(s.Setup.Connection)
	}
	if c.lost != nil {
		for _, lost := range *c.lost {
			d.TimeLost = append(d.TimeLost, TimeLost(lost))
		}
	}
	slices.SortStableFunc(d.TimeLost, func(a, b TimeLost) int { return cmp.Compare(b.Duration, a.Duration) })
	return d
}

// TotalTimeLost adds up [Detail.TimeLost], for far less work than [Connection.Detail].
func (c *Connection) TotalTimeLost() (total time.Duration) {
	if c.saved != nil {
		for _, lost := range c.saved.TimeLost {
			total += lost.Duration
		}
	} else if c.lost != nil {
		for _, lost := range *c.lost {
			total += lost.Duration
		}
	}
	return total
}

// capturesOf returns the files of a vantage point that were capturing during the connection.
func capturesOf(v join.View) (captures []int) {
	for i := range v.At.Files {
		f := &v.At.Files[i]
		if f.Capture == v.First.Frame.Capture() || f.Capture == v.Last.Frame.Capture() || f.First.Time < v.Last.Time && v.First.Time < f.Last.Time {
			captures = append(captures, f.Capture)
		}
	}
	return captures
}

func directionOf(side *record.Side) Direction {
	r, t := side.Requests, side.Requests.Anomalies
	d := Direction{
		Packets: side.Packets, Operations: []Operation{}, Resent: t.Retransmitted,
		SequenceNAKs: t.SequenceNAKs.Count, RNRNAKs: t.RNRNAKs.Count, CNPs: t.CNPs.Count, ECNMarked: t.Marked.Count,
		Latency: Latency{Samples: r.Latency.Count, Min: r.Latency.Min, Mean: r.Latency.Mean(), Max: r.Latency.Max},
	}
	if t.FatalNAK != nil {
		d.FatalNAKs = 1
	}
	if r.Packets > 0 && side.Wire.Fabric != 0 {
		d.FirstPSN, d.LastPSN = uint32(r.FirstPSN), uint32(r.NextPSN.Add(-1))
	}
	end := r.Progress
	if r.Responses == 0 {
		end = side.Last
	}
	for verb := range record.Verbs {
		if n := r.Sent(verb); n != (record.Count{}) {
			goodput := 0.0
			if end.Seen() && r.First.Seen() {
				goodput = perSecond(float64(r.Moved(verb).Bytes), end.Since(r.First))
			}
			d.Operations = append(d.Operations, Operation{verb.String(), n.Messages, n.Bytes, goodput})
			d.Goodput += goodput
		}
	}
	return d
}

func (d *Detail) describePrivateData(c *record.Connection) {
	if c.Handshake == nil {
		return
	}
	for stage, step := range [...]record.Step{ulp.Request: record.REQ, ulp.Reply: record.REP, ulp.Reject: record.REJ} {
		if !c.Handshake.Saw(step) {
			continue
		}
		for _, field := range ulp.Describe(c.Service, ulp.Stage(stage), c.Handshake.Private(ulp.Stage(stage))) {
			d.PrivateData = append(d.PrivateData, PrivateData{step.String(), field.Name, field.Value})
		}
	}
}
