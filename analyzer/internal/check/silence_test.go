package check_test

import (
	"net/netip"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

const status12 = "IBV_WC_RETRY_EXC_ERR"

// resendAsConnectX repeats a request at the doubling waits of hardware, which ignore the QP's timeout and retry count.
func (d *stage) resendAsConnectX(p *packet, n int) *packet {
	for i := range n {
		p = d.Repeat(p, 1, min(2*ms<<i, 537*ms))
	}
	return p
}

var silenceStories = []story{
	{name: "never an answer", want: fails("no-response").says("does not answer").likely().sees("saw " + status12).suspects("path-blocked"), unlike: "capture-one-way", play: func(d *stage, c, _ *qp) {
		d.exhaust(d.cite(c.Send(64)))
	}},
	{name: "a whole window is never answered", want: fails("no-response").says("never").certain(), unlike: "capture-one-way", play: func(d *stage, c, _ *qp) {
		c.Connect()
		first := d.cite(c.Send(64))
		c.Send(64)
		c.Send(64)
		for range 7 {
			d.Wait(ackTimeout)
			c.GoBack(first)
		}
		d.Wait(time.Minute)
	}},
	{name: "the link goes down", want: fails("no-response").says("stopped").sees(status12).suspects("path-blocked"), unlike: "path-blocked", play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(3)
		d.exhaust(d.cite(c.Send(64)))
		d.Repeat(c.DREQ(), 3, cmTimeout)
	}},
	{name: "one QP dies and its sibling lives", want: fails("no-response").suspects("peer-qp-silent"), unlike: "peer-qp-silent", play: func(d *stage, c, _ *qp) {
		c.Exchange(3)
		d.exhaust(d.cite(c.Send(64)))
		other, _ := d.sibling()
		other.Exchange(2)
	}},
	{name: "ping works and RoCE does not", on: routable, want: fails("no-response").suspects("peer-qp-silent"), unlike: "ecmp-path-dead", play: func(d *stage, c, _ *qp) {
		d.exhaust(c.Send(64))
		c.To.Pong(c.From)
	}},
	{name: "still retrying at the end", want: stalls("no-response").sees(status12), play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(1)
		d.cite(d.Repeat(c.Send(64), 3, ackTimeout))
	}},
	{name: "hardware retries more often than its count", want: stalls("no-response"), unlike: "ack-timeout-too-short", play: func(d *stage, c, _ *qp) {
		c.Connect(retries(3))
		c.Exchange(1)
		d.cite(d.resendAsConnectX(c.Send(64), 7))
	}},
	{name: "hardware gives up", want: fails("no-response").sees("saw " + status12), play: func(d *stage, c, _ *qp) {
		c.Exchange(1)
		d.cite(d.resendAsConnectX(c.Send(64), 14))
		d.Wait(time.Minute)
	}},
	{name: "the server's sends go unanswered", want: fails("no-response"), play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		d.exhaust(d.cite(s.Send(64)))
	}},
	{name: "no second attempt is allowed", want: fails("no-response").says("retry count of 0").likely(), play: func(d *stage, c, _ *qp) {
		c.Connect(retries(0))
		c.Exchange(1)
		d.cite(c.Send(64))
		d.Wait(2 * ackTimeout)
		c.Disconnect()
	}},
	{name: "the capture ends before the answer", want: healthy, unlike: "no-response", play: func(_ *stage, c, _ *qp) {
		c.Exchange(2)
		c.Send(64)
	}},
	{name: "the sniffer misses the last ACK", want: reports("note", "no-response").is(analyzer.VerdictUnknown), unlike: "connection-aborted", play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(2)
		s.Ack(c.Send(64)).Miss()
		d.Wait(time.Minute)
		c.Disconnect()
	}},
	{name: "a disconnect overtakes a request", want: fails("connection-aborted").sees("FLUSH"), play: func(d *stage, c, s *qp) {
		c.Connect()
		c.Exchange(1)
		d.Repeat(d.cite(c.Send(64)), 1, ackTimeout)
		d.cite(s.Disconnect())
	}},
	{name: "every copy is corrupt", want: fails("icrc-error").sees(status12), play: func(d *stage, c, _ *qp) {
		c.Connect()
		d.exhaust(d.cite(c.Send(64)))
		for _, p := range d.Packets[3:] {
			p.Damage()
		}
	}},
	{name: "every REQ is corrupt", want: stalls("icrc-error").sees("UNREACHABLE"), unlike: "connect-unanswered", play: func(d *stage, c, _ *qp) {
		d.Repeat(c.REQ(), 2, cmTimeout)
		for _, p := range d.Packets {
			p.Damage()
		}
	}},
	{name: "every ACK is corrupt", want: fails("icrc-error").says("answers"), unlike: "path-blocked", play: func(d *stage, c, s *qp) {
		c.Connect()
		send := c.Send(64)
		s.Ack(send).Damage()
		for range 7 {
			s.Ack(d.Repeat(send, 1, ackTimeout)).Damage()
		}
		d.Wait(time.Minute)
	}},
	{name: "one packet is corrupt", want: degrades("icrc-error"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		c.Exchange(1)
		write := c.Write(3000)
		s.NAK(d.cite(write.Part(1).Damage()), bth.NAKSequence)
		c.GoBack(write.Part(1))
		s.Ack(write)
	}},
	{name: "a mirror spoils every ICRC of a working QP", want: healthy, play: func(d *stage, c, _ *qp) {
		c.Exchange(3)
		for _, p := range d.Packets {
			p.Damage()
		}
	}},
	{name: "a mirror spoils every ICRC of a dying QP", want: fails("no-response"), play: func(d *stage, c, _ *qp) {
		c.Exchange(3)
		d.exhaust(c.Send(64))
		for _, p := range d.Packets {
			p.Damage()
		}
	}},
	{name: "a hop limit gives the client a GRH", on: infiniBand, want: fails("grh-mismatch").sees(status12), play: func(d *stage, c, _ *qp) {
		c.HopLimit = 64
		d.cite(c.Connect())
		c.Fabric = dialogue.InfiniBandGRH
		d.exhaust(d.cite(c.Send(64)))
	}},
	{name: "a GRH on one side, with a timeout of microseconds", on: infiniBand, want: fails("grh-mismatch"), unlike: "capture-duplicates", play: func(d *stage, c, _ *qp) {
		c.HopLimit = 64
		d.cite(c.Connect(timeoutCode(1)))
		c.Fabric = dialogue.InfiniBandGRH
		d.Repeat(c.Send(64), 7, 0)
		d.Wait(time.Minute)
	}},
	{name: "a GRH on one side, without CM", on: infiniBand, want: fails("grh-mismatch"), play: func(d *stage, c, s *qp) {
		c.Fabric = dialogue.InfiniBandGRH
		d.Repeat(s.Send(64), 7, ackTimeout)
		d.Repeat(c.Send(64), 7, ackTimeout)
		d.Wait(time.Minute)
	}},
	{name: "silence with a GRH on both sides or neither", want: fails("no-response"), unlike: "grh-mismatch", play: func(d *stage, c, _ *qp) {
		c.Connect()
		d.exhaust(c.Send(64))
	}},
	{name: "another partition than the REQ's", want: fails("pkey-mismatch").sees(status12), play: func(d *stage, c, _ *qp) {
		d.cite(c.Connect())
		c.PKey = 0x8002
		d.exhaust(c.Send(64))
	}},
	{name: "two limited members", want: fails("pkey-mismatch").says("cannot match"), play: func(d *stage, c, s *qp) {
		c.PKey, s.PKey = 0x0002, 0x0002
		c.Connect()
		d.Repeat(c.Send(64), 7, ackTimeout)
		d.Repeat(s.Send(64), 7, ackTimeout)
		d.Wait(time.Minute)
	}},
	{name: "a limited member and a full one", want: fails("no-response"), unlike: "pkey-mismatch", play: func(d *stage, c, s *qp) {
		c.PKey, s.PKey = 0x8002, 0x0002
		c.Connect()
		d.Repeat(c.Send(64), 7, ackTimeout)
		d.Repeat(s.Send(64), 7, ackTimeout)
		d.Wait(time.Minute)
	}},
	{name: "RoCE v1 after a v2 handshake", on: routable, want: fails("wrong-gid").says("RoCE v1"), play: func(d *stage, c, _ *qp) {
		d.cite(c.Connect())
		c.Fabric = dialogue.RoCEv1
		d.exhaust(c.Send(64))
	}},
	{name: "each side has its own RoCE version", on: routable, want: fails("wrong-gid"), play: func(d *stage, c, s *qp) {
		s.Fabric = dialogue.RoCEv1
		d.Repeat(c.Send(64), 7, ackTimeout)
		d.Repeat(s.Send(64), 7, ackTimeout)
		d.Wait(time.Minute)
	}},
	{name: "a link-local GID is never answered", on: ethernet, want: fails("wrong-gid").says("link-local").likely(), play: func(d *stage, c, _ *qp) {
		c.From.IP, c.To.IP = netip.MustParseAddr("fe80::1"), netip.MustParseAddr("fe80::2")
		d.exhaust(c.Send(64))
	}},
	{name: "a link-local GID worked before", on: ethernet, want: fails("no-response"), unlike: "wrong-gid", play: func(d *stage, c, _ *qp) {
		c.From.IP, c.To.IP = netip.MustParseAddr("fe80::1"), netip.MustParseAddr("fe80::2")
		c.Exchange(2)
		d.exhaust(c.Send(64))
	}},
}

