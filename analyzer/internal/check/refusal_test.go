package check_test

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

const (
	status9  = "IBV_WC_REM_INV_REQ_ERR"
	status10 = "IBV_WC_REM_ACCESS_ERR"
	status11 = "IBV_WC_REM_OP_ERR"
	status13 = "IBV_WC_RNR_RETRY_EXC_ERR"
)

// refuse answers a request with n RNR NAKs, between which it is sent again. It returns the last NAK.
func (d *stage) refuse(s *qp, request *packet, n int, timer ib.RNRTimer) *packet {
	nak := s.RNR(request, timer)
	for range n - 1 {
		nak = s.RNR(d.Repeat(request, 1, timer.Duration()), timer)
	}
	return nak
}

func accept(c *qp, edit func(*cm.REP)) *packet {
	c.REQ()
	rep := c.Peer.REP(edit)
	c.RTU()
	return rep
}

var readinessStories = []story{
	{name: "the REP's RNR count runs out", want: fails("receiver-not-ready").sees("saw " + status13).certain(), play: func(d *stage, c, s *qp) {
		d.cite(accept(c, func(m *cm.REP) { m.RNRRetryCount = 3 }))
		c.Exchange(5)
		d.cite(d.refuse(s, d.cite(c.Send(64)), 4, 0))
		c.Disconnect()
	}},
	{name: "the REQ's RNR count binds the server", want: fails("receiver-not-ready").sees("saw " + status13), play: func(d *stage, c, s *qp) {
		d.cite(c.Connect(func(m *cm.REQ) { m.RNRRetryCount = 0 }))
		d.cite(c.RNR(s.Send(64), 0))
	}},
	{name: "the REQ's RNR count does not bind the client", want: stalls("receiver-not-ready").sees("no error"), play: func(d *stage, c, s *qp) {
		c.Connect(func(m *cm.REQ) { m.RNRRetryCount = 0 })
		d.refuse(s, c.Send(64), 5, 0)
	}},
	{name: "RNR retries run out without CM", want: fails("receiver-not-ready").sees("saw " + status13), play: func(d *stage, c, s *qp) {
		d.cite(d.refuse(s, c.Send(64), 7, 12))
		d.Wait(time.Minute)
	}},
	{name: "RNR NAKs without CM are still coming", want: stalls("receiver-not-ready").sees(status13), play: func(d *stage, c, s *qp) {
		d.refuse(s, c.Send(64), 4, 0)
	}},
	{name: "an RNR storm", want: stalls("receiver-not-ready").sees("no error"), unlike: "capture-duplicates", play: func(d *stage, c, s *qp) {
		c.Exchange(1)
		d.cite(d.refuse(s, c.Send(64), 500, 1))
	}},
	{name: "the capture ends amid a few short RNR waits", want: cutShort("receiver-not-ready"), play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		d.Wait(time.Second)
		d.refuse(s, c.Send(64), 2, 12)
	}},
	{name: "the capture ends at the first RNR NAK", want: cutShort("receiver-not-ready").says("the capture ends"), play: func(d *stage, c, s *qp) {
		c.Connect()
		d.cite(s.RNR(c.Send(64), 0))
	}},
	{name: "the longest RNR wait", want: degrades("receiver-not-ready"), play: func(d *stage, c, s *qp) {
		c.Connect()
		send := d.cite(c.Send(64))
		d.cite(s.RNR(send, 0))
		s.Ack(d.Repeat(send, 1, 656*ms))
	}},
	{name: "a short RNR wait that clears", want: notes("receiver-not-ready"), play: func(d *stage, c, s *qp) {
		send := c.Send(64)
		s.RNR(send, 12)
		s.Ack(d.Repeat(send, 1, 640*us))
		d.Wait(time.Second)
		c.Exchange(1)
	}},
	{name: "a sequence NAK behind an RNR NAK", want: degrades("receiver-not-ready"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		first, _, last := c.Send(64), c.Send(64), c.Send(64)
		s.RNR(first, 0)
		s.NAK(first, bth.NAKSequence)
		d.Wait(656 * ms)
		c.GoBack(first)
		s.Ack(last)
	}},
	{name: "a WRITE's immediate needs a receive", want: degrades("receiver-not-ready").says("receives"), play: func(d *stage, c, s *qp) {
		write := c.Post(dialogue.Work{Operation: bth.WriteOnlyImm, Size: 3000})
		s.RNR(d.cite(write.Last()), 0)
		s.Ack(d.Repeat(write.Last(), 1, 656*ms))
	}},
	{name: "a page fault", want: degrades("receiver-not-ready").says("READ"), play: func(d *stage, c, s *qp) {
		read := c.Read(64)
		s.RNR(read, 0)
		s.Ack(d.Repeat(read, 1, 656*ms))
	}},
	{name: "only the RNR NAKs are captured", want: degrades("receiver-not-ready"), play: func(d *stage, c, s *qp) {
		send := c.Send(64).Miss()
		d.cite(s.RNR(send, 0))
		s.Ack(d.Repeat(send, 1, 656*ms).Miss())
	}},
	{name: "the link dies during an RNR wait", want: fails("no-response").sees(status12), play: func(d *stage, c, s *qp) {
		c.Connect()
		send := c.Send(64)
		s.RNR(send, 12)
		d.exhaust(send)
	}},
	{name: "credit code 0 is no RNR NAK", want: healthy, unlike: "receiver-not-ready", play: func(_ *stage, c, s *qp) {
		s.Credits = 0
		c.Exchange(3)
	}},
}

