package check_test

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// The routes of a small subnet: the manager's host and gpu2 on leaf1, and gpu3 on leaf2 behind a spine.
var (
	toLeaf1 = dialogue.Route{1, 1}
	toGPU2  = toLeaf1.Then(2, 1)
	toSpine = toLeaf1.Then(8, 1)
	toLeaf2 = toSpine.Then(2, 8)
	toGPU3  = toLeaf2.Then(3, 1)
)

// Its LIDs, which are its GUIDs too.
const gpu2, gpu3, leaf1, leaf2, spine = 2, 3, 11, 12, 20

// edr is a port that runs at all that it can.
var edr = mad.PortInfo{
	State: mad.PortActive, PhysicalState: mad.PhysicalLinkUp,
	LinkWidthActive: 2, LinkWidthEnabled: 3, LinkWidthSupported: 3,
	LinkSpeedActive: 4, LinkSpeedEnabled: 7, LinkSpeedSupported: 7,
	LinkSpeedExtActive: 2, LinkSpeedExtEnabled: 3, LinkSpeedExtSupported: 3,
}

type portEdit = func(*mad.PortInfo)

func down(p *mad.PortInfo)    { p.State, p.PhysicalState = mad.PortDown, mad.PhysicalPolling }
func waiting(p *mad.PortInfo) { p.State = mad.PortInitializing }
func oneLane(p *mad.PortInfo) { p.LinkWidthActive = 1 }
func atFDR(p *mad.PortInfo)   { p.LinkSpeedExtActive = 1 }
func onlyFDR(p *mad.PortInfo) { p.LinkSpeedExtActive, p.LinkSpeedExtEnabled = 1, 1 }

func (d *stage) ask(r dialogue.Route, a mad.Attribute) *packet { return d.Host(1).Direct(r, a, 0, nil) }

func (d *stage) identify(r dialogue.Route, id int) *packet {
	info := &mad.NodeInfo{Type: mad.NodeAdapter, NodeGUID: ib.GUID(id), PortGUID: ib.GUID(id), LocalPort: r[len(r)-1]}
	if id >= leaf1 {
		info.Type = mad.NodeSwitch
	}
	return d.Answer(d.ask(r, mad.AttrNodeInfo), info)
}

func (d *stage) readPort(r dialogue.Route, number uint32, edits ...portEdit) *packet {
	info := edr
	for _, edit := range edits {
		edit(&info)
	}
	return d.Answer(d.Host(1).Direct(r, mad.AttrPortInfo, number, nil), &info)
}

// meet has a node give its GUID, its name and its LID.
func (d *stage) meet(r dialogue.Route, id int, name string, edits ...portEdit) {
	d.identify(r, id)
	d.Answer(d.ask(r, mad.AttrNodeDescription), new(mad.NodeDescription(name)))
	d.readPort(r, 0, append(edits, func(p *mad.PortInfo) { p.LID = ib.LID(id) })...)
}

// sweep discovers the subnet.
func (d *stage) sweep() {
	d.meet(toLeaf1, leaf1, "leaf1")
	d.readPort(toLeaf1, 2)
	d.meet(toGPU2, gpu2, "gpu2")
	d.meet(toSpine, spine, "spine")
	d.meet(toLeaf2, leaf2, "leaf2")
	d.meet(toGPU3, gpu3, "gpu3")
	d.Wait(time.Second)
}

// changeLink has leaf1 send its trap, and then be read at gpu2's port.
func (d *stage) changeLink(edits ...portEdit) *packet {
	d.Host(1).Reply(d.Host(leaf1).Trap(d.Host(1), mad.TrapLinkState), 0)
	defer d.Wait(2 * time.Second)
	return d.readPort(toLeaf1, 2, edits...)
}

// poll asks the ends of some routes 20 times. Every fourth request is resent if its route is among the lossy.
func (d *stage) poll(clean, lossy []dialogue.Route) {
	for i := range 20 {
		for _, r := range clean {
			d.Answer(d.ask(r, mad.AttrPKeyTable), new(mad.PKeyTable))
		}
		for _, r := range lossy {
			request := d.ask(r, mad.AttrPKeyTable)
			if i%4 == 0 {
				d.Repeat(request, 1, madTimeout)
			}
			d.Answer(request, new(mad.PKeyTable))
		}
	}
}

// counters reads those of leaf1's port 2.
func (d *stage) counters(c mad.PortCounters) *packet {
	c.PortSelect = 2
	d.Wait(time.Second)
	return d.Host(1).ReadCounters(d.Host(leaf1), c)
}

// badKey has a node complain of a Get(NodeInfo) from LID 1.
func (d *stage) badKey(lid int) *packet {
	return d.Host(lid).Trap(d.Host(1), mad.TrapBadMKey, 0, 0, 0, 1, 0, 0, byte(mad.MethodGet), 0, 0, byte(mad.AttrNodeInfo))
}

// join has gpu2 create a group with an MTU of 2048, and returns gpu3's request to join it.
func (d *stage) join(selector mad.Selector, mtu ib.MTU) *packet {
	const mask = mad.MemberMaskMGID | mad.MemberMaskMTUSelector | mad.MemberMaskMTU
	group := mad.MCMemberRecord{MGID: ib.GID{0xFF, 0x12, 15: 1}, MLID: 0xC000, MTUSelector: mad.SelectExactly, MTU: ib.MTU2048}
	d.Answer(d.Host(gpu2).Join(d.Host(1), group, mask), &group)
	group.MTUSelector, group.MTU = selector, mtu
	return d.Host(gpu3).Join(d.Host(1), group, mask)
}
