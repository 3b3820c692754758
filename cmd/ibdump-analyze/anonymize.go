package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/alias"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/redact"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxAnswer bounds the text that is translated back.
const maxAnswer = 64 << 20

// anonymityFlags replace identifiers in an output, and put them back in an answer to it.
type anonymityFlags struct {
	on              bool
	mapping, answer string
	aliases         *alias.Map
}

func (a *anonymityFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&a.on, "anonymize", false, "replace addresses, names and memory keys, and leave out secrets and user data")
	flags.StringVar(&a.mapping, "mapping", "", "keep the replacements in this `FILE`, and not in your configuration folder")
}

func (a *anonymityFlags) registerTranslation(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.answer, "deanonymize", "", "only print the text in `FILE` with what --anonymize replaced put back")
	cmd.MarkFlagsMutuallyExclusive("anonymize", "deanonymize")
}

// file is by default far from any output, so that it is not sent along with one.
func (a *anonymityFlags) file() (string, error) {
	if a.mapping != "" {
		return a.mapping, nil
	}
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", usagef("%v; name a file with --mapping", err)
	}
	return filepath.Join(folder, program, "mapping.txt"), nil
}

// open reads or starts the mapping. It returns the inputs with its file, which no output may replace either.
func (a *anonymityFlags) open(inputs []string) (protected []string, err error) {
	switch {
	case !a.on && a.mapping != "":
		return nil, usagef("--mapping goes with --anonymize or --deanonymize")
	case !a.on:
		return inputs, nil
	}
	name, err := a.file()
	if err == nil && a.mapping == "" {
		err = os.MkdirAll(filepath.Dir(name), 0o700)
	}
	if err == nil {
		a.mapping = name
		a.aliases, err = alias.Open(name)
	}
	return append(slices.Clip(inputs), name), err
}

// redact hands use the analysis of the captures without secrets and user data, and
// with --anonymize without identifiers. The selection is changed to suit it.
func (a *anonymityFlags) redact(ctx context.Context, e *env, r *analyzer.Report, options analyzer.Options, s *selectionFlags, use func(*analyzer.Report) error) error {
	if err := s.check(r); err != nil {
		return err
	}
	s.selection.Hosts = s.addresses(r)
	if a.on {
		options.Names, s.known = nil, nil
	}
	redacted, remove, err := redact.Report(ctx, r, options, a.aliases)
	if err != nil {
		return err
	}
	defer remove()
	for i, host := range s.selection.Hosts {
		s.selection.Hosts[i] = a.aliases.Address(host)
	}
	// No alias may go out that could not be translated back.
	if err := a.aliases.Save(); err != nil {
		return err
	}
	if a.on {
		e.warnf("the replacements are in %s; keep it to yourself", a.mapping)
	}
	return use(redacted)
}

// translate does --deanonymize.
func (a *anonymityFlags) translate(e *env, args []string, output string) error {
	if len(args) > 0 {
		return usagef("--deanonymize takes one text, and no capture")
	}
	name, err := a.file()
	if err != nil {
		return err
	}
	aliases, err := alias.Read(name)
	if err != nil {
		return err
	}
	text, err := readAnswer(e, a.answer)
	if err != nil {
		return err
	}
	restored, found := aliases.Restore(string(text))
	e.warnf("put back %s from %s", words.Count(found, "identifier"), name)
	return e.output(cmp.Or(output, outfile.Standard), []string{a.answer, name}, func(w io.Writer) error {
		_, err := io.WriteString(w, restored)
		return err
	})
}

func readAnswer(e *env, name string) ([]byte, error) {
	in := e.stdin
	if name != outfile.Standard {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	// Windows saves mail as UTF-16, with a mark that says so.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxAnswer+1))
	if len(text) > maxAnswer {
		return nil, fmt.Errorf("%s: the text is longer than the limit of %d MiB", name, maxAnswer>>20)
	}
	return text, err
}
