package trial

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// A clock agrees if it gains no more than steering can take back, beyond what a late poll explains.
const (
	maxGainShare = 2000
	latePoll     = 10 * time.Millisecond
)

// WriteText writes a line for each fact and each answer.
func (r *Result) WriteText(w io.Writer) error {
	var out strings.Builder
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&out, "%-11s %s\n", label, words.Safe(text))
		}
	}
	row("program", r.Program)
	row("system", r.System)
	row("library", r.Library)
	row("port", fmt.Sprintf("%s, %s, %s, driver %s", r.Port, r.Link, r.State, cmp.Or(r.Driver, "unknown")))
	row("firmware", r.Firmware)
	if r.Method != "" {
		row("method", r.Method)
		row("captured", words.Count(r.Stats.Packets, "packet")+" in "+words.Duration(r.Duration))
		row("directions", r.directions())
		row("clock", r.clock())
		row("loss", r.loss())
	}
	if r.ICRCChecked > 0 {
		row("ICRC", fmt.Sprintf("%s bad of %s checked", words.Number(r.ICRCBad), words.Number(r.ICRCChecked)))
	}
	for _, warning := range r.Warnings {
		row("warning", warning)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Result) directions() string {
	counts := fmt.Sprintf("%s sent, %s received", words.Number(r.Sent), words.Number(r.Received))
	if r.Foreign > 0 {
		counts += fmt.Sprintf(", %s between other addresses", words.Number(r.Foreign))
	}
	switch {
	case r.Sent > 0 && r.Received > 0:
		return "both arrive: " + counts
	case r.Sent > 0 || r.Received > 0:
		return "only one arrives: " + counts + "; unless the traffic was one-way, the capture is blind to the other"
	}
	return "cannot tell: " + counts + "; check again while the port carries RDMA traffic, such as rping's"
}

func (r *Result) clock() string {
	c := r.Clock
	switch {
	case c.Method == "":
		return "the system's own"
	case c.Jumps > 0:
		return fmt.Sprintf("disagrees with the system's: it jumped %s (%s); use --clock system", words.Count(c.Jumps, "time"), c.Method)
	case c.Span < time.Second:
		return "cannot tell: the packets span less than a second"
	}
	verb := "gained"
	if c.Gain < 0 {
		verb = "lost"
	}
	facts := fmt.Sprintf("it %s %s in %s (%s)", verb, words.Duration(c.Gain.Abs()), words.Duration(c.Span), c.Method)
	if c.Gain.Abs() > c.Span/maxGainShare+latePoll {
		return "disagrees with the system's: " + facts + "; use --clock system"
	}
	return "agrees with the system's: " + facts
}

func (r *Result) loss() string {
	counted := r.Stats.Dropped + r.Stats.Discarded
	var parts []string
	if losses := r.Stats.Losses(); losses != "" {
		parts = append(parts, losses)
	}
	if r.Missed > 0 {
		parts = append(parts, words.Count(r.Missed, "packet")+" acknowledged and not captured")
	}
	// The two counts overlap.
	switch lost := max(counted, r.Missed); {
	case lost > 0:
		return fmt.Sprintf("%s or more: %s", words.Percent(lost, lost+r.Stats.Packets), strings.Join(parts, "; "))
	case len(parts) > 0:
		return "cannot tell: " + parts[0]
	}
	return "none seen"
}
