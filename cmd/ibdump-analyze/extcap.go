package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/extcap"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// extcapRequest is what Wireshark asks of an external capture program.
type extcapRequest struct {
	interfaces, linkTypes, config, capture bool
	name, fifo, filter                     string
	ring                                   ringFlags
}

// wireExtcap makes the bare command answer Wireshark, which cannot be told to name a subcommand.
func wireExtcap(e *env, root *cobra.Command) {
	var r extcapRequest
	flags := pflag.NewFlagSet("extcap", pflag.ContinueOnError)
	flags.BoolVar(&r.interfaces, "extcap-interfaces", false, "")
	flags.BoolVar(&r.linkTypes, "extcap-dlts", false, "")
	flags.BoolVar(&r.config, "extcap-config", false, "")
	flags.BoolVar(&r.capture, "capture", false, "")
	flags.StringVar(&r.name, "extcap-interface", "", "")
	flags.StringVar(&r.fifo, "fifo", "", "")
	flags.StringVar(&r.filter, "extcap-capture-filter", "", "")
	flags.String("extcap-version", "", "")
	flags.Lookup("extcap-version").NoOptDefVal = "unknown"
	r.ring.register(flags, "")
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	root.Flags().AddFlagSet(flags)

	bare := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		var given string
		flags.VisitAll(func(f *pflag.Flag) {
			if f.Changed {
				given = f.Name
			}
		})
		switch {
		case given == "":
			return bare(cmd, args)
		case !r.interfaces && r.name == "":
			return usagef("--%s is for live or for Wireshark, not for reading files", given)
		}
		return r.answer(cmd.Context(), e)
	}
}

func (r *extcapRequest) answer(ctx context.Context, e *env) error {
	if r.capture {
		return r.stream(ctx, e)
	}
	// Where there can be no devices, Wireshark is told of none.
	ports, _ := device.List(verbs.Library)
	at := slices.IndexFunc(ports, func(p device.Port) bool { return extcap.Prefix+p.Name() == r.name })
	var text string
	switch {
	case r.interfaces:
		text = extcap.Interfaces(versionText(), ports)
	case at < 0:
		return fmt.Errorf("no interface is called %q", r.name)
	case r.linkTypes:
		text = extcap.LinkTypes(ports[at])
	case r.config:
		text = extcap.Config()
	case r.filter != "":
		// Wireshark is checking a filter as it is typed; any output marks it as wrong.
		text = extcap.FilterRefusal + "\n"
	}
	_, err := io.WriteString(e.stdout, text)
	return err
}

func (r *extcapRequest) stream(ctx context.Context, e *env) error {
	// Wireshark waits until the FIFO has been opened, so even a failure must come after.
	fifo, err := os.OpenFile(r.fifo, os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("cannot open the --fifo: %w", err)
	}
	defer fifo.Close()
	if r.filter != "" {
		return errors.New(extcap.FilterRefusal)
	}
	src, caveat, err := device.Open(strings.TrimPrefix(r.name, extcap.Prefix), r.ring.options())
	if err != nil {
		return err
	}
	options := recording(r.fifo, src.Info())
	options.Stream = fifo
	rec, err := recorder.Create(options)
	if err != nil {
		return errors.Join(err, src.Close())
	}
	stats, err := live.Forward(ctx, src, rec, r.ring.snapLength)
	// Wireshark shows whatever is written here once the capture has ended.
	if caveat != "" {
		e.warnf("%s", caveat)
	}
	if losses := stats.Losses(); losses != "" {
		e.warnf("%s", losses)
	}
	if outfile.IsClosedPipe(err) {
		return nil
	}
	return err
}
