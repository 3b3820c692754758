package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"time"
)

// launchFlag makes this program a launcher that runs and measures one command.
//
// A child's peak memory starts at that of its parent, which here has made and
// parsed large files. A fresh launcher passes on only a few megabytes.
const launchFlag = "-launch"

// patience ends a command that hangs. The slowest should take seconds.
const patience = 5 * time.Minute

type usage struct {
	Wall time.Duration
	Peak int64 // resident bytes; 0 where the system does not say
}

type command struct {
	args  []string
	stdin string // a file to feed through a pipe
}

func (c command) run(ctx context.Context) (usage, error) {
	var u usage
	self, err := os.Executable()
	if err != nil {
		return u, err
	}
	cmd := exec.CommandContext(ctx, self, append([]string{launchFlag}, c.args...)...)
	// Killing the launcher would leave its command running.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if c.stdin != "" {
		file, err := os.Open(c.stdin)
		if err != nil {
			return u, err
		}
		defer file.Close()
		cmd.Stdin = struct{ io.Reader }{file} // A bare *os.File would be passed on as it is.
	}
	out, err := output(cmd, c.args)
	if err != nil {
		return u, err
	}
	return u, json.Unmarshal(out, &u)
}

// output runs cmd. Its error quotes args and what the command complained of.
func output(cmd *exec.Cmd, args []string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, 5*time.Second
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// launch discards the command's output and prints its usage instead.
func launch(args []string) (exitCode int) {
	if len(args) == 0 {
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	start := time.Now()
	err := cmd.Run()
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(usage{time.Since(start), peakBytes(cmd.ProcessState)})
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("stopped after %v", patience)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
