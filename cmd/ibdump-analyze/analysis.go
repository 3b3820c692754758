package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/merge"
)

// analysisFlags are the flags of every command that analyses files.
type analysisFlags struct {
	reads      []string
	iwarpPorts []uint16
	relation   string
	service    string
	known      logFlags
}

func (a *analysisFlags) register(cmd *cobra.Command) {
	a.registerReading(cmd)
	a.known.register(cmd)
}

// registerReading is register for a command that shows no names.
func (a *analysisFlags) registerReading(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&a.reads, "read", "r", nil, "read this `FILE`, as an argument would")
	flags.Var(list[uint16]{&a.iwarpPorts, parsePort}, "iwarp-port", "count a refused or unanswered SYN to this TCP `PORT` as RDMA")
	serviceFlag(cmd, &a.service)
	a.relation = "auto"
	choiceFlag(cmd, flags, &a.relation, "relation", "how several files relate", "auto",
		string(analyzer.RelationRotated), string(analyzer.RelationTap), string(analyzer.RelationEnds), string(analyzer.RelationUnrelated))
}

func serviceFlag(cmd *cobra.Command, service *string) {
	choiceFlag(cmd, cmd.Flags(), service, "service", "the storage protocol, where it is not recognised", "nvme", "nfs", "smb", "iser")
}

// inputs returns the captures that -r and the arguments name. It reads the names and the logs.
func (a *analysisFlags) inputs(e *env, args []string) ([]string, error) {
	if err := a.known.read(e, append(a.reads, args...)); err != nil {
		return nil, err
	}
	return e.inputsOrReports(append(a.reads, args...))
}

func (a *analysisFlags) options() analyzer.Options {
	options := analyzer.Options{IWARPPorts: a.iwarpPorts, Service: a.service, Names: a.known.hostNames()}
	if a.relation != "auto" {
		options.Relation = analyzer.RelationKind(a.relation)
	}
	return options
}

// analyze reads the captures, showing progress, and hands the report to use.
// After Ctrl-C or a failure to read, use still gets what was read, with a
// context that the next Ctrl-C cancels.
func (e *env) analyze(ctx context.Context, names []string, options analyzer.Options, use func(context.Context, *analyzer.Report) error) error {
	if slices.ContainsFunc(names, merge.IsReport) {
		return e.mergeSaved(ctx, names, options.Names, use)
	}
	collectAt(readingGCPercent)
	files, err := analyzer.Open(ctx, names, options)
	if err != nil {
		return err
	}
	e.await(files)
	// A Ctrl-C during the judging, too, leaves a report that is to be written.
	report := files.Report()
	e.leaveOut(report.Skipped)
	report.Skipped = e.skipped
	if ctx.Err() != nil {
		var stop context.CancelFunc
		ctx, stop = interruptible(context.WithoutCancel(ctx))
		defer stop()
	}
	defer time.AfterFunc(briefWriting, func() { collectAt(writingGCPercent) }).Stop()
	err = use(ctx, report)
	if readErr := files.Err(); readErr != nil && !errors.Is(readErr, context.Canceled) {
		return readErr
	}
	return err
}
