// Bench measures ibdump-analyze beside tcpdump and tshark, and prints the tables
// of docs/performance.md. From the repository's root:
//
//	go run ./internal/test/bench [flags] [FILE...]
//
// It builds the program and makes the inputs, or measures the files given. It
// fails if a report miscounts packets or misjudges connections; a missed target
// is only marked in the table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
)

const program = "github.com/ibdump-analyze/ibdump-analyze/cmd/ibdump-analyze"

type options struct {
	shapes        string
	scale, growth float64
	runs, tshark  int
	dir, binary   string
	keep          bool
	files         []string
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == launchFlag {
		os.Exit(launch(os.Args[2:]))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parse(args []string, stderr io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.shapes, "shapes", strings.Join(workloadNames(), ","), "what to measure, separated by commas")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies every number of packets")
	flags.Float64Var(&o.growth, "growth", 0.3, "measure growth from this share of the packets to ten times that; 0 skips it")
	flags.IntVar(&o.runs, "runs", 5, "timed runs of each command, after one to warm up")
	flags.IntVar(&o.tshark, "tshark", 100_000, "how many packets of each input tshark reads; 0 skips it")
	flags.StringVar(&o.dir, "dir", filepath.Join(os.TempDir(), "ibdump-analyze-bench"), "folder for inputs; those already there are used again")
	flags.BoolVar(&o.keep, "keep", false, "keep the inputs that this run makes")
	flags.StringVar(&o.binary, "binary", "", "measure this program instead of building one")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.files = flags.Args()
	if o.runs < 1 || o.scale <= 0 || o.growth < 0 || o.tshark < 0 {
		return o, errors.New("-runs and -scale must be above 0, and -growth and -tshark at least 0")
	}
	return o, nil
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	workloads, err := o.workloads()
	if err != nil {
		return err
	}
	if err := o.findTools(); err != nil {
		return err
	}
	if o.binary == "" {
		dir, err := os.MkdirTemp("", "ibdump-analyze-build")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if o.binary, err = build(ctx, dir, stderr); err != nil {
			return err
		}
	}
	b := &bench{options: o, log: stderr}
	for _, w := range workloads {
		if err = b.measure(ctx, w); err != nil {
			err = fmt.Errorf("%s: %w", w.name, err)
			break
		}
	}
	b.print(stdout)
	return errors.Join(append(b.wrong, err)...)
}

func (o options) findTools() error {
	if _, err := exec.LookPath("tcpdump"); err != nil {
		return errors.New("tcpdump is the yardstick, and is not installed")
	}
	if _, err := exec.LookPath("tshark"); err != nil && o.tshark > 0 {
		return errors.New("tshark is not installed; -tshark 0 goes without it")
	}
	return nil
}

func build(ctx context.Context, dir string, stderr io.Writer) (string, error) {
	binary := filepath.Join(dir, "ibdump-analyze")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-o", binary, program)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building ibdump-analyze: %w", err)
	}
	return binary, nil
}
