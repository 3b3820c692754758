package analyzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

const allFrames = math.MaxUint64

// part is one of the files of a vantage point, as it is to be read.
type part struct {
	capture int
	name    string
	// pipe is set for an input that is open already.
	pipe *capture.Reader
	// frames is the number of the last frame to read.
	frames uint64
	// oneCore is set if the other cores have files of their own to read.
	oneCore  bool
	opposite bool
	ahead    time.Duration
}

func (in *input) part(index int, frames uint64) part {
	return part{capture: index, name: in.name, frames: frames, opposite: in.opposite, ahead: in.ahead}
}

// run is some consecutive frames of one file, whose packets have the vantage point's time. All of it is borrowed.
type run struct {
	capture int
	frames  []capture.Frame
	packets []packet.Packet
	info    *capture.Info
}

// read hands over the file's frames until consume returns false.
func (p *part) read(ctx context.Context, clock *steadyClock, consume func(*run) bool) (err error) {
	reader := p.pipe
	if reader == nil {
		if reader, err = capture.Open(p.name); err != nil {
			return err
		}
	}
	feed := pump
	if p.oneCore {
		feed = drain
	}
	var r run
	// The last batch is empty, and is handed over for its info.
	err = feed(ctx, reader, func(b *batch) bool {
		n := len(b.Frames)
		for n > 0 && b.Frames[n-1].Number > p.frames {
			n--
		}
		r = run{capture: p.capture, frames: b.Frames[:n], packets: b.packets[:n], info: &b.info}
		clock.correctAll(r.packets, p.ahead)
		return consume(&r) && n == len(b.Frames)
	})
	if err != nil && !errors.Is(err, ctx.Err()) {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return err
}

// readVantage hands over the frames of a vantage point in order of time, until consume returns false.
func readVantage(ctx context.Context, parts []part, consume func(*run) bool) error {
	var errs [2]error
	direction := func(opposite bool, failure *error) iter.Seq[*run] {
		return func(yield func(*run) bool) {
			var clock steadyClock
			more := true
			for i := 0; i < len(parts) && more && ctx.Err() == nil; i++ {
				if parts[i].opposite == opposite {
					err := parts[i].read(ctx, &clock, func(r *run) bool { more = yield(r); return more })
					*failure = cmp.Or(*failure, err)
				}
			}
		}
	}
	if slices.ContainsFunc(parts, func(p part) bool { return p.opposite }) {
		interleave(direction(false, &errs[0]), direction(true, &errs[1]), consume)
	} else {
		direction(false, &errs[0])(consume)
	}
	return cmp.Or(errs[0], errs[1], ctx.Err())
}

// interleave merges the two directions of a tap by time.
func interleave(one, other iter.Seq[*run], consume func(*run) bool) {
	var sides [2]struct {
		next func() (*run, bool)
		rest run
	}
	for i, runs := range []iter.Seq[*run]{one, other} {
		next, stop := iter.Pull(runs)
		defer stop()
		sides[i].next = next
	}
	var head run
	for latest := int64(math.MinInt64); ; {
		due := [2]int64{math.MaxInt64, math.MaxInt64}
		for i := range sides {
			s := &sides[i]
			for len(s.rest.packets) == 0 {
				r, ok := s.next()
				if !ok {
					break
				}
				if s.rest = *r; len(r.packets) == 0 && !consume(r) {
					return
				}
			}
			if len(s.rest.packets) > 0 {
				due[i] = s.rest.packets[0].Time
			}
		}
		rest, until := &sides[0].rest, due[1]
		if due[1] < due[0] || len(rest.packets) == 0 {
			rest, until = &sides[1].rest, due[0]
		}
		n := 0
		for ; n < len(rest.packets) && rest.packets[n].Time <= until; n++ {
			// Only time orders the frames of two files, so no two may have the same.
			latest = max(rest.packets[n].Time, latest+1)
			rest.packets[n].Time = latest
		}
		head = run{rest.capture, rest.frames[:n], rest.packets[:n], rest.info}
		if rest.frames, rest.packets = rest.frames[n:], rest.packets[n:]; n == 0 || !consume(&head) {
			return
		}
	}
}
