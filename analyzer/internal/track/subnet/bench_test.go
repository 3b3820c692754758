package subnet

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// firstSweep plays what OpenSM asks and sets when it brings up a fat tree of two
// levels, in which every leaf has a cable to every spine. The first host is the local one.
func (s *script) firstSweep(leaves, spines, hostsPerLeaf int) {
	lids, next := leaves*(hostsPerLeaf+1)+spines, ib.LID(1)
	bringUp := func(r route, number int, lid ib.LID) {
		s.portInfo(r, number, mad.PortInitializing, 0)
		s.get(r, mad.AttrMellanoxPortInfo, number, new(mad.MellanoxPortInfo))
		s.get(r, mad.AttrPKeyTable, number<<16, new(mad.PKeyTable))
		for state := mad.PortInitializing; state <= mad.PortActive; state++ {
			s.exchange(r, mad.MethodSet, mad.AttrPortInfo, number, 1, &mad.PortInfo{State: state, LID: lid, LinkWidthActive: 2})
		}
	}
	addSwitch := func(r route, guid, ports int) {
		next++
		s.meet(r, mad.NodeSwitch, ib.GUID(guid), fmt.Sprint("switch", guid))
		bringUp(r, 0, next)
		for number := range ports {
			bringUp(r, 1+number, 0)
		}
		for block := range lids/64 + 1 {
			s.exchange(r, mad.MethodSet, mad.AttrLinearForwardingTable, block, 1, new(mad.LinearForwardingTable))
		}
	}
	first := route{1, 1}
	for leaf := range leaves {
		r := first
		if leaf > 0 {
			r = first.then(hostsPerLeaf+1, 1).then(1+leaf, hostsPerLeaf+1)
		}
		addSwitch(r, 1+leaf, hostsPerLeaf+spines)
		for spine := range spines {
			if up := r.then(hostsPerLeaf+1+spine, 1+leaf); leaf == 0 {
				addSwitch(up, 1000+spine, leaves)
			} else {
				s.get(up, mad.AttrNodeInfo, 0, &mad.NodeInfo{Type: mad.NodeSwitch, NodeGUID: ib.GUID(1000 + spine), LocalPort: byte(1 + leaf)})
			}
		}
		for host := range hostsPerLeaf {
			if next++; leaf > 0 || host > 0 {
				s.meet(r.then(1+host, 1), mad.NodeAdapter, ib.GUID(next)<<16, fmt.Sprint("gpu", next, " mlx5_0"))
				bringUp(r.then(1+host, 1), 1, next)
			}
		}
	}
}

// BenchmarkFirstSweep tracks a subnet of 10,000 hosts and takes its snapshot.
func BenchmarkFirstSweep(b *testing.B) {
	const leaves, spines, hostsPerLeaf = 250, 40, 40
	var datagrams [][]byte
	(&script{out: func(_, _ ib.LID, d []byte) { datagrams = append(datagrams, slices.Clone(d)) }}).firstSweep(leaves, spines, hostsPerLeaf)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	for b.Loop() {
		s := new(script)
		for _, d := range datagrams {
			s.sendBytes(ib.PermissiveLID, ib.PermissiveLID, d)
		}
		topology := s.survey.snapshot()
		b.StopTimer()
		expect(b, "nodes and links", []int{len(topology.Nodes), len(topology.Links)}, []int{leaves*(hostsPerLeaf+1) + spines, leaves * (hostsPerLeaf + spines)})
		b.ReportMetric((heap()-before)/1e6, "MB-held")
		b.ReportMetric(float64(len(datagrams)), "packets")
		runtime.KeepAlive([]any{s, topology})
		b.StartTimer()
	}
}
