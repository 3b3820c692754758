package html

import (
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// citation is a row of a finding's evidence.
type citation struct {
	Frame         link
	Packet, Label string
	// InLadder is the packet's number there, if that is another.
	InLadder string
}

func frameAnchor(r *ladder.Row) string {
	return fmt.Sprintf("frame-%d-%d", r.Event.Capture+1, r.Event.Frame)
}

func (b *builder) citation(e analyzer.Evidence) citation {
	cited := ladder.FrameName(b.report, e.Capture, e.Frame)
	c := citation{Frame: link{Text: "frame " + cited}, Packet: e.Packet, Label: e.Label}
	for _, l := range b.ladders {
		if row := l.Cited(e.Capture, e.Frame); row != nil {
			if c.Frame.Anchor = frameAnchor(row); l.Frame(row) != cited {
				c.InLadder = l.Frame(row)
			}
			return c
		}
	}
	return c
}

// unlinked says why some of a finding's frames have no link, or is "" if all have one.
func (b *builder) unlinked(f *analyzer.Finding, citations []citation) string {
	var frames []string
	for _, c := range citations {
		if c.Frame.Anchor == "" {
			frames = append(frames, c.Frame.Text)
		}
	}
	switch len(frames) {
	case 0:
		return ""
	case len(citations):
		return "No link to a ladder: " + b.whyNoRow(f) + "."
	}
	return "No link for " + words.List(frames) + ": " + b.whyNoRow(f) + "."
}

func (b *builder) whyNoRow(f *analyzer.Finding) string {
	if len(f.Connections) == 0 {
		return "the finding is not about one connection"
	}
	connection := "connection " + strconv.Itoa(f.Connections[0])
	for _, l := range b.ladders {
		switch {
		case l.Connection.ID != f.Connections[0]:
		case l.Packets == 0:
			return "the report holds no packets"
		case l.Incomplete:
			return "not among the packets kept of " + connection
		default:
			return "not among the packets of " + connection
		}
	}
	return "the ladder of " + connection + " is left out"
}
