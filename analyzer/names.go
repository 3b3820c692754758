package analyzer

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Names is what is known of hosts from outside the captures.
type Names interface {
	// Name returns the name of an address, spelled as in a report, or of a GUID ("0x" and 16 digits); or "".
	Name(address string) string
	// Ranks returns, in order, the ranks of a job that the host with that name runs.
	Ranks(host string) []int
}

// Host is an address that has a name.
type Host struct {
	Address string `json:"address"`
	Name    string `json:"name"`
	Ranks   []int  `json:"ranks,omitempty"`
}

// Host returns what is known of an address. Its Name is "" if nothing is.
func (r *Report) Host(address string) Host {
	if i, found := slices.BinarySearchFunc(r.Hosts, address, func(h Host, a string) int { return cmp.Compare(h.Address, a) }); found {
		return r.Hosts[i]
	}
	return Host{Address: address}
}

// String is as in "gpu7 (192.0.2.1, ranks 8-15)", or the bare address if there is no name.
func (h Host) String() string {
	switch {
	case h.Name == "":
		return h.Address
	case len(h.Ranks) == 0:
		return h.Name + " (" + h.Address + ")"
	}
	return h.Name + " (" + h.Address + ", " + names.Ranks(h.Ranks) + ")"
}

// CaptureLabel is the short name of a capture: its host's, or else a letter.
func (r *Report) CaptureLabel(index int) string {
	if index < len(r.Captures) && r.Captures[index].Label != "" {
		return r.Captures[index].Label
	}
	return letter(index)
}

const letters = 26

func letter(index int) string {
	last := string(rune('A' + index%letters))
	if index < letters {
		return last
	}
	return letter(index/letters-1) + last
}

// learnNames lists the names that the captures give, in their name blocks and their management datagrams.
func (r *Report) learnNames() {
	learn := func(address, name string) {
		if name != "" {
			r.Hosts = append(r.Hosts, Host{Address: address, Name: words.Safe(name)})
		}
	}
	for i, in := range r.source.inputs {
		r.Captures[i].Host = words.Safe(in.info.Host)
		for _, n := range in.info.Names {
			learn(n.Address, n.Name)
		}
	}
	for _, s := range r.Subnets {
		for _, node := range s.Nodes {
			name := ""
			if node.Label == node.Name { // which then tells it from the others
				name = node.Name
			}
			if known := r.source.opts.Names; known != nil {
				name = cmp.Or(known.Name(node.GUID), name)
			}
			for _, lid := range node.LIDs {
				learn(fmt.Sprint("LID ", lid), name)
			}
			for _, ip := range node.IPs {
				learn(ip, name)
			}
		}
	}
}

// NameHosts puts the names in Hosts, and before them those that are known, into the report's
// endpoints, suspects, captures and prose. Hosts may be in any order, and is left with the addresses
// that the report mentions. An analysis has done this already; it is for a report made of saved ones.
func (r *Report) NameHosts(known Names) {
	if known == nil && len(r.Hosts) == 0 {
		r.labelCaptures()
		return
	}
	n := naming{known: known, given: undisputed(r.Hosts), used: map[string]Host{}}
	for i := range r.Connections {
		n.learnAliases(&r.Connections[i])
	}
	for i := range r.Connections {
		c := &r.Connections[i]
		c.Client.Name, c.Server.Name = n.host(c.Client.Address).Name, n.host(c.Server.Address).Name
	}
	for _, x := range r.Exchanges {
		n.host(x.From)
		n.host(x.To)
	}
	for i := range r.Datagrams {
		d := &r.Datagrams[i]
		d.From.Name, d.To.Name = n.host(d.From.Address).Name, n.host(d.To.Address).Name
	}
	for _, p := range r.Paths {
		n.host(p.From)
		n.host(p.To)
	}
	for i := range r.Findings {
		r.Findings[i].name(n.host)
	}
	for i := range r.Relations {
		r.Relations[i].Summary = withNames(r.Relations[i].Summary, n.host)
	}
	maps.DeleteFunc(n.used, func(_ string, h Host) bool { return h.Name == "" })
	r.Hosts = slices.AppendSeq([]Host{}, maps.Values(n.used))
	slices.SortFunc(r.Hosts, func(a, b Host) int { return cmp.Compare(a.Address, b.Address) })
	r.labelCaptures()
}

// undisputed leaves an address without a name if different hosts claim it, as the LIDs of two subnets may.
func undisputed(hosts []Host) map[string]Host {
	given := make(map[string]Host, len(hosts))
	for _, h := range hosts {
		if first, claimed := given[h.Address]; !claimed {
			given[h.Address] = h
		} else if names.Short(first.Name) != names.Short(h.Name) {
			given[h.Address] = Host{Address: h.Address}
		}
	}
	return given
}

