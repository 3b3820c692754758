package check_test

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const nvmePort = 4420

// nvmeQueue is the private data of a host that asks for a queue.
func nvmeQueue(id, entries byte) func(*cm.REQ) {
	return func(m *cm.REQ) { m.PrivateData = append(m.PrivateData, 0, 0, id, 0, entries, 0, entries-1, 0) }
}

func nvmeStatus(status byte) func(*cm.REJ) {
	return func(m *cm.REJ) { m.PrivateData = []byte{0, 0, status, 0} }
}

func retries(n uint8) func(*cm.REQ)          { return func(m *cm.REQ) { m.RetryCount = n } }
func timeoutCode(t ib.Timeout) func(*cm.REQ) { return func(m *cm.REQ) { m.Primary.ACKTimeout = t } }

var refusedSetupStories = []story{
	{name: "nothing listens", want: fails("no-listener").says("7471").sees("status 8").certain(), unlike: "connect-rejected", play: func(d *stage, c, s *qp) {
		d.cite(c.REQ())
		d.cite(s.REJ(cm.RejectInvalidServiceID, func(m *cm.REJ) { m.LocalCommID = 0 }))
	}},
	{name: "only the REJ is captured", want: fails("no-listener"), play: func(d *stage, c, s *qp) {
		c.REQ().Miss()
		d.cite(s.REJ(cm.RejectInvalidServiceID))
	}},
	{name: "the server starts late", want: degrades("no-listener").says("later"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REJ(cm.RejectInvalidServiceID))
		d.Wait(time.Second)
		c, _ = d.sibling()
		c.Connect()
		c.Exchange(2)
	}},
	{name: "another port accepts", want: fails("no-listener"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REJ(cm.RejectInvalidServiceID))
		c, s = d.sibling()
		s.Port++
		c.Connect()
	}},
	{name: "no datagram service", want: reports("error", "no-listener").sees("UNREACHABLE"), play: func(d *stage, c, s *qp) {
		d.cite(c.Lookup())
		d.cite(s.LookupReply(cm.SIDRUnsupported))
	}},
	{name: "a datagram service is found", want: quiet, unlike: "no-listener", play: func(_ *stage, c, s *qp) {
		c.Lookup()
		s.LookupReply(cm.SIDRSuccess)
	}},
	{name: "a datagram service refuses", want: reports("error", "connect-rejected").sees("status 2"), play: func(d *stage, c, s *qp) {
		c.Lookup()
		d.cite(s.LookupReply(cm.SIDRRejected))
	}},
	{name: "the application refuses", want: fails("connect-rejected").sees("status 28"), unlike: "no-listener", play: func(d *stage, c, s *qp) {
		d.cite(c.REQ())
		d.cite(s.REJ(cm.RejectConsumer))
	}},
	{name: "a stale connection", want: fails("connect-rejected").says("stale").sees("status 10"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REJ(cm.RejectStaleConnection))
	}},
	{name: "an unusable path", want: fails("connect-rejected").says("GID").sees("status 12"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REJ(cm.RejectInvalidGID))
	}},
	{name: "another stack refuses the MTU", want: fails("connect-rejected").says("MTU").sees("status 26"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REJ(cm.RejectInvalidMTU))
	}},
	{name: "NVMe status 8 is not reason 8", want: fails("connect-rejected").says("ORD").sees("status 28"), unlike: "no-listener", play: func(d *stage, c, s *qp) {
		s.Port = nvmePort
		c.REQ(nvmeQueue(0, 32))
		d.cite(s.REJ(cm.RejectConsumer, nvmeStatus(8)))
	}},
	{name: "one NVMe queue is refused and the next accepted", want: fails("connect-rejected"), play: func(d *stage, c, s *qp) {
		s.Port = nvmePort
		c.REQ(nvmeQueue(1, 128))
		d.cite(s.REJ(cm.RejectConsumer, nvmeStatus(6)))
		c, s = d.sibling()
		s.Port = nvmePort
		c.Connect(nvmeQueue(2, 128))
	}},
	{name: "a refusal negotiates a smaller queue", want: notes("connect-rejected").says("other values"), play: func(d *stage, c, s *qp) {
		s.Port = nvmePort
		c.REQ(nvmeQueue(1, 128))
		d.cite(s.REJ(cm.RejectConsumer, nvmeStatus(5)))
		c, s = d.sibling()
		s.Port = nvmePort
		c.Connect(nvmeQueue(1, 32))
	}},
	{name: "the same request is accepted later", want: degrades("connect-rejected").says("later"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REJ(cm.RejectConsumer))
		c, _ = d.sibling()
		c.Connect()
	}},
	{name: "the client cannot use the REP", want: fails("connect-rejected").says("withdrew").sees("server"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REP())
		d.cite(c.REJ(cm.RejectConsumer, func(m *cm.REJ) { m.Subject = cm.SubjectREP }))
	}},
	{name: "a whole life", want: healthy, unlike: "connection-unused", play: func(_ *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(3)
		c.Disconnect()
	}},
	{name: "connected and idle", want: notes("connection-unused"), play: func(d *stage, c, s *qp) {
		c.REQ()
		s.REP()
		d.cite(c.RTU())
		d.Wait(time.Minute)
	}},
	{name: "no READs are allowed", want: notes("connection-unused").says("READ"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(s.REP(func(m *cm.REP) { m.ResponderResources = 0 }))
		c.RTU()
		d.Wait(time.Second)
		c.Disconnect()
	}},
	{name: "the capture ends with the handshake", want: healthy, unlike: "connection-unused", play: func(_ *stage, c, _ *qp) { c.Connect() }},
	{name: "an ACK timeout of 0", want: notes("risky-parameters").says("timeout of 0"), play: func(d *stage, c, _ *qp) {
		d.cite(c.Connect(timeoutCode(0)))
		c.Exchange(2)
	}},
	{name: "a packet life time of 0", want: notes("risky-parameters").says("µs"), play: func(d *stage, c, _ *qp) {
		d.cite(c.Connect(timeoutCode(1)))
		c.Exchange(2)
	}},
	{name: "a timeout below the round trip", want: notes("risky-parameters").says("round trip"), play: func(d *stage, c, s *qp) {
		d.cite(c.Connect(timeoutCode(10)))
		send := c.Send(64)
		d.Wait(6 * ms)
		s.Ack(send)
	}},
	{name: "a retry count of 0", want: notes("risky-parameters").says("retry count"), play: func(d *stage, c, _ *qp) {
		d.cite(c.Connect(retries(0)))
		c.Exchange(2)
	}},
	{name: "IPoIB never retries, by design", on: infiniBand, want: healthy, unlike: "risky-parameters", play: func(_ *stage, c, _ *qp) {
		c.Connect(retries(0), func(m *cm.REQ) {
			m.ServiceID, m.PrivateData = 0x1000000000000048, []byte{0, 0, 0, 0x49, 0, 0, 0xFF, 0xF4}
		})
		c.Exchange(2)
	}},
}

