package analyzer

import "time"

// Severity says how bad a finding is.
type Severity string

// The severities, worst first.
const (
	SeverityError   Severity = "error"   // it failed, or is still stuck when the capture ends
	SeverityWarning Severity = "warning" // it got through at a cost, or was being retried when the capture ended
	SeverityNote    Severity = "note"    // worth knowing; the verdict stays healthy
)

// Rank orders severities: the worse, the higher. What is no severity has rank 0.
func (s Severity) Rank() int {
	switch s {
	case SeverityError:
		return 3
	case SeverityWarning:
		return 2
	case SeverityNote:
		return 1
	}
	return 0
}

// Confidence says how far the packets support a finding's headline.
type Confidence string

// The degrees of confidence.
const (
	ConfidenceCertain Confidence = "certain" // the packets show it
	ConfidenceLikely  Confidence = "likely"  // they point to it; the candidates or notes say what else would fit
)

// Finding is one cause, with every connection that it touched.
type Finding struct {
	// Check is one of [Checks]. Unlike the prose, these names never change.
	Check      string     `json:"check"`
	Severity   Severity   `json:"severity"`
	Confidence Confidence `json:"confidence"`
	// Headline says what was seen, and stands alone.
	Headline string `json:"headline"`
	// Connections are IDs. The evidence is from the first, which was the first to fail or else lost most time.
	Connections []int `json:"connections"`
	// Hosts are the two between which it first happened, the sender first. It is empty for a flaw of the capture.
	Hosts []string `json:"hosts"`
	// Suspects is where to look, likeliest first. It is empty if the packets point at nobody.
	Suspects []Suspect `json:"suspects"`
	// Time is when the trouble began.
	Time time.Time `json:"time,omitzero"`
	// Symptom is the IBV_WC_* status or RDMA_CM_EVENT_* that the application got,
	// or will get if this goes on. It is a whole clause: "the sender saw ...".
	Symptom string `json:"symptom"`
	// Status is the code in the symptom, as in "IBV_WC_RETRY_EXC_ERR", or "".
	Status   string     `json:"status"`
	Evidence []Evidence `json:"evidence"`
	// Occurrences counts how often it happened. Evidence shows only the first or worst.
	Occurrences int `json:"occurrences"`
	// Cost is the time lost. What several connections lost at once counts once.
	Cost  time.Duration `json:"cost_ns"`
	Notes []string      `json:"notes"`
	// Candidates are causes that the capture cannot tell apart, likeliest first.
	Candidates []Candidate `json:"candidates"`
	// Next lists what to do, the deciding step first.
	Next []string `json:"next"`
	// WiresharkFilter selects the evidence in the capture of the first piece of
	// evidence; see [Finding.Filter] for the others.
	WiresharkFilter string `json:"wireshark_filter"`
}

// Suspect is a host, a switch or a port, with what is known of it.
type Suspect struct {
	Address string `json:"address,omitempty"`
	Name    string `json:"name,omitempty"`
	Port    int    `json:"port,omitempty"`
}

// Evidence is a frame that a finding rests on.
type Evidence struct {
	// Capture is an index into [Report.Captures].
	Capture int    `json:"capture"`
	Frame   uint64 `json:"frame"`
	// Packet says what the frame is, as in "SEND Only, PSN 0x5e21a7".
	Packet string `json:"packet"`
	// Label says why it matters.
	Label string `json:"label"`
}

// Candidate is a possible cause.
type Candidate struct {
	// Check is the check that would name it given proof, if there is one.
	Check string `json:"check,omitempty"`
	Cause string `json:"cause"`
	// Why is what speaks for or against it in this capture.
	Why string `json:"why"`
}

// Filter returns the Wireshark display filter for the finding's evidence in
// one capture, or "" if there is none in it.
func (f *Finding) Filter(capture int) string {
	var frames []uint64
	for _, e := range f.Evidence {
		if e.Capture == capture {
			frames = append(frames, e.Frame)
		}
	}
	return frameFilter(frames)
}
