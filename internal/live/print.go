package live

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Printer writes what a session has to say, as it comes.
type Printer interface {
	Start(source.Info) error
	Update(Update) error
	End(*Snapshot, Stats) error
}

// Text prints for people.
type Text struct {
	Out     io.Writer
	Options view.Options
}

// Start implements [Printer]. The source is news for standard error, not a result.
func (Text) Start(source.Info) error { return nil }

// Update implements [Printer].
func (t Text) Update(u Update) error {
	text := u.Time.Format(time.TimeOnly + "Z07:00")
	if u.Kind == KindWarning {
		text += " warning: " + words.Safe(u.Message) + "\n"
	} else {
		text += t.aboutFinding(u)
	}
	_, err := io.WriteString(t.Out, text+"\n")
	return err
}

func (t Text) aboutFinding(u Update) string {
	// All that a finding's text needs of its report is its first connection.
	excerpt := &analyzer.Report{}
	if u.Connection != nil {
		excerpt.Connections = []analyzer.Connection{*u.Connection}
	}
	switch u.Kind {
	case KindFinding:
		return fmt.Sprintf(" finding %d\n%s", u.ID, format.FindingText(excerpt, u.Finding, t.Options))
	case KindCleared:
		return fmt.Sprintf(" update to finding %d, %s: %s\n", u.ID, view.Tag(u.Finding), u.Message)
	}
	return fmt.Sprintf(" update to finding %d: %s\n%s", u.ID, u.Message, format.FindingText(excerpt, u.Finding, t.Options))
}

// End implements [Printer].
func (t Text) End(s *Snapshot, _ Stats) error { return format.Text(t.Out, s.Report, t.Options) }

// Summary says in lines what was captured, lost and saved.
func Summary(s *Snapshot, stats Stats) []string {
	losses := stats.Losses()
	if losses == "" {
		losses = "no loss was reported"
	}
	lines := []string{words.Count(stats.Packets, "packet") + " captured; " + losses}
	for _, f := range s.Files {
		if f.Frames > 0 {
			lines = append(lines, fmt.Sprintf("frames %d to %d are in %s", f.First, f.First+f.Frames-1, f.Name))
		}
	}
	if len(s.Files) > 0 {
		if last := s.Files[len(s.Files)-1]; last.First+last.Frames <= stats.Packets {
			lines = append(lines, fmt.Sprintf("frames %d to %d could not be saved", last.First+last.Frames, stats.Packets))
		}
	}
	return lines
}

// JSON prints an object a line, each with an "event" that says what it is.
type JSON struct{ Out io.Writer }

func (j JSON) line(v any) error {
	encoder := json.NewEncoder(j.Out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// Start implements [Printer].
func (j JSON) Start(info source.Info) error {
	return j.line(struct {
		Event  string    `json:"event"`
		Time   time.Time `json:"time"`
		Schema int       `json:"schema"`
		Source string    `json:"source"`
		Method string    `json:"method"`
	}{"start", time.Now().UTC(), analyzer.Schema, info.Name, info.Method})
}

// Update implements [Printer].
func (j JSON) Update(u Update) error { return j.line(u) }

// End implements [Printer].
func (j JSON) End(s *Snapshot, stats Stats) error {
	var full bytes.Buffer
	if err := format.JSON(&full, s.Report); err != nil {
		return err
	}
	return j.line(struct {
		Event  string          `json:"event"`
		Time   time.Time       `json:"time"`
		Stats  Stats           `json:"stats"`
		Files  []recorder.File `json:"files"`
		Report json.RawMessage `json:"report"`
	}{"report", time.Now().UTC(), stats, s.Files, full.Bytes()})
}