var refusalStories = []story{
	{name: "a key that never worked", want: fails("remote-access-error").says("never").sees(status10), unlike: "invalid-request", play: func(d *stage, c, s *qp) {
		c.Connect()
		s.Ack(c.Write(64))
		c.Key++
		d.cite(s.NAK(d.cite(c.Write(64)), bth.NAKRemoteAccess))
	}},
	{name: "an empty WRITE proves no key", want: fails("remote-access-error").says("never"), play: func(_ *stage, c, s *qp) {
		c.Connect()
		s.Ack(c.Write(0))
		s.NAK(c.Write(64), bth.NAKRemoteAccess)
	}},
	{name: "past the region's end", want: fails("remote-access-error").says("outside").likely(), play: func(d *stage, c, s *qp) {
		s.Ack(d.cite(c.Read(4096)))
		c.Address += 4096
		s.NAK(d.cite(c.Read(4096)), bth.NAKRemoteAccess)
	}},
	{name: "a region that may only be read", want: fails("remote-access-error").says("other operations"), play: func(d *stage, c, s *qp) {
		s.Ack(d.cite(c.Read(64)))
		s.NAK(d.cite(c.Write(64)), bth.NAKRemoteAccess)
	}},
	{name: "a region is deregistered amid a WRITE", want: fails("remote-access-error").says("no longer"), play: func(d *stage, c, s *qp) {
		s.Ack(c.Write(4096))
		s.NAK(d.cite(d.cite(c.Write(4096)).Part(2)), bth.NAKRemoteAccess)
	}},
	{name: "a key is used after its invalidation", want: fails("remote-access-error").says("invalidated"), play: func(d *stage, c, s *qp) {
		s.Ack(c.Write(64))
		s.Ack(d.cite(c.Post(dialogue.Work{Operation: bth.SendOnlyInvalidate, Size: 16})))
		s.NAK(c.Write(64), bth.NAKRemoteAccess)
	}},
	{name: "the denied request is not captured", want: fails("remote-access-error").sees(status10), play: func(d *stage, c, s *qp) {
		c.Exchange(1)
		d.cite(s.NAK(c.Write(64).Miss(), bth.NAKRemoteAccess))
	}},
	{name: "silence after a NAK is its effect", want: fails("remote-access-error"), unlike: "no-response", play: func(d *stage, c, s *qp) {
		c.Connect()
		d.cite(s.NAK(c.Write(64), bth.NAKRemoteAccess))
		d.Repeat(s.Send(64), 7, ackTimeout)
		d.Repeat(c.DREQ(), 2, cmTimeout)
	}},
	{name: "a faulty receive", want: fails("remote-operation-error").says("receive").sees(status11), unlike: "remote-access-error", play: func(d *stage, c, s *qp) {
		d.cite(s.NAK(d.cite(c.Send(64)), bth.NAKRemoteOperation))
	}},
	{name: "a DMA fault", want: fails("remote-operation-error").says("WRITE").sees(status11), play: func(d *stage, c, s *qp) {
		d.cite(s.NAK(c.Write(64), bth.NAKRemoteOperation))
	}},
	{name: "a SEND longer than its buffer", want: fails("invalid-request").says("SEND").sees(status9), unlike: "path-mtu-mismatch", play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		d.cite(s.NAK(d.cite(c.Send(4096).Part(2)), bth.NAKInvalidRequest))
	}},
	{name: "a SEND of one packet, longer than its buffer", want: fails("invalid-request"), unlike: "remote-operation-error", play: func(_ *stage, c, s *qp) {
		c.Exchange(1)
		s.NAK(c.Send(1000), bth.NAKInvalidRequest)
	}},
	{name: "a misaligned atomic", want: fails("invalid-request").says("multiple of 8"), play: func(d *stage, c, s *qp) {
		c.Address += 4
		s.NAK(d.cite(c.Atomic()), bth.NAKInvalidRequest)
	}},
	{name: "READs are not enabled", want: fails("invalid-request").says("never"), unlike: "read-depth-exceeded", play: func(_ *stage, c, s *qp) {
		c.Connect()
		s.NAK(c.Read(64), bth.NAKInvalidRequest)
	}},
	{name: "a WRITE like the last is invalid", want: fails("invalid-request"), unlike: "path-mtu-mismatch", play: func(_ *stage, c, s *qp) {
		s.Ack(c.Write(3000))
		s.NAK(c.Write(3000), bth.NAKInvalidRequest)
	}},
	{name: "the invalid request is not captured", want: fails("invalid-request").sees(status9), play: func(_ *stage, c, s *qp) {
		c.Exchange(1)
		s.NAK(c.Send(64).Miss(), bth.NAKInvalidRequest)
	}},
	{name: "the two sides cut at different sizes", want: fails("path-mtu-mismatch").sees(status9).certain(), play: func(d *stage, c, s *qp) {
		c.MTU = 4096
		c.Exchange(1)
		s.Ack(c.Send(8))
		c.Ack(s.Send(3000))
		d.cite(s.NAK(d.cite(c.Send(8192)), bth.NAKInvalidRequest))
	}},
	{name: "the sender ignores the REQ's MTU", want: fails("path-mtu-mismatch").certain(), play: func(_ *stage, c, s *qp) {
		c.Connect()
		c.MTU = 512
		s.NAK(c.Write(2000), bth.NAKInvalidRequest)
	}},
	{name: "the first long WRITE is invalid", want: fails("path-mtu-mismatch").likely(), play: func(d *stage, c, s *qp) {
		c.MTU = 4096
		s.Ack(c.Write(64))
		s.NAK(d.cite(c.Write(8192)), bth.NAKInvalidRequest)
	}},
	{name: "one READ more than the REP allows", want: fails("read-depth-exceeded").says("only 2").sees(status9).certain(), play: func(d *stage, c, s *qp) {
		d.cite(accept(c, func(m *cm.REP) { m.ResponderResources = 2 }))
		first, second, third := c.Read(64), c.Atomic(), d.cite(c.Read(64))
		s.Ack(first)
		s.Ack(second)
		d.cite(s.NAK(third, bth.NAKInvalidRequest))
	}},
	{name: "one READ more than ever worked", want: fails("read-depth-exceeded").likely(), play: func(d *stage, c, s *qp) {
		first, second := c.Read(64), d.cite(c.Read(64))
		s.Ack(first)
		s.NAK(second, bth.NAKInvalidRequest)
	}},
	{name: "the server's READs have their own limit", want: fails("invalid-request"), unlike: "read-depth-exceeded", play: func(_ *stage, c, s *qp) {
		accept(c, func(m *cm.REP) { m.ResponderResources = 1 })
		first, second := s.Read(64), s.Read(64)
		c.Ack(first)
		c.Ack(second)
		first, second = s.Read(64), s.Read(64)
		c.Ack(first)
		c.NAK(second, bth.NAKInvalidRequest)
	}},
}

