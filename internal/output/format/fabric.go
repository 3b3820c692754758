package format

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Fabric writes each subnet of a report: a summary, its links switch by switch, and its timeline.
func Fabric(w io.Writer, r *analyzer.Report, o view.Options) error {
	s := newSheet(w, o)
	summary := o.Summary(r)
	s.remark("", verdictInk[summary.Verdict], summary.Word, summary.Sentence)
	s.remarks(view.Caveats(r))
	for i := range r.Findings {
		s.headline(&r.Findings[i])
	}
	for i := range r.Subnets {
		subnet := &r.Subnets[i]
		if s.line(""); len(r.Captures) > 1 {
			s.remark("", bold, "capture", view.CaptureName(r, subnet.Capture))
		}
		s.remarks(view.FabricRemarks(subnet))
		s.links(subnet)
		s.timeline(subnet)
	}
	return s.err
}

// links lists the switches, and the other nodes that those do not account for.
func (s *sheet) links(subnet *analyzer.Subnet) {
	for i, ports := range view.PortsByNode(subnet) {
		n := &subnet.Nodes[i]
		bypassesSwitches := func(p view.PortLink) bool { return p.Far == nil || subnet.Nodes[p.Far.Node].Kind != "switch" }
		if n.Kind != "switch" && len(ports) > 0 && !slices.ContainsFunc(ports, bypassesSwitches) {
			continue
		}
		title, colour := strings.Replace(n.Kind, "unknown", "node", 1)+": "+view.NodeTitle(n), bold
		if n.Suspect != "" {
			title, colour = title+" ← "+n.Suspect, yellow
		}
		s.line("")
		s.line(s.paint(colour, s.clean(title)))
		s.ports(subnet, n, ports)
	}
}

func (s *sheet) ports(subnet *analyzer.Subnet, n *analyzer.Node, ports []view.PortLink) {
	var rows [][]string
	for _, p := range ports {
		far := "nothing known"
		if p.Far != nil {
			far = fmt.Sprintf("port %d of %s", p.Far.Port, view.NodeTitle(&subnet.Nodes[p.Far.Node]))
		}
		if p.Downs > 0 {
			far += "; " + words.Count(p.Downs, "outage")
		}
		if suspect := suspicion(subnet, p); suspect != "" {
			far += " ← " + suspect
		}
		rows = append(rows, []string{words.PadLeft(strconv.Itoa(p.Port), len("255")), cmp.Or(view.LinkRate(p.Link), "-"), p.State, far})
	}
	// A row is never wrapped, so that grep finds it whole.
	width := s.Width
	s.Width = math.MaxInt32
	s.table("", rows, func(row int) ink {
		if suspicion(subnet, ports[row]) != "" {
			return yellow
		}
		return plain
	})
	if s.Width = width; len(n.IdlePorts) > 0 {
		var idle []string
		for _, port := range n.IdlePorts {
			idle = append(idle, strconv.Itoa(port))
		}
		s.remark("  ", faint, "down", words.Plural(len(idle), "port")+" "+strings.Join(idle, ", "))
	}
}

// suspicion is the check that suspects a link, or the host at its far end.
func suspicion(subnet *analyzer.Subnet, p view.PortLink) string {
	if p.Far != nil && subnet.Nodes[p.Far.Node].Kind != "switch" {
		return cmp.Or(p.Suspect, subnet.Nodes[p.Far.Node].Suspect)
	}
	return p.Suspect
}

func (s *sheet) timeline(subnet *analyzer.Subnet) {
	var rows [][]string
	for _, e := range view.FoldedTimeline(subnet) {
		rows = append(rows, []string{e.Time.UTC().Format("15:04:05.000"), "frame " + strconv.FormatUint(e.Frame, 10), e.Summary})
	}
	if len(rows) > 0 {
		s.line("")
		s.line(s.paint(bold, "timeline, from "+view.Timestamp(subnet.Timeline[0].Time)))
		s.table("  ", rows, noInk)
	}
}

// FabricJSON writes the subnets of a report, with its captures and findings.
func FabricJSON(w io.Writer, r *analyzer.Report) error {
	j := &jsonStream{out: w}
	j.text(fmt.Sprintf("{\n  \"schema\": %d,\n  \"partial\": %t", r.Schema, r.Partial))
	jsonList(j, "captures", true, r.Captures, itself)
	jsonList(j, "findings", true, r.Findings, itself)
	j.subnets(r.Subnets)
	j.text("\n}\n")
	return j.err
}
