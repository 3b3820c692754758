package applog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
)

// Basis is a set of things in which an error and a connection agree.
type Basis uint16

// The bases, weakest first, so that the better of two sets is the greater.
const (
	ByHost    Basis = 1 << iota // the name of the host that logged it
	ByTime                      // the connection was alive then, or shortly before
	ByPort                      // the peer's
	ByQP                        // which is unique only within a host
	ByStatus                    // a finding gives, or can lie behind, the error
	ByPeer                      // a name or an address of the peer, which may have others
	ByAddress                   // an address, GID or LID on the wire
	ByRoute                     // a directed route
)

// Words lists the bases, strongest first.
func (b Basis) Words() []string {
	list := []string{}
	for _, w := range []struct {
		Basis
		word string
	}{{ByRoute, "route"}, {ByAddress, "address"}, {ByPeer, "peer"}, {ByQP, "QP"}, {ByPort, "port"}, {ByHost, "host"}, {ByStatus, "status"}, {ByTime, "time"}} {
		if b&w.Basis != 0 {
			list = append(list, w.word)
		}
	}
	return list
}

// Match is what a report holds of an error.
type Match struct {
	// By is 0 if it holds nothing.
	By Basis
	// Connections fit equally well. There are none if a finding is about no connection.
	Connections []*analyzer.Connection
	// Findings are those of the connections that can lie behind the error, or else all of theirs, worst first.
	Findings []*analyzer.Finding
	Timing
}

// Matcher ties errors to the connections and findings of one report.
type Matcher struct {
	report   *analyzer.Report
	names    *names.Table
	findings map[int][]*analyzer.Finding // by connection
	// A connection is a candidate through an address, a QP or its trouble.
	byAddress map[string][]*analyzer.Connection
	byQP      map[uint32][]*analyzer.Connection
	troubled  []*analyzer.Connection
	hasLIDs   bool
	// aliases has the InfiniBand connections whose REQ gave an address, by ID.
	aliases map[string]map[int]bool
}

// NewMatcher indexes a report. The names may be nil.
func NewMatcher(r *analyzer.Report, known *names.Table) *Matcher {
	m := &Matcher{
		report: r, names: known, findings: map[int][]*analyzer.Finding{}, aliases: map[string]map[int]bool{},
		byAddress: map[string][]*analyzer.Connection{}, byQP: map[uint32][]*analyzer.Connection{},
	}
	for i := range r.Findings {
		for _, id := range r.Findings[i].Connections {
			m.findings[id] = append(m.findings[id], &r.Findings[i])
		}
	}
	for i := range r.Connections {
		c := &r.Connections[i]
		for _, end := range []analyzer.Endpoint{c.Client, c.Server} {
			m.byAddress[end.Address] = append(m.byAddress[end.Address], c)
			m.byQP[end.QP] = append(m.byQP[end.QP], c)
			m.hasLIDs = m.hasLIDs || isLID(end.Address)
		}
		if len(m.findings[c.ID]) > 0 {
			m.troubled = append(m.troubled, c)
		}
	}
	return m
}

// clues are an error with what the names add to it.
type clues struct {
	*Error
	checks       []string
	hosts, peers []string // addresses
	when         Timing
}

// Match finds the connections that agree best with an error, among those that
// it does not contradict. Time never overrules an address or a QP, since clocks
// are often wrong; it is reported beside them.
func (m *Matcher) Match(e *Error) Match {
	best := Match{Timing: e.timing(m.report)}
	c := clues{Error: e, hosts: m.names.Addresses(e.Host), when: best.Timing}
	for _, meaning := range e.Meanings() {
		c.checks = append(c.checks, meaning.Checks...)
	}
	if e.Peer != "" && e.Remote.Address == "" {
		c.peers = slices.Concat([]string{e.Peer}, m.names.Addresses(e.Peer), m.names.Addresses(m.names.Name(e.Peer)))
	}
	for _, conn := range m.candidates(&c) {
		switch by := m.compare(&c, conn); {
		case by > best.By:
			best.By, best.Connections = by, append(best.Connections[:0], conn)
		case by == best.By && by != 0:
			best.Connections = append(best.Connections, conn)
		}
	}
	slices.SortFunc(best.Connections, func(a, b *analyzer.Connection) int { return cmp.Compare(a.ID, b.ID) })
	best.Connections = slices.Compact(best.Connections)
	best.Findings = m.findingsOf(&c, &best)
	if best.By&ByStatus == 0 {
		if by, findings := m.matchUnconnected(&c); by != 0 {
			best.By, best.Connections, best.Findings = by, nil, findings
		}
	}
	return best
}

func (m *Matcher) candidates(c *clues) []*analyzer.Connection {
	if c.Program == opensm {
		return nil
	}
	all := slices.Clone(m.troubled)
	for _, address := range append([]string{cmp.Or(c.Remote.Address, c.Local.Address)}, c.peers...) {
		all = append(all, m.byAddress[address]...)
		for id := range m.aliased(address) {
			all = append(all, m.report.Connection(id))
		}
	}
	if c.Local.QP != 0 {
		all = append(all, m.byQP[c.Local.QP]...)
	}
	return all
}

// aliased returns the connections between LIDs whose handshake has an IP address or a GID.
func (m *Matcher) aliased(address string) map[int]bool {
	if !m.hasLIDs || address == "" || isLID(address) {
		return nil
	}
	if m.aliases[address] == nil {
		m.aliases[address] = map[int]bool{}
		bare := *m.report
		bare.Findings = nil // which Select would judge again
		for _, conn := range bare.Select(analyzer.Selection{Hosts: []string{address}}).Connections {
			m.aliases[address][conn.ID] = isLID(conn.Client.Address)
		}
	}
	return m.aliases[address]
}

