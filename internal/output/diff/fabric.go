package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxChanges is how many of a fabric's changes the text lists.
const maxChanges = 40

// Fabric is what differs between two sweeps of an InfiniBand subnet.
type Fabric struct {
	// Good and Bad sum up each.
	Good string `json:"good"`
	Bad  string `json:"bad"`
	// Changes come with those of links first.
	Changes []Change `json:"changes"`
}

// Change is a port, a node or a manager that differs.
type Change struct {
	// Kind is "link", "node", "name", "lid" or "manager".
	Kind    string `json:"kind"`
	Subject string `json:"subject"`
	Good    string `json:"good"`
	Bad     string `json:"bad"`
}

const notSeen = "not seen"

// sweep is a subnet whose nodes can be found by what they are known by in both runs.
type sweep struct {
	*analyzer.Subnet
	byGUID map[string]int
	ports  [][]view.PortLink
}

func sweepOf(s *analyzer.Subnet) *sweep {
	w := &sweep{s, map[string]int{}, view.PortsByNode(s)}
	for i, n := range s.Nodes {
		w.byGUID[n.GUID] = i
	}
	delete(w.byGUID, "")
	return w
}

// portState is what a sweep showed of a port. What it did not is "".
type portState struct {
	state, rate string
	far         *analyzer.Node
	farPort     int
}

func (w *sweep) portStates(node int) map[int]portState {
	states := map[int]portState{}
	for _, port := range w.Nodes[node].IdlePorts {
		states[port] = portState{state: "down"}
	}
	for _, p := range w.ports[node] {
		switch p.State {
		case "moved":
		case "down":
			states[p.Port] = portState{state: p.State}
		default:
			s := portState{state: strings.TrimPrefix(p.State, "unknown"), rate: view.LinkRate(p.Link)}
			if p.Far != nil {
				s.far, s.farPort = &w.Nodes[p.Far.Node], p.Far.Port
			}
			states[p.Port] = s
		}
	}
	return states
}

func differs(a, b string) bool { return a != "" && b != "" && a != b }

func (s portState) differsFrom(other portState) bool {
	recabled := s.far != nil && other.far != nil && (s.farPort != other.farPort || differs(s.far.GUID, other.far.GUID))
	return recabled || differs(s.state, other.state) || differs(s.rate, other.rate)
}

func (s portState) String() string {
	text := strings.TrimSpace(s.rate + " " + s.state)
	if s.far != nil {
		text = strings.TrimSpace(fmt.Sprintf("%s to %s port %d", text, s.far.Label, s.farPort))
	}
	return text
}

// compareFabrics returns nil unless both runs show a subnet. Nodes are matched by their GUIDs, and
// what only one capture read is no change.
func compareFabrics(goodRun, badRun *analyzer.Report) *Fabric {
	g, b := view.MainSubnet(goodRun), view.MainSubnet(badRun)
	if g == nil || b == nil {
		return nil
	}
	good, bad := sweepOf(g), sweepOf(b)
	f := &Fabric{Good: view.FabricSummary(g), Bad: view.FabricSummary(b), Changes: []Change{}}
	f.compareLinks(good, bad)
	f.compareNodes(good, bad)
	if was, is := master(good), master(bad); was != nil && is != nil && !sameNode(was, is) {
		from, to := was.Label, is.Label
		if from == to && len(was.LIDs) > 0 && len(is.LIDs) > 0 { // each run's capturing host, say
			from, to = fmt.Sprintf("%s (LID %d)", from, was.LIDs[0]), fmt.Sprintf("%s (LID %d)", to, is.LIDs[0])
		}
		f.add("manager", "master", from, to)
	}
	return f
}

func (f *Fabric) add(kind, subject, good, bad string) {
	f.Changes = append(f.Changes, Change{kind, subject, good, bad})
}

// compareLinks gives a link that has changed once, at a switch if it has one.
func (f *Fabric) compareLinks(good, bad *sweep) {
	type port struct {
		guid   string
		number int
	}
	told := map[port]bool{}
	for _, atSwitches := range []bool{true, false} {
		for i, n := range good.Nodes {
			j, both := bad.byGUID[n.GUID]
			if !both || (n.Kind == "switch") != atSwitches {
				continue
			}
			before, after := good.portStates(i), bad.portStates(j)
			for _, number := range slices.Sorted(maps.Keys(before)) {
				was, is := before[number], after[number]
				if told[port{n.GUID, number}] || !was.differsFrom(is) {
					continue
				}
				f.add("link", fmt.Sprintf("%s port %d", n.Label, number), was.String(), is.String())
				for _, s := range []portState{was, is} {
					if s.far != nil {
						told[port{s.far.GUID, s.farPort}] = true
					}
				}
			}
		}
	}
}

func (f *Fabric) compareNodes(good, bad *sweep) {
	for i := range good.Nodes {
		was := &good.Nodes[i]
		j, both := bad.byGUID[was.GUID]
		if !both {
			if was.GUID != "" && !was.Local && len(bad.byGUID) > 0 {
				f.add("node", was.Label, "present", notSeen)
			}
			continue
		}
		is := &bad.Nodes[j]
		if differs(was.Name, is.Name) {
			f.add("name", "name of "+was.GUID, was.Name, is.Name)
		}
		if len(was.LIDs) > 0 && len(is.LIDs) > 0 && was.LIDs[0] != is.LIDs[0] {
			f.add("lid", "LID of "+was.Label, fmt.Sprint(was.LIDs[0]), fmt.Sprint(is.LIDs[0]))
		}
	}
	for _, is := range bad.Nodes {
		if _, both := good.byGUID[is.GUID]; !both && is.GUID != "" && !is.Local && len(good.byGUID) > 0 {
			f.add("node", is.Label, notSeen, "present")
		}
	}
}

// sameNode goes by LIDs where a GUID is missing, as the capturing host's usually is. With neither, nothing tells them apart.
func sameNode(a, b *analyzer.Node) bool {
	if a.GUID != "" && b.GUID != "" {
		return a.GUID == b.GUID
	}
	return len(a.LIDs) == 0 || len(b.LIDs) == 0 || slices.Equal(a.LIDs, b.LIDs)
}

func master(w *sweep) *analyzer.Node {
	for _, m := range w.Managers {
		if i := slices.IndexFunc(w.Nodes, func(n analyzer.Node) bool { return n.Label == m.Label }); i >= 0 && m.State == "master" {
			return &w.Nodes[i]
		}
	}
	return nil
}

func (t *text) fabric(f *Fabric) {
	t.WriteString("\n")
	t.paragraph("good  ", "      ", f.Good)
	t.paragraph("bad   ", "      ", f.Bad)
	if len(f.Changes) == 0 {
		t.section("What both captures show of the fabric is the same.")
		return
	}
	t.section("The fabric differs:")
	rows := append([]Change{{Good: "good", Bad: "bad"}}, f.Changes[:min(len(f.Changes), maxChanges)]...)
	var subjectWidth, goodWidth int
	for _, c := range rows {
		subjectWidth, goodWidth = max(subjectWidth, words.Width(c.Subject)), max(goodWidth, words.Width(c.Good))
	}
	for _, c := range rows {
		t.WriteString("  " + words.Pad(c.Subject, subjectWidth) + "   " + words.Pad(c.Good, goodWidth) + "   " + c.Bad + "\n")
	}
	if more := len(f.Changes) - maxChanges; more > 0 {
		t.paragraph("  ", "  ", "and "+words.Number(more)+" more, which --format json lists")
	}
}
