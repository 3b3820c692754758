package ladder

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

const (
	// spoolMemory is how much a spool holds before it takes a temporary file.
	spoolMemory = 4 << 20
	recordSize  = 48
	// maxNames bounds the names that are kept with their storage commands, which seldom repeat.
	maxNames = 1 << 16
	// cancelEvery is how many events are merged between two looks at the context.
	cancelEvery = 4096
)

var le = binary.LittleEndian

// spool takes events capture by capture and gives them back merged by time.
// Folding each capture apart would not do: each end's file supplies one direction.
type spool struct {
	buffer []byte
	file   *os.File
	size   int64
	runs   []run
	names  []string
	nameID map[string]uint32
	err    error
}

// run is the part of a spool that one capture filled.
type run struct {
	capture    int
	start, end int64
}

// add reports whether all is well. If not, merge returns the error.
func (s *spool) add(e *analyzer.Event) bool {
	if len(s.runs) == 0 || s.runs[len(s.runs)-1].capture != e.Capture {
		s.runs = append(s.runs, run{capture: e.Capture, start: s.size})
	}
	s.encode(e)
	s.size += recordSize
	s.runs[len(s.runs)-1].end = s.size
	if len(s.buffer) >= spoolMemory {
		s.spill()
	}
	return s.err == nil
}

func (s *spool) encode(e *analyzer.Event) {
	text := e.Name
	if len(s.names) >= maxNames {
		text, _ = SplitName(e)
	}
	name, known := s.nameID[text]
	if !known {
		if s.nameID == nil {
			s.nameID = map[string]uint32{}
		}
		name = uint32(len(s.names))
		s.names, s.nameID[text] = append(s.names, text), name
	}
	for _, v := range [...]uint64{e.Frame, uint64(e.Time.UnixNano()), uint64(e.Offset)} {
		s.buffer = le.AppendUint64(s.buffer, v)
	}
	for _, v := range [...]uint32{uint32(e.Connection), uint32(e.Size), e.Sequence, e.Length, name} {
		s.buffer = le.AppendUint32(s.buffer, v)
	}
	s.buffer = append(s.buffer, byte(e.Kind), byte(e.Marks), byte(one(e.FromClient)), byte(one(e.Echo)))
}

func (s *spool) decode(b []byte, capture int) analyzer.Event {
	return analyzer.Event{
		Capture: capture, Frame: le.Uint64(b), Time: time.Unix(0, int64(le.Uint64(b[8:]))).UTC(),
		Offset: int64(le.Uint64(b[16:])), Connection: int(le.Uint32(b[24:])), Size: int(le.Uint32(b[28:])),
		Sequence: le.Uint32(b[32:]), Length: le.Uint32(b[36:]), Name: s.names[le.Uint32(b[40:])],
		Kind: analyzer.EventKind(b[44]), Marks: analyzer.Marks(b[45]), FromClient: b[46] != 0, Echo: b[47] != 0,
	}
}

func (s *spool) spill() {
	if s.err == nil && s.file == nil {
		s.file, s.err = os.CreateTemp("", "ibdump-analyze-*.events")
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.buffer)
	}
	s.buffer = s.buffer[:0]
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// merge visits the events by time, and those of one capture in their own order.
func (s *spool) merge(ctx context.Context, visit func(*analyzer.Event) bool) error {
	queue := s.open()
	for n := 0; len(queue) > 0 && s.err == nil; n++ {
		if n%cancelEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		switch {
		case !visit(&queue[0].event):
			return nil
		case s.advance(queue[0]):
			heap.Fix(&queue, 0)
		default:
			heap.Pop(&queue)
		}
	}
	if s.err != nil {
		return fmt.Errorf("merging the captures in a temporary file (TMPDIR chooses its folder): %w", s.err)
	}
	return nil
}

func (s *spool) open() cursors {
	var stored io.ReaderAt = bytes.NewReader(s.buffer)
	if s.file != nil {
		s.spill()
		stored = s.file
	}
	var queue cursors
	for _, r := range s.runs {
		c := &cursor{in: bufio.NewReader(io.NewSectionReader(stored, r.start, r.end-r.start)), run: r}
		if s.err == nil && s.advance(c) {
			heap.Push(&queue, c)
		}
	}
	return queue
}

func (s *spool) advance(c *cursor) bool {
	if c.start == c.end {
		return false
	}
	if _, s.err = io.ReadFull(c.in, c.record[:]); s.err != nil {
		return false
	}
	c.start += recordSize
	c.event = s.decode(c.record[:], c.capture)
	return true
}

// cursor is what is left of a run, and the event at its head.
type cursor struct {
	run
	in     *bufio.Reader
	record [recordSize]byte
	event  analyzer.Event
}

// cursors is a heap with the earliest event on top.
type cursors []*cursor

func (q cursors) Len() int      { return len(q) }
func (q cursors) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *cursors) Push(c any)   { *q = append(*q, c.(*cursor)) }

func (q cursors) Less(i, j int) bool {
	order := q[i].event.Time.Compare(q[j].event.Time)
	return order < 0 || order == 0 && q[i].capture < q[j].capture
}

func (q *cursors) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