// compare returns 0 if the connection contradicts the error, or if nothing ties the two.
func (m *Matcher) compare(c *clues, conn *analyzer.Connection) Basis {
	asClient, clientFits := m.compareEnds(c, conn, conn.Client, conn.Server)
	asServer, serverFits := m.compareEnds(c, conn, conn.Server, conn.Client)
	if !clientFits && !serverFits {
		return 0
	}
	by := max(asClient, asServer)
	identified := by >= ByPeer || by&ByQP != 0
	if c.when.meets(conn.Start, conn.End, c.Role) {
		by |= ByTime
	} else if c.when.Timed && !identified {
		return 0
	}
	// A status alone points only at a connection that ended badly.
	if identified || conn.Verdict.Rank() >= analyzer.VerdictStalled.Rank() {
		var agreed Basis
		for _, f := range m.findings[conn.ID] {
			if identified || !c.when.Timed || !c.when.to.Before(f.Time) {
				agreed = max(agreed, c.agreement(f))
			}
		}
		by |= agreed
	}
	if !identified && by&ByStatus == 0 {
		return 0
	}
	return by
}

// compareEnds supposes that the error was logged at one end of the connection.
func (m *Matcher) compareEnds(c *clues, conn *analyzer.Connection, local, remote analyzer.Endpoint) (by Basis, fits bool) {
	for _, pair := range [][2]analyzer.Endpoint{{c.Local, local}, {c.Remote, remote}} {
		logged, seen := pair[0], pair[1]
		switch {
		case logged.Address == "":
		case logged.Address == seen.Address, m.aliased(logged.Address)[conn.ID]:
			by |= ByAddress
		case isLID(seen.Address) && !isLID(logged.Address) && conn.Pairing != analyzer.PairingHandshake:
			// Without the handshake, any IP address or GID may be behind a LID.
		default:
			return 0, false
		}
		if differ(logged.QP, seen.QP) || differ(logged.Port, seen.Port) {
			return 0, false
		}
		if logged.QP != 0 && seen.QP != 0 {
			by |= ByQP
		}
		if logged.Port != 0 && seen.Port != 0 {
			by |= ByPort
		}
	}
	if slices.ContainsFunc(c.peers, func(a string) bool { return a == remote.Address || m.aliased(a)[conn.ID] }) {
		by |= ByPeer
	}
	if slices.Contains(c.hosts, local.Address) {
		by |= ByHost
	} else if by < ByPeer && m.isAnother(c.hosts, local.Address) {
		return 0, false
	}
	return by, true
}

// isAnother reports whether an address has a name, and the host with those
// other addresses is in the capture under its own.
func (m *Matcher) isAnother(host []string, address string) bool {
	return slices.ContainsFunc(host, func(a string) bool { return len(m.byAddress[a]) > 0 }) && m.names.Name(address) != ""
}

// agreement says whether a finding can be the cause of the error.
func (c *clues) agreement(f *analyzer.Finding) Basis {
	if c.Status != 0 && f.Status == c.Status.Name() || slices.Contains(c.checks, f.Check) ||
		c.Role == Echo && f.Severity == analyzer.SeverityError {
		return ByStatus
	}
	return 0
}

func (m *Matcher) findingsOf(c *clues, match *Match) (found []*analyzer.Finding) {
	for _, conn := range match.Connections {
		for _, f := range m.findings[conn.ID] {
			if (match.By&ByStatus == 0 || c.agreement(f) != 0) && !slices.Contains(found, f) {
				found = append(found, f)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b *analyzer.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return found
}

// matchUnconnected searches the findings about neighbours and the subnet, which have no connection.
func (m *Matcher) matchUnconnected(c *clues) (best Basis, found []*analyzer.Finding) {
	for i := range m.report.Findings {
		f := &m.report.Findings[i]
		if len(f.Connections) > 0 || len(f.Hosts) == 0 || f.Severity == analyzer.SeverityNote {
			continue
		}
		by := c.agreement(f)
		switch {
		case c.Route != "" && m.citesRoute(f, c.Route):
			by |= ByRoute
		case slices.Contains(f.Hosts, c.Remote.Address), slices.ContainsFunc(f.Suspects, c.isAbout):
			by |= ByAddress
		case c.Remote.Address != "" && !isLID(f.Hosts[0]), !c.when.mayShow(c.Role):
			continue
		}
		if by&ByStatus == 0 && c.Program != opensm {
			continue
		}
		if by > best {
			best, found = by, nil
		}
		if by == best && by != 0 {
			found = append(found, f)
		}
	}
	return best, found
}

func (c *clues) isAbout(s analyzer.Suspect) bool {
	return s.Address != "" && s.Address == c.Remote.Address
}

// citesRoute reports whether a finding rests on a failed request along a directed route.
func (m *Matcher) citesRoute(f *analyzer.Finding, route string) bool {
	return slices.ContainsFunc(m.report.Exchanges, func(x analyzer.Exchange) bool {
		return x.Failed && strings.HasSuffix(x.To, " "+route) &&
			slices.ContainsFunc(f.Evidence, func(e analyzer.Evidence) bool { return e.Capture == x.Capture && e.Frame == x.Frame })
	})
}

func isLID(address string) bool { return strings.HasPrefix(address, "LID ") }

// differ reports whether two values are known and not the same.
func differ[N uint16 | uint32](a, b N) bool { return a != 0 && b != 0 && a != b }
