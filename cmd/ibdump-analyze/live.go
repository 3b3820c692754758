package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/metrics"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/tui"
)

func newLiveCommand(e *env) *cobra.Command {
	var flags liveFlags
	cmd := &cobra.Command{
		Use:   "live -i DEVICE[:PORT]",
		Short: "Capture, and diagnose as it happens",
		Long: `Captures and diagnoses at once. Findings appear as they become certain, and are
updated if later packets change them. Ctrl-C ends with the full report.

An RDMA adapter is captured through a sniffer QP, which has not yet been run on
hardware. Soft-RoCE, soft-iWARP and network interfaces are captured through a
packet socket. Both need Linux and CAP_NET_RAW. "-i -" reads a capture from a
pipe, on any system.`,
		Example: `  ibdump-analyze live -i mlx5_0
  ibdump-analyze live -i mlx5_0:1 -w night.pcapng --ring-size 4G --stop-on error
  ibdump-analyze live -i mlx5_0 -i mlx5_1 -i mlx5_2 -w node7.pcapng
  ibdump -d mlx5_0 -w - | ibdump-analyze live -i -
  ssh node7 tcpdump -U -i mlx5_0 -w - | ibdump-analyze live -i - --tui`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.check(cmd.Flags()); err != nil {
				return err
			}
			return flags.run(cmd.Context(), e)
		},
	}
	flags.register(cmd)
	return cmd
}

func (l *liveFlags) run(ctx context.Context, e *env) error {
	if err := l.checkStreams(e); err != nil {
		return err
	}
	var listener net.Listener
	if l.metrics != "" {
		var err error
		if listener, err = net.Listen("tcp", l.metrics); err != nil {
			return fmt.Errorf("cannot serve --metrics: %w", err)
		}
		defer listener.Close()
	}
	ctx, release := untilHangup(ctx)
	defer release()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	session, info, err := l.start(ctx, e)
	if err != nil {
		return err
	}
	if listener != nil {
		defer metrics.Serve(listener, session).Close()
		e.warnf("serving metrics at http://%s/metrics", listener.Addr())
	}
	printer := l.printer(e)
	if l.tui {
		err = watch(ctx, e, session)
	} else {
		err = stream(session, printer, info)
	}
	stop()
	return l.conclude(e, session, printer, err)
}

// untilHangup ends the capture in good order when the terminal goes away, unless
// nohup has said to go on. Further hangups are caught too: the shell sends its own.
func untilHangup(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return ctx, func() {}
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

// conclude reports on what was captured, even if the capture then failed.
func (l *liveFlags) conclude(e *env, session *live.Session, printer live.Printer, outputErr error) error {
	captureErr := session.Wait()
	final, stats := session.Snapshot(), session.Stats()
	if captureErr != nil && stats.Packets == 0 {
		return captureErr
	}
	if err := printer.End(final, stats); err != nil && outputErr == nil {
		outputErr = &outfile.Error{Name: "the report", Err: err}
	}
	for _, line := range live.Summary(final, stats) {
		e.warnf("%s", line)
	}
	return cmp.Or(captureErr, outputErr, l.fail.judge(final.Report))
}

func (l *liveFlags) checkStreams(e *env) error {
	switch {
	case l.piped() && isTerminal(e.stdin):
		return usagef("-i - reads a capture from a pipe, and standard input is a terminal")
	case l.write == outfile.Standard && isTerminal(e.stdout):
		return usagef("-w - writes packets, and standard output is a terminal")
	case l.tui && !isTerminal(e.stdout):
		return usagef("--tui needs a terminal; use --format json in a pipeline")
	}
	if stdin, ok := e.stdin.(*os.File); ok && l.piped() {
		in, _ := stdin.Stat()
		if out, err := os.Stat(l.write); err == nil && os.SameFile(in, out) && out.Mode().IsRegular() {
			return &outfile.Error{Name: l.write, Err: outfile.ErrIsInput}
		}
	}
	return nil
}

// start opens the source before the file, so that a capture that cannot start overwrites nothing.
func (l *liveFlags) start(ctx context.Context, e *env) (*live.Session, source.Info, error) {
	if err := l.known.read(e, nil); err != nil {
		return nil, source.Info{}, err
	}
	src, caveats, err := l.open(e)
	if err != nil {
		return nil, source.Info{}, err
	}
	config, info := l.sessionConfig(), src.Info()
	config.Caveats = caveats
	if l.write != "" {
		options := recording(l.write, info)
		options.RingBytes, options.RingFiles = int64(l.ringBytes), l.ringFiles
		if !l.piped() { // A pipe may come from any host.
			options.Host = device.Host(l.names...)
		}
		if l.write == outfile.Standard {
			options.Name, options.Stream = "standard output", e.stdout
		}
		if config.Recorder, err = recorder.Create(options); err != nil {
			return nil, info, cmp.Or(err, src.Close())
		}
	}
	session := live.Start(ctx, src, config)
	for _, iface := range info.Interfaces() {
		e.warnf("capturing %s through %s", iface.Name, iface.Method)
	}
	for _, caveat := range caveats {
		e.warnf("%s", caveat)
	}
	return session, info, nil
}

func (l *liveFlags) open(e *env) (src source.Source, caveats []string, err error) {
	if l.piped() {
		return source.NewPipe(e.stdin), nil, nil
	}
	return device.OpenAll(l.names, l.deviceOptions())
}

func recording(name string, info source.Info) recorder.Options {
	options := recorder.Options{Name: name, Application: program + " " + versionText()}
	for _, iface := range info.Interfaces() {
		options.Interfaces = append(options.Interfaces, recorder.Interface{Name: iface.Name, Link: iface.Link})
	}
	return options
}

func (l *liveFlags) printer(e *env) live.Printer {
	results := *e
	if l.write == outfile.Standard {
		results.stdout = e.stderr
	}
	if l.format == "json" {
		return live.JSON{Out: results.stdout}
	}
	return live.Text{Out: results.stdout, Options: results.reportOptions(outfile.Standard)}
}

// stream returns when the session has ended, or its output cannot be written.
func stream(session *live.Session, printer live.Printer, info source.Info) error {
	err := printer.Start(info)
	for open := true; err == nil && open; {
		var update live.Update
		if update, open = <-session.Updates(); open {
			err = printer.Update(update)
		}
	}
	if err != nil {
		return &outfile.Error{Name: "the findings", Err: err}
	}
	return nil
}

// watch returns when the user leaves the viewer.
func watch(ctx context.Context, e *env, session *live.Session) error {
	options := tui.Options{Output: e.stdout, Color: e.colored(), ASCII: e.ascii, Live: true, Application: program + " " + versionText()}
	if err := tui.Run(ctx, viewed{session}, options); ctx.Err() == nil {
		return err
	}
	return nil
}

// viewed is a session as the viewer wants it.
type viewed struct{ *live.Session }

func (v viewed) Report() *analyzer.Report    { return v.Snapshot().Report }
func (v viewed) Progress() analyzer.Progress { return analyzer.Progress{Packets: v.Stats().Packets} }
func (v viewed) Err() error                  { return v.Wait() }
