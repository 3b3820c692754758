package check_test

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// busyBeside repeats each dead request until it is given up, while the live QPs go on.
func (d *stage) busyBeside(dead []*packet, live ...*qp) {
	for range 7 {
		d.Wait(ackTimeout)
		for _, p := range dead {
			d.Again(p)
		}
		for _, q := range live {
			q.Peer.Ack(q.Write(4096))
		}
	}
	d.Wait(5 * time.Second)
}

// adapterStories hold what adapters and real jobs do, and Soft-RoCE does not.
var adapterStories = []story{
	{name: "loss is repaired within microseconds", want: degrades("packet-loss"), unlike: "reordering", bothEnds: true, play: func(d *stage, c, _ *qp) {
		c.Exchange(5)
		loseOne(d, c)
		c.Exchange(5)
	}},
	{name: "the adapter resends early, at doubling waits", want: degrades("ack-timeout-too-short").advises("roce_adp_retrans_en").never("raise the QP's timeout"), play: func(d *stage, c, s *qp) {
		c.Connect(timeoutCode(19))
		for range 3 {
			write := c.Write(3000)
			for i := range 4 {
				d.Wait(2 * ms << i)
				c.GoBack(write)
			}
			for i := range 5 {
				d.Wait(ms << i)
				s.Ack(write)
			}
		}
	}},
	{name: "the capture ends after two early resends", want: cutShort("no-response").likely().never("saw"), play: func(d *stage, c, _ *qp) {
		c.Exchange(3)
		d.resendAsConnectX(c.Send(64), 2)
	}},
	{name: "the sniffer misses the request after a short READ", want: notes("capture-loss"), play: func(_ *stage, c, s *qp) {
		s.Ack(c.Read(1024))
		c.Send(64).Miss()
		c.Exchange(2)
	}},
	{name: "it misses one while a READ is open, and a 4 KiB WRITE has shown the MTU", want: notes("capture-loss"), play: func(_ *stage, c, s *qp) {
		c.MTU, s.MTU = 4096, 4096
		s.Ack(c.Write(4096))
		read := c.Read(4096)
		c.Send(64).Miss()
		last := c.Send(64)
		s.Ack(read)
		s.Ack(last)
	}},
	{name: "the sniffer misses the REP and the first requests", want: fails("no-response").never("nothing was ever"), play: func(d *stage, c, s *qp) {
		c.REQ()
		s.REP().Miss()
		c.RTU()
		s.Ack(c.Send(64).Miss())
		d.exhaust(c.Send(64))
	}},
	{name: "the first message is missed, and two are open at the first ACK", want: fails("no-response").likely(), play: func(d *stage, c, s *qp) {
		s.Ack(c.Send(64).Miss()).Miss()
		second, third := c.Send(64), c.Send(64)
		s.Ack(second)
		d.exhaust(third)
	}},
	{name: "the handshake passes, and the first large packet does not", bothEnds: true, want: fails("mtu-black-hole").likely(), unlike: "path-blocked", play: func(d *stage, c, _ *qp) {
		c.MTU = 4096
		c.Connect()
		write := c.Write(4096).Lose()
		for range 7 {
			d.Wait(ackTimeout)
			d.Again(write).Lose()
		}
		d.Wait(5 * time.Second)
		c.Peer.DREQ()
	}},
	{name: "one traffic class dies", on: routable, want: fails("path-blocked").says("DSCP 26"), unlike: "peer-qp-silent", play: func(d *stage, c, _ *qp) {
		other, _ := d.sibling()
		live, _ := d.sibling()
		lossless(c)
		lossless(other)
		c.Exchange(2)
		other.Exchange(2)
		d.busyBeside([]*packet{c.Send(64), other.Send(64)}, live)
	}},
	{name: "only pairs across subnets die", on: []dialogue.Fabric{dialogue.RoCEv2}, want: fails("path-blocked").says("across subnets").never("too large"), play: func(d *stage, live, _ *qp) {
		there, _ := d.Pair(d.Host(1), d.Host(258))
		back, _ := d.Pair(d.Host(257), d.Host(2))
		alsoLive, _ := d.Pair(d.Host(257), d.Host(258))
		there.MTU, back.MTU, live.MTU, alsoLive.MTU = 4096, 4096, 4096, 4096
		d.busyBeside([]*packet{there.Write(4096), back.Write(4096)}, live, alsoLive)
	}},
	{name: "each host sends on its own QP, with its own MTU", want: fails("path-mtu-mismatch"), unlike: "invalid-request", play: func(d *stage, c, s *qp) {
		otherClient, otherServer := d.sibling()
		c.MTU = 4096
		s.NAK(c.Write(8192), bth.NAKInvalidRequest)
		otherClient.NAK(otherServer.Write(8192), bth.NAKInvalidRequest)
	}},
	{name: "a page fault inside a WRITE", want: degrades("receiver-not-ready").advises("paging").never("post receives"), play: func(d *stage, c, s *qp) {
		write := c.Write(4096)
		s.RNR(write.Part(2), 14)
		d.Wait(2 * ms)
		c.GoBack(write.Part(2))
		s.Ack(write)
	}},
	{name: "the ninth READ is refused, though sixteen were allowed", want: fails("read-depth-exceeded").says("9 READs").likely(), play: func(_ *stage, c, s *qp) {
		c.REQ(func(m *cm.REQ) { m.InitiatorDepth = 16 })
		s.REP(func(m *cm.REP) { m.ResponderResources = 16 })
		c.RTU()
		var reads []*packet
		for range 9 {
			reads = append(reads, c.Read(64))
		}
		for _, read := range reads[:8] {
			s.Ack(read)
		}
		s.NAK(reads[8], bth.NAKInvalidRequest)
	}},
	{name: "a gap draws a CNP too", on: routable, want: degrades("packet-loss").never("points to congestion"), unlike: "congestion", play: func(d *stage, c, s *qp) {
		s.CNP()
		loseOne(d, c)
	}},
	{name: "a bond fails over", on: routable, want: degrades("packet-loss").advises("one outage"), play: func(d *stage, c, s *qp) {
		other, otherServer := d.sibling()
		first, second := c.Send(64), other.Send(64)
		d.Wait(300 * ms)
		d.cite(c.To.Identify(c.From))
		s.Ack(d.Again(first))
		otherServer.Ack(d.Again(second))
	}},
	{name: "a datagram's hop limit runs out", on: routable, want: reports("error", "hop-limit-too-low"), play: func(d *stage, _, _ *qp) {
		c, router := d.remote()
		c.Transport, c.HopLimit = bth.UD, 1
		d.cite(router.Report(dialogue.TimeExceeded, c.Send(64)))
	}},
	{name: "Linux tries SMB Direct's iWARP port first", want: notes("no-listener").says("445"), play: func(_ *stage, c, s *qp) {
		c.REQ(func(m *cm.REQ) { m.ServiceID += 5445 - cm.ServiceID(m.ServiceID.Port()) })
		s.REJ(cm.RejectInvalidServiceID)
	}},
}

