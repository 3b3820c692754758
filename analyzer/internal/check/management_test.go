package check_test

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

const (
	madTimeout             = 200 * ms
	noRecords   mad.Status = 3 << 8
	badValue    mad.Status = 7 << 2
	unsupported mad.Status = 3 << 2
)

var managementStories = slices.Concat(fabricStories, requestStories)

var requestStories = []story{
	{name: "nobody has the address", on: routable, want: reports("error", "neighbor-unresolved").sees("ADDR_ERROR").likely(), play: func(d *stage, c, _ *qp) {
		d.cite(d.Repeat(d.cite(c.From.AskFor(c.To)), 2, time.Second))
	}},
	{name: "an RDMA peer vanishes", on: routable, want: reports("note", "neighbor-unresolved"), play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(1)
		c.Disconnect()
		d.Repeat(d.cite(c.From.AskFor(c.To)), 2, time.Second)
	}},
	{name: "an RDMA host looks for a third", on: routable, want: notes("neighbor-unresolved"), play: func(d *stage, c, _ *qp) {
		c.Exchange(2)
		d.Repeat(c.From.AskFor(d.Host(9)), 2, time.Second)
	}},
	{name: "a stranger looks for a third", on: routable, want: healthy, unlike: "neighbor-unresolved", play: func(d *stage, c, _ *qp) {
		c.Exchange(2)
		d.Repeat(d.Host(8).AskFor(d.Host(9)), 5, time.Second)
	}},
	{name: "the third ask is answered", on: routable, want: healthy, unlike: "neighbor-unresolved", play: func(d *stage, c, _ *qp) {
		d.Repeat(c.From.AskFor(c.To), 2, time.Second)
		c.To.Identify(c.From)
		c.Exchange(2)
	}},
	{name: "the sniffer misses the ARP replies", on: routable, want: healthy, unlike: "neighbor-unresolved", play: func(d *stage, c, _ *qp) {
		for range 4 {
			c.From.AskFor(c.To)
			c.Exchange(1)
			d.Wait(30 * time.Second)
		}
	}},
	{name: "a node is never discovered", on: infiniBand, want: reports("error", "mad-unanswered").says("0,1,7"), play: func(d *stage, c, _ *qp) {
		c.To.Reply(c.From.Discover(c.To, 1), 0)
		d.cite(d.Repeat(d.cite(c.From.Discover(d.Host(3), 1, 7)), 3, madTimeout))
	}},
	{name: "each sweep asks anew", on: infiniBand, want: reports("note", "mad-unanswered").says("NodeInfo"), play: func(d *stage, c, _ *qp) {
		for range 3 {
			c.To.Reply(c.From.Discover(c.To, 1), 0)
			c.From.Discover(d.Host(3), 1, 7)
			d.Wait(10 * time.Second)
		}
	}},
	{name: "a LID does not answer", on: infiniBand, want: reports("error", "mad-unanswered").says("LID 2"), play: func(d *stage, c, _ *qp) {
		d.Repeat(d.cite(c.From.Query(c.To, mad.ClassSMP, mad.MethodGet, mad.AttrPortInfo)), 3, madTimeout)
	}},
	{name: "no subnet administrator", on: infiniBand, want: reports("error", "mad-unanswered").sees("ROUTE_ERROR"), play: func(d *stage, c, _ *qp) {
		d.Repeat(d.cite(c.From.AskPath(d.Host(9), c.To)), 3, time.Second)
	}},
	{name: "no performance agent", on: infiniBand, want: reports("warning", "mad-unanswered"), play: func(d *stage, c, _ *qp) {
		d.Repeat(c.From.Query(c.To, mad.ClassPerformance, mad.MethodGet, mad.AttrPortCounters), 3, madTimeout)
	}},
	{name: "a MAD is answered on its second try", on: infiniBand, want: quiet, unlike: "mad-unanswered", play: func(d *stage, c, _ *qp) {
		c.To.Reply(d.Repeat(c.From.Discover(c.To, 1), 1, madTimeout), 0)
	}},
	{name: "the sniffer misses a response", on: infiniBand, want: quiet, unlike: "mad-unanswered", play: func(d *stage, c, _ *qp) {
		c.To.Reply(c.From.Discover(c.To, 1), 0).Miss()
		c.To.Reply(c.From.Discover(c.To, 1, 2), 0)
		d.Wait(time.Minute)
	}},
	{name: "the direction bit is no error", on: infiniBand, want: quiet, unlike: "mad-error", play: func(_ *stage, c, _ *qp) {
		c.To.Reply(c.From.Discover(c.To, 1), 0)
	}},
	{name: "there is no path", on: infiniBand, want: reports("error", "mad-error").says("no path").sees("ROUTE_ERROR"), play: func(d *stage, c, _ *qp) {
		d.cite(d.Host(9).Reply(d.cite(c.From.AskPath(d.Host(9), c.To)), noRecords))
	}},
	{name: "the path appears later", on: infiniBand, want: reports("note", "mad-error"), play: func(d *stage, c, _ *qp) {
		d.Host(9).Reply(c.From.AskPath(d.Host(9), c.To), noRecords)
		d.Host(9).Reply(c.From.AskPath(d.Host(9), c.To), 0)
	}},
	{name: "a port refuses a value", on: infiniBand, want: reports("warning", "mad-error").says("PortInfo"), play: func(d *stage, c, _ *qp) {
		d.cite(c.To.Reply(c.From.Query(c.To, mad.ClassSMP, mad.MethodSet, mad.AttrPortInfo), badValue))
	}},
	{name: "a tool probes for an attribute", on: infiniBand, want: reports("note", "mad-error"), play: func(_ *stage, c, _ *qp) {
		c.To.Reply(c.From.Query(c.To, mad.ClassSMP, mad.MethodGet, 0xFF90), unsupported)
	}},
}

