package check_test

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// loseOne plays a WRITE whose second packet is lost, and is repaired by go-back-N.
func loseOne(d *stage, c *qp) (nak *packet) {
	write := c.Write(4096)
	nak = c.Peer.NAK(write.Part(1).Lose(), bth.NAKSequence)
	c.GoBack(write.Part(1))
	c.Peer.Ack(write)
	d.Wait(ms)
	return nak
}

func loseResponse(sniffer int) func(*stage, *qp, *qp) {
	return func(d *stage, c, s *qp) {
		d.sniffer = d.Host(sniffer)
		c.Exchange(1)
		read := c.Read(4096)
		s.Ack(read).Part(1).Lose()
		rest := d.cite(d.Again(read))
		rest.PSN, rest.RETH.Length = read.PSN.Add(1), 3072
		s.Ack(rest)
		c.Exchange(1)
	}
}

var lossStories = []story{
	{name: "go-back-N, seen by the sender", want: degrades("packet-loss").says("3 packets"), unlike: "capture-duplicates", play: func(d *stage, c, _ *qp) {
		d.cite(loseOne(d, c))
	}},
	{name: "go-back-N, seen by the receiver", want: degrades("packet-loss").likely(), unlike: "capture-loss", play: func(d *stage, c, _ *qp) {
		d.sniffer = c.To
		d.cite(loseOne(d, c))
	}},
	{name: "the very first packet is lost, seen by the receiver", want: degrades("packet-loss"), unlike: "psn-mismatch", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		first, second := c.Send(64).Lose(), c.Send(64)
		d.cite(s.NAK(first, bth.NAKSequence))
		c.GoBack(first)
		s.Ack(second)
	}},
	{name: "a resend is lost too", want: degrades("packet-loss"), unlike: "reordering", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		c.Exchange(1)
		lost := c.Write(3000).Lose()
		s.NAK(lost, bth.NAKSequence)
		d.Again(lost)
		d.Again(lost.Part(1))
		d.Wait(ackTimeout)
		d.Again(lost)
		d.Again(lost.Part(2))
		s.Ack(lost)
	}},
	{name: "the last packet is lost", want: degrades("packet-loss"), unlike: "ack-timeout-too-short", play: func(d *stage, c, s *qp) {
		c.Exchange(1)
		s.Ack(d.cite(d.Repeat(d.cite(c.Send(64)), 1, ackTimeout)))
	}},
	{name: "an ACK is lost, seen by the receiver", want: degrades("packet-loss").says("answers").likely(), unlike: "path-blocked", play: func(d *stage, c, s *qp) {
		send := c.Send(64)
		s.Ack(send)
		s.Ack(d.cite(d.Repeat(send, 1, ackTimeout)))
		c.Exchange(1)
	}},
	{name: "the fourth ACK gets through", want: degrades("packet-loss"), unlike: "path-blocked", play: func(d *stage, c, s *qp) {
		c.Connect()
		send := c.Send(64)
		s.Ack(send)
		for range 3 {
			s.Ack(d.Repeat(send, 1, ackTimeout))
		}
		d.Wait(time.Minute)
	}},
	{name: "the sniffer swaps READs of an unknown span", want: notes("reordering"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		first, second, third := c.Read(1024), c.Read(1024), c.Read(1024)
		second.Delay = 15 * us
		s.Ack(first)
		s.Ack(second)
		s.Ack(third)
	}},
	{name: "a READ response is lost, seen by the reader", want: degrades("packet-loss").says("READ"), unlike: "psn-mismatch", play: loseResponse(1)},
	{name: "a READ response is lost, seen by its sender", want: degrades("packet-loss"), unlike: "psn-mismatch", play: loseResponse(2)},
	{name: "an atomic's answer is lost", want: degrades("packet-loss"), unlike: "capture-duplicates", play: func(d *stage, c, s *qp) {
		d.sniffer = c.From
		first, second := c.Atomic(), c.Atomic()
		s.Ack(first).Lose()
		s.Ack(second)
		d.cite(d.Again(first))
		s.Ack(first)
		c.Exchange(1)
	}},
	{name: "the peer's QP is late", want: degrades("packet-loss").suspects("peer-qp-silent"), unlike: "no-response", play: func(d *stage, c, s *qp) {
		s.Ack(d.Repeat(c.Send(64), 4, ackTimeout))
		c.Exchange(3)
	}},
	{name: "hardware gets through on its ninth try", want: degrades("packet-loss"), unlike: "no-response", play: func(d *stage, c, s *qp) {
		c.Connect(retries(2))
		c.Exchange(1)
		s.Ack(d.resendAsConnectX(c.Send(64), 8))
	}},
	{name: "the sniffer misses the resends", want: degrades("packet-loss"), unlike: "no-response", play: func(d *stage, c, s *qp) {
		write := c.Write(4096)
		d.cite(s.NAK(write.Part(1), bth.NAKSequence))
		s.Ack(write)
	}},
	{name: "only the NAK is captured", want: degrades("packet-loss"), play: func(d *stage, c, _ *qp) {
		d.cite(loseOne(d, c))
		for _, p := range d.Packets {
			p.Missed = p.From == c.From
		}
	}},
	{name: "the capture ends amid a recovery", want: cutShort("no-response").sees("if no retry").suspects("packet-loss"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		c.Exchange(1)
		write := c.Write(4096)
		d.cite(s.NAK(write.Part(1), bth.NAKSequence))
		c.GoBack(write.Part(1))
	}},
	{name: "an overtaken packet draws a NAK", want: degrades("reordering").says("overtaken"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		c.Exchange(1)
		write := c.Write(4096)
		d.cite(write.Part(1)).Delay = 35 * us
		d.cite(s.NAK(write.Part(1), bth.NAKSequence))
		c.GoBack(write.Part(1))
		s.Ack(write)
	}},
	{name: "adaptive routing", want: notes("reordering").says("no cost"), unlike: "capture-loss", play: func(d *stage, c, s *qp) {
		d.sniffer = c.To
		write := c.Write(4096)
		d.cite(write.Part(1)).Delay = 20 * us
		s.Ack(write)
	}},
	{name: "the sender is too eager", want: degrades("ack-timeout-too-short"), unlike: "packet-loss", play: func(d *stage, c, s *qp) {
		for range 3 {
			send := c.Send(64)
			d.Repeat(send, 2, ms)
			for range 3 {
				d.Wait(ms / 2)
				s.Ack(send)
			}
		}
	}},
}

