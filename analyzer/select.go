package analyzer

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
)

// Selection narrows a report. Values of one field are alternatives, and all fields must match.
type Selection struct {
	// Hosts are as [ParseHost] returns them. On InfiniBand, the GID and IP address in a REQ match too.
	Hosts []string
	QPs   []uint32 //nolint:revive // the plural of QP, and not QPS
	// Ports are RDMA-CM or TCP ports, or UDP source ports.
	Ports       []uint16
	Connections []int
	// Since and Until keep what was active at some time between them.
	Since, Until time.Time
}

// ParseHost turns an IP address, a GID or a LID ("7", "0x7", "LID 7") into the form that [Endpoint.Address] has.
func ParseHost(s string) (string, error) {
	addr, err := packet.ParseAddr(s)
	if err != nil {
		return "", err
	}
	return addr.String(), nil
}

// Connection returns the connection with that ID, or nil.
func (r *Report) Connection(id int) *Connection {
	i, found := slices.BinarySearchFunc(r.Connections, id, func(c Connection, id int) int { return cmp.Compare(c.ID, id) })
	if !found {
		return nil
	}
	return &r.Connections[i]
}

// Select returns a report with the matching connections, their IDs unchanged, and their findings.
// The analysis still rests on the whole capture, and findings about the capture itself stay.
func (r *Report) Select(s Selection) *Report {
	byConnection := len(s.QPs)+len(s.Ports)+len(s.Connections) > 0
	if !byConnection && len(s.Hosts) == 0 && s.Since.IsZero() && s.Until.IsZero() {
		return r
	}
	out := *r
	out.narrow(s.Since, s.Until)
	out.Connections = filtered(r.Connections, s.matches)
	out.Exchanges = filtered(r.Exchanges, func(e *Exchange) bool {
		return !byConnection && s.hasHost(e.From, e.To) && s.overlaps(e.Time, e.Time)
	})
	if r.Datagrams != nil {
		out.Datagrams = filtered(r.Datagrams, func(d *DatagramFlow) bool {
			return len(s.Ports)+len(s.Connections) == 0 && anyOf(s.QPs, d.From.QP, d.To.QP) && s.hasHost(d.From.Address, d.To.Address) && s.overlaps(d.Start, d.End)
		})
	}
	out.Paths = filtered(r.Paths, func(p *Path) bool { return s.hasHost(p.From, p.To) })
	out.Findings = []Finding{}
	for _, f := range r.Findings {
		if len(f.Connections) == 0 {
			if f.AboutCapture() || !byConnection && s.hasHost(f.Hosts...) && s.overlaps(f.Time, f.Time) {
				out.Findings = append(out.Findings, f)
			}
			continue
		}
		ids := filtered(f.Connections, func(id *int) bool { return out.Connection(*id) != nil })
		switch {
		case len(ids) == len(f.Connections):
			out.Findings = append(out.Findings, f)
		case len(ids) > 0 && r.source != nil:
			out.Findings = append(out.Findings, out.refind(&f, ids)...)
		case len(ids) > 0:
			out.Findings = append(out.Findings, f.narrowed(ids))
		}
	}
	return &out
}

func filtered[T any](all []T, keep func(*T) bool) []T {
	kept := []T{}
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, all[i])
		}
	}
	return kept
}

func (s *Selection) matches(c *Connection) bool {
	return anyOf(s.Connections, c.ID) && anyOf(s.QPs, c.Client.QP, c.Server.QP) && s.hasPort(c) &&
		s.overlaps(c.Start, c.End) && (s.hasHost(c.Client.Address, c.Server.Address) || s.hasHost(c.aliases()...))
}

// anyOf reports whether nothing in particular is wanted, or one of the values is.
func anyOf[T comparable](wanted []T, values ...T) bool {
	return len(wanted) == 0 || slices.ContainsFunc(values, func(v T) bool { return slices.Contains(wanted, v) })
}

func (s *Selection) hasPort(c *Connection) bool {
	if anyOf(s.Ports, c.Client.Port, c.Server.Port) {
		return true
	}
	client, server := c.sourcePorts()
	return anyOf(s.Ports, client, server)
}

func (s *Selection) hasHost(addresses ...string) bool { return anyOf(s.Hosts, addresses...) }

func (s *Selection) overlaps(start, end time.Time) bool {
	return (s.Since.IsZero() || !end.Before(s.Since)) && (s.Until.IsZero() || !start.After(s.Until))
}

func (c *Connection) aliases() []string {
	return append(c.aliasesOf(record.Client), c.aliasesOf(record.Server)...)
}

// aliasesOf returns the GID and the IP address that the handshake gives for one side.
func (c *Connection) aliasesOf(r record.Role) (names []string) {
	setup := c.joined.Views().Setup.Connection
	if setup == nil || setup.Handshake == nil {
		return nil
	}
	for _, alias := range setup.Handshake.Aliases(r) {
		if !alias.IsZero() {
			names = append(names, alias.String())
		}
	}
	return names
}

// narrowed is refind without the packets.
func (f Finding) narrowed(ids []int) Finding {
	note := fmt.Sprintf("the words, counts and evidence are those of all %d connections, led by connection %d; those of the selection need the packets",
		len(f.Connections), f.Connections[0])
	f.Connections, f.Notes = ids, append([]string{note}, f.Notes...)
	return f
}

// Addresses returns those of the report's addresses that lie in a CIDR range, or belong
// to the host with that name or rank ("rank3"). A name's letter case and domain do not matter.
func (r *Report) Addresses(pattern string) []string {
	var found []string
	network, err := netip.ParsePrefix(pattern)
	if err != nil {
		for _, h := range r.Hosts {
			if names.Matches(pattern, h.Name, h.Ranks) {
				found = append(found, h.Address)
			}
		}
		return found
	}
	seen := map[string]bool{}
	consider := func(addresses ...string) {
		for _, address := range addresses {
			if !seen[address] {
				seen[address] = true
				if ip, err := netip.ParseAddr(address); err == nil && network.Contains(ip) {
					found = append(found, address)
				}
			}
		}
	}
	for i := range r.Connections {
		c := &r.Connections[i]
		consider(c.Client.Address, c.Server.Address)
		consider(c.aliases()...)
	}
	for i := range r.Findings {
		consider(r.Findings[i].Hosts...)
	}
	for _, x := range r.Exchanges {
		consider(x.From, x.To)
	}
	return found
}

// refind judges some of a finding's connections again, so that its headline, evidence and counts are theirs alone.
func (r *Report) refind(f *Finding, ids []int) (found []Finding) {
	var causes check.Causes
	job := evidence.NewJob(r.source.vantages, r.source.clocks())
	for _, id := range ids {
		views := r.Connection(id).joined.Views()
		for _, own := range check.Judge(job, &views).Findings {
			if own.Check.Name == f.Check && severities[own.Severity] == f.Severity {
				own.Connections = []int{id}
				causes.Add(own)
			}
		}
	}
	for _, own := range causes.Findings() {
		f := findingOf(own)
		f.name(r.Host)
		found = append(found, f)
	}
	return found
}
