package check_test

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// successor returns a new connection with the QP numbers of an earlier one.
func (d *stage) successor(old *qp) *qp {
	c, s := d.sibling()
	c.Number, s.Number = old.Number, old.Peer.Number
	return c
}

// doubtfulStories lie close to the line between two answers.
var doubtfulStories = []story{
	{name: "a handshake reuses QPs that had none", want: healthy, unlike: "capture-loss", play: func(d *stage, c, _ *qp) {
		c.Exchange(3)
		c = d.successor(c)
		c.Connect()
		c.Exchange(3)
	}},
	{name: "a handshake reuses the QPs of a failed one", want: fails("remote-access-error"), play: func(d *stage, c, s *qp) {
		c.Connect()
		d.cite(s.NAK(c.Write(64), bth.NAKRemoteAccess))
		c = d.successor(c)
		c.Connect()
		c.Exchange(3)
	}},
	{name: "a QP number is reused after loss", want: degrades("packet-loss").says("once"), play: func(d *stage, c, _ *qp) {
		first := c.PSN
		loseOne(d, c)
		c.Exchange(2)
		c = d.successor(c)
		c.PSN = first
		c.Exchange(3)
	}},
	{name: "only the server's QP number is new", want: healthy, unlike: "psn-mismatch", play: func(d *stage, c, _ *qp) {
		c.Exchange(5)
		again, _ := d.sibling()
		again.Number = c.Number
		again.Exchange(5)
	}},
	{name: "XRC names the server's QP in another field", want: healthy, unlike: "connection-unused", play: func(d *stage, c, s *qp) {
		c.Transport, s.Transport = bth.XRC, bth.XRC
		c.REQ(func(m *cm.REQ) { m.Transport, m.ExtendedTransport = cm.TransportExtended, 1 })
		s.REP(func(m *cm.REP) { m.LocalQPN, m.LocalEECN = 0, uint32(s.Number) })
		c.RTU()
		c.Exchange(2)
		d.Wait(time.Minute)
	}},
	{name: "UC has no retries to declare", want: healthy, unlike: "risky-parameters", play: func(_ *stage, c, _ *qp) {
		c.Transport = bth.UC
		c.Connect(retries(0), timeoutCode(0), func(m *cm.REQ) { m.Transport = cm.TransportUC })
		c.Write(3000)
	}},
	{name: "the REQ had a GRH and the path has none", on: []dialogue.Fabric{dialogue.InfiniBandGRH}, want: fails("grh-mismatch"), play: func(d *stage, c, s *qp) {
		d.cite(c.Connect(func(m *cm.REQ) { m.Primary.HopLimit = 0 }))
		d.exhaust(s.Send(64))
	}},
	{name: "hop limit 1 within a subnet", on: routable, want: fails("no-response"), unlike: "hop-limit-too-low", play: func(d *stage, c, _ *qp) {
		c.HopLimit = 1
		d.exhaust(c.Send(64))
	}},
	{name: "a tunnel takes the room of full packets", on: routable, want: fails("mtu-black-hole"), play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(2)
		d.exhaust(d.cite(c.Write(1024)))
		c.Disconnect()
	}},
	{name: "only a READ's short tail arrives", on: ethernet, want: fails("mtu-black-hole").says("READ").certain(), play: func(d *stage, c, s *qp) {
		d.sniffer, c.MTU, s.MTU = c.From, 4096, 4096
		c.Connect()
		c.Exchange(1)
		read := c.Read(4200)
		for range 7 {
			s.Ack(read).Lose()
			d.Repeat(read, 1, ackTimeout)
		}
		s.Ack(read).Lose()
		d.Wait(time.Minute)
	}},
	{name: "one request never arrives, and the next does", want: fails("mtu-black-hole").says("lost every time").likely(), unlike: "psn-mismatch", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		c.Connect()
		lost, next := c.Send(64).Lose(), c.Send(64)
		d.cite(s.NAK(lost, bth.NAKSequence))
		d.exhaust(next)
	}},
	{name: "the sender seems one PSN ahead", want: fails("psn-mismatch").likely().suspects("mtu-black-hole"), play: func(d *stage, c, s *qp) {
		send := c.Send(64)
		s.Acknowledge(send.PSN.Add(-1), bth.NAKSequence, 0)
		d.exhaust(send)
	}},
	{name: "the sender is behind, and ignores the ACKs", want: fails("psn-mismatch").sees(status12), unlike: "path-blocked", play: func(d *stage, c, s *qp) {
		send := c.Send(64)
		ack := s.Acknowledge(send.PSN.Add(100_000), bth.ACKNoCredits, 0)
		for range 7 {
			d.Repeat(send, 1, ackTimeout)
			d.Again(ack)
		}
		d.Wait(time.Minute)
	}},
	{name: "answers are ignored after a millisecond", want: fails("path-blocked").likely().suspects("ack-timeout-too-short"), play: func(d *stage, c, s *qp) {
		c.Connect(timeoutCode(8))
		send := c.Send(64)
		s.Ack(send)
		for range 7 {
			s.Ack(d.Repeat(send, 1, ms))
		}
		d.Wait(time.Minute)
	}},
	{name: "the one retry is unanswered", want: fails("no-response").sees("saw " + status12), play: func(d *stage, c, _ *qp) {
		c.Connect(retries(1))
		c.Exchange(1)
		d.Repeat(c.Send(64), 1, ackTimeout)
		d.Wait(time.Minute)
	}},
	{name: "a key is denied in a capture that began late", want: fails("remote-access-error").says("not seen"), play: func(_ *stage, c, s *qp) {
		s.Ack(c.Send(64).Miss()).Miss()
		c.Exchange(2)
		s.NAK(c.Write(64), bth.NAKRemoteAccess)
	}},
	{name: "one of two twins is denied", want: reports("error", "remote-access-error").likely(), play: func(d *stage, c, s *qp) {
		twin, server := d.sibling()
		twin.PSN, twin.SrcPort, server.SrcPort = c.PSN, c.SrcPort, c.SrcPort
		write, other := c.Write(64), twin.Write(64)
		s.NAK(write, bth.NAKRemoteAccess)
		server.Ack(other)
	}},
	{name: "the original arrives before the NAK leaves", want: degrades("reordering"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		c.Exchange(1)
		write := c.Write(4096)
		d.cite(write.Part(1)).Delay = 20 * us
		s.NAK(write.Part(1), bth.NAKSequence)
		c.GoBack(write.Part(1))
		s.Ack(write)
	}},
	{name: "a reply follows a grant of credits", want: healthy, unlike: "credit-stall", play: func(d *stage, c, s *qp) {
		s.Credits = 0
		send := c.Send(64)
		s.Ack(send)
		d.Wait(200 * ms)
		s.Credits = 4
		s.Ack(send)
		s.Exchange(1)
		c.Exchange(1)
	}},
	{name: "a moment without credits", want: healthy, unlike: "credit-stall", play: func(d *stage, c, s *qp) {
		s.Credits = 0
		send := c.Send(64)
		s.Ack(send)
		d.Wait(500 * us)
		s.Credits = 4
		s.Ack(send)
		c.Exchange(1)
	}},
	{name: "a lost REP is overtaken by data", want: degrades("handshake-retried"), unlike: "handshake-incomplete", play: func(d *stage, c, s *qp) {
		c.REQ()
		d.Repeat(s.REP(), 3, cmTimeout)
		c.Exchange(2)
	}},
}
