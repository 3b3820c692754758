package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/rig"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/scenario"
)

// maxAttempts bounds how often a scenario is run to get what it is meant to show.
// The analyzer has no say in that.
const maxAttempts = 3

// recorder boots the guests when it needs them, and again after they have gone wrong.
type recorder struct {
	sources, guests string
	rig             *rig.Rig
}

// record saves one scenario in a folder, which it leaves alone if no attempt succeeds.
func (r *recorder) record(ctx context.Context, name, folder string) error {
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		s, err := scenario.Named(name)
		if err != nil {
			return err
		}
		if err := r.boot(ctx); err != nil {
			return err
		}
		recording, err := r.rig.Record(s)
		if err != nil || s.NeedsReboot {
			r.shutDown()
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil {
			if err = s.Verify(recording.Outcome); err == nil {
				return recording.Save(folder)
			}
		}
		fmt.Fprintf(os.Stderr, "%s, attempt %d: %v\n%s", name, attempt, err, recording.Outcome)
	}
	return fmt.Errorf("%w: %s did not go as declared in %d attempts", errWrong, name, maxAttempts)
}

func (r *recorder) boot(ctx context.Context) error {
	if r.rig != nil {
		return nil
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return errors.New("recording needs Linux on amd64; -judge works anywhere")
	}
	guests, err := filepath.Abs(r.guests)
	if err != nil {
		return err
	}
	if err := rig.Prepare(ctx, r.sources, guests, os.Stderr); err != nil {
		return err
	}
	r.rig, err = rig.Boot(ctx, guests)
	return err
}

func (r *recorder) shutDown() {
	if r.rig != nil {
		r.rig.Close()
		r.rig = nil
	}
}
