package live

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

const (
	// maxBatches may wait for the analysis: up to 32 MiB of frames. They are
	// allocated only as needed.
	maxBatches = 128
	// patience is how long a full queue is waited for, while the source's own
	// ring takes up the slack. After that frames are discarded, and so counted.
	patience = 5 * time.Millisecond
	// holdUp is how long a patient source may be kept waiting without a warning.
	holdUp = time.Second
	// lossInterval spaces the warnings about loss.
	lossInterval = 10 * time.Second
	// quietMargin keeps the clock behind frames that are still on their way.
	quietMargin = 2 * source.Wait
)

// parcel is a batch on its way to the analysis.
type parcel struct {
	source.Batch
	// quietUntil, unless zero, is a time on the frames' clock up to which no other frame came.
	quietUntil time.Time
}

// intake keeps reading the source, however slow the rest is.
type intake struct {
	source     source.Source
	info       source.Info
	limit      uint64
	snapLength int
	out        *outbox
	// writing is set while the consumer is in a call to the disk.
	writing atomic.Bool

	full, free chan *parcel
	allocated  int
	discarding bool
	// The latest frame had the time lastFrame, and was read at lastRead.
	lastFrame, lastRead time.Time
	lossTold            Stats
	lossToldAt          time.Time

	mu    sync.Mutex
	stats Stats
}

func newIntake(src source.Source, cfg Config, out *outbox) *intake {
	return &intake{
		source: src, info: src.Info(), limit: cfg.Count, snapLength: cfg.SnapLength, out: out,
		full: make(chan *parcel, maxBatches), free: make(chan *parcel, maxBatches),
	}
}

// run fills in.full until the source ends, the limit is reached or ctx is done.
func (in *intake) run(ctx context.Context) error {
	p := in.spare()
	defer func() {
		in.send(p)
		close(in.full)
	}()
	for ctx.Err() == nil {
		err := in.read(p)
		if left := in.limit - in.snapshot().Packets; in.limit > 0 && uint64(len(p.Frames)) >= left {
			dropped := p.Dropped()
			p.Cut(int(left))
			in.uncount(Stats{Dropped: dropped - p.Dropped()})
			return nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// While the analysis is busy, frames gather, so that the queue holds full batches.
		if p.Full() || len(in.full) == 0 {
			p = in.exchange(ctx, p)
		}
		in.tellLoss()
	}
	return nil
}

func (in *intake) read(p *parcel) error {
	frames, dropped, overruns, warnings := len(p.Frames), p.Dropped(), p.Overruns, len(p.Warnings)
	p.Idle = false
	err := in.source.Read(&p.Batch)
	if len(p.Frames) > frames {
		in.lastFrame, in.lastRead, p.quietUntil = p.Frames[len(p.Frames)-1].Time, time.Now(), time.Time{}
	} else if quiet := time.Since(in.lastRead) - in.info.Lag - quietMargin; p.Idle && !in.lastRead.IsZero() && quiet > 0 {
		// The frames' clock may be an adapter's or another host's, so only its pace is assumed.
		p.quietUntil = in.lastFrame.Add(quiet)
	}
	for _, warning := range p.Warnings[warnings:] {
		in.out.warn(warning)
	}
	p.Warnings = p.Warnings[:min(len(p.Warnings), maxWarnings)]
	in.count(Stats{Dropped: p.Dropped() - dropped, Overruns: p.Overruns - overruns})
	return err
}

// exchange sends the parcel and returns an empty one, or else discards its frames.
func (in *intake) exchange(ctx context.Context, p *parcel) *parcel {
	next := in.spare()
	if next == nil && (in.info.Patient || !in.discarding) {
		next = in.awaitSpare(ctx)
	}
	if in.discarding = next == nil; !in.discarding {
		in.send(p)
		return next
	}
	if ctx.Err() == nil {
		in.count(Stats{Discarded: uint64(len(p.Frames))})
		p.Discard()
	}
	return p
}

func (in *intake) spare() *parcel {
	select {
	case p := <-in.free:
		return p
	default:
	}
	if in.allocated == maxBatches {
		return nil
	}
	in.allocated++
	return &parcel{Batch: source.Batch{SnapLength: in.snapLength}}
}

func (in *intake) awaitSpare(ctx context.Context) *parcel {
	timeout := time.After(patience)
	if in.info.Patient {
		timeout = time.After(holdUp)
	}
	for {
		select {
		case p := <-in.free:
			return p
		case <-ctx.Done():
			return nil
		case <-timeout:
			if !in.info.Patient {
				return nil
			}
			in.out.warn(in.culprit() + " is holding up the pipe, so the program that feeds it may be dropping packets")
		}
	}
}

func (in *intake) culprit() string {
	if in.writing.Load() {
		return "the disk"
	}
	return "the analysis"
}

func (in *intake) send(p *parcel) {
	in.count(Stats{Packets: uint64(len(p.Frames))})
	in.full <- p
}

// recycle is called by the consumer with each parcel that it is done with.
func (in *intake) recycle(p *parcel) {
	p.Reset()
	p.quietUntil = time.Time{}
	in.free <- p
}

func (in *intake) count(more Stats) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stats.Packets += more.Packets
	in.stats.Dropped += more.Dropped
	in.stats.Discarded += more.Discarded
	in.stats.Overruns += more.Overruns
}

// uncount takes back frames and drops that came after the end.
func (in *intake) uncount(late Stats) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stats.Packets -= late.Packets
	in.stats.Dropped -= late.Dropped
}

func (in *intake) snapshot() Stats {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.stats
}

func (in *intake) tellLoss() {
	loss := in.snapshot()
	loss.Packets = 0
	if loss == in.lossTold || time.Since(in.lossToldAt) < lossInterval {
		return
	}
	message := "so far: " + loss.Losses()
	if in.discarding {
		message += "; now waiting for " + in.culprit()
	}
	in.out.warn(message)
	in.lossTold, in.lossToldAt = loss, time.Now()
}
