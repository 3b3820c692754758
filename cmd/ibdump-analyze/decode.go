package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type decodeFlags struct {
	reads        []string
	verbose      bool
	format       string
	filter       dissect.Filter
	since, until moment
}

func newDecodeCommand(e *env) *cobra.Command {
	f := decodeFlags{format: "text"}
	cmd := &cobra.Command{
		Use:   "decode FILE",
		Short: "Print a line for each packet, or every field",
		Long: `Prints a line for each packet as it is read: its number, as Wireshark counts,
the seconds since the first packet, and what it says. It judges nothing.

--format json prints an object a line, with an object for each layer. A number
that has a name is followed by it, as in "opcode":4,"opcode_text":"RC SEND Only".
Bytes and 64-bit numbers are strings of hex digits.

If the capture has a connection's CM handshake, --qp and --port select all of its
packets. If not, --qp selects only those that name the QP.`,
		Example: `  ibdump-analyze decode sniffer.pcap
  ibdump-analyze decode -V --qp 0x14 --since 1.5s sniffer.pcap
  ibdump-analyze decode --format json sniffer.pcap | jq 'select(.aeth.syndrome > 31)'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			names, err := e.inputs(append(f.reads, args...))
			if err != nil {
				return err
			}
			if len(names) > 1 {
				return usagef("decode reads one capture, and was given %d", len(names))
			}
			return e.decode(cmd.Context(), names[0], f.listing())
		},
	}
	f.register(cmd)
	return cmd
}

func (f *decodeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.reads, "read", "r", nil, "read this `FILE`, as an argument would")
	flags.BoolVarP(&f.verbose, "verbose", "V", false, "print every field")
	choiceFlag(cmd, flags, &f.format, "format", "what to write", "text", "json")
	flags.Var(list[packet.Addr]{&f.filter.Hosts, packet.ParseAddr}, "host", "only packets of this `ADDRESS`: an IP address, GID or LID")
	flags.Var(list[uint32]{&f.filter.QPNs, parseQP}, "qp", "only packets of this `QP`, in decimal or as 0x1a")
	flags.Var(list[uint16]{&f.filter.Ports, parsePort}, "port", "only packets of this RDMA-CM, TCP or UDP `PORT`")
	flags.Var(&f.since, "since", "only packets from `TIME` on: 14:03:22 (UTC), 2025-03-01T14:03:22+01:00, or 1.5s into the capture")
	flags.Var(&f.until, "until", "only packets up to `TIME`")
	for _, name := range []string{"host", "qp", "port", "since", "until"} {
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

func (e *env) decode(ctx context.Context, name string, listing *dissect.Listing) error {
	var reader *capture.Reader
	open := func() (err error) {
		if name != outfile.Standard {
			reader, err = capture.Open(name)
		} else if reader, err = capture.NewReader(e.stdin); err != nil {
			err = fmt.Errorf("standard input: %w", err)
		}
		return err
	}
	if err := unlessInterrupted(ctx, open); err != nil {
		return err
	}
	defer reader.Close()
	err := e.list(ctx, reader, listing)
	info := reader.Info()
	for _, damage := range info.Damage {
		e.warnf("%v", damage)
	}
	if info.MoreDamage > 0 {
		e.warnf("and %s", words.Count(info.MoreDamage, "more damaged place"))
	}
	if err == nil && listing.Read == 0 {
		e.warnf("the capture has no packets")
	} else if err == nil && listing.Written == 0 {
		e.warnf("nothing matches among %s", words.Count(listing.Read, "packet"))
	}
	return err
}

// list writes after each batch, so that packets from a live pipe show at once.
func (e *env) list(ctx context.Context, reader *capture.Reader, listing *dissect.Listing) error {
	out, err := outfile.Create(outfile.Standard, e.stdout)
	if err != nil {
		return err
	}
	defer out.Abort()
	var batch capture.Batch
	var text []byte
	for {
		if err := unlessInterrupted(ctx, func() error { return reader.ReadBatch(&batch) }); errors.Is(err, io.EOF) {
			return out.Commit()
		} else if err != nil {
			return err
		}
		text = text[:0]
		for i := range batch.Frames {
			text = listing.Append(text, &batch.Frames[i])
		}
		if e.ascii && listing.Style != dissect.JSON {
			text = []byte(words.ASCII(string(text)))
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
}

// unlessInterrupted abandons a read that blocks on a silent pipe.
func unlessInterrupted(ctx context.Context, read func() error) error {
	done := make(chan error, 1)
	go func() { done <- read() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