// vantageStories hold what mirrors, collectors and sniffers make of the traffic.
var vantageStories = []story{
	{name: "the sniffer misses all retries but the last", want: cutShort("no-response").likely(), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(2)
		send := c.Send(64)
		for range 6 {
			d.Repeat(send, 1, ackTimeout).Miss()
		}
		d.Repeat(send, 1, ackTimeout)
		d.Wait(time.Second)
		s.Disconnect()
	}},
	{name: "the sniffer misses all retries but the first", want: cutShort("no-response").likely(), unlike: "connection-aborted", play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(2)
		send := d.Repeat(c.Send(64), 1, ackTimeout)
		for range 6 {
			d.Repeat(send, 1, ackTimeout).Miss()
		}
		d.Wait(time.Second)
		s.Disconnect()
	}},
	{name: "the sniffer misses the first packet of a retry", want: stalls("no-response"), unlike: "packet-loss", play: func(d *stage, c, _ *qp) {
		write := c.Write(3000)
		for round := range 4 {
			d.Wait(ackTimeout)
			c.GoBack(write).Missed = round == 1
		}
	}},
	{name: "only a REP and the client's giving up are captured", want: fails("handshake-incomplete"), play: func(d *stage, c, s *qp) {
		c.REQ().Miss()
		s.REP()
		d.Wait(time.Minute)
		c.GiveUp()
	}},
	{name: "a clock ticks once between REQ and REP", want: healthy, unlike: "accept-delayed", play: func(d *stage, c, s *qp) {
		c.REQ()
		d.Wait(time.Second - dialogue.Step)
		s.REP()
		c.RTU()
		c.Exchange(1)
	}},
	{name: "sFlow samples a job", on: ethernet, want: reports("note", "capture-sampled").says("2 hosts, with 1 sequence NAK").advises("about 4,000 packets"), unlike: "no-rdma-traffic", play: func(d *stage, c, _ *qp) {
		loseOne(d, c)
		for _, p := range d.Packets[:5] {
			d.Host(9).Sample(p, 1000)
		}
		for _, p := range d.Packets {
			p.Missed = p.From != d.Host(9)
		}
	}},
	{name: "sFlow samples no RDMA", on: routable, want: reports("note", "no-rdma-traffic").says(" sFlow"), unlike: "capture-sampled", play: func(d *stage, c, _ *qp) {
		d.Host(9).Sample(c.From.Pong(c.To).Miss(), 1000)
	}},
	{name: "a switch owns up to a loss", on: ethernet, want: degrades("packet-loss").certain().blames(9, 17), play: func(d *stage, c, _ *qp) {
		loseOne(d, c)
		d.cite(d.Host(9).ReportDrop(d.Packets[1], 17))
	}},
	{name: "a switch owns up to a silence", on: ethernet, want: fails("path-blocked").blames(9, 17), unlike: "no-response", play: func(d *stage, c, _ *qp) {
		c.Exchange(2)
		send := c.Send(64)
		for range 7 {
			d.Host(9).ReportDrop(d.Repeat(send, 1, ackTimeout), 17)
		}
		d.Wait(time.Minute)
	}},
	{name: "a switch drops another QP's packet", on: ethernet, want: degrades("packet-loss").likely().never("switch 1"), play: func(d *stage, c, _ *qp) {
		other, _ := d.sibling()
		loseOne(d, c)
		d.Host(9).ReportDrop(other.Send(64).Miss(), 17)
	}},
	{name: "all is inside an unknown wrapping", on: routable, want: reports("note", "no-rdma-traffic").says("UDP port 9999").never("bypasses"), play: func(_ *stage, c, _ *qp) {
		c.From.UDP(c.To, 9999)
		c.From.UDP(c.To, 9999)
		c.From.Pong(c.To)
	}},
	{name: "all is DNS", on: routable, want: reports("note", "no-rdma-traffic").advises("bypasses").never("port 53"), play: func(_ *stage, c, _ *qp) {
		c.From.UDP(c.To, 53)
	}},
}
