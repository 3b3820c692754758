package subnet

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

func framesOf(tb testing.TB, name string) []capture.Frame {
	return testenv.Frames(tb, testenv.Path("testdata", "fabric", name+".pcap.gz"))
}

func recorded(tb testing.TB, name string) *record.Topology {
	return new(script).play(framesOf(tb, name)).topology(tb)
}

func spell(ports ...*record.Port) (text string) {
	for _, p := range ports {
		text += fmt.Sprintf("%s %016x LID %v port %d, ", p.Node.Name, uint64(p.Node.GUID), p.Addressed().LID, p.Number)
	}
	return text
}

func linksWhere(holds func(*record.Link) bool) func(*record.Topology, []record.Exchange) []string {
	return func(t *record.Topology, _ []record.Exchange) (found []string) {
		for _, l := range t.Links {
			if holds(l) {
				rate := l.Ends[0].Status().Value.Active
				found = append(found, spell(l.Ends[:]...)+rate.Width.String()+rate.Extended.String())
			}
		}
		return found
	}
}

func portsWhere(say func(*record.Port) string) func(*record.Topology, []record.Exchange) []string {
	return func(t *record.Topology, _ []record.Exchange) (found []string) {
		for _, n := range t.Nodes {
			for _, p := range n.Ports {
				if text := say(p); text != "" {
					found = append(found, text)
				}
			}
		}
		return found
	}
}

func exchangesWhere(say func(*record.Topology, *record.Exchange) string) func(*record.Topology, []record.Exchange) []string {
	return func(t *record.Topology, exchanges []record.Exchange) (found []string) {
		for i := range exchanges {
			if text := say(t, &exchanges[i]); text != "" {
				found = append(found, text)
			}
		}
		return found
	}
}

// witnesses find in the record what each recorded fault leaves there.
var witnesses = []struct {
	cases string
	find  func(*record.Topology, []record.Exchange) []string
}{
	{"link-narrow link-slow", linksWhere(func(l *record.Link) bool {
		status := l.Ends[0].Status().Value
		return status.Active.Width != 0 && (status.Active.Width < status.Enabled.Width&^1 || status.Active.Extended < status.Enabled.Extended&^1)
	})},
	{"link-flapping uplink-flapping-late", linksWhere(func(l *record.Link) bool { return max(l.Ends[0].Downs, l.Ends[1].Downs) > 1 })},
	{"link-lossy switch-dies", linksWhere(func(l *record.Link) bool { return l.Traffic().Resent.Count+l.Traffic().Unanswered.Count > 0 })},
	{"host-silent switch-silent", portsWhere(func(p *record.Port) string {
		if p.Sent.Unanswered.Count == 0 || p.Sent.Answered.Count > 0 || p.Status().Value.Physical != mad.PhysicalLinkUp {
			return ""
		}
		return spell(p)
	})},
	{"duplicate-guid", portsWhere(func(p *record.Port) string {
		if len(p.Links) < 2 || p.Links[0].Identified.Last.Before(p.Links[1].Identified.First) {
			return ""
		}
		return spell(p, p.Links[0].Other(p), p.Peer())
	})},
	{"counters-rising", portsWhere(func(p *record.Port) string {
		if rise, _, _ := p.Rise(record.SymbolErrors); rise == 0 {
			return ""
		}
		return spell(p) + "symbol"
	})},
	{"wrong-mkey", func(t *record.Topology, _ []record.Exchange) (found []string) {
		for _, n := range t.Traps {
			if n.Trap == mad.TrapBadMKey && n.Issuer.Node.Asked.Unanswered.Count > 0 {
				found = append(found, spell(n.Issuer)+n.Trap.String())
			}
		}
		return found
	}},
	{"sm-handover", func(t *record.Topology, _ []record.Exchange) (found []string) {
		for _, c := range t.Controls {
			if c.Control == mad.SMControlHandover {
				found = append(found, spell(t.GUIDs[c.Sender])+t.Target(&c.Request).Name)
			}
		}
		return found
	}},
	{"sm-master-hung sa-hung", exchangesWhere(func(t *record.Topology, e *record.Exchange) string {
		if n := t.Target(&e.MADRequest); n != nil && !e.Response.Seen() {
			return spell(n.Ports...) + e.Attribute.Name(e.Class)
		}
		return ""
	})},
	{"path-gone", exchangesWhere(func(t *record.Topology, e *record.Exchange) string {
		if gone := t.PortOfGID(e.DGID); e.Failed() && gone != nil && gone.Link().DownSince().Seen() && len(t.Paths) == 1 {
			return spell(t.PortOf(e.From), gone)
		}
		return ""
	})},
	{"join-refused join-no-group", exchangesWhere(func(t *record.Topology, e *record.Exchange) string {
		if !e.Failed() || e.Settled || e.Attribute != mad.AttrMCMemberRecord {
			return ""
		}
		text := spell(t.PortOfGID(e.Member.PortGID)) + e.MGID.String()
		if group := t.Groups[e.MGID]; group != nil && len(group.Members) == 2 {
			text += fmt.Sprint(" ", e.Member.MTU, " ", group.Value.MTU)
		}
		return text
	})},
}

