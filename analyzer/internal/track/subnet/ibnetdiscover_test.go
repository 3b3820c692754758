package subnet

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

var (
	initiator = regexp.MustCompile(`Initiated from node (\w+)`)
	nodeLine  = regexp.MustCompile(`^(Switch|Ca)\s+(\d+) "[SH]-(\w+)"\s+# "(.*)"(?:.* lid (\d+))?`)
	portLine  = regexp.MustCompile(`^\[(\d+)\](?:\((\w+)\))?\s+"[SH]-(\w+)"\[(\d+)\].*# (?:lid (\d+))?.* (\w+)\s*$`)
)

// discovered returns the facts in ibnetdiscover's output. The host that ran it is
// called "local" and has only its cable, as a node's questions to itself cross none.
func discovered(output string) (facts []string) {
	local := initiator.FindStringSubmatch(output)[1]
	var node string
	for line := range strings.Lines(strings.ReplaceAll(output, "H-"+local, "H-local")) {
		if m := nodeLine.FindStringSubmatch(line); m != nil {
			if node = m[3]; node != "local" {
				facts = append(facts, fmt.Sprintf("%s is a %s of %s ports named %q", node, m[1], m[2], m[4]))
			}
			if m[1] == "Switch" {
				facts = append(facts, fmt.Sprintf("%s[0] has LID %s and GUID %s", node, m[5], strings.TrimLeft(node, "0")))
			}
		} else if m := portLine.FindStringSubmatch(line); m != nil {
			facts = append(facts, fmt.Sprintf("%s[%s] leads to %s[%s] at %s", node, m[1], m[3], m[4], m[6]))
			if m[2] != "" && node != "local" {
				facts = append(facts, fmt.Sprintf("%s[%s] has LID %s and GUID %s", node, m[1], m[5], m[2]))
			}
		}
	}
	return slices.Sorted(slices.Values(facts))
}

func rebuilt(t *record.Topology) (facts []string) {
	name := func(n *record.Node) string {
		if n == t.Local {
			return "local"
		}
		return fmt.Sprintf("%016x", uint64(n.GUID))
	}
	kinds := map[mad.NodeType]string{mad.NodeAdapter: "Ca", mad.NodeSwitch: "Switch"}
	for _, n := range t.Nodes {
		if n != t.Local {
			facts = append(facts, fmt.Sprintf("%s is a %s of %d ports named %q", name(n), kinds[n.Type], n.PortCount, n.Name))
		}
		for _, p := range n.Ports {
			if p.LID != 0 && n != t.Local && t.LIDs[p.LID] == p && t.GUIDs[p.GUID] == p {
				facts = append(facts, fmt.Sprintf("%s[%d] has LID %v and GUID %x", name(n), p.Number, p.LID, uint64(p.GUID)))
			}
			if peer := p.Peer(); peer != nil && !p.Link().DownSince().Seen() {
				rate := p.Status().Value.Active
				if n == t.Local {
					rate = peer.Status().Value.Active
				}
				facts = append(facts, fmt.Sprintf("%s[%d] leads to %s[%d] at %v%v", name(n), p.Number, name(peer.Node), peer.Number, rate.Width, rate.Extended))
			}
		}
	}
	return slices.Sorted(slices.Values(facts))
}

func TestTheTopologyIsIbnetdiscovers(t *testing.T) {
	for _, name := range []string{"ok-first-sweep", "ok-ibnetdiscover", "ok-tables", "ok-old-errors", "ok-host-reboot", "ok-standby"} {
		want := discovered(string(must(os.ReadFile(testenv.Path("testdata", "fabric", name+".ibnetdiscover")))))
		if diff := cmp.Diff(want, rebuilt(recorded(t, name))); diff != "" || len(want) == 0 {
			t.Errorf("%s (-ibnetdiscover +ours):\n%s", name, diff)
		}
	}
}
