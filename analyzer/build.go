package analyzer

import (
	"iter"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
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
	failing map[record.HostPair]bool
}

func buildReport(from *source) *Report {
	vantages, connections := from.vantages, from.join()
	// Both halves of the work wait mostly for memory, so a second core takes one.
	listed := make(chan []Connection, 1)
	go func() { listed <- listConnections(connections, vantages) }()
	b := builder{
		report: &Report{
			Schema: Schema, Captures: describeCaptures(from.inputs, vantages), Relations: []Relation{}, Paths: []Path{},
			Findings: []Finding{}, Exchanges: []Exchange{}, Evictions: []Eviction{}, source: from,
		},
		job: check.NewJob(vantages), failing: map[record.HostPair]bool{},
	}
	judgements := b.judge(connections)
	b.report.Connections = <-listed
	for _, j := range judgements {
		c := &b.report.Connections[j.index]
		c.Verdict, c.Cause = j.verdict, j.cause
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

// judgement is what the checks say of the connection at an index.
type judgement struct {
	index   int
	verdict Verdict
	cause   string
}

// judge groups the findings of all connections, and returns the verdicts other than healthy.
func (b *builder) judge(connections iter.Seq2[int, joined]) (judgements []judgement) {
	var subject check.Subject
	index := -1
	for id, j := range connections {
		index++
		subject = j.subject()
		found := b.job.Judge(&subject)
		verdict := verdictOf(&subject, found)
		if verdict.Troubled() {
			judgements = append(judgements, judgement{index, verdict, string(found[0].Check)})
		} else if b.groups.AddHealthy(&subject); verdict != VerdictHealthy {
			judgements = append(judgements, judgement{index: index, verdict: verdict})
		}
		if verdict.Rank() >= VerdictStalled.Rank() {
			b.failing[j.view.Route(track.Client)], b.failing[j.view.Route(track.Server)] = true, true
		}
		for _, f := range found {
			f.Connections = []int{id}
			b.groups.Add(f)
		}
	}
	return judgements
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

func (b *builder) addVantage(v *track.Snapshot, isNews func(*check.Finding) bool) {
	clocks := b.report.source.clocks()
	for _, f := range b.job.JudgeVantage(v, func(key record.HostPair) bool { return b.failing[key] }) {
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

func exchangeOf(e *record.Exchange, clocks check.Clocks) Exchange {
	first := e.Request.First
	x := Exchange{
		Capture: first.Frame.Capture(), Frame: first.Frame.Number(), Time: timeOf(clocks.Time(first)),
		From: e.From.String(), To: check.Recipient(&e.MADRequest), Request: e.Class.String() + " " + check.Asked(&e.MADRequest),
		Attempts: e.Request.Count, ResponseFrame: e.Response.Frame.Number(), Outcome: check.Outcome(e),
		Failed: e.Failed() || !e.Response.Seen() && e.Request.Count > 1,
	}
	if e.Response.Seen() {
		x.Latency = e.Response.Since(e.Request.Last)
	}
	return x
}

func timeOf(ns int64) time.Time { return time.Unix(0, ns).UTC() }
