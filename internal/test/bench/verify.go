package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
)

// report is the part of the JSON report that shows the work was done.
type report struct {
	Captures    []struct{ Packets int }
	Connections []struct{ Verdict string }
}

// verify tells whether the report on an input is right, and notes why if not.
func (b *bench) verify(ctx context.Context, name string, in input) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	args := b.report(append([]string{"--format", "json"}, in.files...)...).args
	out, err := output(exec.CommandContext(ctx, args[0], args[1:]...), args)
	var r report
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	if err == nil {
		err = r.check(in)
	}
	if err != nil {
		b.wrong = append(b.wrong, fmt.Errorf("%s, %d packets: %w", name, in.packets, err))
	}
	return err == nil
}

func (r report) check(in input) error {
	if len(r.Captures) != len(in.files) {
		return fmt.Errorf("the report has %d captures for %d files", len(r.Captures), len(in.files))
	}
	for _, c := range r.Captures {
		if c.Packets != in.packets {
			return fmt.Errorf("the report counts %d packets", c.Packets)
		}
	}
	unhealthy, faulty := 0, 0
	for _, c := range r.Connections {
		if c.Verdict != "healthy" {
			unhealthy++
			if c.Verdict != "unknown" {
				faulty++
			}
		}
	}
	switch {
	case in.outcome == synth.Healthy && len(r.Connections) == 0:
		return errors.New("the report has no connections")
	case in.outcome == synth.Healthy && unhealthy > 0:
		return fmt.Errorf("%d of %d connections are not called healthy", unhealthy, len(r.Connections))
	case in.outcome == synth.Faulty && faulty == 0:
		return errors.New("the report misses the fault")
	case in.outcome == synth.NoRDMA && len(r.Connections) > 0:
		return fmt.Errorf("the report has %d connections in traffic without RDMA", len(r.Connections))
	}
	return nil
}
