package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type decodeFlags struct {
	analysis     analysisFlags
	connections  []int
	verbose      bool
	format       string
	filter       dissect.Filter
	since, until moment
}

func newDecodeCommand(e *env) *cobra.Command {
	f := decodeFlags{format: "text"}
	cmd := &cobra.Command{
		Use:   "decode FILE...",
		Short: "Print a line for each packet, or every field",
		Long: `Prints a line for each packet as it is read: its number, as Wireshark counts,
the seconds since the first packet, and what it says. It judges nothing.
Several files are printed one after the other, each under its name. The samples
of an sFlow datagram have a line each below its own.

--format json prints an object a line, with an object for each layer. A number
that has a name is followed by it, as in "opcode":4,"opcode_text":"RC SEND Only".
Bytes and 64-bit numbers are strings of hex digits. With several files, "file"
says which.

If the capture has a connection's CM handshake, --qp and --port select all of its
packets. If not, --qp selects only those that name the QP. --conn needs no
handshake: it takes an ID from "report" on the same files, and analyses them first.`,
		Example: `  ibdump-analyze decode sniffer.pcap
  ibdump-analyze decode -V --qp 0x14 --since 1.5s sniffer.pcap
  ibdump-analyze decode --conn 3 client.pcap server.pcap
  ibdump-analyze decode --format json sniffer.pcap | jq 'select(.aeth.syndrome > 31)'`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), e, args) },
	}
	f.register(cmd)
	return cmd
}

func (f *decodeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.analysis.registerReading(cmd)
	flags.BoolVarP(&f.verbose, "verbose", "V", false, "print every field")
	choiceFlag(cmd, flags, &f.format, "format", "what to write", "text", "json")
	flags.Var(list[packet.Addr]{&f.filter.Hosts, packet.ParseAddr}, "host", "only packets of this `ADDRESS`: an IP address, GID or LID")
	flags.Var(list[uint32]{&f.filter.QPNs, parseQP}, "qp", "only packets of this `QP`, in decimal or as 0x1a")
	flags.Var(list[uint16]{&f.filter.Ports, parsePort}, "port", "only packets of this RDMA-CM, TCP or UDP `PORT`")
	flags.Var(list[int]{&f.connections, parseConnectionID}, "conn", "only packets of the connection with this `ID`")
	flags.Var(&f.since, "since", "only packets from `TIME` on: 14:03:22 (UTC), 2025-03-01T14:03:22+01:00, or 1.5s into the capture")
	flags.Var(&f.until, "until", "only packets up to `TIME`")
	for _, name := range []string{"host", "qp", "port", "conn", "since", "until"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
}

func (f *decodeFlags) listing() *dissect.Listing {
	l := &dissect.Listing{Filter: f.filter, Window: func(start time.Time) (since, until time.Time) {
		return f.since.within(start, start), f.until.within(start, start)
	}}
	if f.format == "json" {
		l.Style = dissect.JSON
	} else if f.verbose {
		l.Style = dissect.Fields
	}
	return l
}

func (f *decodeFlags) run(ctx context.Context, e *env, args []string) error {
	names, err := f.analysis.inputs(e, args)
	if err != nil {
		return err
	}
	if err := needPackets(names); err != nil {
		return err
	}
	out, err := outfile.Create(outfile.Standard, e.stdout)
	if err != nil {
		return err
	}
	defer out.Abort()
	d := &decoding{env: e, flags: f, names: names, out: out, listing: f.listing()}
	if len(f.connections) > 0 {
		err = d.connections(ctx)
	} else {
		err = d.files(ctx)
	}
	if err != nil {
		return err
	}
	if d.endFile(); d.read == 0 {
		e.warnf("the capture has no packets")
	} else if d.written == 0 {
		e.warnf("nothing matches among %s", words.Count(d.read, "packet"))
	}
	return out.Commit()
}
