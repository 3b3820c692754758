package main

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

const (
	// maxBuffer is more than a sniffer QP can post, and what a packet socket can map.
	maxBuffer    = 2 << 30
	maxRingFiles = 10_000
	minRingFile  = 4 << 10
)

// ringFlags shape the source. Wireshark passes them too.
type ringFlags struct {
	buffer     byteSize
	snapLength int
}

func (r *ringFlags) register(flags *pflag.FlagSet, snapShorthand string) {
	r.buffer = device.DefaultRingBytes
	flags.Var(&r.buffer, "buffer", "`SIZE` of the ring that each source's packets arrive in; a sniffer QP locks it in memory")
	flags.IntVarP(&r.snapLength, "snapshot-length", snapShorthand, 0, "keep this many `BYTES` of each packet; 0 keeps all")
}

func (r *ringFlags) options() device.Options {
	return device.Options{Library: verbs.Library, RingBytes: int(min(r.buffer, maxBuffer-1)), SnapLength: r.snapLength}
}

type liveFlags struct {
	known logFlags
	ringFlags
	names          []string
	method, clock  string
	notPromiscuous bool

	config live.Config
	stopOn string

	write     string
	ringBytes byteSize
	ringFiles int

	format, metrics string
	tui             bool
	fail            failOn
}

func (l *liveFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	l.method, l.clock, l.stopOn, l.format = "auto", "auto", "never", "text"
	flags.StringArrayVarP(&l.names, "interface", "i", nil, "capture this `DEVICE`[:PORT], network interface, or - for a pipe; repeat it for several")
	_ = cmd.RegisterFlagCompletionFunc("interface", completeDevices) // The flag exists.
	choiceFlag(cmd, flags, &l.method, "source", "how to capture a device", "auto", string(device.Verbs), string(device.Socket))
	choiceFlag(cmd, flags, &l.clock, "clock", "what stamps a sniffer QP's packets; auto prefers the adapter", "auto", "system")
	flags.BoolVarP(&l.notPromiscuous, "no-promiscuous-mode", "p", false, "do not put a network interface in promiscuous mode")
	l.ringFlags.register(flags, "s")

	flags.Uint64VarP(&l.config.Count, "count", "c", 0, "stop after `N` packets")
	flags.DurationVar(&l.config.Duration, "duration", 0, "stop after this `DURATION`, as in 90s or 8h")
	choiceFlag(cmd, flags, &l.stopOn, "stop-on", "stop at a finding this bad", "error", "warning", "never")
	flags.DurationVar(&l.config.StopDelay, "stop-delay", 2*time.Second, "go on for this `DURATION` after the finding that --stop-on waits for")
	l.known.registerNames(cmd)
	flags.IntVar(&l.config.Analysis.MaxConnections, "max-connections", live.DefaultMaxConnections, "remember at most `N` connections")
	flags.Var(list[uint16]{&l.config.Analysis.IWARPPorts, parsePort}, "iwarp-port", "count a refused or unanswered SYN to this TCP `PORT` as RDMA")
	serviceFlag(cmd, &l.config.Analysis.Service)

	flags.StringVarP(&l.write, "write", "w", "", "save the packets in this pcapng `FILE`")
	flags.Var(&l.ringBytes, "ring-size", "keep only the latest `SIZE` of the saved packets, in a ring of files")
	flags.IntVar(&l.ringFiles, "ring-files", 8, "split the ring into `N` files")

	choiceFlag(cmd, flags, &l.format, "format", "what to write; json is an object a line", "text", "json")
	flags.BoolVar(&l.tui, "tui", false, "watch in the viewer")
	flags.StringVar(&l.metrics, "metrics", "", "serve Prometheus metrics at this `ADDRESS`, as in 127.0.0.1:9464")
	l.fail.register(cmd)
}

// check refuses flags that would be ignored or would contradict each other.
func (l *liveFlags) check(flags *pflag.FlagSet) error {
	for _, name := range []string{"source", "clock", "buffer", "no-promiscuous-mode"} {
		if l.piped() && flags.Changed(name) {
			return usagef("--%s does not apply to a pipe", name)
		}
	}
	switch ring := l.ringBytes > 0; {
	case len(l.names) == 0 || slices.Contains(l.names, ""):
		return usagef("say what to capture with -i; \"%s devices\" lists the choices", program)
	case l.piped() && len(l.names) > 1:
		return usagef("-i - cannot be combined with another -i, since a pipe's times are not this host's")
	case l.snapLength < 0, l.config.Duration < 0, l.config.StopDelay < 0:
		return usagef("a snap length or a time cannot be negative")
	case l.config.Analysis.MaxConnections < 1:
		return usagef("--max-connections is at least 1")
	case l.buffer > maxBuffer:
		return usagef("--buffer is at most %s", new(byteSize(maxBuffer)))
	case flags.Changed("stop-delay") && l.stopOn == "never":
		return usagef("--stop-delay needs --stop-on")
	case flags.Changed("ring-files") && !ring:
		return usagef("--ring-files needs --ring-size")
	case ring && (l.write == "" || l.write == outfile.Standard):
		return usagef("--ring-size needs -w with a file's name")
	case l.ringFiles < 2 || l.ringFiles > maxRingFiles:
		return usagef("--ring-files is from 2 to %d", maxRingFiles)
	case ring && int64(l.ringBytes)/int64(l.ringFiles) < minRingFile:
		return usagef("--ring-size must give each of the %d files at least %s", l.ringFiles, new(byteSize(minRingFile)))
	case l.tui && l.write == outfile.Standard:
		return usagef("--tui and -w - both need standard output")
	}
	return nil
}

func (l *liveFlags) piped() bool { return slices.Contains(l.names, outfile.Standard) }

func (l *liveFlags) deviceOptions() device.Options {
	options := l.options()
	options.SystemClock, options.Promiscuous = l.clock == "system", !l.notPromiscuous
	if l.method != "auto" {
		options.Method = device.Method(l.method)
	}
	return options
}

func (l *liveFlags) sessionConfig() live.Config {
	config := l.config
	config.SnapLength, config.Analysis.Names = l.snapLength, l.known.hostNames()
	if l.stopOn != "never" {
		config.StopOn = analyzer.Severity(l.stopOn)
	}
	return config
}

// byteSize is a flag such as 512M. Its units are powers of 1024.
type byteSize int64

const sizeUnits = "KMGT"

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	unit := min(bits.TrailingZeros64(uint64(*b))/10, len(sizeUnits))
	if *b == 0 || unit == 0 {
		return strconv.FormatInt(int64(*b), 10)
	}
	return fmt.Sprintf("%d%c", *b>>(10*unit), sizeUnits[unit-1])
}

func (b *byteSize) Set(s string) error {
	s = strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(s), "B"), "I")
	digits := strings.TrimRight(s, sizeUnits)
	n, err := strconv.ParseUint(digits, 10, 20)
	// A bare number is refused, since tcpdump would take it for KiB and tshark for MiB.
	if err != nil || n == 0 || len(s) != len(digits)+1 {
		return errors.New("give a whole number with K, M, G or T, as in 512M")
	}
	*b = byteSize(n << (10 * (1 + strings.Index(sizeUnits, s[len(digits):]))))
	return nil
}