type naming struct {
	known       Names
	given, used map[string]Host
}

func (n *naming) lookUp(address string) Host {
	h := n.given[address]
	if h.Address = address; n.known != nil {
		h.Name = cmp.Or(words.Safe(n.known.Name(address)), h.Name)
		if ranks := n.known.Ranks(h.Name); len(ranks) > 0 {
			h.Ranks = ranks
		}
	}
	return h
}

func (n *naming) host(address string) Host {
	h, done := n.used[address]
	if !done {
		h = n.lookUp(address)
		n.used[address] = h
	}
	return h
}

// learnAliases names a LID after the GID or IP address that a REQ gives for it.
func (n *naming) learnAliases(c *Connection) {
	if !strings.HasPrefix(c.Client.Address, "LID") {
		return
	}
	for role, end := range [...]Endpoint{record.Client: c.Client, record.Server: c.Server} {
		if n.host(end.Address).Name != "" {
			continue
		}
		for _, alias := range c.aliasesOf(record.Role(role)) {
			if h := n.lookUp(alias); h.Name != "" {
				h.Address = end.Address
				n.used[end.Address] = h
			}
		}
	}
}

// name gives ranks in the headline alone, since once is enough.
func (f *Finding) name(host func(string) Host) {
	unranked := func(address string) Host { return Host{Address: address, Name: host(address).Name} }
	for _, address := range f.Hosts {
		host(address)
	}
	for i := range f.Suspects {
		if s := &f.Suspects[i]; s.Name == "" && s.Address != "" {
			s.Name = host(s.Address).Name
		}
	}
	f.Headline = withNames(f.Headline, host)
	prose := []*string{&f.Symptom}
	for i := range f.Evidence {
		prose = append(prose, &f.Evidence[i].Label)
	}
	for i := range f.Candidates {
		prose = append(prose, &f.Candidates[i].Cause, &f.Candidates[i].Why)
	}
	for _, lines := range [][]string{f.Notes, f.Next} {
		for i := range lines {
			prose = append(prose, &lines[i])
		}
	}
	for _, text := range prose {
		*text = withNames(*text, unranked)
	}
}

// mention matches a command, which stays as it is, or what may be an address, with a parenthesis or a prefix length.
var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`[^`]*`" + `|\(?(?:\bLID \d+\b|[\w.:/-]*[.:][\w.:/-]*\w)`)
})

// withNames writes the hosts in some text by name. An address that opens a parenthesis follows a name already.
func withNames(text string, host func(string) Host) string {
	return mention().ReplaceAllStringFunc(text, func(word string) string {
		if address, err := ParseHost(word); err != nil || address != word {
			return word
		}
		h := host(word)
		// A backtick in a name would make a command of what follows it.
		h.Name = strings.ReplaceAll(h.Name, "`", "'")
		return h.String()
	})
}

// labelCaptures names captures after their hosts. Where letters run out, the others go by their files.
func (r *Report) labelCaptures() {
	nearest := r.nearestHosts()
	taken := map[string]int{}
	for i := range r.Captures {
		c := &r.Captures[i]
		c.Label, _, _ = strings.Cut(cmp.Or(c.Host, nearest[i], c.Label), " ")
		if c.Label == "" && len(r.Captures) > letters {
			c.Label = filepath.Base(c.Name)
		}
		c.Label, _, _ = strings.Cut(c.Label, ".")
		taken[c.Label]++
	}
	serial := map[string]int{}
	for i := range r.Captures {
		if c := &r.Captures[i]; c.Label != "" && taken[c.Label] > 1 {
			serial[c.Label]++
			c.Label = fmt.Sprint(c.Label, ".", serial[c.Label])
		}
	}
}

// nearestHosts returns, by capture, the name of the one host that other captures show it to be nearest.
func (r *Report) nearestHosts() map[int]string {
	if r.source == nil || r.source.placed == nil || len(r.Hosts) == 0 {
		return nil
	}
	placed, nearest := r.source.placed, map[int]string{}
	note := func(vantage int, address packet.Addr) {
		for _, file := range placed.Layout.Vantages[vantage].Files {
			name := r.Host(address.String()).Name
			if first, noted := nearest[file]; noted && names.Short(first) != names.Short(name) {
				name = ""
			}
			nearest[file] = name
		}
	}
	for _, leg := range placed.Legs.All {
		if leg.Sided {
			note(leg.Near, leg.Src)
			note(leg.Far, leg.Dst)
		}
	}
	return nearest
}
