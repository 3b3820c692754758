package check_test

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// swept returns a story on the small subnet, after its first sweep.
func swept(name string, want outcome, unlike string, play func(d *stage)) story {
	return story{name: name, on: infiniBand, want: want, unlike: unlike, play: func(d *stage, _, _ *qp) {
		d.sweep()
		play(d)
	}}
}

func warns(check string) outcome { return reports("warning", check) }

type routes = []dialogue.Route

var fabricStories = slices.Concat(cableStories, identityStories, deadEndStories, administratorStories, outageStories)

var cableStories = []story{
	swept("a link goes down three times", warns("link-flapping").says("leaf1 port 2 and gpu2 (LID 2) went down 3 times").certain(), "", func(d *stage) {
		for range 3 {
			d.cite(d.changeLink(down))
			d.changeLink()
		}
	}),
	swept("a link is back before each sweep", warns("link-flapping").certain(), "", func(d *stage) {
		for range 3 {
			d.changeLink(waiting)
			d.readPort(toLeaf1, 2)
		}
	}),
	swept("a port is reset three times, and sends no trap", warns("link-flapping").likely(), "", func(d *stage) {
		for range 3 {
			d.readPort(toLeaf1, 2, waiting)
			d.readPort(toLeaf1, 2)
		}
	}),
	swept("only a counter shows the flaps, and their errors", warns("link-flapping").says("5 times"), "port-errors", func(d *stage) {
		d.counters(mad.PortCounters{LinkDowned: 1})
		d.cite(d.counters(mad.PortCounters{LinkDowned: 6, SymbolErrors: 900}))
	}),
	swept("a host reboots", quiet, "link-flapping", func(d *stage) {
		for range 2 {
			d.changeLink(down)
			d.changeLink()
		}
	}),

	swept("a link loses lanes", warns("link-degraded").says("1x EDR, though both ends enable 4x EDR").certain(), "", func(d *stage) {
		d.cite(d.readPort(toLeaf1, 2, oneLane))
	}),
	swept("a link is slow", warns("link-degraded").says("4x FDR").certain(), "", func(d *stage) { d.cite(d.readPort(toLeaf1, 2, atFDR)) }),
	swept("the capturing host's own link has one lane", warns("link-degraded").likely(), "", func(d *stage) { d.readPort(toLeaf1, 1, oneLane) }),
	swept("an older adapter", quiet, "link-degraded", func(d *stage) {
		d.meet(toLeaf1.Then(4, 1), 4, "old", onlyFDR)
		d.readPort(toLeaf1, 4, atFDR)
	}),
	swept("a slow link whose far end was not read", quiet, "link-degraded", func(d *stage) { d.readPort(toLeaf1, 1, atFDR) }),
	swept("a switch's own port has no cable", quiet, "link-degraded", func(d *stage) { d.readPort(toLeaf1, 0, oneLane) }),

	swept("symbol errors rise", warns("port-errors").says("leaf1 port 2 counted 488 symbol errors"), "", func(d *stage) {
		d.cite(d.counters(mad.PortCounters{SymbolErrors: 12}))
		d.cite(d.counters(mad.PortCounters{SymbolErrors: 500}))
	}),
	swept("a switch reports a threshold", warns("port-errors").says("leaf1 port 2"), "", func(d *stage) {
		d.cite(d.Host(leaf1).Trap(d.Host(1), mad.TrapLinkIntegrity, 0, 0, 0, leaf1, 2))
	}),
	swept("a stray error", reports("note", "port-errors"), "", func(d *stage) {
		d.counters(mad.PortCounters{})
		d.counters(mad.PortCounters{SymbolErrors: 1})
	}),
	swept("old errors are cleared", quiet, "port-errors", func(d *stage) {
		for _, symbols := range []uint16{9000, 9000, 0} {
			d.counters(mad.PortCounters{SymbolErrors: symbols})
		}
	}),
	swept("a reboot makes errors", quiet, "port-errors", func(d *stage) {
		d.counters(mad.PortCounters{})
		d.counters(mad.PortCounters{SymbolErrors: 65535, LinkDowned: 1})
	}),

	swept("an uplink loses SMPs", warns("mad-loss").says("spine port 2 and leaf2 port 8").certain(), "", func(d *stage) {
		d.poll(routes{toLeaf1, toGPU2, toSpine}, routes{toLeaf2, toGPU3})
	}),
	swept("one node loses SMPs", warns("mad-loss").says("leaf2 port 3").likely(), "", func(d *stage) {
		d.poll(routes{toLeaf1, toGPU2, toSpine, toLeaf2}, routes{toGPU3})
	}),
	swept("all routes lose SMPs", warns("mad-loss").says("leaf1 port 1").likely(), "", func(d *stage) {
		d.poll(nil, routes{toLeaf1, toGPU2, toSpine, toLeaf2})
	}),
	swept("a node is busy for a moment", quiet, "mad-loss", func(d *stage) {
		var burst []*packet
		for range 8 {
			burst = append(burst, d.ask(toLeaf2, mad.AttrPKeyTable))
		}
		d.Wait(madTimeout)
		for _, request := range burst {
			d.Again(request)
			d.Answer(request, new(mad.PKeyTable))
		}
		d.poll(routes{toLeaf1, toGPU2, toSpine}, nil)
	}),
}

