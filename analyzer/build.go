package analyzer

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/slab"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/safetext"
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

var severities = [...]Severity{check.Note: SeverityNote, check.Warning: SeverityWarning, check.Error: SeverityError}

// maxEvidence bounds the frames that one finding cites.
const maxEvidence = 16

func findingOf(from *check.Finding) Finding {
	f := Finding{
		Check: string(from.Check), Severity: severities[from.Severity], Confidence: ConfidenceCertain,
		Headline: safetext.Line(from.Headline), Connections: append([]int{}, from.Connections...),
		Hosts: []string{}, Symptom: from.Symptom, Occurrences: from.Occurrences, Cost: from.Cost,
		Notes: safeLines(from.Notes), Next: safeLines(from.Next), Evidence: []Evidence{}, Candidates: []Candidate{},
	}
	for _, host := range from.Hosts() {
		if !host.IsZero() {
			f.Hosts = append(f.Hosts, host.String())
		}
	}
	if from.Likely {
		f.Confidence = ConfidenceLikely
	}
	for _, e := range from.Evidence[:min(len(from.Evidence), maxEvidence)] {
		f.Evidence = append(f.Evidence, Evidence{e.Frame.Capture(), e.Frame.Number(), e.Packet, safetext.Line(e.Label)})
	}
	for _, c := range from.Candidates {
		f.Candidates = append(f.Candidates, Candidate{string(c.Check), c.Cause, c.Why})
	}
	if len(f.Evidence) > 0 {
		f.Time, f.WiresharkFilter = timeOf(from.Time), f.Filter(f.Evidence[0].Capture)
	}
	return f
}

func safeLines(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = safetext.Line(line)
	}
	return safe
}

func timeOf(ns int64) time.Time { return time.Unix(0, ns).UTC() }

// refind judges some of a finding's connections again, so that its headline, evidence and counts are theirs alone.
func (r *Report) refind(f *Finding, ids []int) (found []Finding) {
	var groups check.Groups
	job := check.NewJob(r.source.vantages)
	for _, id := range ids {
		subject := r.Connection(id).joined.subject()
		for _, own := range job.Judge(&subject) {
			if string(own.Check) == f.Check && severities[own.Severity] == f.Severity {
				own.Connections = []int{id}
				groups.Add(own)
			}
		}
	}
	for _, own := range groups.Findings() {
		found = append(found, findingOf(own))
	}
	return found
}