var sequenceStories = []story{
	{name: "the sender is ahead", want: fails("psn-mismatch").says("expects").sees(status12), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		send := d.cite(c.Send(64))
		d.cite(s.Acknowledge(send.PSN.Add(-100_000), bth.NAKSequence, 0))
		d.exhaust(send)
	}},
	{name: "the sender ignores the REP's PSN", want: fails("psn-mismatch"), play: func(d *stage, c, s *qp) {
		c.Connect()
		declared := c.PSN
		c.PSN = s.PSN.Add(-1000)
		send := c.Send(64)
		d.cite(s.Acknowledge(declared, bth.NAKSequence, 0))
		d.exhaust(send)
	}},
	{name: "the sender is behind", want: fails("psn-mismatch").says("duplicates"), play: func(d *stage, c, s *qp) {
		newest := c.PSN.Add(500)
		d.cite(c.Send(64))
		d.cite(s.Acknowledge(newest, bth.ACKNoCredits, 0))
		for range 3 {
			d.Wait(ms)
			c.Send(64)
			s.Acknowledge(newest, bth.ACKNoCredits, 0)
		}
	}},
	{name: "the sender is behind, at full speed", want: fails("psn-mismatch").says("duplicates"), play: func(_ *stage, c, s *qp) {
		newest := c.PSN.Add(500)
		for range 3 {
			c.Send(64)
			s.Acknowledge(newest, bth.ACKNoCredits, 0)
		}
	}},
	{name: "a SEND reuses a READ's PSN", want: fails("psn-mismatch").says("READ"), play: func(d *stage, c, s *qp) {
		read := d.cite(c.Read(4096))
		s.Ack(read)
		c.PSN = read.PSN.Add(1)
		d.cite(c.Send(64))
		s.Acknowledge(read.PSN.Add(3), bth.ACKNoCredits, 1)
	}},
	{name: "a stack that swaps the handshake's PSNs", want: healthy, unlike: "psn-mismatch", play: func(_ *stage, c, s *qp) {
		c.Connect()
		c.PSN, s.PSN = s.PSN, c.PSN
		c.Exchange(3)
		s.Exchange(3)
	}},
	{name: "credits are advertised before the first request", want: healthy, unlike: "psn-mismatch", play: func(d *stage, c, s *qp) {
		for credits := range bth.Syndrome(3) {
			s.Acknowledge(c.PSN.Add(-1), credits, 0)
		}
		write := c.Write(3000)
		d.Repeat(s.Acknowledge(write.PSN.Add(-1), 8, 0), 2, ms)
		s.Ack(write)
	}},
	{name: "an idle QP advertises credits beside a busy one", want: quiet, unlike: "psn-mismatch", play: func(d *stage, c, s *qp) {
		idle, server := d.sibling()
		var last *packet
		for range 3 {
			last = c.Send(64)
			server.Acknowledge(idle.PSN.Add(-1), 8, 0)
			d.Wait(100 * us)
		}
		s.Ack(last)
		c.Exchange(3)
	}},
	{name: "the capture starts amid a resend", want: quiet, unlike: "psn-mismatch", play: func(d *stage, c, s *qp) {
		for range 50 {
			s.Ack(c.Send(64).Miss()).Miss()
		}
		sends := []*packet{c.Send(64).Miss(), c.Send(64).Miss(), c.Send(64).Miss(), c.Send(64).Miss()}
		for _, send := range sends {
			d.Again(send)
			s.Ack(sends[3])
			d.Wait(ms)
		}
		c.Exchange(2)
	}},
	{name: "a QP number is reused at the same PSN", want: healthy, unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		first := c.PSN
		c.Exchange(5)
		d.Wait(time.Second)
		again, server := d.sibling()
		again.Number, server.Number, again.PSN = c.Number, s.Number, first
		again.Exchange(5)
	}},
}
