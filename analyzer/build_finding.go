package analyzer

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var severities = [...]Severity{check.Note: SeverityNote, check.Warning: SeverityWarning, check.Error: SeverityError}

// maxEvidence bounds the frames that one finding cites.
const maxEvidence = 16

func findingOf(from *check.Finding) Finding {
	f := Finding{
		Check: from.Check.Name, Severity: severities[from.Severity], Confidence: ConfidenceCertain,
		Headline: words.Safe(from.Headline), Connections: append([]int{}, from.Connections...),
		Hosts: []string{}, Suspects: []Suspect{}, Symptom: from.Symptom.Sentence, Status: from.Symptom.Status.Name(),
		Occurrences: from.Occurrences, Cost: from.Cost,
		Notes: safeLines(from.Notes), Next: safeLines(from.Next), Evidence: []Evidence{}, Candidates: []Candidate{},
	}
	for _, host := range []packet.Addr{from.Location.From, from.Location.To} {
		if !host.IsZero() {
			f.Hosts = append(f.Hosts, host.String())
		}
	}
	for _, s := range from.Suspects {
		suspect := Suspect{Name: words.Safe(s.Name), Port: s.Port}
		if !s.Address.IsZero() {
			suspect.Address = s.Address.String()
		}
		f.Suspects = append(f.Suspects, suspect)
	}
	if from.Likely {
		f.Confidence = ConfidenceLikely
	}
	for _, e := range from.Evidence[:min(len(from.Evidence), maxEvidence)] {
		f.Evidence = append(f.Evidence, Evidence{e.Frame.Capture(), e.Frame.Number(), e.Packet, words.Safe(e.Label)})
	}
	for _, c := range from.Candidates {
		f.Candidates = append(f.Candidates, Candidate{c.Check, c.Cause, c.Why})
	}
	if len(f.Evidence) > 0 {
		f.Time, f.WiresharkFilter = timeOf(from.Time), f.Filter(f.Evidence[0].Capture)
	}
	return f
}

func safeLines(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = words.Safe(line)
	}
	return safe
}