// remote is a client whose server is in another subnet, behind host 254.
func (d *stage) remote() (c *qp, router *dialogue.Host) {
	c, _ = d.Pair(d.Host(1), d.Host(258))
	router = d.Host(254)
	c.NextHop = router.MAC
	return c, router
}

var pathStories = []story{
	{name: "a router reports the hop limit", on: routable, want: fails("hop-limit-too-low").certain(), play: func(d *stage, _, _ *qp) {
		c, router := d.remote()
		c.HopLimit = 2
		send := c.Send(64)
		d.cite(router.Report(dialogue.TimeExceeded, send))
		d.exhaust(send)
	}},
	{name: "hop limit 1 to a router's MAC", on: routable, want: fails("hop-limit-too-low").certain(), unlike: "wrong-next-hop", play: func(d *stage, _, _ *qp) {
		c, router := d.remote()
		c.HopLimit = 1
		d.cite(router.Identify(c.From))
		d.exhaust(c.Send(64))
	}},
	{name: "hop limit 1 to another subnet", on: routable, want: stalls("hop-limit-too-low").likely(), play: func(d *stage, _, _ *qp) {
		c, _ := d.remote()
		c.HopLimit = 1
		d.Repeat(c.REQ(), 2, cmTimeout)
	}},
	{name: "hop limit 1 on one LAN", on: routable, want: fails("no-response"), unlike: "hop-limit-too-low", play: func(d *stage, c, _ *qp) {
		c.HopLimit = 1
		c.To.Identify(c.From)
		d.exhaust(c.Send(64))
	}},
	{name: "hop limit 1, and the handshake crossed", on: routable, want: fails("no-response"), unlike: "hop-limit-too-low", play: func(d *stage, _, _ *qp) {
		c, _ := d.Pair(d.Host(1), d.Host(258)) // one large subnet
		c.HopLimit = 1
		c.Connect()
		d.exhaust(c.Send(64))
	}},
	{name: "two ports answer for one address", on: routable, want: fails("wrong-next-hop").certain(), play: func(d *stage, c, _ *qp) {
		sibling := d.Host(3)
		sibling.IP = c.To.IP
		sibling.Identify(c.From)
		d.cite(c.To.Identify(c.From))
		c.NextHop = sibling.MAC
		d.exhaust(c.Send(64))
	}},
	{name: "a stale neighbour entry", on: routable, want: fails("wrong-next-hop").likely(), play: func(d *stage, c, _ *qp) {
		d.cite(c.To.Identify(c.From))
		c.NextHop = d.Host(3).MAC
		d.exhaust(c.Send(64))
	}},
	{name: "a mirror shows both sides of a router", on: routable, want: fails("no-response"), unlike: "wrong-next-hop", play: func(d *stage, _, _ *qp) {
		c, router := d.remote()
		router.Identify(c.From)
		c.To.Identify(router)
		d.exhaust(c.Send(64))
	}},
	{name: "a bond's other MAC worked", on: routable, want: fails("no-response"), unlike: "wrong-next-hop", play: func(d *stage, c, _ *qp) {
		c.To.Identify(c.From)
		c.NextHop = d.Host(3).MAC
		c.Exchange(3)
		d.exhaust(c.Send(64))
	}},
	{name: "every answer is lost on the way back", want: fails("path-blocked").says("answers").sees(status12), play: func(d *stage, c, s *qp) {
		c.Connect()
		send := c.Send(64)
		s.Ack(send)
		for range 7 {
			s.Ack(d.Repeat(send, 1, ackTimeout))
		}
		d.Wait(time.Minute)
	}},
	{name: "a firewall says no", on: routable, want: fails("path-blocked").says("ICMP").certain(), play: func(d *stage, _, _ *qp) {
		c, router := d.remote()
		send := c.Send(64)
		d.cite(router.Report(dialogue.Prohibited, send))
		d.exhaust(send)
	}},
	{name: "the server has no RDMA device", on: routable, want: stalls("path-blocked"), unlike: "connect-unanswered", play: func(d *stage, c, _ *qp) {
		d.cite(c.To.Report(dialogue.PortUnreachable, d.Repeat(c.REQ(), 2, cmTimeout)))
	}},
	{name: "an ICMP error from long before", on: routable, want: fails("no-response"), unlike: "hop-limit-too-low", play: func(d *stage, _, _ *qp) {
		old, router := d.remote()
		send := old.Send(64)
		router.Report(dialogue.TimeExceeded, send)
		send.Miss()
		d.Wait(time.Hour)
		c, _ := d.remote()
		d.exhaust(c.Send(64))
	}},
	{name: "jumbo packets vanish", on: ethernet, want: fails("mtu-black-hole").sees(status12), play: func(d *stage, c, _ *qp) {
		c.MTU = 4096
		c.Connect()
		c.Exchange(2)
		d.exhaust(d.cite(c.Write(4096)))
		c.Disconnect()
	}},
	{name: "only the short tail arrives", on: ethernet, want: fails("mtu-black-hole").certain(), unlike: "packet-loss", play: blackHoleWithTail(1)},
	{name: "only the short tail arrives, seen there", on: ethernet, want: fails("mtu-black-hole").says("last packet"), play: blackHoleWithTail(2)},
	{name: "a router reports the MTU", on: routable, want: fails("mtu-black-hole").certain(), play: func(d *stage, _, _ *qp) {
		c, router := d.remote()
		c.MTU = 4096
		write := c.Write(4096)
		d.cite(router.TooBig(write, 1500))
		d.exhaust(write)
	}},
	{name: "jumbo READ responses vanish", on: ethernet, want: fails("mtu-black-hole").says("READ").likely(), play: func(d *stage, c, s *qp) {
		c.MTU, s.MTU = 4096, 4096
		c.Connect()
		s.Ack(c.Read(64))
		d.exhaust(c.Read(8192))
		c.Disconnect()
	}},
	{name: "jumbo packets worked before", want: fails("no-response"), unlike: "mtu-black-hole", play: func(d *stage, c, s *qp) {
		c.MTU = 4096
		s.Ack(c.Write(4096))
		d.exhaust(c.Write(4096))
	}},
	{name: "jumbo READ responses worked before", want: fails("no-response"), unlike: "mtu-black-hole", play: func(d *stage, c, s *qp) {
		c.MTU, s.MTU = 4096, 4096
		s.Ack(c.Read(4096))
		d.exhaust(c.Read(4096))
	}},
	{name: "a READ of standard packets goes unanswered", want: fails("no-response"), unlike: "mtu-black-hole", play: func(d *stage, c, _ *qp) {
		c.Connect()
		c.Exchange(2)
		d.exhaust(c.Read(8192))
	}},
}

func blackHoleWithTail(sniffer int) func(*stage, *qp, *qp) {
	return func(d *stage, c, s *qp) {
		d.sniffer, c.MTU = d.Host(sniffer), 4096
		c.Connect()
		c.Exchange(2)
		write := c.Write(4200).Lose()
		d.cite(s.NAK(write, bth.NAKSequence))
		for range 7 {
			c.GoBack(write).Lose()
			d.Wait(ackTimeout)
		}
		d.Wait(time.Minute)
	}
}