var identityStories = []story{
	swept("two hosts have one GUID", reports("error", "duplicate-guid").says("leaf1 port 2, and one at leaf2 port 5").certain(), "", func(d *stage) {
		d.cite(d.identify(toLeaf2.Then(5, 1), gpu2))
		d.identify(toGPU2, gpu2)
	}),
	swept("two switches have one GUID", reports("error", "duplicate-guid").says("spine port 2, and one at spine port 3"), "", func(d *stage) {
		d.identify(toSpine.Then(3, 8), leaf2)
		d.identify(toLeaf2, leaf2)
	}),
	swept("a host is moved, and moved back", quiet, "duplicate-guid", func(d *stage) {
		d.changeLink(down)
		d.identify(toLeaf2.Then(5, 1), gpu2)
		d.changeLink()
		d.identify(toGPU2, gpu2)
	}),
	swept("a host has two ports", quiet, "duplicate-guid", func(d *stage) {
		d.identify(toLeaf2.Then(5, 2), gpu2)
		d.identify(toGPU2, gpu2)
	}),

	swept("the master hands over", reports("note", "sm-handover").says("over to the subnet manager on gpu2"), "", func(d *stage) {
		own := &mad.SMInfo{GUID: 1, State: mad.SMMaster}
		d.Answer(d.cite(d.Host(1).Direct(toGPU2, mad.AttrSMInfo, uint32(mad.SMControlHandover), own)), &mad.SMInfo{GUID: gpu2, State: mad.SMStandby})
	}),
	swept("another reads master", reports("note", "sm-handover").says("gpu3 (LID 3) took over"), "", func(d *stage) {
		d.Answer(d.ask(toGPU2, mad.AttrSMInfo), &mad.SMInfo{GUID: gpu2, State: mad.SMMaster})
		d.Answer(d.ask(toGPU3, mad.AttrSMInfo), &mad.SMInfo{GUID: gpu3, State: mad.SMMaster})
	}),
	swept("a standby polls", quiet, "sm-handover", func(d *stage) {
		for range 3 {
			d.Answer(d.ask(toGPU2, mad.AttrSMInfo), &mad.SMInfo{GUID: gpu2, State: mad.SMMaster})
			d.Answer(d.ask(toGPU3, mad.AttrSMInfo), &mad.SMInfo{GUID: gpu3, State: mad.SMStandby})
		}
	}),
}

var deadEndStories = []story{
	swept("a node guards its port", reports("error", "mkey-mismatch").says("gpu2 (LID 2)").certain(), "mad-unanswered", func(d *stage) {
		request := d.cite(d.ask(toGPU2, mad.AttrNodeInfo))
		d.cite(d.badKey(gpu2))
		d.Repeat(request, 3, madTimeout)
	}),
	swept("a node was guarded from the start", reports("error", "mkey-mismatch").says("LID 7"), "mad-unanswered", func(d *stage) {
		request := d.ask(toLeaf1.Then(7, 1), mad.AttrNodeInfo)
		d.badKey(7)
		d.Repeat(request, 3, madTimeout)
	}),
	swept("a tool elsewhere lacks the key", warns("mkey-mismatch"), "", func(d *stage) { d.cite(d.badKey(gpu3)) }),
	swept("a silent node's neighbour has a bad P_Key", reports("error", "mad-unanswered").says("gpu2 (LID 2)").certain(), "mkey-mismatch", func(d *stage) {
		request := d.ask(toGPU2, mad.AttrNodeInfo)
		d.Host(leaf1).Trap(d.Host(1), mad.TrapBadPKey)
		d.Repeat(request, 3, madTimeout)
		d.Wait(time.Second)
	}),
	swept("a new node is silent", reports("error", "mad-unanswered").says("behind leaf2 port 6"), "", func(d *stage) {
		d.cite(d.readPort(toLeaf2, 6, waiting))
		d.Repeat(d.ask(toLeaf2.Then(6, 1), mad.AttrNodeInfo), 3, madTimeout)
	}),
	swept("a spine takes a leaf with it", reports("error", "mad-unanswered").says("spine (LID 20) did not answer"), "", func(d *stage) {
		for _, r := range (routes{toSpine, toLeaf2}) {
			d.Repeat(d.ask(r, mad.AttrSwitchInfo), 3, madTimeout)
		}
	}),
	swept("a master hangs", reports("error", "mad-unanswered").says("the subnet manager on gpu2"), "", func(d *stage) {
		d.Repeat(d.ask(toGPU2, mad.AttrSMInfo), 3, madTimeout)
		d.cite(d.identify(toGPU2, gpu2))
	}),
	swept("a host is unplugged amid a sweep", reports("note", "mad-unanswered").says("link went down"), "", func(d *stage) {
		d.Repeat(d.ask(toGPU2, mad.AttrNodeInfo), 3, madTimeout)
		d.cite(d.changeLink(down))
	}),
	swept("a sniffer that drops misses three answers in a row", quiet, "mad-unanswered", func(d *stage) {
		d.Answer(d.ask(toLeaf1, mad.AttrSwitchInfo).Miss(), new(mad.SwitchInfo))
		for range 3 {
			d.ask(toSpine, mad.AttrSwitchInfo)
			d.Wait(10 * time.Second)
		}
	}),
}

