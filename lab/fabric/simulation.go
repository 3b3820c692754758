//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	patience = time.Minute
	// calm is longer than OpenSM waits to resend, and shorter than the time between its sweeps.
	calm          = 700 * time.Millisecond
	sweepInterval = 3 * time.Second
)

// simulation is one run of ibsim and of the programs on its hosts. After the
// first error its methods do nothing, so that a scenario reads as a script.
type simulation struct {
	*tree
	ctx    context.Context
	tools  tools
	folder string
	err    error

	console    io.Writer
	running    []*exec.Cmd
	managers   []*node
	transcript strings.Builder
	from       time.Time // when the capture starts
	queries    uint64
	// guarded is a host whose losses are to look like refusals of the M_Key.
	guarded *node
}

func (s *simulation) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *simulation) notef(format string, args ...any) {
	fmt.Fprintf(&s.transcript, format+"\n", args...)
}

func (s *simulation) path(name string) string { return filepath.Join(s.folder, name) }

func (s *simulation) write(name, text string) {
	s.fail(os.WriteFile(s.path(name), []byte(text), 0o600))
}

// socket is the prefix of ibsim's abstract Unix sockets, which is this run's alone.
func (s *simulation) socket() string { return filepath.Base(s.folder) }

func (s *simulation) command(host *node, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, name, args...)
	cmd.Dir, cmd.Env = s.folder, append(os.Environ(), "IBSIM_SOCKNAME="+s.socket())
	if host != nil {
		home := s.path(host.name)
		cmd.Env = append(cmd.Env, "LD_PRELOAD="+s.tools.preload, "SIM_HOST="+host.name, "TAP_FILE="+home+".tap",
			"OSM_CACHE_DIR="+home, "OSM_TMP_DIR="+home)
	}
	return cmd
}

func (s *simulation) start(cmd *exec.Cmd) {
	if s.err != nil {
		return
	}
	if s.err = cmd.Start(); s.err == nil {
		s.running = append(s.running, cmd)
	}
}

func (s *simulation) stop() {
	for _, cmd := range s.running {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	}
}

func (s *simulation) wait(d time.Duration) {
	if s.err != nil {
		return
	}
	select {
	case <-time.After(d):
	case <-s.ctx.Done():
		s.fail(s.ctx.Err())
	}
}

func (s *simulation) waitFor(path, text string) {
	for deadline := time.Now().Add(patience); s.err == nil; s.wait(20 * time.Millisecond) {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
			return
		} else if time.Now().After(deadline) {
			s.fail(fmt.Errorf("%q never appeared in %s, which ends:\n%s", text, path, content[max(0, len(content)-1000):]))
		}
	}
}

// settle waits for a pause in the traffic, but not for ever: on some fabrics OpenSM never rests.
func (s *simulation) settle() {
	for range 10 {
		before := s.tapSize()
		if s.wait(calm); s.tapSize() == before {
			return
		}
	}
}

func (s *simulation) tapSize() (size int64) {
	for _, host := range s.hosts {
		if info, err := os.Stat(s.path(host.name + ".tap")); err == nil {
			size += info.Size()
		}
	}
	return size
}

func (s *simulation) powerOn() {
	s.write("net", s.netFile())
	ibsim := s.command(nil, "ibsim", "-s", "-I", "net")
	console, err := ibsim.StdinPipe()
	s.fail(err)
	s.console = console
	s.start(ibsim)
	s.waitFor("/proc/net/unix", "@"+s.socket()+":ctl")
}

// orderf gives a command to ibsim.
func (s *simulation) orderf(format string, args ...any) {
	if s.notef("ibsim> "+format, args...); s.err == nil {
		_, s.err = fmt.Fprintf(s.console, format+"\n", args...)
	}
	s.wait(100 * time.Millisecond)
}

// openSM starts a subnet manager, with lines for its configuration file.
func (s *simulation) openSM(host *node, options ...string) *exec.Cmd {
	s.notef("%s$ opensm, with the options %q", host.name, options)
	s.fail(os.Mkdir(s.path(host.name), 0o700))
	s.write(host.name+"/guid2lid", s.lidFile())
	s.write(host.name+"/conf", fmt.Sprintf("sweep_interval %.0f\nlog_file %s\nforce_log_flush TRUE\ndump_files_dir %s\n%s\n",
		sweepInterval.Seconds(), s.log(host), s.path(host.name), strings.Join(options, "\n")))
	cmd := s.command(host, "opensm", "-F", s.path(host.name+"/conf"))
	s.start(cmd)
	s.managers = append(s.managers, host)
	return cmd
}

func (s *simulation) log(host *node) string { return s.path(host.name + "/log") }

// bringUp starts a subnet manager and waits for the end of its first sweep.
func (s *simulation) bringUp(host *node, options ...string) *exec.Cmd {
	cmd := s.openSM(host, options...)
	s.waitFor(s.log(host), "SUBNET UP")
	s.settle()
	return cmd
}

// boot is how most scenarios begin.
func (s *simulation) boot(options ...string) *exec.Cmd {
	s.powerOn()
	return s.bringUp(s.tapped(), options...)
}

func (s *simulation) signal(cmd *exec.Cmd, signal syscall.Signal) {
	if s.notef("(OpenSM gets the signal %q)", signal); s.err == nil {
		s.fail(cmd.Process.Signal(signal))
	}
}

func (s *simulation) startCapture() {
	s.notef("(the capture starts)")
	s.from = time.Now()
}

// runf runs a line of infiniband-diags on a host, and returns its standard output.
func (s *simulation) runf(host *node, format string, args ...any) string {
	line := strings.Fields(fmt.Sprintf(format, args...))
	s.notef("%s$ %s", host.name, strings.Join(line, " "))
	return s.output(s.command(host, line[0], line[1:]...))
}

func (s *simulation) output(cmd *exec.Cmd) string {
	if s.err != nil {
		return ""
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.fail(fmt.Errorf("%v: %w: %s", cmd, err, &stderr))
	}
	return string(out)
}
