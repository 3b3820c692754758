package html

import (
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
)

// citation is a row of a finding's evidence.
type citation struct {
	Frame         link
	Packet, Label string
	// Aside gives the packet's number in the ladder if that is another, or says why there is no link.
	Aside string
}

func frameAnchor(r *ladder.Row) string {
	return fmt.Sprintf("frame-%d-%d", r.Event.Capture+1, r.Event.Frame)
}

func (b *builder) citation(f *analyzer.Finding, e analyzer.Evidence) citation {
	cited := ladder.FrameName(b.report, e.Capture, e.Frame)
	c := citation{Frame: link{Text: "frame " + cited}, Packet: e.Packet, Label: e.Label}
	for _, l := range b.ladders {
		if row := l.Cited(e.Capture, e.Frame); row != nil {
			if c.Frame.Anchor = frameAnchor(row); l.Frame(row) != cited {
				c.Aside = "= " + l.Frame(row)
			}
			return c
		}
	}
	c.Aside = "no link: " + b.whyNoRow(f)
	return c
}

func (b *builder) whyNoRow(f *analyzer.Finding) string {
	if len(f.Connections) == 0 {
		return "only connections have ladders"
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
			return "not a packet of " + connection
		}
	}
	return "the ladder of " + connection + " is left out"
}
