package live

import (
	"cmp"
	"context"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

// Forward saves frames without analysing them, for a reader that is waiting for
// each. It runs until ctx is done or something fails, and closes both ends.
func Forward(ctx context.Context, src source.Source, rec *recorder.Recorder, snapLength int) (Stats, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	in := newIntake(src, Config{SnapLength: snapLength}, &outbox{updates: make(chan Update, maxUpdates)})
	sourceErr := make(chan error, 1)
	go func() { sourceErr <- cmp.Or(in.run(ctx), src.Close()) }()
	var err error
	for p := range in.full {
		if err == nil {
			if err = forward(p, rec); err != nil {
				stop()
			}
		}
		in.recycle(p)
	}
	err = cmp.Or(<-sourceErr, err, rec.Close())
	return in.snapshot(), err
}

func forward(p *parcel, rec *recorder.Recorder) error {
	for frames, drop := range p.Runs() {
		for i := range frames {
			if err := rec.Write(&frames[i]); err != nil {
				return err
			}
		}
		rec.AddDrops(drop.Interface, drop.Count)
	}
	return rec.Flush()
}