var administratorStories = []story{
	swept("a join wants a larger MTU", warns("mad-error").says("gpu3 (LID 3) could not join the multicast group ff12::1: it asked for MTU 4096, and the group has 2048"), "", func(d *stage) {
		d.cite(d.Host(1).Reply(d.join(mad.SelectExactly, ib.MTU4096), mad.StatusSAInvalidRequest))
	}),
	swept("a join's MTU fits, and it is refused", warns("mad-error").says("ff12::1: invalid request"), "", func(d *stage) {
		d.Host(1).Reply(d.join(mad.SelectLessThan, ib.MTU4096), mad.StatusSAInvalidRequest)
	}),
	swept("nobody has created the group", reports("note", "mad-error").says("does not exist"), "", func(d *stage) {
		d.Host(1).Reply(d.Host(gpu3).Join(d.Host(1), mad.MCMemberRecord{MGID: ib.GID{0xFF}}, mad.MemberMaskMGID), mad.StatusSATooFewComponents)
	}),
	swept("the destination was unplugged", reports("error", "mad-error").says("no path to gpu2 (LID 2), which had left the subnet 2 s before"), "", func(d *stage) {
		d.cite(d.changeLink(down))
		d.Host(1).Reply(d.Host(gpu3).AskPath(d.Host(1), d.Host(gpu2)), noRecords)
	}),
	swept("a Set is refused when it is sent again", reports("note", "mad-error"), "", func(d *stage) {
		d.Host(2).Reply(d.Repeat(d.Host(1).Direct(toGPU2, mad.AttrPortInfo, 1, new(edr)), 1, madTimeout), badValue)
	}),
	{name: "a refusal is recorded before its request", on: infiniBand, want: reports("error", "mad-error").says("no path"), play: func(d *stage, c, _ *qp) {
		d.sniffer = d.Host(9)
		request := c.From.AskPath(d.Host(9), c.To)
		request.Delay = 5 * ms
		d.Host(9).Reply(request, noRecords)
	}},
}

// unplug has a connection from gpu3 to gpu2 fail, and gpu2's port go down some time after its first unanswered request.
func unplug(d *stage, after time.Duration) {
	c, _ := d.Pair(d.Host(gpu3), d.Host(gpu2))
	c.Connect()
	c.Exchange(2)
	send := c.Send(64)
	if after == 0 {
		d.Host(leaf1).Trap(d.Host(1), mad.TrapLinkState)
	}
	d.Repeat(send, 7, ackTimeout)
	d.Wait(after)
	d.readPort(toLeaf1, 2, down)
	d.Wait(5 * time.Second)
}

var outageStories = []story{
	swept("a peer's port goes down", fails("path-blocked").says("leaf1 port 2").certain(), "mad-error", func(d *stage) {
		unplug(d, 0)
		d.Host(1).Reply(d.Host(gpu3).AskPath(d.Host(1), d.Host(gpu2)), noRecords)
	}),
	swept("the next sweep finds a peer's port down", fails("path-blocked").says("leaf1 port 2").likely(), "", func(d *stage) { unplug(d, 8*time.Second) }),
	swept("the administrator reports that a peer has left", fails("path-blocked").says("leaf1 port 2"), "", func(d *stage) {
		c, _ := d.Pair(d.Host(gpu3), d.Host(gpu2))
		c.Exchange(2)
		send := c.Send(64)
		d.cite(d.Host(1).Notify(c.From, mad.TrapGIDOutOfService, c.To))
		d.exhaust(send)
	}),
	swept("a peer had left, and is reported back", fails("no-response"), "path-blocked", func(d *stage) {
		c, _ := d.Pair(d.Host(gpu3), d.Host(gpu2))
		d.Host(1).Notify(c.From, mad.TrapGIDOutOfService, c.To)
		d.Host(1).Notify(c.From, mad.TrapGIDInService, c.To)
		d.Wait(time.Second)
		d.exhaust(c.Send(64))
	}),
	swept("a peer's port goes down long afterwards", fails("no-response"), "path-blocked", func(d *stage) { unplug(d, time.Minute) }),
	swept("a peer's port was down, and is back", fails("no-response"), "path-blocked", func(d *stage) {
		d.changeLink(down)
		d.changeLink()
		unplug(d, time.Minute)
	}),
}
