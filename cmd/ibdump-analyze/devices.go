package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/trial"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

type devicesFlags struct {
	format, check string
	duration      time.Duration
}

func newDevicesCommand(e *env) *cobra.Command {
	d := devicesFlags{format: "text"}
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the RDMA devices, and how each can be captured",
		Long: `Lists each port of each RDMA device with its link layer, state, MTU, GID table
and network interface, how it can be captured, and what stands in the way.
That needs no privilege.

--check captures from one port for a few seconds, with the privileges of "live".
It says whether both directions arrive, whether the adapter's clock agrees with
the system's, and how much is lost. Run it while the port carries RDMA traffic.
Its output holds no addresses, and is meant for a bug report.`,
		Example: `  ibdump-analyze devices
  ibdump-analyze devices --format json
  ibdump-analyze devices --check mlx5_0`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch checking := cmd.Flags().Changed("check"); {
			case d.duration <= 0:
				return usagef("--duration must be more than 0")
			case checking:
				return d.try(cmd.Context(), e)
			case cmd.Flags().Changed("duration"):
				return usagef("--duration needs --check")
			}
			return d.list(e)
		},
	}
	flags := cmd.Flags()
	choiceFlag(cmd, flags, &d.format, "format", "what to write", "text", "json")
	flags.StringVar(&d.check, "check", "", "try a capture from this `DEVICE`[:PORT]")
	_ = cmd.RegisterFlagCompletionFunc("check", completeDevices) // The flag exists.
	flags.DurationVar(&d.duration, "duration", 5*time.Second, "let --check capture for this `DURATION`")
	return cmd
}

func (d *devicesFlags) list(e *env) error {
	ports, err := device.List(verbs.Library)
	if err != nil {
		return err
	}
	return d.write(e, ports, func(w io.Writer) error { return device.WriteText(w, ports) })
}

// try describes the machine even if the capture fails, which is when a bug report needs it most.
func (d *devicesFlags) try(ctx context.Context, e *env) error {
	port, err := device.Find(d.check)
	if err != nil {
		return err
	}
	options := device.Options{Library: verbs.Library, RingBytes: device.DefaultRingBytes}
	result, err := trial.Run(ctx, program+" "+versionText(), port, options, d.duration)
	return cmp.Or(err, d.write(e, result, result.WriteText))
}

func (d *devicesFlags) write(e *env, value any, text func(io.Writer) error) error {
	return e.output(outfile.Standard, nil, func(w io.Writer) error {
		if d.format == "text" {
			return text(w)
		}
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%s takes no arguments, and got %q", cmd.Name(), args[0])
	}
	return nil
}

func completeDevices(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	ports, _ := device.List(verbs.Library) // Nothing to offer is answer enough.
	var names []string
	for _, p := range ports {
		names = append(names, p.Name())
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
