package analyzer

import (
	"cmp"
	"iter"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// source is what a report was made from, which reading it again needs.
type source struct {
	inputs   []input
	vantages []*record.Snapshot
	opts     Options
	placed   *join.Placement
	// copies go with those of the placement's layout.
	copies []*record.Snapshot
}

// builder turns the trackers' snapshots into a report.
type builder struct {
	report *Report
	job    *evidence.Job
	causes check.Causes
	// halted holds the hosts of connections that failed, or are still waiting.
	halted map[record.HostPair]bool
}

func buildReport(from *source) *Report {
	vantages, connections := from.vantages, join.All(from.vantages, from.placed)
	// Both halves of the work wait mostly for memory, so a second core takes one.
	listed := make(chan []Connection, 1)
	go func() { listed <- listConnections(connections, vantages) }()
	b := builder{
		report: &Report{
			Schema: Schema, Captures: describeCaptures(from.inputs, vantages), Relations: []Relation{}, Paths: []Path{},
			Findings: []Finding{}, Exchanges: []Exchange{}, Evictions: []Eviction{}, Hosts: []Host{}, source: from,
		},
		job: evidence.NewJob(vantages, from.clocks()), halted: map[record.HostPair]bool{},
	}
	judgements := b.judge(connections)
	b.report.Connections = <-listed
	for _, j := range judgements {
		c := &b.report.Connections[j.index]
		c.Verdict, c.Cause, c.lost = j.verdict, j.cause, &j.lost
	}
	told := witnessed{}
	for i, v := range vantages {
		b.addVantage(v, func(f *check.Finding) bool { return told.admit(b.report, i, f) })
	}
	for _, f := range check.JudgeJob(b.job) {
		b.causes.Add(f)
	}
	for _, f := range b.causes.Findings() {
		b.report.Findings = append(b.report.Findings, findingOf(f))
	}
	b.report.describeSubnets()
	if from.placed != nil {
		from.describePlacement(b.report)
	}
	b.report.learnNames()
	b.report.NameHosts(from.opts.Names)
	return b.report
}

// judgement is what the checks say of the connection at an index.
type judgement struct {
	index   int
	verdict Verdict
	cause   string
	lost    []check.TimeLost
}

var verdicts = [...]Verdict{
	check.Healthy: VerdictHealthy, check.Degraded: VerdictDegraded, check.Unknown: VerdictUnknown, check.Stalled: VerdictStalled, check.Failed: VerdictFailed,
}

// judge groups the findings of all connections, and returns the judgements that have something to say.
func (b *builder) judge(connections iter.Seq2[int, join.Connection]) (judgements []judgement) {
	var views join.Views
	index := -1
	for id, c := range connections {
		index++
		views = c.Views()
		j := check.Judge(b.job, &views)
		if j.Verdict != check.Healthy || j.TimeLost != nil {
			judgements = append(judgements, judgement{index, verdicts[j.Verdict], j.Cause, j.TimeLost})
		}
		if j.Verdict >= check.Unknown && j.Findings != nil {
			b.halted[views.Setup.Pair(record.Client)], b.halted[views.Setup.Pair(record.Server)] = true, true
		}
		for _, f := range j.Findings {
			f.Connections = []int{id}
			b.causes.Add(f)
		}
	}
	return judgements
}

func (b *builder) addVantage(v *record.Snapshot, isNews func(*check.Finding) bool) {
	clocks := b.report.source.clocks()
	for _, f := range check.JudgeVantage(b.job, v, func(key record.HostPair) bool { return b.halted[key] }) {
		if isNews(f) {
			b.causes.Add(f)
		}
	}
	for i := range v.Exchanges {
		b.report.Exchanges = append(b.report.Exchanges, exchangeOf(&v.Topology, &v.Exchanges[i], clocks))
	}
	for _, e := range v.Evictions {
		b.report.Evictions = append(b.report.Evictions, Eviction(e))
	}
}

func exchangeOf(t *record.Topology, e *record.Exchange, clocks join.Clocks) Exchange {
	first := e.Request.First
	x := Exchange{
		Capture: first.Frame.Capture(), Frame: first.Frame.Number(), Time: timeOf(clocks.Time(first)),
		From: cmp.Or(evidence.Requester(t, &e.MADRequest), e.From).String(), To: evidence.Recipient(t, &e.MADRequest), Request: e.Class.String() + " " + evidence.Asked(&e.MADRequest),
		Attempts: e.Request.Count, ResponseFrame: e.Response.Frame.Number(), Outcome: evidence.Result(e),
		Failed: e.Failed() || !e.Response.Seen() && e.Request.Count > 1,
	}
	if e.Response.Seen() {
		x.Latency = max(0, e.Response.Since(e.Request.Last))
	}
	return x
}

func timeOf(ns int64) time.Time { return time.Unix(0, ns).UTC() }
