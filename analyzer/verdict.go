package analyzer

// Verdict is the state of a connection when the capture ends.
type Verdict string

// The verdicts, worst first.
const (
	VerdictFailed   Verdict = "failed"
	VerdictStalled  Verdict = "stalled"
	VerdictDegraded Verdict = "degraded"
	VerdictUnknown  Verdict = "unknown" // too little was captured to say, or the capture ends during retries
	VerdictHealthy  Verdict = "healthy"
)

// Rank orders verdicts: healthy is 0, and the worse, the higher.
func (v Verdict) Rank() int {
	switch v {
	case VerdictFailed:
		return 4
	case VerdictStalled:
		return 3
	case VerdictDegraded:
		return 2
	case VerdictUnknown:
		return 1
	}
	return 0
}

// Troubled reports whether the connection is failed, stalled or degraded.
func (v Verdict) Troubled() bool { return v.Rank() >= VerdictDegraded.Rank() }

// Verdict is the verdict on the whole report: the worst of its connections', and of the faults outside them.
// It is unknown if the capture ends during retries, or if most of it could not be judged.
func (r *Report) Verdict() Verdict {
	worst, judged := VerdictHealthy, len(r.Exchanges) > 0 && len(r.Connections) == 0
	worsen := func(v Verdict) {
		if v.Rank() > worst.Rank() {
			worst = v
		}
	}
	for i := range r.Connections {
		if c := &r.Connections[i]; c.Verdict != VerdictUnknown || c.Cause != "" {
			worsen(c.Verdict)
			judged = true
		}
	}
	for i := range r.Findings {
		switch f := &r.Findings[i]; {
		case len(f.Connections) > 0:
		case f.Severity == SeverityError:
			worsen(VerdictFailed)
		case f.Severity == SeverityWarning:
			worsen(VerdictDegraded)
		}
	}
	var all, unjudged uint64
	for i := range r.Captures {
		all, unjudged = all+r.Captures[i].RDMAPackets, unjudged+r.Captures[i].Unjudged
	}
	if !judged || 2*unjudged > all {
		worsen(VerdictUnknown)
	}
	return worst
}
