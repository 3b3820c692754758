package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/dissect"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// carriers are the layers that start folded, since they only bring RDMA here.
var carriers = []string{"Outer", "ERF", "Ethernet", "SLL", "VLAN", "IPv4", "IPv6", "UDP", "LRH", "GRH", "ICRC", "VCRC"}

// fieldRow is a visible field. Its path names it across packets.
type fieldRow struct {
	*dissect.Field
	path   string
	depth  int
	folded bool
}

// packetPane is one frame's fields, beside its bytes.
type packetPane struct {
	m       *model
	reading task
	// want is the frame to show; packet and err are its, once reading is over.
	want   frameRef
	name   string
	packet *packet
	err    error

	rows   []fieldRow
	cursor cursor
	// path is the field that the user chose, which stays chosen from packet to packet.
	path    string
	toggled map[string]bool
	bytes   hexView
}

func newPacketPane(m *model) packetPane {
	return packetPane{m: m, want: frameRef{caption: "Reading…"}, toggled: map[string]bool{}}
}

// show starts to read a frame, unless it is the one shown. Frame 0 is none.
func (p *packetPane) show(r *analyzer.Report, want frameRef) tea.Cmd {
	if want.frameID == p.want.frameID && want.number != 0 {
		return nil
	}
	p.reading.stop()
	p.want, p.name, p.packet, p.err, p.rows = want, ladder.FrameName(r, want.capture, want.number), nil, nil, nil
	if want.number == 0 {
		return nil
	}
	archive := p.m.archive
	return start(p.m.workers, &p.reading,
		func(ctx context.Context) (*packet, error) { return archive.packet(ctx, r, want) },
		func(read *packet, err error) tea.Cmd {
			if p.err = err; err == nil {
				p.packet = read
				p.flatten()
			}
			return nil
		})
}

func (p *packetPane) flatten() {
	p.rows = nil
	p.appendFields(p.packet.tree.Layers, "", 0)
	at := slices.IndexFunc(p.rows, func(r fieldRow) bool { return r.path == p.path })
	if at >= 0 {
		p.cursor.settle(at, len(p.rows))
	} else {
		at = max(p.innermost(), 0)
		p.cursor = cursor{at: at, top: at}
	}
	p.bytes.scrolled = 0
}

// innermost returns the layer that says most: the last that is open, and not just payload.
func (p *packetPane) innermost() int {
	for i, r := range slices.Backward(p.rows) {
		if r.depth == 0 && !r.folded && r.Name != "Payload" {
			return i
		}
	}
	return -1
}

func (p *packetPane) appendFields(fields []dissect.Field, parent string, depth int) {
	for i := range fields {
		f := &fields[i]
		path := parent + "/" + f.Name
		folded := len(f.Fields) > 0 && (depth == 0 && slices.Contains(carriers, f.Name)) != p.toggled[path]
		if p.rows = append(p.rows, fieldRow{f, path, depth, folded}); !folded {
			p.appendFields(f.Fields, path, depth+1)
		}
	}
}

func (p *packetPane) act(a action) {
	switch {
	case len(p.rows) == 0:
	case a == actScrollBack, a == actScrollOn:
		p.bytes.scroll(a)
	case a == actOpen, a == actMark:
		if r := p.rows[p.cursor.at]; len(r.Fields) > 0 {
			p.path, p.toggled[r.path] = r.path, !p.toggled[r.path]
			p.flatten()
		}
	case p.cursor.move(a, len(p.rows)):
		p.path, p.bytes.scrolled = p.rows[p.cursor.at].path, 0
	}
}

func (p *packetPane) hints() []hint { return nil }

func (p *packetPane) view(t *theme, s size, focused bool) ([]line, string) {
	if p.packet == nil {
		return p.absence(t, s.width), ""
	}
	lines := []line{p.heading()}
	room := size{s.width, s.height - len(lines)}
	var field dissect.Field
	if len(p.rows) > 0 {
		field = *p.rows[p.cursor.at].Field
	}
	perRow := hexColumns(s.width)
	if s.width < leastSide {
		fields := size{s.width, room.height * 2 / 3}
		bytes := p.bytes.view(p.packet.data, field.Start, field.End, perRow, room.height-fields.height)
		return slices.Concat(lines, p.fields(t, fields, focused), bytes), p.cursor.position(len(p.rows))
	}
	right := size{hexWidth(perRow), room.height}
	bytes := t.box(p.bytes.view(p.packet.data, field.Start, field.End, perRow, room.height), right)
	fields := p.fields(t, size{s.width - right.width - 1, room.height}, focused)
	return append(lines, beside(fields, blank(1), bytes)...), p.cursor.position(len(p.rows))
}

func (p *packetPane) heading() line {
	tree := &p.packet.tree
	length := words.Count(tree.Length, "byte")
	if tree.Captured < tree.Length {
		length = fmt.Sprintf("%s of %s captured", words.Number(tree.Captured), length)
	}
	return line{{" Frame " + p.name, strong}, {"  " + tree.Time.UTC().Format(preciseTime) + "  " + length + "  " + p.want.caption, plain}}
}

const preciseTime = "15:04:05.000000Z"

func (p *packetPane) fields(t *theme, s size, focused bool) []line {
	return t.box(p.cursor.draw(t, list{len(p.rows), func(i int) []line {
		r := p.rows[i]
		mark, name := "  ", plain
		if len(r.Fields) > 0 {
			if mark, name = "- ", strong; r.folded {
				mark = "+ "
			}
		}
		l := line{{strings.Repeat(" ", r.depth) + mark, accent}, {r.Name, name}}
		if value := r.Value.String(); value != "" {
			l = append(l, span{": " + value, plain})
		}
		return t.wrap(l, s.width-gutterWidth, r.depth+4)
	}, pointerIf(focused, pointerResting)}, s), s)
}

// absence says what is known of a frame whose bytes are not at hand, and why they are not.
func (p *packetPane) absence(t *theme, width int) []line {
	if p.want.number == 0 {
		return []line{inked(quiet, " "+p.want.caption)}
	}
	heading := line{{" Frame " + p.name, strong}}
	if at := p.want.event.Time; !at.IsZero() {
		heading = append(heading, span{"  " + at.UTC().Format(preciseTime), plain})
	}
	why := inked(quiet, " Reading…")
	switch {
	case errors.Is(p.err, analyzer.ErrNoReplay):
		why = inked(warning, " A pipe or a live capture cannot be read again, so its fields and bytes are gone. Save it to a file and open that.")
	case p.err != nil:
		why = labelled(bad, " cannot read it", p.err.Error())
	}
	return append(t.wrap(append(heading, span{"  " + p.want.caption, plain}), width, 1), t.wrap(why, width, 1)...)
}
