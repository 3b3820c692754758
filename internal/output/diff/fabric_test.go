package diff_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/diff"
)

// twoLeaves has a host on the first of two switches, which is the master.
func twoLeaves(edit func(*analyzer.Subnet)) *analyzer.Report {
	link := func(a, aPort, b, bPort int) analyzer.Link {
		return analyzer.Link{
			From: analyzer.LinkEnd{Node: a, Port: aPort}, To: &analyzer.LinkEnd{Node: b, Port: bPort}, State: "active", Width: "4x", Speed: "EDR",
		}
	}
	s := analyzer.Subnet{
		Nodes: []analyzer.Node{
			{Label: "gpu", Name: "gpu", Kind: "host", GUID: "0x3", LIDs: []uint16{3}},
			{Label: "a", Kind: "switch", GUID: "0x1", IdlePorts: []int{2}}, {Label: "b", Kind: "switch", GUID: "0x2"},
		},
		Links:    []analyzer.Link{link(0, 1, 1, 1), link(1, 8, 2, 7)},
		Managers: []analyzer.Manager{{Label: "gpu", State: "master"}},
	}
	edit(&s)
	return &analyzer.Report{Subnets: []analyzer.Subnet{s}}
}

func TestTwoSweeps(t *testing.T) {
	const toGPU = "4x EDR active to gpu port 1"
	for name, test := range map[string]struct {
		edit func(*analyzer.Subnet)
		want [][4]string
	}{
		"a link is narrow": {
			func(s *analyzer.Subnet) { s.Links[1].Width = "1x" },
			[][4]string{{"link", "a port 8", "4x EDR active to b port 7", "1x EDR active to b port 7"}},
		},
		"a cable was moved": {
			func(s *analyzer.Subnet) { s.Links[0].To.Port, s.Nodes[1].IdlePorts = 2, []int{1} },
			[][4]string{{"link", "a port 1", toGPU, "down"}, {"link", "a port 2", "down", toGPU}},
		},
		"a host was replaced": {
			func(s *analyzer.Subnet) { s.Nodes[0].GUID, s.Nodes[0].Label = "0x4", "new" },
			[][4]string{{"link", "a port 1", toGPU, "4x EDR active to new port 1"}, {"node", "gpu", "present", "not seen"}, {"node", "new", "not seen", "present"}},
		},
		"a name and a LID": {
			func(s *analyzer.Subnet) { s.Nodes[0].Name, s.Nodes[0].LIDs = "cpu", []uint16{9} },
			[][4]string{{"name", "name of 0x3", "gpu", "cpu"}, {"lid", "LID of gpu", "3", "9"}},
		},
		"another master": {
			func(s *analyzer.Subnet) { s.Managers[0].Label = "b" },
			[][4]string{{"manager", "master", "gpu", "b"}},
		},
		"less was read": {
			func(s *analyzer.Subnet) {
				s.Links[1].State, s.Links[1].Width, s.Links[1].Speed = "unknown", "", ""
				s.Nodes[0].Name, s.Nodes[0].LIDs, s.Nodes[1].IdlePorts, s.Managers = "", nil, nil, nil
			},
			nil,
		},
	} {
		var got [][4]string
		for _, c := range diff.Compare(twoLeaves(func(*analyzer.Subnet) {}), twoLeaves(test.edit)).Fabric.Changes {
			got = append(got, [4]string{c.Kind, c.Subject, c.Good, c.Bad})
		}
		if d := cmp.Diff(test.want, got); d != "" {
			t.Errorf("%s:\n%s", name, d)
		}
	}
}
