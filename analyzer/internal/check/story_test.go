package check_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

type (
	qp     = dialogue.QP
	packet = dialogue.Packet
)

const (
	us, ms = time.Microsecond, time.Millisecond
	// ackTimeout and cmTimeout are the waits that a dialogue's REQ declares.
	ackTimeout = 68 * ms
	cmTimeout  = 4608 * ms
)

var (
	ethernet   = []dialogue.Fabric{dialogue.RoCEv2, dialogue.RoCEv2IPv6, dialogue.RoCEv1}
	routable   = []dialogue.Fabric{dialogue.RoCEv2, dialogue.RoCEv2IPv6}
	infiniBand = []dialogue.Fabric{dialogue.InfiniBand}
)

// story is a dialogue between a client and a server, and what its report must say.
type story struct {
	name string
	// on lists the fabrics that it is played on; nil means all.
	on   []dialogue.Fabric
	want outcome
	// unlike is a check that it resembles and must not trigger.
	unlike string
	// bothEnds gives the analyzer a capture from each of the two hosts.
	bothEnds bool
	play     func(d *stage, c, s *qp)
}

// outcome is the one finding that a story is about, and the verdict of its first connection.
// There must be no other warning or error.
type outcome struct {
	check             string
	severity          analyzer.Severity
	verdict           analyzer.Verdict
	confidence        analyzer.Confidence
	headline, symptom string
	candidate         string
	// present and absent are anywhere in the finding's text.
	present, absent string
	// host and port are those of the first suspect.
	host, port int
}

var (
	healthy = outcome{verdict: analyzer.VerdictHealthy}
	unknown = outcome{verdict: analyzer.VerdictUnknown}
	// quiet has no fault, and no connection to judge.
	quiet = outcome{}
)

func reports(severity analyzer.Severity, check string) outcome {
	return outcome{check: check, severity: severity}
}
func fails(check string) outcome    { return reports("error", check).is(analyzer.VerdictFailed) }
func stalls(check string) outcome   { return reports("error", check).is(analyzer.VerdictStalled) }
func degrades(check string) outcome { return reports("warning", check).is(analyzer.VerdictDegraded) }
func cutShort(check string) outcome { return reports("warning", check).is(analyzer.VerdictUnknown) }
func notes(check string) outcome    { return reports("note", check).is(analyzer.VerdictHealthy) }

func (o outcome) is(v analyzer.Verdict) outcome { o.verdict = v; return o }
func (o outcome) says(fragment string) outcome  { o.headline = fragment; return o }
func (o outcome) sees(symptom string) outcome   { o.symptom = symptom; return o }
func (o outcome) suspects(check string) outcome { o.candidate = check; return o }
func (o outcome) advises(text string) outcome   { o.present = text; return o }
func (o outcome) never(text string) outcome     { o.absent = text; return o }
func (o outcome) blames(host, port int) outcome { o.host, o.port = host, port; return o }
func (o outcome) likely() outcome               { o.confidence = analyzer.ConfidenceLikely; return o }
func (o outcome) certain() outcome              { o.confidence = analyzer.ConfidenceCertain; return o }

// stage is the wire that a story plays on.
type stage struct {
	*dialogue.Wire
	// sniffer is the host that captures. Without one, the capture shows every packet as it was sent.
	sniffer *dialogue.Host
	cited   []*packet
}

// cite marks a packet that the finding must have among its evidence.
func (d *stage) cite(p *packet) *packet {
	d.cited = append(d.cited, p)
	return p
}

// exhaust resends a request until the retries are used up, and lets the silence go on.
func (d *stage) exhaust(p *packet) {
	d.cite(d.Repeat(p, 7, ackTimeout))
	d.Wait(5 * time.Second)
}

// sibling returns one more connection between the two hosts.
func (d *stage) sibling() (c, s *qp) { return d.Pair(d.Host(1), d.Host(2)) }

func (s *story) fabrics() []dialogue.Fabric {
	if s.on == nil {
		return dialogue.Fabrics
	}
	return s.on
}

func (s *story) perform(fabric dialogue.Fabric) (*stage, []capture.Frame) {
	d := &stage{Wire: dialogue.New(fabric)}
	client, server := d.sibling()
	if s.play(d, client, server); d.sniffer != nil {
		return d, d.At(d.sniffer)
	}
	return d, d.Frames()
}

func feed(frames []capture.Frame) *analyzer.Analyzer {
	a := analyzer.New(analyzer.Options{})
	for _, f := range frames {
		a.Add(f)
	}
	return a
}

// analyze reports on frames as they stand when the dialogue ends.
func (d *stage) analyze(frames []capture.Frame) *analyzer.Report {
	a := feed(frames)
	a.Advance(d.Now())
	return a.Report()
}

