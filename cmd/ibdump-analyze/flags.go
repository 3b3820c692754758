package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// choiceFlag adds a flag that takes one of a few words, which the shell can
// complete. Its default is what value holds.
func choiceFlag(cmd *cobra.Command, flags *pflag.FlagSet, value *string, name, usage string, choices ...string) {
	flags.Var(choice{value, choices}, name, usage+": "+alternatives(choices))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

type choice struct {
	value   *string
	choices []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "CHOICE" }

func (c choice) Set(s string) error {
	if !slices.Contains(c.choices, s) {
		return errors.New("choose " + alternatives(c.choices))
	}
	*c.value = s
	return nil
}

func alternatives(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// list is a flag that may be repeated, or given several values with commas.
type list[T any] struct {
	values *[]T
	parse  func(string) (T, error)
}

func (l list[T]) String() string { return "" }
func (l list[T]) Type() string   { return "list" }

func (l list[T]) Set(s string) error {
	for item := range strings.SplitSeq(s, ",") {
		value, err := l.parse(strings.TrimSpace(item))
		if err != nil {
			return err
		}
		*l.values = append(*l.values, value)
	}
	return nil
}

// number parses decimal, even after leading zeros, or hexadecimal after 0x.
func number[T int | uint16 | uint32](what string, least, most uint64) func(string) (T, error) {
	return func(s string) (T, error) {
		digits, base := s, 10
		if hex, ok := strings.CutPrefix(strings.ToLower(s), "0x"); ok {
			digits, base = hex, 16
		}
		n, err := strconv.ParseUint(digits, base, 64)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%s is a number from %d to %d, in decimal or after 0x", what, least, most)
		}
		return T(n), nil
	}
}

var (
	parseQP           = number[uint32]("a QP", 0, 1<<24-1)
	parsePort         = number[uint16]("a port", 1, 1<<16-1)
	parseConnectionID = number[int]("a connection's ID", 1, 1<<31-1)
)

// failOn is the --fail-on flag.
type failOn struct{ severity string }

func (f *failOn) register(cmd *cobra.Command) {
	f.severity = "never"
	choiceFlag(cmd, cmd.Flags(), &f.severity, "fail-on", "exit 1 on a result this bad", "error", "warning", string(analyzer.VerdictUnknown), "never")
}

// judge returns errFindings if the report has a finding that is bad enough. With "unknown", that
// is any verdict but healthy, so that a capture of nothing does not pass.
func (f *failOn) judge(r *analyzer.Report) error {
	if f.severity == string(analyzer.VerdictUnknown) && r.Verdict() != analyzer.VerdictHealthy {
		return errFindings
	}
	least := analyzer.Severity(f.severity).Rank()
	if least > 0 && slices.ContainsFunc(r.Findings, func(f analyzer.Finding) bool { return f.Severity.Rank() >= least }) {
		return errFindings
	}
	return nil
}
