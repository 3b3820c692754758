// Package synthetic derives the captures that Soft-RoCE cannot produce: native
// InfiniBand, credits, PFC, CNPs and more. They follow the protocol as the
// layers packages encode it, and no real stack confirms them.
package synthetic

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// Folder holds the synthetic captures, inside the folder of the recordings.
const Folder = "synthetic"

// Capture is a synthetic capture. Its answer's Case is its file name.
type Capture struct {
	Answer truth.Row
	File   []byte
}

type recipe struct {
	name string
	// from names the scenario whose packets derive gets, and may change. It is empty if none is needed.
	from   string
	derive func([]packet) []frame

	severity, checks       string
	connections, unhealthy int
}

const silent = "return-path-blocked"

var recipes = []recipe{
	{"ib-grh-one-side", silent, grhFromClientOnly, "error", "grh-mismatch", 1, 1},
	{"ib-no-grh-silent", silent, grhNowhere, "error", "no-response", 1, 1},
	{"ib-ok-grh-both-sides", "ok-write", grhEverywhere, "", truth.Silence, 1, 0},
	{"ib-life-time-zero", "ok-send", lifeTimeZero, "note", "risky-parameters", 1, 0},
	{"ib-sweep-unanswered", "", sweep(nil), "error|warning", "mad-unanswered", 0, 0},
	{"ib-ok-sweep", "", sweep(node(3, mad.NodeAdapter, 1)), "", truth.Silence, 0, 0},
	{"ib-no-path-record", "", noPathRecord, "error|warning", "mad-error", 0, 0},
	{"pkey-differs-from-req", silent, otherPartition, "error", "pkey-mismatch", 1, 1},
	{"roce-v1-data-after-v2-handshake", silent, roceV1AfterHandshake, "error", "wrong-gid", truth.NotJudged, truth.NotJudged},
	{"credit-stall", "ok-idle", creditStall, "warning", "credit-stall", 1, 1},
	{"ok-idle-with-credits", "ok-idle", withCredits(8), "", truth.Silence, 1, 0},
	{"ok-writes-need-no-credits", "ok-write", withCredits(0), "", truth.Silence, 1, 0},
	{"pfc-storm", "ok-write", pauseStorm, "warning", "pfc-pause", 1, 1},
	{"cnps", "ok-congestion-marks", withCNPs, "note", "congestion", 1, 0},
	{"ok-adaptive-routing", "ok-write", adaptiveRouting, "", truth.Silence, 1, 0},
	{"ok-lockstep", "ok-idle", lockstep(noDeadQP), "", truth.Silence, lockstepWidth, 0},
	{"lockstep-one-dead", "ok-idle", lockstep(77), "error", "no-response", lockstepWidth, 1},
	{"read-depth-exceeded", "ok-read", readDepthExceeded, "error", "read-depth-exceeded", 1, 1},
	{"nvme-refusal", "cm-nvme-wrong-port", nvmeRefusal, "error", "connect-rejected", 1, 1},
	{"nvme-command-hangs", "ok-nvme", nvmeHang, "error|warning", "command-unanswered", 2, 1},
}

// Derive makes every synthetic capture from a folder of recordings.
func Derive(corpus string) ([]Capture, error) {
	var captures []Capture
	for _, r := range recipes {
		file, err := r.make(corpus)
		if err != nil {
			return nil, fmt.Errorf("deriving %s: %w", r.name, err)
		}
		captures = append(captures, Capture{File: file, Answer: truth.Row{
			Case: r.name + ".pcap", View: truth.File,
			Severity: r.severity, Checks: r.checks, Connections: r.connections, Unhealthy: r.unhealthy,
		}})
	}
	return captures, nil
}

func (r recipe) make(corpus string) ([]byte, error) {
	if r.from == "" {
		return serialize(r.derive(nil))
	}
	packets, err := load(corpus, r.from)
	if err != nil {
		return nil, err
	}
	if len(packets) == 0 {
		return nil, fmt.Errorf("%s has no RoCE packets", r.from)
	}
	return serialize(r.derive(packets))
}
