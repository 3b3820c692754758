package analyzer

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// batch is a stretch of a capture on its way from the reading goroutine to the tracking one.
type batch struct {
	capture.Batch
	// packets is empty until the frames are decoded.
	packets []packet.Packet
	info    capture.Info
	err     error
}

func (b *batch) decode(d *packet.Decoder) {
	if cap(b.packets) < len(b.Frames) {
		b.packets = make([]packet.Packet, len(b.Frames), len(b.Frames)+len(b.Frames)/4)
	}
	b.packets = b.packets[:len(b.Frames)]
	d.DecodeAll(b.Frames, b.packets)
}

// batchesInFlight lets the reader run far enough ahead to cover the time that waking it takes.
const batchesInFlight = 6

// spareBatches saves each of many files the making of its own.
var spareBatches = sync.Pool{New: func() any { return new(batch) }}

// pump reads a capture to its end and closes it. It hands each batch, decoded and
// in order, to consume on the calling goroutine, the last with no frames and the
// reader's final info. It stops early if ctx ends or consume returns false.
//
// A second goroutine reads, and decodes too unless the caller is waiting for
// work. Decoding has no state, so who does it changes only the speed.
func pump(ctx context.Context, r *capture.Reader, consume func(*batch) bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	free, full := make(chan *batch, batchesInFlight), make(chan *batch, batchesInFlight)
	for range batchesInFlight {
		free <- spareBatches.Get().(*batch) //nolint:forcetypeassert // The pool holds nothing else.
	}
	go fill(ctx, r, free, full)

	var decoder packet.Decoder
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case b := <-full:
			if len(b.packets) == 0 {
				b.decode(&decoder)
			}
			if !consume(b) {
				return nil
			}
			if errors.Is(b.err, io.EOF) {
				// The reader has ended, and all other batches are back.
				for spareBatches.Put(b); len(free) > 0; {
					spareBatches.Put(<-free)
				}
				return nil
			}
			if b.err != nil {
				return b.err
			}
			free <- b
		}
	}
	return ctx.Err()
}

func fill(ctx context.Context, r *capture.Reader, free <-chan *batch, full chan<- *batch) {
	defer r.Close()
	var decoder packet.Decoder
	for {
		select {
		case <-ctx.Done():
			return
		case b := <-free:
			err := r.ReadBatch(&b.Batch)
			b.err, b.info, b.packets = err, r.Info(), b.packets[:0]
			if len(full) > 0 {
				b.decode(&decoder)
			}
			if full <- b; err != nil {
				return
			}
		}
	}
}
