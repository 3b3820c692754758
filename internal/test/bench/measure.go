package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"
)

// Both filters pick out NAKs, the least that a search for faults must do.
const (
	tcpdumpFilter = "udp[8]==0x11 and udp[20]>=0x60"
	tsharkFilter  = "infiniband.aeth.syndrome >= 0x60"
)

const growthFactor = 10

type bench struct {
	options
	log io.Writer

	speeds  []speed
	growths []growth
	// wrong holds the reports that were wrong, which stops no measuring.
	wrong []error
}

type speed struct {
	workload
	input
	// text is the text report's, where ours is another command's.
	ours, text, tcpdump usage
	tshark              tsharkResult
	verified            bool
}

type tsharkResult struct {
	perSecond float64 // 0 if not measured
	peak      int64
}

type growth struct {
	name, through string
	packets       int
	before, after usage
}

func (b *bench) measure(ctx context.Context, w workload) error {
	packets, err := b.size(w, 1)
	if err != nil {
		return err
	}
	if err := b.measureSpeed(ctx, w, packets); err != nil || b.growth == 0 || w.file != "" {
		return err
	}
	if packets, err = b.size(w, b.growth); err != nil {
		return err
	}
	before, err := b.measureSize(ctx, w, packets)
	if err != nil {
		return err
	}
	after, err := b.measureSize(ctx, w, packets*growthFactor)
	for i := range after {
		b.growths = append(b.growths, growth{w.name, []string{"file", "pipe"}[i], packets, before[i], after[i]})
	}
	return err
}

func (b *bench) report(files ...string) command {
	return command{args: append([]string{b.binary, "report"}, files...)}
}

// timed is the command that a workload measures.
func (b *bench) timed(w workload, files ...string) command {
	if w.output == nil {
		return b.report(files...)
	}
	return command{args: slices.Concat([]string{b.binary}, w.output, files)}
}

func (b *bench) measureSpeed(ctx context.Context, w workload, packets int) error {
	s := speed{workload: w, input: input{packets: packets}}
	defer s.remove()
	if err := b.prepare(ctx, &s.input, w); err != nil {
		return err
	}
	commands := []command{b.timed(w, s.files...)}
	for _, file := range s.files {
		commands = append(commands, command{args: []string{"tcpdump", "-n", "-r", file, tcpdumpFilter}})
	}
	if w.output != nil {
		commands = append(commands, b.report(s.files...))
	}
	fmt.Fprintln(b.log, "timing", w.name)
	medians, err := b.inTurn(ctx, commands)
	if err != nil {
		return err
	}
	s.ours, s.text = medians[0], medians[len(medians)-1]
	for _, u := range medians[1 : 1+len(s.files)] {
		s.tcpdump.Wall += u.Wall
	}
	if s.tshark, err = b.measureTshark(ctx, s.input); err != nil {
		return err
	}
	s.verified = b.verify(ctx, w.name, s.input)
	b.speeds = append(b.speeds, s)
	return nil
}

// measureSize times a report from the files and, if there is only one, from a pipe.
func (b *bench) measureSize(ctx context.Context, w workload, packets int) ([]usage, error) {
	in := input{packets: packets}
	defer in.remove()
	if err := b.prepare(ctx, &in, w); err != nil {
		return nil, err
	}
	commands := []command{b.timed(w, in.files...)}
	if len(in.files) == 1 && w.output == nil {
		piped := b.report("-")
		piped.stdin = in.files[0]
		commands = append(commands, piped)
	}
	b.verify(ctx, w.name, in)
	return b.inTurn(ctx, commands)
}

// measureTshark runs it once, on the start of the input, and takes off its start-up time.
func (b *bench) measureTshark(ctx context.Context, in input) (tsharkResult, error) {
	if b.tshark == 0 {
		return tsharkResult{}, nil
	}
	packets := min(b.tshark, in.packets)
	var runs [3]usage // to warm up, to start up, and the real one
	for i, n := range []int{1, 1, max(packets, 1)} {
		var err error
		runs[i], err = command{args: []string{"tshark", "-n", "-r", in.files[0], "-c", strconv.Itoa(n), "-Y", tsharkFilter}}.run(ctx)
		if err != nil {
			return tsharkResult{}, err
		}
	}
	net := runs[2].Wall - runs[1].Wall
	if net < runs[1].Wall/2 { // Too few packets to tell from the start-up's jitter.
		return tsharkResult{}, nil
	}
	return tsharkResult{float64(packets) / net.Seconds(), runs[2].Peak}, nil
}

// inTurn alternates the commands, so that all meet the same state of the machine.
// It returns each one's median time and highest peak.
func (b *bench) inTurn(ctx context.Context, commands []command) ([]usage, error) {
	walls := make([][]time.Duration, len(commands))
	results := make([]usage, len(commands))
	for range 1 + b.runs {
		for i, c := range commands {
			u, err := c.run(ctx)
			if err != nil {
				return nil, err
			}
			walls[i] = append(walls[i], u.Wall)
			results[i].Peak = max(results[i].Peak, u.Peak)
		}
	}
	for i := range results {
		results[i].Wall = median(walls[i][1:])
	}
	return results, nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}
