// Package analyzer says why RDMA connections failed, stalled or crawled.
//
// [ReadFiles] analyses captures and returns a [Report]. [Open] does the same in
// the background, and an [Analyzer] takes frames from any other source. All
// logic runs on the packets' own times, so the same frames give the same
// findings however they arrive.
package analyzer

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/storage"
)

// Options adjusts the analysis. The zero value suits most uses.
type Options struct {
	// Name is what an [Analyzer]'s report calls its capture.
	Name string
	// IWARPPorts are TCP ports, beyond the well-known ones, on which a refused or unanswered SYN counts as RDMA.
	IWARPPorts []uint16
	// Relation overrides how several files relate: [RelationRotated], [RelationTap], [RelationEnds] or [RelationUnrelated].
	Relation RelationKind
	// Service names the storage protocol of connections that are not recognised: "nvme", "nfs", "smb" or "iser".
	Service string
	// MaxConnections bounds the finished connections that are remembered, and likewise the open ones. 0 means 250,000.
	MaxConnections int
	// Names, if set, names hosts, and wins over the names that the captures hold.
	Names Names
}

func (o *Options) tracking() track.Config {
	config := track.Config{IWARPPorts: o.IWARPPorts, Service: storage.Named(o.Service), MaxConnections: o.MaxConnections}
	if o.Names != nil {
		config.NodeName = o.Names.Name
	}
	return config
}

// Analyzer follows the frames of one capture. It is not safe for concurrent use.
type Analyzer struct {
	opts    Options
	dropped uint64
	tracker *track.Tracker
	decoder packet.Decoder
	packet  packet.Packet
	frames  uint64
	clock   steadyClock
}

// New returns an Analyzer that has seen nothing yet.
func New(opts Options) *Analyzer {
	config := opts.tracking()
	config.Trails = true
	return &Analyzer{opts: opts, tracker: track.New(config)}
}

// Add takes in the next frame, and does not keep its bytes. A frame whose Number is 0 is numbered by its position.
func (a *Analyzer) Add(frame capture.Frame) {
	if a.frames++; frame.Number == 0 {
		frame.Number = a.frames
	}
	a.decoder.Decode(&frame, &a.packet)
	a.clock.correct(&a.packet)
	a.tracker.Add(&a.packet)
}

// AddDrops notes that the source lost n more frames since the last call.
func (a *Analyzer) AddDrops(n uint64) {
	a.dropped += n
	a.tracker.AddDrops(n)
}

// Advance says that it is now, and that no frame has come. It lets a silent stall age.
func (a *Analyzer) Advance(now time.Time) { a.tracker.Advance(a.clock.advance(now.UnixNano())) }

// Report returns a snapshot. It takes time in proportion to the number of connections, and frames may follow it.
func (a *Analyzer) Report() *Report {
	in := input{name: a.opts.Name, info: capture.Info{Dropped: a.dropped}, steps: a.clock.steps}
	return buildReport(&source{opts: a.opts, inputs: []input{in}, vantages: []*record.Snapshot{a.tracker.Snapshot()}})
}
