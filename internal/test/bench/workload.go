package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
)

// workload is a row of the tables: a shape that is captured at so many points, or a given file.
type workload struct {
	name, shape string
	points      int
	packets     int // in each file
	// output is the command that is timed, if it is not the text report.
	output []string
	target target
	file   string
}

// target is the most that a command may take. What is zero has no target.
type target struct {
	timesTcpdump, timesText, seconds float64
	megabytes                        float64
}

func allWorkloads() []workload {
	one := func(shape string, packets int, t target) workload {
		return workload{name: shape, shape: shape, points: 1, packets: packets, target: t}
	}
	ends := func(shape string, packets int, t target) workload {
		return workload{name: shape + "-ends", shape: shape, points: 2, packets: packets, target: t}
	}
	as := func(name string, w workload, output ...string) workload {
		w.name, w.output = w.name+"-"+name, output
		return w
	}
	return []workload{
		one("writes", 1_000_000, target{timesTcpdump: 0.75, megabytes: 32}),
		one("small", 2_000_000, target{timesTcpdump: 0.9, megabytes: 32}),
		one("lockstep", 2_000_000, target{timesTcpdump: 1.1, megabytes: 48}),
		one("churn", 700_000, target{timesTcpdump: 2, megabytes: 96}),
		one("lossy", 2_000_000, target{}),
		one("rnr-storm", 2_000_000, target{}),
		one("mostly-other", 2_000_000, target{}),
		// These three make a gigabyte each.
		one("nvme", 1_660_000, target{timesTcpdump: 1.5, megabytes: 64}),
		one("iwarp", 920_000, target{timesTcpdump: 2, megabytes: 64}),
		one("other-tcp", 1_260_000, target{timesTcpdump: 2, megabytes: 64}),
		ends("small", 2_000_000, target{}),
		ends("lossy", 2_000_000, target{}),
		ends("churn", 700_000, target{megabytes: 160}),
		ends("dead-pair", 200_000, target{seconds: 1}),
		ends("dead-server", 200_000, target{seconds: 1}),
		ends("dead-switch", 200_000, target{seconds: 1}),
		{name: "job", shape: "job", points: synth.JobHosts, packets: 40_000},
		as("json", one("churn", 700_000, target{megabytes: 160}), "report", "--format", "json"),
		as("page", one("lossy", 2_000_000, target{timesText: 3}), "report", "--format", "html"),
		as("annotated", one("lossy", 2_000_000, target{timesText: 3}), "annotate", "-w", "-"),
	}
}

func workloadNames() (names []string) {
	for _, w := range allWorkloads() {
		names = append(names, w.name)
	}
	return names
}

func (o options) workloads() ([]workload, error) {
	var chosen []workload
	for _, file := range o.files {
		chosen = append(chosen, workload{name: filepath.Base(file), file: file})
	}
	if len(chosen) > 0 {
		return chosen, nil
	}
	for name := range strings.SplitSeq(o.shapes, ",") {
		i := slices.Index(workloadNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("no shape is called %q; choose from %s", name, strings.Join(workloadNames(), ", "))
		}
		chosen = append(chosen, allWorkloads()[i])
	}
	return chosen, nil
}

// input is the files of one workload at one size.
type input struct {
	files   []string
	packets int // in each file
	bytes   int64
	outcome synth.Outcome // 0 if unknown
	made    []string      // the files to remove afterwards
}

func (in *input) add(file string) error {
	info, err := os.Stat(file)
	if err == nil {
		in.files, in.bytes = append(in.files, file), in.bytes+info.Size()
	}
	return err
}

func (in *input) remove() {
	for _, file := range in.made {
		_ = os.Remove(file)
	}
}

// size is about that share of a workload's packets, in whole periods of its shape.
func (b *bench) size(w workload, share float64) (int, error) {
	if w.file != "" {
		return count(w.file)
	}
	shape, err := synth.Find(w.shape)
	if err != nil {
		return 0, err
	}
	periods := int(float64(w.packets)*b.scale*share+0.5) / shape.Period
	return max(periods, 1) * shape.Period, nil
}

// prepare fills in an input of that many packets a file.
func (b *bench) prepare(ctx context.Context, in *input, w workload) error {
	if w.file != "" {
		return in.add(w.file)
	}
	shape, err := synth.Find(w.shape)
	if err != nil {
		return err
	}
	in.outcome = shape.Outcome
	for at := range synth.Point(w.points) {
		file := filepath.Join(b.dir, fmt.Sprintf("%s-%d-at%d.pcap", w.shape, in.packets, at))
		if _, err := os.Stat(file); err != nil {
			fmt.Fprintf(b.log, "making %s: %s\n", file, shape.About)
			if err := generate(ctx, file, w.shape, at, in.packets); err != nil {
				return err
			}
			if !b.keep {
				in.made = append(in.made, file)
			}
		}
		if err := in.add(file); err != nil {
			return err
		}
	}
	return nil
}

// generate also syncs the file, so no writing to disk disturbs the timed runs.
func generate(ctx context.Context, file, shape string, at synth.Point, packets int) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	out, err := outfile.CreatePrivate(file, nil)
	if err != nil {
		return err
	}
	defer out.Abort()
	if err := synth.WriteAt(interruptible{ctx, out}, shape, at, packets); err != nil {
		return err
	}
	return out.Commit()
}

type interruptible struct {
	ctx context.Context
	out io.Writer
}

func (w interruptible) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(p)
}

func count(file string) (int, error) {
	r, err := capture.Open(file)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	var b capture.Batch
	for n := 0; ; n += len(b.Frames) {
		if err := r.ReadBatch(&b); errors.Is(err, io.EOF) {
			return n, nil
		} else if err != nil {
			return 0, err
		}
	}
}
