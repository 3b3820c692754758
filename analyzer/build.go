package analyzer

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
)

// source is what a report was made from, which reading it again needs.
type source struct {
	inputs   []input
	vantages []*track.Snapshot
	opts     Options
	placed   *placement
}

// builder turns the trackers' snapshots into a report.
type builder struct {
	report *Report
	job    *check.Job
	groups check.Groups
	// failing holds the routes of connections with an error.
	failing map[track.RouteKey]bool
	// names saves writing one host's address 100,000 times.
	names map[packet.Addr]string
}

func buildReport(from *source) *Report {
	inputs, vantages := from.inputs, from.vantages
	connections := 0
	for _, v := range vantages {
		connections = max(connections, len(v.Connections))
	}
	b := builder{
		report: &Report{
			Schema: Schema, Captures: describeCaptures(inputs, vantages), Relations: []Relation{}, Paths: []Path{},
			Findings: []Finding{}, Connections: slab.Make[Connection](connections)[:0], Exchanges: []Exchange{}, Evictions: []Eviction{},
			source: from,
		},
		job: check.NewJob(vantages), failing: map[track.RouteKey]bool{}, names: map[packet.Addr]string{},
	}
	var subject check.Subject
	for id, j := range from.join() {
		subject = j.subject()
		b.addConnection(id, j, &subject)
	}
	told := witnessed{}
	for i, v := range vantages {
		b.addVantage(v, func(f *check.Finding) bool { return told.admit(b.report, i, f) })
	}
	for _, f := range b.groups.Findings() {
		b.report.Findings = append(b.report.Findings, findingOf(f))
	}
	if from.placed != nil {
		from.placed.describe(b.report)
	}
	return b.report
}

var pairings = [...]Pairing{
	track.Unpaired: PairingNone, track.Guessed: PairingGuess, track.Inferred: PairingInferred, track.Declared: PairingHandshake,
}

func (b *builder) addConnection(id int, j joined, s *check.Subject) {
	record := s.Setup.Connection
	start, end := j.span()
	c := Connection{
		ID: id, Client: b.endpoint(s, track.Client), Server: b.endpoint(s, track.Server),
		Fabric: fabricOf(record), Transport: record.Transport.String(), Service: record.Service.String(),
		Pairing: pairings[record.Pairing], Start: timeOf(start), End: timeOf(end),
		Packets: record.Packets(), joined: j,
	}
	for _, r := range track.Roles {
		side := &s.From[r].Sides[r]
		c.Packets += side.Packets - record.Sides[r].Packets
		c.Bytes += side.Requests.Bytes()
		c.Resent += side.Requests.Trouble.Resent
	}
	found := b.job.Judge(s)
	if c.Verdict = verdictOf(s, found); c.Verdict.Troubled() {
		c.Cause = string(found[0].Check)
	} else {
		b.groups.AddHealthy(s)
	}
	if c.Verdict.Rank() >= VerdictStalled.Rank() {
		b.failing[record.Route(track.Client)], b.failing[record.Route(track.Server)] = true, true
	}
	for _, f := range found {
		f.Connections = []int{id}
		b.groups.Add(f)
	}
	b.report.Connections = append(b.report.Connections, c)
}

// verdictOf follows from a connection's worst finding.
func verdictOf(s *check.Subject, found []*check.Finding) Verdict {
	switch {
	case len(found) > 0 && found[0].Severity == check.Error && found[0].Stalled:
		return VerdictStalled
	case len(found) > 0 && found[0].Severity == check.Error:
		return VerdictFailed
	case len(found) > 0 && found[0].Severity == check.Warning:
		return VerdictDegraded
	case s.Confirmed():
		return VerdictHealthy
	}
	return VerdictUnknown
}

func fabricOf(c *track.Connection) string {
	if c.Stream != nil {
		return "iWARP"
	}
	return c.Fabric().String()
}

func (b *builder) endpoint(s *check.Subject, r track.Role) Endpoint {
	side := &s.Setup.Sides[r]
	name, known := b.names[side.Addr]
	if !known {
		name = side.Addr.String()
		b.names[side.Addr] = name
	}
	// A QP's number is in the packets that are sent to it.
	return Endpoint{Address: name, QP: uint32(max(side.QP, s.From[r.Peer()].Sides[r].QP)), Port: side.Port}
}

func (b *builder) addVantage(v *track.Snapshot, isNews func(*check.Finding) bool) {
	clocks := b.report.source.clocks()
	for _, f := range b.job.JudgeVantage(v, func(key track.RouteKey) bool { return b.failing[key] }) {
		if f.Time = clocks.Began(f); isNews(f) {
			b.groups.Add(f)
		}
	}
	for i := range v.Exchanges {
		b.report.Exchanges = append(b.report.Exchanges, exchangeOf(&v.Exchanges[i], clocks))
	}
	for _, e := range v.Evictions {
		b.report.Evictions = append(b.report.Evictions, Eviction(e))
	}
}

func exchangeOf(e *track.Exchange, clocks check.Clocks) Exchange {
	first := e.Request.First
	x := Exchange{
		Capture: first.Frame.Capture(), Frame: first.Frame.Number(), Time: timeOf(clocks.Time(first)),
		From: e.From.String(), To: check.Recipient(&e.Question), Request: e.Class.String() + " " + check.Asked(&e.Question),
		Attempts: e.Request.Count, ResponseFrame: e.Response.Frame.Number(), Outcome: check.Outcome(e),
		Failed: e.Failed() || !e.Response.Seen() && e.Request.Count > 1,
	}
	if e.Response.Seen() {
		x.Latency = e.Response.Since(e.Request.Last)
	}
	return x
}

func timeOf(ns int64) time.Time { return time.Unix(0, ns).UTC() }