// nvmeCommand and nvmeCompletion are capsules for command ID 7.
func nvmeCommand(opcode, namespace byte) []byte {
	return append([]byte{opcode, 0x40, 7, 0, namespace}, make([]byte, 59)...)
}
func nvmeCompletion() []byte { return []byte{12: 7, 15: 0} }

func connectNVMe(c *qp) {
	c.Peer.Port = nvmePort
	c.Connect(nvmeQueue(1, 128))
}

var captureStories = []story{
	{name: "a gap that is acknowledged", want: notes("capture-loss").says("1 packet"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		write := c.Write(4096)
		write.Part(1).Miss()
		d.cite(write.Part(2))
		s.Ack(write)
	}},
	{name: "READ responses are missed", want: notes("capture-loss").says("2 packets"), unlike: "packet-loss", play: func(_ *stage, c, s *qp) {
		response := s.Ack(c.Read(5000))
		response.Part(1).Miss()
		response.Part(2).Miss()
		c.Exchange(1)
	}},
	{name: "the sniffer misses a long burst", want: notes("capture-loss").says("5,000"), unlike: "psn-mismatch", play: func(_ *stage, c, _ *qp) {
		c.Exchange(2)
		c.PSN = c.PSN.Add(5000)
		c.Exchange(2)
	}},
	{name: "XRC", want: healthy, unlike: "capture-loss", play: func(_ *stage, c, s *qp) {
		c.Transport, s.Transport = bth.XRC, bth.XRC
		s.Ack(c.Write(3000))
		s.Ack(c.Read(3000))
		c.Exchange(2)
	}},
	{name: "a vendor's opcode obeys no RC rule", want: quiet, unlike: "no-response", play: func(d *stage, c, _ *qp) {
		p := c.Send(64)
		p.Opcode = 0xC4
		d.Repeat(p, 7, ackTimeout)
	}},
	{name: "a gap on UC", want: reports("note", "capture-loss").says("UC").likely(), play: func(_ *stage, c, _ *qp) {
		c.Transport = bth.UC
		c.Write(4096).Part(1).Miss()
	}},
	{name: "a READ takes many PSNs", want: healthy, unlike: "capture-loss", play: func(_ *stage, c, s *qp) {
		read, send := c.Read(8192), c.Send(8)
		s.Ack(read)
		s.Ack(send)
	}},
	{name: "one ACK covers many messages, across the wrap", want: healthy, unlike: "capture-loss", play: func(_ *stage, c, s *qp) {
		c.PSN = 0xFFFFFD
		c.Send(2000)
		c.Write(3000)
		s.Ack(c.Send(1))
	}},
	{name: "a mirror copies everything", want: notes("capture-duplicates").says("4 packets"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		for range 2 {
			d.mirror(s.Ack(d.mirror(c.Send(64))))
		}
	}},
	{name: "a mirror sees both sides of a router", on: ethernet, want: notes("capture-duplicates"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		send := c.Send(64)
		d.mirror(send).HopLimit--
		s.Ack(send)
	}},
	{name: "only requests are captured", want: reports("note", "capture-one-way").is("unknown"), unlike: "no-response", play: func(d *stage, c, s *qp) {
		for range 20 {
			s.Ack(c.Send(64)).Miss()
			d.Wait(time.Second)
		}
	}},
	{name: "only ACKs are captured", want: reports("note", "capture-one-way"), play: func(_ *stage, c, s *qp) {
		for range 20 {
			s.Ack(c.Send(64).Miss())
		}
	}},
	{name: "UC has no answers", want: quiet, unlike: "capture-one-way", play: func(_ *stage, c, _ *qp) {
		c.Transport = bth.UC
		for range 5 {
			c.Send(64)
		}
	}},
	{name: "a short snap length", want: notes("capture-truncated"), unlike: "icrc-error", play: func(d *stage, c, s *qp) {
		c.Connect()
		s.Ack(c.Write(3000))
		for _, p := range d.Packets {
			p.SnapLen = 128
		}
	}},
	{name: "a snap length that cuts nothing", want: healthy, unlike: "capture-truncated", play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(2)
		for _, p := range d.Packets {
			p.SnapLen = 360
		}
	}},
	{name: "an empty capture", want: reports("note", "no-rdma-traffic").says("no packets"), play: func(*stage, *qp, *qp) {}},
	{name: "only the kernel's traffic", on: routable, want: reports("note", "no-rdma-traffic").says("ICMP"), play: func(_ *stage, c, _ *qp) {
		c.From.AskFor(c.To)
		c.To.Identify(c.From)
		c.To.Pong(c.From)
	}},
	{name: "MADs are RDMA traffic", on: infiniBand, want: quiet, unlike: "no-rdma-traffic", play: func(_ *stage, c, _ *qp) {
		c.To.Reply(c.From.AskPath(c.To, c.From), 0)
	}},
	{name: "a disk hangs", want: stalls("command-unanswered").says("NVMe Read"), play: func(d *stage, c, s *qp) {
		connectNVMe(c)
		s.Ack(d.cite(c.SendBytes(nvmeCommand(2, 1))))
		d.Wait(30 * time.Second)
	}},
	{name: "the host gives up on a hung disk", want: fails("command-unanswered"), play: func(d *stage, c, s *qp) {
		connectNVMe(c)
		s.Ack(c.SendBytes(nvmeCommand(2, 1)))
		d.Wait(30 * time.Second)
		d.cite(c.Disconnect())
	}},
	{name: "a command is completed", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		connectNVMe(c)
		s.Ack(c.SendBytes(nvmeCommand(2, 1)))
		c.Ack(s.SendBytes(nvmeCompletion()))
		d.Wait(time.Minute)
	}},
	{name: "the sniffer misses a completion", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		connectNVMe(c)
		s.Ack(c.SendBytes(nvmeCommand(2, 1)))
		c.Ack(s.SendBytes(nvmeCompletion()).Miss())
		d.Wait(time.Minute)
	}},
	{name: "an event request waits by design", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		s.Port = nvmePort
		c.Connect(nvmeQueue(0, 32))
		s.Ack(c.SendBytes(nvmeCommand(0x0C, 0)))
		d.Wait(time.Minute)
	}},
}
