package device

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// WriteText describes the ports, a paragraph each.
func WriteText(w io.Writer, ports []Port) error {
	var out strings.Builder
	if len(ports) == 0 {
		out.WriteString("No RDMA device: " + NoneFound + ".\nA network interface or a pipe can be captured without one.\n")
	}
	for i, p := range ports {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, line := range p.lines() {
			out.WriteString(words.Safe(line) + "\n")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (p *Port) lines() []string {
	facts := []string{p.Link, p.State, "driver " + cmp.Or(p.Driver, "unknown")}
	if p.IWARP {
		facts[0] += " (iWARP)"
	}
	if p.Firmware != "" {
		facts = append(facts, "firmware "+p.Firmware)
	}
	if p.MTU > 0 {
		facts = append(facts, fmt.Sprintf("RDMA MTU %d", p.MTU))
	}
	if p.LID > 0 {
		facts = append(facts, fmt.Sprintf("LID %d", p.LID))
	}
	lines := []string{p.Name() + "  " + strings.Join(facts, ", ")}
	row := func(label, text string) { lines = append(lines, fmt.Sprintf("  %-10s %s", label, text)) }
	if p.Interface != "" {
		row("interface", fmt.Sprintf("%s, MTU %d", p.Interface, p.InterfaceMTU))
	}
	for _, gid := range p.GIDs {
		text := gid.Address.String()
		if gid.Type != "" {
			text += ", " + gid.Type
		}
		if gid.Interface != "" && gid.Interface != p.Interface {
			text += ", on " + gid.Interface
		}
		row(fmt.Sprintf("GID %d", gid.Index), text)
	}
	if p.Method == Verbs || p.Method == Socket {
		row("capture", fmt.Sprintf("\"live -i %s\" uses %s", p.Name(), p.Advice))
	} else {
		row("capture", p.Advice)
	}
	if p.Caveat != "" {
		row("caveat", p.Caveat)
	}
	if p.Problem != "" {
		row("problem", p.Problem)
	}
	return lines
}
