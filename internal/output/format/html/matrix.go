package html

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// With fewer hosts than this, the table says it all.
	minMatrixHosts = 4
	// maxMatrixSide is how many columns fit a laptop's screen.
	maxMatrixSide = 32
)

type pair struct{ client, server string }

func pairOf(c *analyzer.Connection) pair { return pair{c.Client.Address, c.Server.Address} }

func (p pair) String() string { return p.client + " → " + p.server }

// score sums up some connections.
type score struct {
	worst           analyzer.Verdict
	troubled, total int
}

func (s score) with(c *analyzer.Connection) score {
	if s.total++; s.total == 1 || c.Verdict.Rank() > s.worst.Rank() {
		s.worst = c.Verdict
	}
	if c.Verdict.Troubled() {
		s.troubled++
	}
	return s
}

type matrix struct {
	Servers []string
	Rows    []matrixRow
	Legend  []matrixCell
}

type matrixRow struct {
	Client string
	Cells  []matrixCell
}

// matrixCell is zero for hosts that have no connection.
type matrixCell struct {
	Verdict    analyzer.Verdict
	Pair, Says string
}

// Sign tells verdicts apart without colour.
func (c matrixCell) Sign() string {
	switch c.Verdict {
	case analyzer.VerdictHealthy:
		return "·"
	case analyzer.VerdictUnknown:
		return "?"
	}
	return strings.ToUpper(fmt.Sprintf("%.1s", c.Verdict))
}

var matrixLegend = []matrixCell{
	{Verdict: analyzer.VerdictFailed}, {Verdict: analyzer.VerdictStalled}, {Verdict: analyzer.VerdictDegraded},
	{Verdict: analyzer.VerdictUnknown}, {Verdict: analyzer.VerdictHealthy},
}

func (b *builder) matrix() template.HTML {
	pairs := scores(b.report, func(c *analyzer.Connection) (pair, bool) { return pairOf(c), true })
	if !manyHosts(pairs) {
		return ""
	}
	m := matrix{Legend: matrixLegend}
	clients := worstHosts(scores(b.report, func(c *analyzer.Connection) (string, bool) { return c.Client.Address, true }))
	servers := worstHosts(scores(b.report, func(c *analyzer.Connection) (string, bool) {
		return c.Server.Address, slices.Contains(clients, c.Client.Address)
	}))
	for _, server := range servers {
		m.Servers = append(m.Servers, shortName(b.report, server))
	}
	shown := 0
	for _, client := range clients {
		row := matrixRow{Client: shortName(b.report, client), Cells: make([]matrixCell, len(servers))}
		for i, server := range servers {
			p := pair{client, server}
			if s, ok := pairs[p]; ok {
				row.Cells[i] = matrixCell{s.worst, p.String(), words.Number(s.troubled) + " of " + words.Count(s.total, "connection") + " troubled"}
				shown++
			}
		}
		m.Rows = append(m.Rows, row)
	}
	markup, kept := b.fit("matrix", matrixBudget, 1, func(int) any { return m })
	b.leaveOut(len(pairs)-shown*kept, "more host pair")
	return markup
}

func shortName(r *analyzer.Report, address string) string {
	return cmp.Or(r.Host(address).Name, address)
}

// scores groups the connections that have a key.
func scores[K comparable](r *analyzer.Report, key func(*analyzer.Connection) (K, bool)) map[K]score {
	groups := map[K]score{}
	for i := range r.Connections {
		if k, ok := key(&r.Connections[i]); ok {
			groups[k] = groups[k].with(&r.Connections[i])
		}
	}
	return groups
}

func manyHosts(pairs map[pair]score) bool {
	hosts := map[string]bool{}
	for p := range pairs {
		if hosts[p.client], hosts[p.server] = true, true; len(hosts) >= minMatrixHosts {
			return true
		}
	}
	return false
}

// worstHosts picks those for one side of the matrix, and returns them by address.
func worstHosts(hosts map[string]score) []string {
	byAddress := slices.SortedFunc(maps.Keys(hosts), compareAddresses)
	worst := slices.Clone(byAddress)
	slices.SortStableFunc(worst, func(a, b string) int {
		s, t := hosts[a], hosts[b]
		return cmp.Or(t.worst.Rank()-s.worst.Rank(), t.troubled-s.troubled, t.total-s.total)
	})
	worst = worst[:min(len(worst), maxMatrixSide)]
	return slices.DeleteFunc(byAddress, func(host string) bool { return !slices.Contains(worst, host) })
}

// compareAddresses puts LIDs, which parse as the zero address, first and in the order of their numbers.
func compareAddresses(a, b string) int {
	x, _ := netip.ParseAddr(a)
	y, _ := netip.ParseAddr(b)
	return cmp.Or(x.Compare(y), len(a)-len(b), strings.Compare(a, b))
}
