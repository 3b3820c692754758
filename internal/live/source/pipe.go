package source

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// pipeLag allows for tcpdump, which even with -U holds packets for a second, and for ssh.
const pipeLag = 2 * time.Second

// Pipe reads a capture that another program is writing.
type Pipe struct {
	// A read cannot be interrupted on every system, so a goroutine does it, and
	// lends out one chunk at a time.
	chunks   chan chunk
	returned chan struct{}
	closed   chan struct{}

	unread    []capture.Frame
	seen      capture.Info
	midRecord bool
}

type chunk struct {
	frames []capture.Frame
	info   capture.Info
	err    error
}

// NewPipe starts reading in, in any format that package capture knows.
func NewPipe(in io.Reader) *Pipe {
	p := &Pipe{chunks: make(chan chunk, 1), returned: make(chan struct{}, 1), closed: make(chan struct{})}
	go p.fill(in)
	return p
}

func (p *Pipe) fill(in io.Reader) {
	reader, err := capture.NewReader(in)
	if errors.Is(err, capture.ErrEmpty) {
		err = errors.New("the pipe closed before a capture began; see what the program that feeds it said")
	}
	if err != nil {
		p.chunks <- chunk{err: fmt.Errorf("standard input: %w", err)}
		return
	}
	var batch capture.Batch
	for {
		err := reader.ReadBatch(&batch)
		if err != nil && !errors.Is(err, io.EOF) {
			err = fmt.Errorf("standard input: %w", err)
		}
		p.chunks <- chunk{batch.Frames, reader.Info(), err}
		if err != nil {
			return
		}
		select {
		case <-p.returned:
		case <-p.closed:
			return
		}
	}
}

// Info implements [Source].
func (p *Pipe) Info() Info {
	return Info{Name: "standard input", Method: "a pipe", Patient: true, Lag: pipeLag}
}

// Read implements [Source].
func (p *Pipe) Read(b *Batch) error {
	if len(p.unread) == 0 {
		select {
		case c := <-p.chunks:
			p.accept(c, b)
			if c.err != nil {
				return c.err
			}
		case <-time.After(Wait):
			b.Idle = !p.midRecord
			return nil
		}
	}
	for ; len(p.unread) > 0 && !b.Full(); p.unread = p.unread[1:] {
		f := &p.unread[0]
		b.Add(f.Time, f.Link, f.Data, f.Length).Interface = f.Interface
	}
	if len(p.unread) == 0 {
		p.returned <- struct{}{}
	}
	return nil
}

func (p *Pipe) accept(c chunk, b *Batch) {
	b.Drop(0, c.info.Dropped-min(p.seen.Dropped, c.info.Dropped))
	for _, damage := range c.info.Damage[len(p.seen.Damage):] {
		b.Warnings = append(b.Warnings, damage.String())
	}
	p.unread, p.seen = c.frames, c.info
	if len(c.frames) > 0 {
		p.midRecord = endsMidRecord(c.info, &c.frames[len(c.frames)-1])
	}
}

// endsMidRecord recognises a writer that buffers, as tcpdump does without -U.
// Its silence says nothing about the wire. Only plain pcap shows this for sure.
func endsMidRecord(info capture.Info, last *capture.Frame) bool {
	return info.Format == "pcap" && info.Compression == "" && info.BytesRead > last.Offset+int64(len(last.Data))
}

// Close implements [Source]. It leaves the reader open.
func (p *Pipe) Close() error {
	close(p.closed)
	return nil
}
