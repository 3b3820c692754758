package analyzer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// Detail works out the rest of what is known about the connection.
func (c *Connection) Detail() Detail {
	d := Detail{Parameters: []Parameter{}, PrivateData: []PrivateData{}, TimeLost: []TimeLost{}, Captures: []int{}}
	s := c.joined.subject()
	if s.Setup.Connection == nil { // a Connection that no analysis made
		d.Directions[0].Operations, d.Directions[1].Operations = []Operation{}, []Operation{}
		return d
	}
	for _, r := range track.Roles {
		d.Directions[r] = directionOf(&s.From[r].Sides[r])
	}
	views := c.joined.views()
	for _, v := range views {
		d.Captures = append(d.Captures, capturesOf(v)...)
	}
	d.WiresharkFilter = connectionFilter(views[0].Connection)
	if s.Setup.Stream != nil {
		d.describeStream(&s)
	} else {
		d.describeParameters(&s)
		d.describePrivateData(s.Setup.Connection)
		d.describeTimeLost(&s)
	}
	slices.SortStableFunc(d.TimeLost, func(a, b TimeLost) int { return cmp.Compare(b.Duration, a.Duration) })
	return d
}

// capturesOf returns the files of a vantage point from the connection's first to its last.
func capturesOf(v check.View) (captures []int) {
	for i := range v.At.Files {
		index := v.At.Files[i].Capture
		if len(captures) > 0 || index == v.First.Frame.Capture() {
			captures = append(captures, index)
		}
		if index == v.Last.Frame.Capture() {
			break
		}
	}
	return captures
}

func directionOf(side *track.Side) Direction {
	r, t := side.Requests, side.Requests.Trouble
	d := Direction{
		Packets: side.Packets, Operations: []Operation{}, Resent: t.Resent,
		SequenceNAKs: t.SequenceNAKs.Count, RNRNAKs: t.RNRNAKs.Count, CNPs: t.CNPs.Count, ECNMarked: t.Marked.Count,
		Latency: Latency{Samples: r.Latency.Count, Min: r.Latency.Min, Mean: r.Latency.Mean(), Max: r.Latency.Max},
	}
	if t.Refusal != nil {
		d.FatalNAKs = 1
	}
	if r.Packets > 0 && side.Wire.Fabric != 0 {
		d.FirstPSN, d.LastPSN = uint32(r.FirstPSN), uint32(r.Next.Add(-1))
	}
	// What was never acknowledged has no goodput, unless no acknowledgement could be expected.
	end, unacknowledged := r.Progress, t.Unacknowledged
	if r.Answers == 0 && t.Open == nil {
		end = side.Last
		clear(unacknowledged[:])
	}
	rate := func(bytes uint64) float64 {
		if span := end.Since(r.First); end.Seen() && span > 0 {
			return float64(bytes) / span.Seconds()
		}
		return 0
	}
	for verb, n := range r.Verbs {
		if n != (track.Count{}) {
			goodput := rate(n.Bytes - min(n.Bytes, unacknowledged[verb]))
			d.Operations = append(d.Operations, Operation{track.Verb(verb).String(), n.Messages, n.Bytes, goodput})
			d.Goodput += goodput
		}
	}
	return d
}

func (d *Detail) describePrivateData(c *track.Connection) {
	if c.Handshake == nil {
		return
	}
	for stage, step := range [...]track.Step{ulp.Request: track.REQ, ulp.Reply: track.REP, ulp.Reject: track.REJ} {
		if !c.Handshake.Saw(step) {
			continue
		}
		for _, field := range ulp.Describe(c.Service, ulp.Stage(stage), c.Handshake.Private(ulp.Stage(stage))) {
			d.PrivateData = append(d.PrivateData, PrivateData{step.String(), field.Name, field.Value})
		}
	}
}

func (d *Detail) describeTimeLost(s *check.Subject) {
	var paused track.Tally
	for _, r := range track.Roles {
		for kind, t := range check.Tallies(s.From[r].Sides[r].Requests.Trouble) {
			switch track.EpisodeKind(kind) {
			case track.NotReady:
				d.lose("RNR waits", t.Count, t.Cost)
			case track.OutOfCredit:
				d.lose("credits", t.Count, t.Cost)
			case track.Paused:
				if t.Cost > paused.Cost { // a pause holds up both directions at once
					paused = t
				}
			case track.Needless:
			default:
				d.lose("timeouts", t.Timeouts, t.TimedOut)
				d.lose("go-back-N", t.Count-t.Timeouts, t.Cost-t.TimedOut)
			}
		}
	}
	d.lose("pauses", paused.Count, paused.Cost)
	d.lose("set-up", 1, check.SetupDelay(s.Setup.Handshake))
}

func (d *Detail) lose(cause string, count int, lost time.Duration) {
	if lost <= 0 {
		return
	}
	i := slices.IndexFunc(d.TimeLost, func(t TimeLost) bool { return t.Cause == cause })
	if i < 0 {
		i, d.TimeLost = len(d.TimeLost), append(d.TimeLost, TimeLost{Cause: cause})
	}
	d.TimeLost[i].Count += count
	d.TimeLost[i].Duration += lost
}