// pause holds a priority for a while, with a frame every 5 ms.
func (d *stage) pause(c *qp, priority uint8, length time.Duration) (first *packet) {
	first = d.Host(9).Pause(c.From, priority, 0xFFFF)
	d.Repeat(first, int(length/(5*ms)), 5*ms)
	return first
}

// lossless puts both sides on DSCP 26 with ECN, which is priority 3.
func lossless(c *qp) { c.TrafficClass, c.Peer.TrafficClass = 106, 106 }

var slownessStories = []story{
	{name: "the sender waits for credits", want: degrades("credit-stall"), play: func(d *stage, c, s *qp) {
		s.Credits = 0
		send := c.Send(64)
		d.cite(s.Ack(send))
		d.Wait(200 * ms)
		s.Credits = 4
		d.cite(s.Ack(send))
		c.Exchange(1)
	}},
	{name: "the sender is idle with no credits", want: healthy, unlike: "credit-stall", play: func(d *stage, c, s *qp) {
		s.Credits = 0
		send := c.Send(64)
		s.Ack(send)
		d.Wait(200 * ms)
		s.Credits = 4
		s.Ack(send)
		d.Wait(200 * ms)
		c.Exchange(1)
	}},
	{name: "a long WRITE needs no credit", want: healthy, unlike: "credit-stall", play: func(d *stage, c, s *qp) {
		s.Credits = 0
		send := c.Send(64)
		s.Ack(send)
		d.Wait(200 * ms)
		s.Credits = 4
		s.Ack(send)
		s.Ack(c.Write(4096))
	}},
	{name: "marks and CNPs", on: routable, want: notes("congestion").says("CNP"), play: func(d *stage, c, s *qp) {
		lossless(c)
		c.Exchange(1)
		write := c.Write(3000)
		d.cite(write.Part(1)).TrafficClass |= 3
		d.cite(s.CNP())
		s.Ack(write)
	}},
	{name: "a CNP comes before any ACK", want: notes("congestion"), unlike: "psn-mismatch", play: func(d *stage, c, s *qp) {
		write := c.Write(3000)
		d.cite(s.CNP())
		s.Ack(write)
	}},
	{name: "FECN", on: infiniBand, want: notes("congestion").says("marked"), play: func(d *stage, c, s *qp) {
		send := d.cite(c.Send(64))
		send.FECN = true
		s.Ack(send)
	}},
	{name: "ECN-capable and unmarked", on: routable, want: healthy, unlike: "congestion", play: func(_ *stage, c, _ *qp) {
		lossless(c)
		c.Exchange(3)
	}},
	{name: "a pause holds traffic up", on: ethernet, want: degrades("pfc-pause"), play: func(d *stage, c, _ *qp) {
		lossless(c)
		c.Exchange(2)
		d.cite(d.pause(c, 3, 300*ms))
		c.Exchange(2)
	}},
	{name: "a pause storm", on: ethernet, want: stalls("pfc-pause").says("priority 3"), unlike: "no-response", play: func(d *stage, c, _ *qp) {
		lossless(c)
		c.Exchange(2)
		d.cite(c.Send(64))
		d.cite(d.pause(c, 3, time.Second))
	}},
	{name: "retries run out under a pause", on: ethernet, want: fails("pfc-pause").sees(status12), unlike: "no-response", play: func(d *stage, c, _ *qp) {
		lossless(c)
		c.Connect()
		c.Exchange(2)
		send := c.Send(64)
		for range 7 {
			d.pause(c, 3, ackTimeout)
			d.Again(send)
		}
		d.Wait(time.Minute)
	}},
	{name: "short pauses", on: ethernet, want: notes("pfc-pause"), play: func(d *stage, c, _ *qp) {
		lossless(c)
		c.Exchange(2)
		d.cite(d.Host(9).Pause(c.From, 3, 0xFFFF))
		d.Host(9).Pause(c.From, 3, 0)
		c.Exchange(2)
	}},
	{name: "another priority is paused", on: ethernet, want: fails("no-response"), unlike: "pfc-pause", play: func(d *stage, c, _ *qp) {
		lossless(c)
		c.Exchange(2)
		send := c.Send(64)
		for range 7 {
			d.pause(c, 5, ackTimeout)
			d.Again(send)
		}
		d.Wait(time.Minute)
	}},
	{name: "many QPs share a source port", on: routable, want: notes("one-source-port"), play: func(d *stage, c, _ *qp) {
		for range 8 {
			q, _ := d.sibling()
			q.SrcPort = c.SrcPort
			q.Exchange(16)
		}
	}},
	{name: "many QPs, each with its source port", on: routable, want: healthy, unlike: "one-source-port", play: func(d *stage, _, _ *qp) {
		for range 8 {
			q, _ := d.sibling()
			q.Exchange(16)
		}
	}},
	{name: "a vendor's transport beside RC", want: notes("capture-unjudged"), play: func(d *stage, c, _ *qp) {
		c.Exchange(2)
		other, _ := d.sibling()
		other.Send(64).Opcode = 0xc4
	}},
	{name: "UC beside RC", want: healthy, unlike: "capture-unjudged", play: func(d *stage, c, _ *qp) {
		c.Exchange(2)
		other, _ := d.sibling()
		other.Transport = bth.UC
		other.Send(64)
	}},
	{name: "the directions differ in DSCP", on: routable, want: notes("traffic-class-mismatch").says("DSCP 26"), play: func(_ *stage, c, _ *qp) {
		c.TrafficClass = 106
		c.Exchange(2)
	}},
	{name: "the directions differ in priority", on: routable, want: notes("traffic-class-mismatch").says("priority"), play: func(_ *stage, c, s *qp) {
		c.VLAN, s.VLAN, c.Priority = 100, 100, 3
		c.Exchange(2)
	}},
	{name: "one direction lacks ECN", on: routable, want: notes("traffic-class-mismatch").says("ECN"), play: func(_ *stage, c, s *qp) {
		c.TrafficClass = 2
		c.Exchange(2)
		s.Exchange(2)
	}},
	{name: "CNPs have a class of their own", on: routable, want: notes("congestion"), unlike: "traffic-class-mismatch", play: func(_ *stage, c, s *qp) {
		lossless(c)
		write := c.Write(3000)
		s.CNP().TrafficClass = 48 << 2
		s.Ack(write)
	}},
}
