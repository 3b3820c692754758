package analyzer

import "time"

// CommandStats is how long one kind of command took, from the first packet of its request to the last of its reply.
type CommandStats struct {
	// Protocol is "nvme", "nfs" and so on, and Name is the protocol's own.
	Protocol string        `json:"protocol"`
	Name     string        `json:"name"`
	Answered uint64        `json:"answered"`
	P50      time.Duration `json:"p50_ns"`
	P99      time.Duration `json:"p99_ns"`
	Max      time.Duration `json:"max_ns"`
}

func (r *Report) commandStats() []CommandStats { return []CommandStats{} }
