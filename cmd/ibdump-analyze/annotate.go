package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

type annotateFlags struct {
	analysis  analysisFlags
	selection selectionFlags
	options   annotate.Options
	anonymity anonymityFlags
	output    string
	strip     bool
}

func newAnnotateCommand(e *env) *cobra.Command {
	var a annotateFlags
	cmd := &cobra.Command{
		Use:   "annotate FILE... -w OUT",
		Short: "Write a pcapng for Wireshark, with the findings as comments",
		Long: `Writes a pcapng with the same frames under the same numbers. Evidence has a
comment led by its check's name; resends, NAKs and bad CRCs are marked with their
connection; the report is the capture file's comment.

With a selection, only those connections are written, handshakes included.

Several inputs give a file each: for -w out.pcapng, client.pcap becomes
out.client.pcapng. OUT may also be a folder. A name that ends in .gz is
compressed.`,
		Example: `  ibdump-analyze annotate sniffer.pcap -w annotated.pcapng
  ibdump-analyze annotate sniffer.pcap -w - | wireshark -k -i -
  ibdump-analyze annotate sniffer.pcap --conn 3 --strip-payload -w for-vendor.pcapng.gz
  ibdump-analyze annotate sniffer.pcap --anonymize -w for-vendor.pcapng.gz
  ibdump-analyze annotate --deanonymize answer.txt`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), e, args) },
	}
	a.analysis.register(cmd)
	a.selection.register(cmd)
	a.selection.known = &a.analysis.known
	a.anonymity.register(cmd)
	a.anonymity.registerTranslation(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&a.output, "write", "w", "", "write to this `FILE` or folder; \"-\" is standard output")
	flags.BoolVar(&a.strip, "strip-payload", false, "leave out secrets and user data")
	flags.BoolVar(&a.options.KeepNumbers, "keep-numbers", false, "keep the frame numbers in a selection, at 16 bytes a frame left out")
	return cmd
}

func (a *annotateFlags) run(ctx context.Context, e *env, args []string) error {
	if a.anonymity.answer != "" {
		return a.anonymity.translate(e, args, a.output)
	}
	names, err := a.analysis.inputs(e, args)
	if err != nil {
		return err
	}
	if err := a.checkOutputs(e, names); err != nil {
		return err
	}
	return e.analyzeToReread(ctx, names, a.analysis.options(), func(ctx context.Context, r reread) error {
		if r.interrupted && !r.piped {
			return errInterrupted // Files can be read again, so nothing is lost.
		}
		a.options.Files, a.options.Incomplete = r.files, r.interrupted || r.Partial
		switch {
		case a.anonymity.on:
			// Free text could name anything.
			a.options.Note, a.options.WithoutOwnComments = strippedNote+" Addresses, names and memory keys are aliases.", true
		case a.strip:
			a.options.Note = strippedNote
		default:
			return a.save(ctx, e, r.Report)
		}
		return a.anonymity.redact(ctx, e, r.Report, a.analysis.options(), &a.selection, func(r *analyzer.Report) error {
			return a.save(ctx, e, r)
		})
	})
}

const strippedNote = `User data is zeros, and secrets and private data read "REDACTED".`

// checkOutputs fails now on what would otherwise fail after a long analysis.
func (a *annotateFlags) checkOutputs(e *env, inputs []string) error {
	switch {
	case a.output == "":
		return usagef("name the file to write with -w")
	case a.output == outfile.Standard && len(inputs) > 1:
		return usagef("several captures give several files; name a file or a folder with -w")
	case a.output == outfile.Standard && isTerminal(e.stdout):
		return usagef("standard output is a terminal; name a file with -w, or pipe it on")
	}
	protected, err := a.anonymity.open(append(a.analysis.known.files(), inputs...))
	if err != nil {
		return err
	}
	return annotate.Check(annotate.Names(a.output, inputs), protected)
}

func (a *annotateFlags) save(ctx context.Context, e *env, r *analyzer.Report) error {
	if err := a.selection.check(r); err != nil {
		return err
	}
	options := a.options
	options.Application, options.Stdout = program+" "+versionText(), e.stdout
	if a.selection.active() {
		for _, c := range a.selection.apply(r).Connections {
			options.Connections = append(options.Connections, c.ID)
		}
		if options.Connections == nil {
			return noMatch(len(r.Connections))
		}
	}
	e.warnCaveats(r)
	outputs, err := annotate.Save(ctx, r, a.output, options)
	for _, out := range outputs {
		if out.Name != outfile.Standard {
			e.warnf("wrote %s: %s, %s with comments, %s",
				out.Name, words.Count(out.Frames, "frame"), words.Number(out.Commented), words.Bytes(uint64(out.Bytes)))
		}
	}
	return err
}