func TestTheRecordHoldsEachCulpritAndNoneWhenHealthy(t *testing.T) {
	culprits := map[string][]string{}
	for line := range strings.Lines(string(must(os.ReadFile(testenv.Path("testdata", "fabric", "culprits.tsv"))))) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		culprits[strings.TrimSuffix(cells[0], ".pcap.gz")] = cells[1:]
	}
	for _, name := range recordedCases() {
		s, witnessed := new(script).play(framesOf(t, name)), false
		for _, w := range witnesses {
			said := strings.Join(w.find(s.topology(t), s.exchanges()), "; ")
			if culprits[name] == nil && said != "" {
				t.Errorf("%s looks like %s: %s", name, w.cases, said)
			}
			if !slices.Contains(strings.Fields(w.cases), name) {
				continue
			}
			witnessed = true
			for _, culprit := range culprits[name] {
				if !slices.ContainsFunc(strings.Split(culprit, "|"), func(choice string) bool { return strings.Contains(said, choice) }) {
					t.Errorf("%s: %s is not in %q", name, culprit, said)
				}
			}
		}
		if witnessed != (culprits[name] != nil) {
			t.Errorf("%s has culprits %v, and a witness: %t", name, culprits[name], witnessed)
		}
	}
}

func recordedCases() (names []string) {
	for _, path := range must(filepath.Glob(testenv.Path("testdata", "fabric", "*.pcap.gz"))) {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".pcap.gz"))
	}
	return names
}

func TestTheTimelineOfAReboot(t *testing.T) {
	var story []string
	for _, e := range recorded(t, "ok-host-reboot").Timeline() {
		switch {
		case e.Sweep != nil && e.Sweep.NodeInfos > 0:
			story = append(story, "discovery")
		case e.Notice != nil && e.Notice.Issuer.Node.Type == mad.NodeSwitch:
			story = append(story, e.Notice.Trap.String())
		case e.Port != nil:
			story = append(story, e.Port.History[e.Reading].Value.State.String())
		}
	}
	expect(t, "the story", slices.Compact(story), "[discovery link state changed discovery Down link state changed discovery Initializing]")
}

func TestLightSweepsGiveTheSwitchesPlaces(t *testing.T) {
	topology := recorded(t, "ok-light-sweeps")
	expect(t, "nodes and links", []int{len(topology.Nodes), len(topology.Links)}, []int{6, 5})
	for _, sweep := range topology.Sweeps {
		expect(t, "requests, NodeInfos and Sets", []int{sweep.Requests, sweep.NodeInfos, sweep.Sets}, []int{5, 0, 0})
	}
	expect(t, "three sweeps or more", len(topology.Sweeps) >= 3, true)
}

func identifiedCables(t *record.Topology) map[[2]string]bool {
	all := map[[2]string]bool{}
	for _, l := range t.Links {
		if a, b := l.Ends[0], l.Ends[1]; a.Node.GUID != 0 && b.Node.GUID != 0 {
			x, y := fmt.Sprint(a.Node.GUID, a.Number), fmt.Sprint(b.Node.GUID, b.Number)
			all[[2]string{min(x, y), max(x, y)}] = true
		}
	}
	return all
}

func TestMissingFramesInventNothing(t *testing.T) {
	for _, name := range []string{"link-flapping", "uplink-flapping-late", "sm-handover", "ok-tables", "ok-ibnetdiscover"} {
		frames, whole := framesOf(t, name), recorded(t, name)
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 0))
			part := slices.DeleteFunc(slices.Clone(frames[random.IntN(len(frames)/2):]), func(capture.Frame) bool { return random.Uint64N(60) < seed })
			got := new(script).play(part).topology(t)
			for cable := range maps.Keys(identifiedCables(got)) {
				if !identifiedCables(whole)[cable] {
					t.Fatalf("%s, seed %d: there is no cable %v", name, seed, cable)
				}
			}
			for _, n := range got.Nodes {
				for _, p := range n.Ports {
					if want := whole.NodeGUIDs[n.GUID].Port(p.Number); len(p.Links) > 1 || want != nil && p.Downs > want.Downs {
						t.Fatalf("%s, seed %d: %s has %d cables and %d downs", name, seed, spell(p), len(p.Links), p.Downs)
					}
				}
			}
			for lid, p := range got.LIDs {
				if want := whole.LIDs[lid]; p.Node.GUID != 0 && p.Node.GUID != want.Node.GUID || p.Node.Name != "" && p.Node.Name != want.Node.Name {
					t.Fatalf("%s, seed %d: LID %v is %s", name, seed, lid, spell(p))
				}
			}
		}
	}
}

// storage collects the addresses of all that can be written to through a value.
func storage(v reflect.Value, into map[uintptr]bool) map[uintptr]bool {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && !into[v.Pointer()] {
			into[v.Pointer()] = true
			storage(v.Elem(), into)
		}
	case reflect.Slice:
		for i := range v.Len() {
			storage(v.Index(i).Addr(), into)
		}
	case reflect.Map:
		if !v.IsNil() {
			into[v.Pointer()] = true
		}
		for _, value := range v.Seq2() {
			storage(value, into)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().PkgPath() != "net/netip" {
				storage(v.Field(i), into)
			}
		}
	}
	return into
}

func TestASnapshotSharesNothing(t *testing.T) {
	for _, name := range recordedCases() {
		s := new(script).play(framesOf(t, name))
		s.survey.claimIP(1, ib.GID{15: 1}, ib.GID{0xFD}.Addr())
		var snapshot record.Subnet
		s.Snapshot(&snapshot)
		trackers := storage(reflect.ValueOf(&s.Tracker), map[uintptr]bool{})
		for address := range storage(reflect.ValueOf(&snapshot), map[uintptr]bool{}) {
			if trackers[address] {
				t.Fatalf("%s: the snapshot shares memory with the tracker", name)
			}
		}
	}
}
