package analyzer

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// CommandStats sums up one kind of storage command. A command's time runs from the first packet of its request to the last of its reply.
type CommandStats struct {
	// Protocol is "nvme", "nfs", "smb" or "iser", and Name is the protocol's own.
	Protocol string `json:"protocol"`
	Name     string `json:"name"`
	Answered uint64 `json:"answered"`
	// Unanswered commands were open when the capture ended, however briefly, and Waiting ones are meant to be.
	// The replies to the Unknown ones may be among the packets that the capture lacks.
	Unanswered uint64 `json:"unanswered"`
	Waiting    uint64 `json:"waiting"`
	Unknown    uint64 `json:"unknown"`
	// Failed counts the answers that mean trouble, and Declined the everyday errors, such as a missing file.
	Failed   uint64 `json:"failed"`
	Declined uint64 `json:"declined"`
	// Bytes is what the commands that succeeded asked to read or write.
	Bytes uint64 `json:"bytes"`
	// QueueDepth is the most commands, of any kind, that were open at once on a connection that carried these.
	QueueDepth int `json:"queue_depth"`

	P50 time.Duration `json:"p50_ns"`
	P99 time.Duration `json:"p99_ns"`
	Max time.Duration `json:"max_ns"`
	// MaxCapture and MaxFrame locate the slowest command.
	MaxCapture int    `json:"max_capture"`
	MaxFrame   uint64 `json:"max_frame"`
	// Network, Server and Client divide the time of all the answered commands together.
	Network time.Duration `json:"network_ns"`
	Server  time.Duration `json:"server_ns"`
	Client  time.Duration `json:"client_ns"`
	// BeyondSelection is set if the figures include time outside the selected span: commands are summed for whole connections.
	BeyondSelection bool `json:"beyond_selection,omitempty"`
}

// Commands returns the figures of the storage commands on some of the report's connections, the most frequent first.
func (r *Report) Commands(connections []Connection) []CommandStats {
	sums := commandSums{}
	for i := range connections {
		c := &connections[i]
		if c.Service == "" && len(r.Captures) == 1 {
			continue
		}
		views := c.joined.Views()
		_, _, part := r.window.clip(c.Start.UnixNano(), c.End.UnixNano())
		for _, role := range record.Roles {
			if view := evidence.CommandView(&views, role); view.Connection != nil {
				sums.add(view.Sides[role].Commands, part < 1)
			}
		}
	}
	list := make([]CommandStats, 0, len(sums))
	for _, sum := range sums {
		sum.P50, sum.P99 = time.Duration(sum.times.Quantile(0.5)), time.Duration(sum.times.Quantile(0.99))
		list = append(list, sum.CommandStats)
	}
	slices.SortFunc(list, func(a, b CommandStats) int {
		return cmp.Or(cmp.Compare(b.Answered, a.Answered), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Name, b.Name))
	})
	return list
}

func (r *Report) commandStats() []CommandStats { return r.Commands(r.Connections) }

// commandSums goes by protocol and name, which several operations may share.
type commandSums map[[2]string]*commandSum

type commandSum struct {
	CommandStats
	times record.Histogram
}

func (sums commandSums) add(commands *record.Commands, beyondSelection bool) {
	p := commands.Protocol
	for i := range commands.Kinds {
		k := &commands.Kinds[i]
		key := [2]string{p.Traits().Key, p.Name(k.Op)}
		if sums[key] == nil {
			sums[key] = &commandSum{CommandStats: CommandStats{Protocol: key[0], Name: key[1]}}
		}
		sum := sums[key]
		sum.addKind(k)
		sum.QueueDepth, sum.BeyondSelection = max(sum.QueueDepth, commands.MostOpen), sum.BeyondSelection || beyondSelection
	}
	for i := range commands.Open {
		open := &commands.Open[i]
		if sum := sums[[2]string{p.Traits().Key, p.Name(open.Op)}]; open.Missed > 0 {
			sum.Unknown++
		} else {
			sum.Unanswered++
		}
	}
}

func (s *commandSum) addKind(k *record.CommandKind) {
	s.Answered, s.Waiting, s.Unknown = s.Answered+k.Answered, s.Waiting+k.Waiting, s.Unknown+k.Unknown
	s.Failed, s.Declined, s.Bytes = s.Failed+k.Failed, s.Declined+k.Declined, s.Bytes+k.Bytes
	s.Network, s.Server, s.Client = s.Network+k.Split.Network, s.Server+k.Split.Server+k.Split.ServerNotReady, s.Client+k.Split.Client+k.Split.ClientNotReady
	s.times.Merge(&k.Times)
	if frame := k.Slowest.Sent.Frame; frame != 0 && (s.MaxFrame == 0 || k.Slowest.Took() > s.Max) {
		s.Max, s.MaxCapture, s.MaxFrame = k.Slowest.Took(), frame.Capture(), frame.Number()
	}
}
