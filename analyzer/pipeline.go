package analyzer

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// batch is a stretch of a capture on its way from reading to tracking.
type batch struct {
	capture.Batch
	packets []packet.Packet
	info    capture.Info
	// err is io.EOF for the last batch, which has no frames and the reader's final info.
	err error

	decoded sync.WaitGroup
	// home is where a reading goroutine waits for the batch to come back.
	home chan *batch
}

// spareBatches saves each of many files the making of its own.
var spareBatches = sync.Pool{New: func() any { return new(batch) }}

func spareBatch() *batch { return spareBatches.Get().(*batch) } //nolint:forcetypeassert // The pool holds nothing else.

func (b *batch) read(r *capture.Reader) {
	b.err = r.ReadBatch(&b.Batch)
	b.info = r.Info()
}

func (b *batch) decode(d *packet.Decoder) {
	if cap(b.packets) < len(b.Frames) {
		b.packets = make([]packet.Packet, len(b.Frames), len(b.Frames)+len(b.Frames)/4)
	}
	b.packets = b.packets[:len(b.Frames)]
	d.DecodeAll(b.Frames, b.packets)
}

// failure returns what kept the capture from being read further, unless that was its end.
func (b *batch) failure() error {
	if errors.Is(b.err, io.EOF) {
		return nil
	}
	return b.err
}

// drain reads a capture to its end and closes it. It hands each batch, decoded
// and in order, to consume. It stops early if ctx ends or consume returns false.
func drain(ctx context.Context, r *capture.Reader, consume func(*batch) bool) error {
	defer r.Close()
	b := spareBatch()
	defer spareBatches.Put(b)
	var decoder packet.Decoder
	for ctx.Err() == nil {
		b.read(r)
		if b.decode(&decoder); !consume(b) {
			return nil
		}
		if b.err != nil {
			return b.failure()
		}
	}
	return ctx.Err()
}

const (
	// Two readers keep tracking busy: one decodes while the other reads or unpacks.
	readers = 2
	// batchesEach lets a reader run far enough ahead to cover the time that waking it takes.
	batchesEach = 3
)

// pump is drain with the reading and decoding on other goroutines, so it does not wait for a silent
// pipe when ctx ends. Each decodes the bytes that it read itself, which are in its own core's cache:
// on a host with several dies, fetching them from another core costs more than reading them did.
func pump(ctx context.Context, r *capture.Reader, consume func(*batch) bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer r.Close()
	q := &queue{reader: r, inOrder: make(chan *batch, readers*batchesEach)}
	for range readers {
		go q.fill(ctx)
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case b := <-q.inOrder:
			if b.decoded.Wait(); !consume(b) {
				return nil
			}
			if b.err != nil {
				return b.failure()
			}
			b.home <- b
		}
	}
	return ctx.Err()
}

// queue holds the batches that have been read. Some may still be being decoded.
type queue struct {
	turn    sync.Mutex
	reader  *capture.Reader
	inOrder chan *batch
}

func (q *queue) fill(ctx context.Context) {
	var decoder packet.Decoder
	home := make(chan *batch, batchesEach)
	for range batchesEach {
		home <- spareBatch()
	}
	for {
		select {
		case <-ctx.Done():
			for len(home) > 0 {
				spareBatches.Put(<-home)
			}
			return
		case b := <-home:
			b.home = home
			b.decoded.Add(1)
			q.turn.Lock()
			b.read(q.reader)
			q.inOrder <- b
			q.turn.Unlock()
			b.decode(&decoder)
			b.decoded.Done()
		}
	}
}
