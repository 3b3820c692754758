package format_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/diff"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/view"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func TestSubnetsFitTheSchema(t *testing.T) {
	schema := strictSchema(t)
	for _, name := range []string{"link-flapping", "host-silent", "sm-handover", "ok-tables", "ok-light-sweeps"} {
		r, got := analyse(t, testenv.Path("testdata", "fabric", name+".pcap.gz"))
		if err := schema.Validate(got); err != nil || len(r.Subnets) != 1 {
			t.Errorf("%s: %d subnets, error %v", name, len(r.Subnets), err)
		}
	}
	if _, got := analyse(t, testenv.Pcap("ok-write/client.pcap")); got["subnets"] != nil {
		t.Errorf("a capture without MADs has the subnets %v", got["subnets"])
	}
}

var hostileNames = []string{
	"", " ", "leaf", "leaf", "leaf #1", "LID 2", "the capturing host", "\x1b[2J\r\n", `"]; x -- y [label="\`, "\\N&lt;\\", "%s%!", "`reboot`",
	"\xff\xfe\u202e", "MF0;:/", "MF0;a:b/L1/U1", "SwitchX - Mellanox Technologies",
}

// confusedSubnet plays answers that pay no heed to each other, of so few nodes and ports that they loop and contradict.
func confusedSubnet(program []byte) *analyzer.Report {
	next := func(choices int) (choice byte) {
		if len(program) > 0 {
			choice, program = byte(int(program[0])%choices), program[1:]
		}
		return choice
	}
	wire := dialogue.New(dialogue.InfiniBand)
	for manager := wire.Host(1); len(program) > 0; wire.Wait(time.Duration(next(4)) * 100 * time.Millisecond) {
		route, id := dialogue.Route{1, 1 + next(2)}, 1+next(6)
		for range next(4) {
			route = route.Then(next(4), next(4))
		}
		ask := func(a mad.Attribute) *dialogue.Packet {
			request := manager.Direct(route, a, uint32(next(4)), nil)
			wire.Repeat(request, int(next(4))/2, 200*time.Millisecond)
			return request
		}
		switch next(9) {
		case 0, 1:
			wire.Answer(ask(mad.AttrNodeInfo), &mad.NodeInfo{Type: mad.NodeType(next(4)), NodeGUID: ib.GUID(id), PortGUID: ib.GUID(next(7)), LocalPort: next(4)})
		case 2:
			wire.Answer(ask(mad.AttrNodeDescription), new(mad.NodeDescription(hostileNames[next(len(hostileNames))])))
		case 3:
			wire.Answer(ask(mad.AttrPortInfo), &mad.PortInfo{
				LID: ib.LID(id), State: mad.PortState(next(6)), LinkWidthActive: mad.LinkWidth(next(4)), LinkWidthEnabled: 3, LinkWidthSupported: 3,
			})
		case 4:
			wire.Repeat(ask(mad.AttrSMInfo), 3, 200*time.Millisecond)
		case 5:
			wire.Host(int(id)).Trap(manager, []mad.Trap{mad.TrapLinkState, mad.TrapLinkIntegrity, mad.TrapBadMKey}[next(3)], 0, 0, 0, id, next(4))
		case 6:
			manager.ReadCounters(wire.Host(int(id)), mad.PortCounters{PortSelect: next(4), SymbolErrors: uint16(next(256)), LinkDowned: next(5)})
		case 7:
			info := &mad.SMInfo{GUID: ib.GUID(id), State: mad.SMState(next(4))}
			wire.Answer(manager.Direct(route, mad.AttrSMInfo, uint32(next(3)), info), info)
		default:
			manager.Reply(wire.Host(int(id)).AskPath(manager, wire.Host(int(next(7)))), mad.StatusSANoRecords)
		}
	}
	a := analyzer.New(analyzer.Options{})
	for _, f := range wire.Frames() {
		a.Add(f)
	}
	return a.Report()
}

func randomProgram(seed uint64) []byte {
	program := make([]byte, 100+seed*37%1500)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(program) // it never fails
	return program
}

func FuzzConfusedSubnet(f *testing.F) {
	for seed := range uint64(60) {
		f.Add(randomProgram(seed))
	}
	f.Fuzz(func(t *testing.T, program []byte) {
		r := confusedSubnet(program)
		for _, s := range r.Subnets {
			var labels []string
			for _, n := range s.Nodes {
				if n.Label == "" || slices.Contains(labels, n.Label) {
					t.Errorf("the label %q tells no node from the others", n.Label)
				}
				labels = append(labels, n.Label)
			}
		}
		var text, data bytes.Buffer
		for _, err := range []error{
			format.Fabric(&text, r, view.Options{Width: 80}), format.Text(&text, r, view.Options{All: true}), format.Graphviz(&text, r),
			diff.Compare(confusedSubnet(program[:len(program)/2]), r).WriteText(&text, diff.Style{Width: 80}), format.FabricJSON(&data, r),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if strings.ContainsFunc(text.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) || !json.Valid(data.Bytes()) {
			t.Errorf("unprintable text, or bad JSON:\n%q\n%s", &text, &data)
		}
		if f := diff.Compare(r, r).Fabric; f != nil && len(f.Changes) > 0 {
			t.Errorf("a subnet differs from itself: %v", f.Changes)
		}
	})
}

func TestGraphvizKeepsNamesAsText(t *testing.T) {
	s := analyzer.Subnet{Links: []analyzer.Link{{To: &analyzer.LinkEnd{Node: 1}}, {State: "down", Suspect: "link-flapping"}}}
	for _, name := range hostileNames {
		s.Nodes = append(s.Nodes, analyzer.Node{Label: name})
	}
	var out bytes.Buffer
	if err := format.Graphviz(&out, &analyzer.Report{Subnets: []analyzer.Subnet{s}}); err != nil {
		t.Fatal(err)
	}
	for _, label := range []string{`"\"]; x -- y [label=\"\\"`, `"\\N&amp;lt;\\"`} {
		if !strings.Contains(out.String(), "[label="+label+", ") {
			t.Errorf("no label %s in\n%s", label, &out)
		}
	}
}
