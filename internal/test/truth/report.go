package truth

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// report is the part of the JSON report that is judged.
type report struct {
	Connections []connection `json:"connections"`
	Findings    []finding    `json:"findings"`
}

type connection struct {
	Verdict string `json:"verdict"`
}

type finding struct {
	Check       string     `json:"check"`
	Severity    string     `json:"severity"`
	Confidence  string     `json:"confidence"`
	Symptom     string     `json:"symptom"`
	Connections []int      `json:"connections"`
	Evidence    []evidence `json:"evidence"`
	Suspects    []suspect  `json:"suspects"`
}

type suspect struct {
	Address string `json:"address"`
	Name    string `json:"name"`
	Port    *int   `json:"port"` // a switch has a port 0
}

// values returns what is known of the suspect.
func (s suspect) values() []string {
	values := []string{s.Address, s.Name}
	if s.Port != nil {
		values = append(values, strconv.Itoa(*s.Port))
	}
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}

type evidence struct {
	Frame int64 `json:"frame"`
}

func parseReport(data []byte) (report, error) {
	var r report
	if err := json.Unmarshal(data, &r); err != nil {
		return report{}, err
	}
	if r.Connections == nil || r.Findings == nil {
		return report{}, errors.New("connections and findings must be arrays")
	}
	for _, f := range r.Findings {
		if f.Check == "" || f.Severity == "" {
			return report{}, errors.New("a finding lacks its check or severity")
		}
	}
	for _, c := range r.Connections {
		if c.Verdict == "" {
			return report{}, errors.New("a connection lacks its verdict")
		}
	}
	return r, nil
}

// faults returns the warnings and errors about the traffic, worst first.
func (r report) faults() []finding {
	var faults []finding
	for _, f := range r.Findings {
		if f.Severity != "note" && !f.aboutCapture() {
			faults = append(faults, f)
		}
	}
	return faults
}

func (r report) count(verdicts string) int {
	n := 0
	for _, c := range r.Connections {
		if among(verdicts, c.Verdict) {
			n++
		}
	}
	return n
}

func (f finding) aboutCapture() bool {
	return strings.HasPrefix(f.Check, "capture-") || f.Check == "no-rdma-traffic"
}
