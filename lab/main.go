// Command lab records RDMA faults between two real Linux stacks, and checks
// what ibdump-analyze makes of them. docs/lab.md is its manual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/scenario"
)

const usage = `usage: go run ./lab [flags] [NAME...]

Records the named scenarios, or all, and judges ibdump-analyze on them.
The name "synthetic" stands for the captures that are derived from recordings.

`

type options struct {
	out, judge, guests, analyzer string
	update, list                 bool
}

// errWrong means that the lab ran, and that the analyzer or a recording failed it.
var errWrong = errors.New("not everything is right")

func main() {
	var o options
	flag.StringVar(&o.out, "out", "", "record into this `folder` (default: a new temporary one)")
	flag.BoolVar(&o.update, "update", false, "record into testdata/pcaps")
	flag.StringVar(&o.judge, "judge", "", "record nothing, and judge the captures in this `folder`")
	flag.BoolVar(&o.list, "list", false, "list the scenarios")
	flag.StringVar(&o.analyzer, "analyzer", "", "judge this `program` (default: build the checkout's)")
	flag.StringVar(&o.guests, "guests", "/var/cache/ibdump-analyze-lab", "keep the guests' kernel in this `folder`")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "lab:", err)
	if errors.Is(err, errWrong) {
		os.Exit(1)
	}
	os.Exit(2)
}

func run(ctx context.Context, o options, names []string) error {
	if o.list {
		for _, s := range scenario.All() {
			fmt.Printf("%-28s %s\n", s.Name, s.What)
		}
		return nil
	}
	if o.update && o.out != "" || o.judge != "" && (o.update || o.out != "") {
		return errors.New("give only one of -out, -update and -judge")
	}
	root, err := repositoryRoot(ctx)
	if err != nil {
		return err
	}
	if o.judge != "" {
		return judge(ctx, root, o.analyzer, o.judge, names)
	}
	plan, err := newPlan(names)
	if err != nil {
		return err
	}
	out, err := o.outputFolder(root)
	if err != nil {
		return err
	}
	made, errRecord := plan.carryOut(ctx, filepath.Join(root, "lab", "guest"), o.guests, out)
	if len(made) == 0 || errRecord != nil && !errors.Is(errRecord, errWrong) {
		return errRecord
	}
	fmt.Printf("the captures are in %s\n\n", out)
	return errors.Join(errRecord, judge(ctx, root, o.analyzer, out, made))
}

func (o options) outputFolder(root string) (string, error) {
	switch {
	case o.update:
		return filepath.Join(root, "testdata", "pcaps"), nil
	case o.out != "":
		return o.out, os.MkdirAll(o.out, 0o755)
	}
	return os.MkdirTemp("", "lab-captures-")
}

func repositoryRoot(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if root := strings.TrimSpace(string(output)); err == nil && root != "" {
		return root, nil
	}
	return "", errors.New("run the lab with Go, inside a checkout of ibdump-analyze")
}
