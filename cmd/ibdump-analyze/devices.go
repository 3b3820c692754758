package main

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

func newDevicesCommand(e *env) *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the RDMA devices, and how each can be captured",
		Long: `Lists each port of each RDMA device with its link layer, state, MTU, GID table
and network interface, how it can be captured, and what stands in the way.
It needs no privilege.`,
		Example: `  ibdump-analyze devices
  ibdump-analyze devices --format json`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			ports, err := device.List(verbs.Library)
			if err != nil {
				return err
			}
			return e.output(outfile.Standard, nil, func(w io.Writer) error {
				if format == "text" {
					return device.WriteText(w, ports)
				}
				encoder := json.NewEncoder(w)
				encoder.SetIndent("", "  ")
				return encoder.Encode(ports)
			})
		},
	}
	choiceFlag(cmd, cmd.Flags(), &format, "format", "what to write", "text", "json")
	return cmd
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
