// Package analyzer says why RDMA connections failed, stalled or crawled.
package analyzer

// This file only fixes the signatures; the implementation replaces it.

import (
	"context"
	"errors"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

type source struct{}
type joined struct{}

func frameFilter([]uint64) string { return "" }

// Options adjusts the analysis. The zero value suits most uses.
type Options struct {
	// Name is what an [Analyzer]'s report calls its capture.
	Name string
	// IWARPPorts are TCP ports, beyond the well-known ones, on which a refused or unanswered SYN counts as RDMA.
	IWARPPorts []uint16
	// Relation overrides how several files relate: RelationRotated, RelationEnds or RelationUnrelated.
	Relation RelationKind
	// MaxConnections bounds the connections that are remembered; 0 means 250,000.
	MaxConnections int
}

// Analyzer follows the frames of one capture. One goroutine owns it.
type Analyzer struct{}

func New(Options) *Analyzer         { return &Analyzer{} }
func (*Analyzer) Add(capture.Frame) {}
func (*Analyzer) AddDrops(n uint64) {}
func (*Analyzer) Advance(time.Time) {}
func (*Analyzer) Report() *Report   { return &Report{} }

// Files is the analysis of some files, which runs in the background. Its methods may be called from any goroutine.
type Files struct{}

// Progress says how far reading has come. Total is 0 if unknown, as on a pipe.
type Progress struct {
	Bytes, Total int64
	Packets      uint64
}

// Open starts reading the named captures; "-" is standard input. It fails at once if one is missing, empty or no capture.
// Cancelling ctx stops the reading, and leaves a partial report.
func Open(ctx context.Context, names []string, opts Options) (*Files, error) { return &Files{}, nil }
func (*Files) Done() <-chan struct{}                                         { return nil }
func (*Files) Err() error                                                    { return nil }
func (*Files) Progress() Progress                                            { return Progress{} }

// Report is a snapshot at any time, and the final result once Done is closed.
func (*Files) Report() *Report { return &Report{} }

// ReadFiles is Open, waiting for Done, then Report.
func ReadFiles(ctx context.Context, names []string, opts Options) (*Report, error) {
	return &Report{}, nil
}

// Selection narrows a report. Values of one field are alternatives; all fields must match.
type Selection struct {
	Hosts        []string // as ParseHost returns them
	QPs          []uint32
	Ports        []uint16
	Connections  []int
	Since, Until time.Time
}

// ParseHost turns an IP address, a GID or a LID ("7", "0x7", "LID 7") into the form that Endpoint.Address has.
func ParseHost(string) (string, error) { return "", nil }

// Select keeps the matching connections, with their IDs, and their findings.
func (r *Report) Select(Selection) *Report { return r }

// Connection returns the connection with that ID, or nil.
func (r *Report) Connection(id int) *Connection { return nil }

func (c *Connection) Detail() Detail { return Detail{} }

// Retained returns, in order, the few packets that the analysis kept: handshake, trouble and the latest.
func (c *Connection) Retained() []Event { return nil }

// ErrNoReplay is returned by Replay for a pipe or a live capture.
var ErrNoReplay = errors.New("the capture cannot be read again")

// Replay reads the files again at full speed and calls visit, file by file and in frame order, for every frame, up to the
// number that the report counted. The event's Connection is 0 for a frame of none of the report's connections. Both
// arguments are borrowed. It stops without error when visit returns false. With ids, it visits only the
// frames of those connections, and stops after their last.
func (r *Report) Replay(ctx context.Context, ids []int, visit func(*Event, *capture.Frame) bool) error {
	return ErrNoReplay
}

// Checks returns the name of every check.
func Checks() []string { return nil }
