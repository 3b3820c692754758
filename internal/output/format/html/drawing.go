package html

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// The measures of a drawing, in the units of its viewBox.
const (
	drawingWidth        = 1160
	nodeWidth           = 108
	nodeHeight          = 48
	tierPitch           = 124
	drawingMargin       = 60 // for the links within the top tier, and those that lead nowhere
	maxLine             = 15 // characters that fit a node
	maxLinksInATooltip  = 4
	maxUnseenEndsOfNode = 3
)

// drawing is a topology as shapes.
type drawing struct {
	Width, Height int
	// Cables is the path of all links that are fine. The others are each a Wire.
	Cables string
	Wires  []wire
	Nodes  []shape
}

// shape is a box around its X and Y.
type shape struct {
	X, Y                          int
	Class, Label, Detail, Tooltip string
}

// line is a line of text, around a height within its shape.
type line struct {
	Y           int
	Text, Class string
}

// Lines fits the label on two lines. One that is too long loses its middle, since names differ at either end.
func (s shape) Lines() (lines []line) {
	parts := words.Wrap(s.Label, maxLine)
	if len(parts) > 2 || slices.ContainsFunc(parts, func(part string) bool { return words.Width(part) > maxLine }) {
		label := []rune(s.Label)
		rest := label[min(maxLine, len(label)):]
		if len(rest) > maxLine {
			rest = append([]rune("…"), rest[len(rest)-maxLine+1:]...)
		}
		parts = []string{string(label[:min(maxLine, len(label))]), string(rest)}
	}
	for _, part := range parts {
		lines = append(lines, line{Text: part})
	}
	if s.Detail != "" {
		lines = append(lines, line{Text: s.Detail, Class: "detail"})
	}
	const halfPitch = 7
	for i := range lines {
		lines[i].Y = halfPitch * (2*i + 1 - len(lines))
	}
	return lines
}

// wire is the troubled links between two places.
type wire struct {
	Path    string
	Suspect bool
	Ports   []shape
	links   []string
}

func (w wire) Tooltip() string {
	if more := len(w.links) - maxLinksInATooltip; more > 0 {
		return strings.Join(w.links[:maxLinksInATooltip], "; ") + "; and " + words.Count(more, "more link")
	}
	return strings.Join(w.links, "; ")
}

func (t *topology) draw() drawing {
	d := drawing{Width: drawingWidth}
	y := drawingMargin
	for height, tier := range slices.Backward(t.tiers) {
		const pitch = drawingWidth / maxPerTier
		leftmost := pitch / 2
		for i, p := range tier {
			p.x, p.y = drawingWidth*(2*i+1)/(2*len(tier)), y
			if leaves := len(t.tiers[1]); height == 0 && len(tier) < leaves {
				// A few hosts hang straight below their switches.
				below := int(drawingWidth * (2*p.rank + 1) / float64(2*leaves))
				p.x = min(max(below, leftmost), drawingWidth-pitch*(len(tier)-i)+pitch/2)
				leftmost = p.x + pitch
			}
			d.Nodes = append(d.Nodes, t.shape(p))
		}
		if len(tier) > 0 {
			d.Height, y = y+nodeHeight, y+tierPitch
		}
	}
	t.connect(&d)
	return d
}

func (t *topology) shape(p *place) shape {
	n := &t.Nodes[p.nodes[0]]
	s := shape{X: p.x, Y: p.y, Class: "host", Label: n.Label, Tooltip: describeNode(n)}
	if isSwitch(n) {
		s.Class = "switch"
	}
	if len(p.nodes) > 1 {
		s.Label, s.Tooltip, s.Class = words.Count(len(p.nodes), "more "+s.Class), "", s.Class+" folded"
	}
	switch {
	case p.hosts > 0:
		s.Detail = "+ " + words.Count(p.hosts, "host")
	case n.Local && len(p.nodes) == 1:
		s.Detail = "captured here"
	}
	if slices.ContainsFunc(p.nodes, func(node int) bool { return t.Nodes[node].Suspect != "" }) {
		s.Class += " suspect"
	}
	return s
}

func describeNode(n *analyzer.Node) string {
	if n.Suspect == "" {
		return view.NodeTitle(n)
	}
	return view.NodeTitle(n) + ", suspected of " + n.Suspect
}

// connect draws one line for all the links between two places. The worst of them gives it its look.
func (t *topology) connect(d *drawing) {
	var cables strings.Builder
	wires, unseenEnds := map[string]int{}, map[*place]int{} // by path; -1 for a cable
	for _, l := range worstLinksFirst(t.Subnet) {
		from, to := t.placeOf[l.From.Node], (*place)(nil)
		if l.To != nil {
			to = t.placeOf[l.To.Node]
		} else if troubled(l) && unseenEnds[from] < maxUnseenEndsOfNode {
			const aside, spacing = 14, 24
			to = &place{x: from.x + aside + spacing*unseenEnds[from], y: from.y + drawingMargin + nodeHeight/2}
			unseenEnds[from]++
			d.Height = max(d.Height, to.y)
			d.Nodes = append(d.Nodes, shape{X: to.x, Y: to.y - nodeHeight/2, Class: "unseen", Label: "?", Tooltip: unseenEnd})
		}
		if from == nil || to == nil || from == to && !troubled(l) {
			continue
		}
		path := pathBetween(from, to)
		index, drawn := wires[path]
		switch {
		case !drawn && troubled(l):
			wires[path] = len(d.Wires)
			d.Wires = append(d.Wires, wire{path, l.Suspect != "", portLabels(l, from, to), []string{describeLink(t.Subnet, l)}})
		case !drawn:
			wires[path] = -1
			cables.WriteString(path)
		case troubled(l):
			d.Wires[index].links = append(d.Wires[index].links, describeLink(t.Subnet, l))
		}
	}
	slices.Reverse(d.Wires) // so that suspects lie on top
	d.Cables = cables.String()
}

func worstLinksFirst(s *analyzer.Subnet) []*analyzer.Link {
	var suspects, others, fine []*analyzer.Link
	for i := range s.Links {
		switch l := &s.Links[i]; {
		case l.Suspect != "":
			suspects = append(suspects, l)
		case troubled(l):
			others = append(others, l)
		default:
			fine = append(fine, l)
		}
	}
	return slices.Concat(suspects, others, fine)
}

// pathBetween is the same either way round. Within a tier it is an arch.
func pathBetween(a, b *place) string {
	const half, archHeight, loopWidth = nodeHeight / 2, 36, 20
	if cmp.Or(a.y-b.y, a.x-b.x) > 0 {
		a, b = b, a
	}
	if a.y != b.y {
		return fmt.Sprintf("M%d %dL%d %d", a.x, a.y+half, b.x, b.y-half)
	}
	left, right, top := a.x+loopWidth, b.x-loopWidth, a.y-half
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", left, top, left, top-archHeight, right, top-archHeight, right, top)
}

// portLabels numbers the ends of a link between two tiers, where each is a node of its own.
func portLabels(l *analyzer.Link, from, to *place) (labels []shape) {
	add := func(end *analyzer.LinkEnd, here, there *place) {
		if end == nil || len(here.nodes) != 1 || here.y == there.y {
			return
		}
		edge := nodeHeight / 2 * cmp.Compare(there.y, here.y)
		x := here.x + (there.x-here.x)/5
		if l.To == nil {
			x -= nodeWidth / 5 // The line is too short to write on.
		}
		labels = append(labels, shape{X: x, Y: here.y + edge*8/5, Label: "port " + strconv.Itoa(end.Port)})
	}
	add(&l.From, from, to)
	add(l.To, to, from)
	return labels
}