var slowSetupStories = []story{
	{name: "the REQ is never answered", want: fails("connect-unanswered").sees("saw RDMA_CM_EVENT_UNREACHABLE"), play: func(d *stage, c, _ *qp) {
		d.cite(d.Repeat(d.cite(c.REQ()), 15, cmTimeout))
		d.Wait(cmTimeout)
	}},
	{name: "the REQ is still repeating", want: stalls("connect-unanswered").sees("UNREACHABLE").suspects("path-blocked"), play: func(d *stage, c, _ *qp) {
		d.Repeat(d.cite(c.REQ()), 2, cmTimeout)
	}},
	{name: "the client gives up on its REQ", want: fails("connect-unanswered"), unlike: "connect-rejected", play: func(d *stage, c, _ *qp) {
		d.Repeat(c.REQ(), 1, cmTimeout)
		d.cite(c.GiveUp())
	}},
	{name: "the backlog is full", want: stalls("connect-unanswered"), play: func(d *stage, c, _ *qp) {
		req := d.cite(c.REQ())
		other, _ := d.sibling()
		other.Connect()
		other.Exchange(1)
		d.Repeat(req, 3, cmTimeout)
	}},
	{name: "a lookup is never answered", want: reports("error", "connect-unanswered"), play: func(d *stage, c, _ *qp) {
		d.Repeat(d.cite(c.Lookup()), 3, cmTimeout)
	}},
	{name: "the capture ends with the REQ", want: unknown, unlike: "connect-unanswered", play: func(_ *stage, c, _ *qp) { c.REQ() }},
	{name: "the sniffer misses the REP", want: healthy, unlike: "connect-unanswered", play: func(_ *stage, c, s *qp) {
		c.REQ()
		s.REP().Miss()
		c.RTU()
		c.Exchange(2)
	}},
	{name: "a slow accept", want: degrades("accept-delayed").certain(), unlike: "handshake-retried", play: func(d *stage, c, s *qp) {
		d.Repeat(c.REQ(), 1, cmTimeout)
		d.cite(s.MRA())
		d.Wait(3 * time.Second)
		d.cite(s.REP())
		c.RTU()
		c.Exchange(1)
	}},
	{name: "a slow accept before any resend", want: degrades("accept-delayed"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.Wait(3 * time.Second)
		d.cite(s.REP())
		c.RTU()
		c.Exchange(1)
	}},
	{name: "the sniffer misses the second REQ", want: degrades("handshake-retried"), unlike: "accept-delayed", play: func(d *stage, c, s *qp) {
		d.cite(c.REQ())
		d.Wait(2 * cmTimeout)
		d.cite(s.REP())
		c.RTU()
		c.Exchange(1)
	}},
	{name: "the application never accepts", want: stalls("accept-delayed").sees("UNREACHABLE"), unlike: "connect-unanswered", play: func(d *stage, c, s *qp) {
		d.Repeat(c.REQ(), 1, cmTimeout)
		d.cite(s.MRA())
		d.Wait(time.Minute)
	}},
	{name: "the client tires of the MRA", want: fails("accept-delayed"), unlike: "connect-rejected", play: func(d *stage, c, s *qp) {
		d.Repeat(c.REQ(), 1, cmTimeout)
		s.MRA()
		d.Wait(10 * time.Second)
		d.cite(c.GiveUp())
	}},
	{name: "a stack that sends an MRA at once", want: healthy, unlike: "accept-delayed", play: func(_ *stage, c, s *qp) {
		c.REQ()
		s.MRA()
		s.REP()
		c.RTU()
		c.Exchange(1)
	}},
	{name: "every RTU is lost", want: fails("handshake-incomplete").says("RTU").sees("server saw RDMA_CM_EVENT_UNREACHABLE"), play: func(d *stage, c, s *qp) {
		c.REQ()
		rep := d.cite(s.REP())
		c.RTU()
		for range 15 {
			d.Repeat(rep, 1, cmTimeout)
			c.RTU()
		}
		d.Wait(cmTimeout)
	}},
	{name: "every REP is lost", want: stalls("handshake-incomplete").says("do not reach"), play: func(d *stage, c, s *qp) {
		req, rep := c.REQ(), d.cite(s.REP())
		for range 3 {
			d.Repeat(rep, 1, cmTimeout)
			d.Again(req)
		}
	}},
	{name: "no RTU is in sight", want: stalls("handshake-incomplete"), play: func(d *stage, c, s *qp) {
		c.REQ()
		d.cite(d.Repeat(s.REP(), 3, cmTimeout))
	}},
	{name: "data stands in for a lost RTU", want: healthy, unlike: "handshake-incomplete", play: func(d *stage, c, s *qp) {
		c.REQ()
		s.REP()
		c.Exchange(2)
		d.Wait(time.Minute)
	}},
	{name: "one RTU is lost", want: degrades("handshake-retried"), unlike: "handshake-incomplete", play: func(d *stage, c, s *qp) {
		c.REQ()
		rep := s.REP()
		c.RTU()
		d.cite(d.Repeat(rep, 1, cmTimeout))
		c.RTU()
		d.Wait(time.Minute)
	}},
	{name: "one REQ is lost", want: degrades("handshake-retried"), unlike: "accept-delayed", play: func(d *stage, c, s *qp) {
		d.cite(d.Repeat(d.cite(c.REQ()), 1, cmTimeout))
		s.REP()
		c.RTU()
		c.Exchange(1)
	}},
	{name: "a mirror shows the REQ twice", want: healthy, unlike: "handshake-retried", play: func(d *stage, c, s *qp) {
		d.mirror(c.REQ())
		d.mirror(s.REP())
		c.RTU()
		c.Exchange(1)
	}},
	{name: "one DREQ is lost", want: degrades("handshake-retried").says("DREQ"), unlike: "disconnect-unanswered", play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		d.Repeat(c.DREQ(), 1, cmTimeout)
		d.cite(s.DREP())
	}},
	{name: "the DREQ is never answered", want: degrades("disconnect-unanswered").is(analyzer.VerdictStalled).sees("DISCONNECTED"), play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		d.cite(d.Repeat(d.cite(s.DREQ()), 3, cmTimeout))
	}},
	{name: "every DREP is lost", want: degrades("disconnect-unanswered").is(analyzer.VerdictStalled).says("do not reach"), play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		dreq := c.Disconnect()
		for range 3 {
			d.Repeat(dreq, 1, cmTimeout)
			s.DREP()
		}
	}},
	{name: "a destroyed ID sends one DREQ", want: healthy, unlike: "disconnect-unanswered", play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(1)
		c.DREQ()
		d.Wait(time.Minute)
	}},
	{name: "both sides disconnect at once", want: healthy, unlike: "disconnect-unanswered", play: func(_ *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		c.DREQ()
		s.DREQ()
		s.DREP()
		c.DREP()
	}},
}

// mirror shows a packet a second time, as it is.
func (d *stage) mirror(p *packet) *packet {
	twin := *p
	d.Packets = append(d.Packets, &twin)
	return &twin
}
