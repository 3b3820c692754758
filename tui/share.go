package tui

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var errNoPackets = errors.New("a pipe or a live capture cannot be read again, so there are no packets to save; \"live -w FILE\" saves them as they come")

// copyFilter also shows the filter, since some terminals ignore the request to copy.
func (m *model) copyFilter(r *analyzer.Report, capture int, filter string) tea.Cmd {
	if filter == "" {
		return m.say("There is no Wireshark filter for this.")
	}
	label := "Copied"
	if len(r.Captures) > 1 {
		label += ", for " + view.CaptureName(r, capture)
	}
	m.notice = labelled(good, label, filter)
	return tea.SetClipboard(filter)
}

// copyConnection takes the filter for the preferred capture, if that saw the connection.
func (m *model) copyConnection(r *analyzer.Report, c *connection, capture int) tea.Cmd {
	detail := m.archive.detail(c)
	if slices.Index(detail.Captures, capture) > 0 {
		return m.copyFilter(r, capture, c.Filter(capture))
	}
	if len(detail.Captures) > 0 {
		capture = detail.Captures[0]
	}
	return m.copyFilter(r, capture, detail.WiresharkFilter)
}

// copyFrames takes frames of one capture.
func (m *model) copyFrames(r *analyzer.Report, frames ...frameID) tea.Cmd {
	var f analyzer.Finding
	capture := 0
	for _, id := range frames {
		capture, f.Evidence = id.capture, append(f.Evidence, analyzer.Evidence{Capture: id.capture, Frame: id.number})
	}
	return m.copyFilter(r, capture, f.Filter(capture))
}

// copyEvidence takes the evidence in the preferred capture, if there is any in it.
func (m *model) copyEvidence(r *analyzer.Report, f *analyzer.Finding, capture int) tea.Cmd {
	if f == nil || len(f.Evidence) == 0 {
		return m.say("There is no evidence to make a filter of.")
	}
	if f.Filter(capture) == "" {
		capture = f.Evidence[0].Capture
	}
	return m.copyFilter(r, capture, f.Filter(capture))
}

// output is something to write to a file that the user is asked to name.
type output struct {
	label, suggestion string
	// names returns the files that a name stands for.
	names func(name string) []string
	// write runs off the update loop, and says what it wrote.
	write func(ctx context.Context, name string) (string, error)
}

func inputsOf(r *analyzer.Report) []string {
	names := make([]string, len(r.Captures))
	for i := range names {
		names[i] = r.Captures[i].Name
	}
	return names
}

func (m *model) saveConnections(r *analyzer.Report, ids []int) tea.Cmd {
	if len(ids) == 0 {
		return m.say("Select a connection to save.")
	}
	if m.options.Live {
		return m.complain(errNoPackets)
	}
	what, suggestion := words.Count(len(ids), "connection"), "connections.pcapng"
	if len(ids) == 1 {
		what, suggestion = fmt.Sprintf("connection %d", ids[0]), fmt.Sprintf("connection-%d.pcapng", ids[0])
	}
	options := annotate.Options{Connections: ids, Application: m.options.Application}
	return m.askName(output{
		label: "Save " + what + " as", suggestion: suggestion,
		names: func(name string) []string { return annotate.Names(name, inputsOf(r)) },
		write: func(ctx context.Context, name string) (string, error) {
			outputs, err := annotate.Save(ctx, r, name, options)
			if errors.Is(err, analyzer.ErrNoReplay) {
				return "", errNoPackets
			}
			return describeSaved(r, outputs), err
		},
	})
}

func describeSaved(r *analyzer.Report, outputs []annotate.Output) string {
	files := make([]string, len(outputs))
	for i, out := range outputs {
		files[i] = fmt.Sprintf("%s (%s)", out.Name, words.Count(out.Frames, "frame"))
	}
	if r.Partial {
		return words.List(files) + ", as far as the capture had been read"
	}
	return words.List(files)
}

func (m *model) exportConnections(l *listing) tea.Cmd {
	what := words.Count(len(l.connections), "connection")
	return m.export(l.report, what, "connections.csv", func(w io.Writer) error { return format.CSV(w, l.report, l.connections) })
}

func (m *model) exportText(r *analyzer.Report, what, suggestion string, lines []line) tea.Cmd {
	text := m.theme.plainText(lines)
	return m.export(r, what, suggestion, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (m *model) export(r *analyzer.Report, what, suggestion string, write func(io.Writer) error) tea.Cmd {
	return m.askName(output{
		label: "Export " + what + " as", suggestion: suggestion,
		names: func(name string) []string { return []string{name} },
		write: func(_ context.Context, name string) (string, error) {
			file, err := outfile.Create(name, nil, inputsOf(r)...)
			if err != nil {
				return "", err
			}
			defer file.Abort()
			buffered := bufio.NewWriter(file)
			if err := write(buffered); err != nil {
				return "", err
			}
			_ = buffered.Flush() // Commit returns what it failed with.
			return name, file.Commit()
		},
	})
}

// askName writes the output once it has a name. Replacing a file takes a second Enter.
func (m *model) askName(o output) tea.Cmd {
	if m.saving.busy() {
		return m.say("The last file is still being written.")
	}
	confirmed := ""
	return m.ask(prompt{label: o.label, accepted: func(typed string) (tea.Cmd, bool) {
		name := expandHome(strings.TrimSpace(typed))
		existing, err := checkNames(o.names(name))
		switch {
		case name == "" || name == outfile.Standard:
			return m.say("Name a file."), false
		case err != nil:
			return m.complain(err), false
		case len(existing) > 0 && confirmed != name:
			confirmed, m.notice = name, inked(warning, fmt.Sprintf("%v again replaces %s.", actOpen, words.List(existing)))
			return nil, false
		}
		return start(m.workers, &m.saving, func(ctx context.Context) (string, error) { return o.write(ctx, name) }, m.saved), true
	}}, o.suggestion)
}

func (m *model) saved(what string, err error) tea.Cmd {
	if err != nil {
		return m.complain(err)
	}
	m.notice = labelled(good, "Wrote", what)
	return nil
}

// checkNames returns the files that exist. It refuses a FIFO, which could
// block, and a device, which could be the terminal.
func checkNames(names []string) (existing []string, err error) {
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file; choose another name", name)
		} else if err == nil {
			existing = append(existing, name)
		}
	}
	return existing, nil
}

// expandHome does what a shell would have done.
func expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return name
}