// readFiles reports on captures by way of files.
func readFiles(t *testing.T, captures ...[]capture.Frame) *analyzer.Report {
	t.Helper()
	var names []string
	for _, frames := range captures {
		name := filepath.Join(t.TempDir(), "capture.pcap")
		if err := dialogue.SavePcap(name, frames); err != nil {
			t.Fatal(err)
		}
		names = append(names, name)
	}
	r, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// inFull is all that a report has to say.
func inFull(t *testing.T, r *analyzer.Report) string {
	t.Helper()
	parts := []any{r}
	for i := range r.Connections {
		parts = append(parts, r.Connections[i].Detail(), r.Connections[i].Retained())
	}
	text, err := json.Marshal(parts)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func allStories() []story {
	return slices.Concat(
		refusedSetupStories, slowSetupStories, managementStories, silenceStories, pathStories, readinessStories,
		refusalStories, sequenceStories, lossStories, slownessStories, captureStories, doubtfulStories,
		bothEndsStories, adapterStories, vantageStories, jobStories, commandStories, breachStories,
	)
}

func eachStory(t *testing.T, test func(*testing.T, *story, *stage, []capture.Frame)) {
	for _, s := range allStories() {
		for _, fabric := range s.fabrics() {
			t.Run(s.name+"/"+fabric.String(), func(t *testing.T) {
				d, frames := s.perform(fabric)
				test(t, &s, d, frames)
			})
		}
	}
}

func TestStories(t *testing.T) {
	eachStory(t, func(t *testing.T, s *story, d *stage, frames []capture.Frame) {
		r := d.analyze(frames)
		if s.bothEnds {
			r, d.cited = readFiles(t, d.At(d.Host(1)), d.At(d.Host(2))), nil
		}
		if wrong := s.judge(r, d.cited); len(wrong) > 0 {
			t.Errorf("want %s; got%s", strings.Join(wrong, ", "), summary(r))
		}
	})
}

// judge returns what the story wants and the report lacks.
func (s *story) judge(r *analyzer.Report, cited []*packet) (wrong []string) {
	expect := func(ok bool, format string, args ...any) {
		if !ok {
			wrong = append(wrong, fmt.Sprintf(format, args...))
		}
	}
	want := s.want
	for _, f := range r.Findings {
		expect(f.Check != s.unlike && (f.Check == want.check || f.Severity == analyzer.SeverityNote), "no %s", f.Check)
	}
	expect(want.verdict == "" || len(r.Connections) > 0 && r.Connections[0].Verdict == want.verdict, "the verdict %s", want.verdict)
	i := slices.IndexFunc(r.Findings, func(f analyzer.Finding) bool { return f.Check == want.check })
	if expect(i >= 0 || want.check == "", "%s", want.check); i < 0 {
		return wrong
	}
	f := r.Findings[i]
	expect(f.Severity == want.severity, "the severity %s", want.severity)
	expect(want.confidence == "" || f.Confidence == want.confidence, "the confidence %s", want.confidence)
	expect(strings.Contains(f.Headline, want.headline), "%q in the headline", want.headline)
	expect(strings.Contains(f.Symptom, want.symptom), "%q in the symptom", want.symptom)
	expect(want.candidate == "" || len(f.Candidates) > 0 && f.Candidates[0].Check == want.candidate, "%s as the first candidate", want.candidate)
	expect(f.Severity == analyzer.SeverityNote || len(f.Next)+len(f.Notes) > 0 && len(f.Evidence) > 0, "evidence and advice")
	expect(!strings.Contains(fmt.Sprint(f), "%!"), "text without formatting errors")
	expect(strings.Contains(fmt.Sprint(f), want.present), "%q in the text", want.present)
	expect(want.absent == "" || !strings.Contains(fmt.Sprint(f), want.absent), "no %q in the text", want.absent)
	expect(want.host == 0 || len(f.Suspects) > 0 && strings.HasSuffix(f.Suspects[0].Address, fmt.Sprint(want.host)) && f.Suspects[0].Port == want.port,
		"port %d of host %d as the suspect", want.port, want.host)
	for _, p := range cited {
		expect(slices.ContainsFunc(f.Evidence, func(e analyzer.Evidence) bool { return e.Frame == p.Frame }), "frame %d as evidence", p.Frame)
	}
	return wrong
}

func summary(r *analyzer.Report) string {
	var b strings.Builder
	for _, c := range r.Connections {
		fmt.Fprintf(&b, "\nconnection %d: %s", c.ID, c.Verdict)
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "\n%s %s (%s): %s; %s; %s", f.Severity, f.Check, f.Confidence, f.Headline, f.Symptom, f.WiresharkFilter)
	}
	return b.String()
}
