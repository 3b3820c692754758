package check_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
	st "github.com/ibdump-analyze/ibdump-analyze/internal/test/storagetest"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// ask sends a message and has it acknowledged.
func ask(from *qp, message []byte) *packet {
	p := from.SendBytes(message)
	from.Peer.Ack(p)
	return p
}

// serve has n NVMe Reads answered, each after a wait.
func (d *stage) serve(c *qp, n int, wait time.Duration) {
	for id := range n {
		ask(c, st.NVMeRead(id))
		d.Wait(wait)
		ask(c.Peer, st.NVMeCompletion(id, 0))
	}
}

// hang leaves a Read unanswered, after some that were not.
func (d *stage) hang(c *qp) *packet {
	d.serve(c, 2, 100*us)
	return ask(c, st.NVMeRead(99))
}

// missReplyAfterRead leaves a gap that the READ's responses could fill at a smaller MTU.
func (d *stage) missReplyAfterRead(c *qp) {
	d.serve(c, 2, 100*us)
	ask(c, st.NVMeWrite(7))
	c.Ack(c.Peer.Read(1024))
	c.Ack(c.Peer.SendBytes(st.NVMeCompletion(7, 0)).Miss())
}

var commandStories = append(storiesOfEachProtocol(), []story{
	{name: "a hang outlasts a missed request", want: stalls("command-unanswered").certain(), play: func(d *stage, c, s *qp) {
		d.cite(d.hang(c))
		s.Ack(c.SendBytes(st.NVMeRead(5)).Miss())
		ask(s, st.NVMeCompletion(5, 0))
		d.Wait(20 * time.Second)
		d.serve(c, 1, 100*us)
	}},
	{name: "a hang outlasts a missed packet of data", want: stalls("command-unanswered").certain(), play: func(d *stage, c, s *qp) {
		d.cite(d.hang(c))
		write := s.Write(4096)
		write.Part(1).Miss()
		c.Ack(write)
		d.Wait(20 * time.Second)
		d.serve(c, 1, 100*us)
	}},
	{name: "a hang outlasts requests that seem to be of a new QP", want: stalls("command-unanswered").says("CID 99"), play: func(d *stage, c, _ *qp) {
		d.serve(c, 2, 100*us)
		c.PSN = c.PSN.Add(5000)
		ask(c, st.NVMeRead(99))
		d.Wait(20 * time.Second)
		d.serve(c, 1, 100*us)
	}},
	{name: "a hang outlasts half the PSNs", want: stalls("command-unanswered").says("CID 99"), play: func(d *stage, c, _ *qp) {
		c.Connect()
		d.hang(c)
		for range 20 {
			c.PSN = c.PSN.Add(1 << 19)
			d.Wait(time.Second)
			d.serve(c, 1, 100*us)
		}
	}},
	{name: "a hang follows a wait that was longer", want: stalls("command-unanswered").says("CID 99"), play: func(d *stage, c, _ *qp) {
		d.serve(c, 1, 5*time.Hour)
		d.hang(c)
		d.Wait(40 * time.Second)
	}},
	{name: "a reply may be the packet that was missed", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		d.hang(c)
		c.Ack(s.SendBytes(st.NVMeCompletion(99, 0)).Miss())
		d.Wait(20 * time.Second)
		d.serve(c, 1, 100*us)
	}},
	{name: "the link fails under a command, and comes back", want: fails("no-response"), unlike: "command-unanswered", play: func(d *stage, c, _ *qp) {
		queue, _ := d.sibling()
		c.Exchange(2)
		d.hang(queue)
		d.exhaust(c.Send(64))
		d.Wait(time.Minute)
		again, _ := d.sibling()
		again.Exchange(2)
	}},
	{name: "the sniffer loses the connection for a million packets", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		d.hang(c)
		c.PSN, s.PSN = c.PSN.Add(1<<21), s.PSN.Add(1<<21)
		d.Wait(20 * time.Second)
		d.serve(c, 2, 100*us)
	}},
	{name: "more commands hang than packets were missed", want: stalls("command-unanswered").likely(), play: func(d *stage, c, s *qp) {
		d.hang(c)
		ask(c, st.NVMeRead(98))
		ask(c, st.NVMeRead(97))
		c.Ack(s.SendBytes(st.NVMeCompletion(97, 0)).Miss())
		d.serve(c, 1, 100*us)
		d.Wait(20 * time.Second)
	}},
	{name: "the capture ends under a command", want: cutShort("command-unanswered").likely(), play: func(d *stage, c, _ *qp) {
		d.cite(d.hang(c))
		d.Wait(2 * time.Second)
	}},
	{name: "a keep-alive is ignored, and the host reconnects", want: fails("command-unanswered").says("Keep Alive"), play: func(d *stage, c, s *qp) {
		ask(c, st.NVMeCommand(0x18, 1, 0))
		ask(s, st.NVMeCompletion(1, 0))
		d.cite(ask(c, st.NVMeCommand(0x18, 2, 0)))
		queue, _ := d.sibling()
		connectNVMe(queue)
		d.Wait(5 * time.Second)
		d.cite(c.Disconnect())
		d.Wait(10 * time.Second)
		again, _ := d.sibling()
		before := len(d.Packets)
		connectNVMe(again)
		d.cite(d.Packets[before])
		d.serve(again, 1, 100*us)
	}},
	{name: "a reply is captured before its command", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		d.serve(c, 2, 100*us)
		command := c.SendBytes(st.NVMeRead(9)).Miss()
		s.Ack(command)
		ask(s, st.NVMeCompletion(9, 0))
		d.Again(command)
		d.Wait(time.Minute)
	}},
	{name: "a hung command is captured after its ACK", want: stalls("command-unanswered"), play: func(d *stage, c, s *qp) {
		d.serve(c, 2, 100*us)
		command := c.SendBytes(st.NVMeRead(9)).Miss()
		s.Ack(command)
		d.Again(command)
		d.Wait(time.Minute)
		d.serve(c, 1, 100*us)
	}},
	{name: "the last command is captured after its ACK", want: stalls("command-unanswered"), play: func(d *stage, c, s *qp) {
		d.serve(c, 2, 100*us)
		command := c.SendBytes(st.NVMeRead(9)).Miss()
		s.Ack(command)
		d.Again(command)
		d.Wait(time.Minute)
	}},
	{name: "every reply is captured before its command", want: healthy, unlike: "slow-command", play: func(d *stage, c, s *qp) {
		for range 6 {
			command := c.SendBytes(st.NVMeCommand(0x18, 1, 0)).Miss()
			s.Ack(command)
			reply := s.SendBytes(st.NVMeCompletion(1, 0))
			d.Again(command)
			c.Ack(reply)
			d.Wait(5 * time.Second)
		}
	}},
	{name: "the reply after a READ is missed", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, _ *qp) {
		d.missReplyAfterRead(c)
		d.Wait(20 * time.Second)
		d.serve(c, 1, 100*us)
	}},
	{name: "the reply after a READ that began the capture is missed", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		c.Ack(s.Read(1024))
		ask(c, st.NVMeRead(7))
		c.Ack(s.SendBytes(st.NVMeCompletion(7, 0)).Miss())
		d.Wait(20 * time.Second)
		d.serve(c, 1, 100*us)
	}},
	{name: "the last reply, after a READ, is missed", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, _ *qp) {
		d.missReplyAfterRead(c)
		d.Wait(20 * time.Second)
	}},
	{name: "the first reply is missed", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		ask(c, st.NVMeRead(9))
		c.Ack(s.SendBytes(st.NVMeCompletion(9, 0)).Miss())
		d.serve(c, 2, 100*us)
		d.Wait(time.Minute)
	}},
	{name: "the first reply is missed, with its ACK", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		c.Ack(s.SendBytes(st.NVMeCompletion(8, 0)).Miss())
		ask(c, st.NVMeRead(9))
		c.Ack(s.SendBytes(st.NVMeCompletion(9, 0)).Miss()).Miss()
		d.serve(c, 2, 100*us)
		d.Wait(time.Minute)
	}},
	{name: "SMB commands wait by design", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		ask(c, st.SMBTransfer(st.SMB2(0x0F, 1, 0, 0), 0))
		ask(c, st.SMBRead(2))
		ask(s, st.SMBReply(2, 0x103))
		d.Wait(time.Minute)
	}},
	{name: "an SMB compound in three SENDs has one reply", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		for id := range 3 {
			ask(c, st.SMBTransfer(st.SMB2(5, id, 0, 0), 128-64*id))
		}
		ask(s, st.SMBReply(0, 0))
		d.Wait(time.Minute)
	}},
	{name: "an NFS callback waits, with the XID of a call", want: healthy, unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		ask(c, st.NFS4Read(1))
		ask(s, st.RPCCall(1, 0x40000000, 1, 1))
		ask(s, st.NFSReply(1, 0))
		d.Wait(time.Minute)
	}},

	{name: "a command stands out from its kind", want: degrades("slow-command").says("200 ms").likely(), play: func(d *stage, c, _ *qp) {
		d.serve(c, 20, 100*us)
		d.serve(c, 2, 200*ms)
	}},
	{name: "the clock may have stepped under a command", want: notes("slow-command").says("unless the capture's clock").likely(), play: func(d *stage, c, s *qp) {
		ask(c, st.NVMeCommand(0, 7, 1))
		d.Wait(3 * time.Second)
		ask(s, st.NVMeCompletion(7, 0))
		d.serve(c, 20, 100*us)
		d.serve(c, 1, 1500*ms)
	}},
	{name: "the clock is set under several commands", want: notes("slow-command").says("unless the capture's clock"), play: func(d *stage, c, s *qp) {
		d.serve(c, 1, 700*ms)
		ask(c, st.NVMeCommand(0, 7, 1))
		ask(c, st.NVMeRead(8))
		d.serve(c, 1, 5*time.Hour)
		ask(s, st.NVMeCompletion(7, 0))
		ask(s, st.NVMeCompletion(8, 0))
	}},
	{name: "a flush is slow, and later the clock is set", want: degrades("slow-command").says("Flush"), play: func(d *stage, c, s *qp) {
		ask(c, st.NVMeCommand(0, 7, 1))
		d.Wait(20 * time.Second)
		ask(s, st.NVMeCompletion(7, 0))
		d.serve(c, 1, 5*time.Hour)
	}},
	{name: "one Read takes seconds, in silence", want: degrades("slow-command").advises("clock stepped").likely(), play: func(d *stage, c, _ *qp) {
		d.serve(c, 1, 25*time.Second)
	}},
	{name: "another queue shows that the clock runs", want: degrades("slow-command").never("clock"), play: func(d *stage, c, s *qp) {
		other, _ := d.sibling()
		ask(c, st.NVMeRead(7))
		for range 30 {
			d.serve(other, 1, 50*ms)
		}
		ask(s, st.NVMeCompletion(7, 0))
	}},
	{name: "a command waits for an hour, among others", want: degrades("slow-command").certain(), play: func(d *stage, c, s *qp) {
		ask(c, st.NVMeRead(7))
		for range 6 {
			d.Wait(10 * time.Minute)
			d.serve(c, 1, 100*us)
		}
		ask(s, st.NVMeCompletion(7, 0))
	}},
	{name: "both ends see one slow command", bothEnds: true, want: degrades("slow-command").certain(), play: func(d *stage, c, _ *qp) {
		d.serve(c, 20, 100*us)
		d.serve(c, 1, 1500*ms)
	}},
	{name: "it stands out, in a long run", want: healthy, unlike: "slow-command", play: func(d *stage, c, _ *qp) {
		d.serve(c, 20, 100*us)
		d.Wait(time.Minute)
		d.serve(c, 2, 200*ms)
	}},
	{name: "every command takes a while", want: notes("slow-command"), play: func(d *stage, c, _ *qp) { d.serve(c, 10, 200*ms) }},
	{name: "a flush takes its time", want: healthy, unlike: "slow-command", play: func(d *stage, c, s *qp) {
		d.serve(c, 2, 100*us)
		ask(c, st.NVMeCommand(0, 7, 1))
		d.Wait(2 * time.Second)
		ask(s, st.NVMeCompletion(7, 0))
	}},
	{name: "the client is slow to hand over data", want: degrades("slow-command").says("hand over"), play: func(d *stage, c, s *qp) {
		d.serve(c, 2, 100*us)
		d.cite(ask(c, st.NVMeWrite(7)))
		s.Key = st.Key(7)
		read := s.Read(st.Length)
		d.Wait(2 * time.Second)
		c.Ack(read)
		ask(s, st.NVMeCompletion(7, 0))
	}},
	{name: "a command is late because it was lost", want: degrades("packet-loss"), unlike: "slow-command", play: func(d *stage, c, s *qp) {
		d.serve(c, 2, 100*us)
		s.Ack(d.Repeat(c.SendBytes(st.NVMeRead(7)).Lose(), 1, 2*time.Second))
		ask(s, st.NVMeCompletion(7, 0))
	}},
	{name: "a reply and the next command of its ID are missed", want: healthy, unlike: "slow-command", play: func(d *stage, c, s *qp) {
		d.hang(c)
		c.Ack(s.SendBytes(st.NVMeCompletion(99, 0)).Miss())
		d.Wait(3 * time.Second)
		s.Ack(c.SendBytes(st.NVMeRead(99)).Miss())
		ask(s, st.NVMeCompletion(99, 0))
	}},

	{name: "messages of NVMe's sizes", want: notes("commands-unchecked").says("not known"), unlike: "command-unanswered", play: func(d *stage, c, s *qp) {
		for i := range byte(40) {
			ask(c, bytes.Repeat([]byte{i, 0x40}, 32))
			ask(s, bytes.Repeat([]byte{i}, 16))
		}
		ask(c, bytes.Repeat([]byte{2, 0x40}, 32))
		d.Wait(time.Minute)
	}},
	{name: "SMB is encrypted", want: notes("commands-unchecked").says("encrypted"), play: func(_ *stage, c, _ *qp) {
		ask(c, st.SMBTransfer([]byte("\xfdSMB"+st.Secret), 0))
	}},
	{name: "storage that is read needs no note", want: healthy, unlike: "commands-unchecked", play: func(d *stage, c, _ *qp) { d.serve(c, 40, us) }},
}...)

func storiesOfEachProtocol() (stories []story) {
	for _, p := range st.Protocols {
		exchange := func(c *qp, id int, status uint32) *packet {
			ask(c, p.Read(id))
			return ask(c.Peer, p.Reply(id, status))
		}
		stories = append(stories, []story{
			{name: p.Title + " hangs in mid-stream", want: stalls("command-unanswered").says(p.Title).certain(), play: func(d *stage, c, s *qp) {
				ask(s, p.Reply(9, 0))
				exchange(c, 1, 0)
				d.cite(ask(c, p.Read(2)))
				d.Wait(30 * time.Second)
			}},
			{name: p.Title + " is slow", want: degrades("slow-command").says("192.0.2.2 took 3 s").certain(), on: routable[:1], play: func(d *stage, c, s *qp) {
				d.cite(ask(c, p.Read(1)))
				for id := range 3 {
					d.Wait(time.Second)
					exchange(c, 2+id, 0)
				}
				d.cite(ask(s, p.Reply(1, 0)))
			}},
			{name: p.Title + " fails", want: degrades("command-failed"), on: infiniBand, play: func(d *stage, c, _ *qp) { d.cite(exchange(c, 1, p.Grave)) }},
			{name: p.Title + " declines", want: healthy, unlike: "command-failed", on: infiniBand, play: func(_ *stage, c, _ *qp) { exchange(c, 1, p.Everyday) }},
		}...)
	}
	return stories
}

// inline declares RPC's inline thresholds as 1,024 bytes.
var inline = []byte{0xF6, 0xAB, 0x0E, 0x18, 1, 0, 0, 0}

// overrun has n calls open, and the last refused for a while.
func (d *stage) overrun(c *qp, n int) {
	ask(c, st.NFS4Read(100))
	ask(c.Peer, st.NFSReply(100, 0))
	for xid := range n - 1 {
		ask(c, st.NFS4Read(xid))
	}
	last := c.SendBytes(st.NFS4Read(n - 1))
	c.Peer.RNR(last, 0)
	c.Peer.Ack(d.Repeat(last, 1, 656*ms))
	for xid := range n {
		ask(c.Peer, st.NFSReply(xid, 0))
	}
}

// sendCapsule has a controller declare capsules of 1,088 bytes, and then refuse one on another queue.
func (d *stage) sendCapsule(c *qp, size int) {
	admin, controller := d.sibling()
	identify, description := st.NVMeRead(1), make([]byte, 4096)
	identify[0], identify[40], description[1792] = 0x06, 1, 1088/16
	ask(admin, identify)
	controller.Key, controller.Address, controller.MTU, c.MTU = st.Key(1), st.Address, 4096, 4096
	write := controller.SendBytes(description)
	write.Opcode, write.RETH.Length = bth.NewOpcode(bth.RC, bth.WriteOnly), 4096
	admin.Ack(write)
	ask(controller, st.NVMeCompletion(1, 0))

	d.serve(c, 2, 100*us)
	capsule := append(st.NVMeWrite(7), make([]byte, size-64)...)
	copy(capsule[32:], []byte{0, byte(size >> 8), 0, 0, 0, 0, 0, 1}) // its data follows
	c.Peer.NAK(c.SendBytes(capsule), bth.NAKInvalidRequest)
}

var breachStories = []story{
	{name: "a host exceeds the controller's capsule size", want: reports("error", "invalid-request").says("2,112 bytes, though").advises("limit of 1,088"),
		play: func(d *stage, c, _ *qp) { d.sendCapsule(c, 2112) }},
	{name: "a host keeps to the capsule size", want: reports("error", "invalid-request").never("had said"),
		play: func(d *stage, c, _ *qp) { d.sendCapsule(c, 1088) }},
	{name: "a client exceeds its credits", want: degrades("receiver-not-ready").says("had 5 commands open"), play: func(d *stage, c, _ *qp) {
		d.overrun(c, st.NFSCredits+1)
	}},
	{name: "a client keeps to its credits", want: degrades("receiver-not-ready").says("posted receives late"), play: func(d *stage, c, _ *qp) {
		d.overrun(c, st.NFSCredits)
	}},
	{name: "a host exceeds the controller's queue", want: degrades("receiver-not-ready").says("had 4 commands open"), play: func(d *stage, c, s *qp) {
		s.Port = nvmePort
		c.REQ(nvmeQueue(1, 128))
		s.REP(func(m *cm.REP) { m.PrivateData = []byte{0, 0, 2, 0} })
		c.RTU()
		for id := range 3 {
			ask(c, st.NVMeRead(id))
		}
		last := c.SendBytes(st.NVMeRead(3))
		s.RNR(last, 0)
		s.Ack(d.Repeat(last, 1, 656*ms))
	}},
	{name: "a call exceeds the inline threshold", want: fails("invalid-request").says("message of 2,000 bytes"), play: func(d *stage, c, s *qp) {
		s.Port, c.MTU = 20049, 4096
		c.REQ(func(m *cm.REQ) { m.MTU = 5 })
		s.REP(func(m *cm.REP) { m.PrivateData = inline })
		c.RTU()
		d.cite(s.NAK(d.cite(c.SendBytes(append(st.NFS4Read(1), make([]byte, 2000)...)[:2000])), bth.NAKInvalidRequest))
	}},
}

func TestAnSMBClientThatSendsTooMuchIsToBlame(t *testing.T) {
	var wire iwarptest.Wire
	client, server := wire.Stream("192.0.2.1:40000", "192.0.2.2:5445")
	client.Establish(iwarptest.MPA{}, iwarptest.MPA{})
	request, response := st.SMBNegotiate(1364)
	client.Send(request)
	server.Send(response)
	first := iwarptest.Unfinished(iwarptest.Send(2, st.SMBTransfer(slices.Concat(st.SMB2(9, 1, 0, 0), make([]byte, 16384)), 0)[:1400]))
	client.FPDU(first)
	server.FPDU(iwarptest.Terminate(1, 2, 5, first))
	server.Close()
	r := feed(wire.AtClient()).Report()
	if f := r.Findings[0]; !strings.Contains(f.Headline, "16,472 bytes") || !strings.Contains(f.Headline, "1,364") || f.Suspects[0].Address != "192.0.2.1" {
		t.Errorf("got%s, with the suspects %v", summary(r), f.Suspects)
	}
}

func TestTimeLostIsThatInWhichAnyCommandWaited(t *testing.T) {
	s := story{play: func(d *stage, c, s *qp) {
		d.serve(c, 1, 3*time.Second)
		ask(c, st.NVMeWrite(7))
		d.serve(c, 1, 4*time.Second)
		ask(s, st.NVMeCompletion(7, 0))
		ask(c, st.NVMeWrite(8))
		d.Wait(5 * time.Second)
		ask(s, st.NVMeCompletion(8, 0))
	}}
	d, frames := s.perform(routable[0])
	if f := d.analyze(frames).Findings[0]; f.Occurrences != 4 || f.Cost.Round(ms) != 12*time.Second {
		t.Errorf("%d commands cost %v", f.Occurrences, f.Cost)
	}
}

func TestAHangOutlastsARepairedLoss(t *testing.T) {
	s := story{play: func(d *stage, c, s *qp) {
		d.hang(c)
		ask(c, st.NVMeRead(1))
		ask(c, st.NVMeRead(2))
		lost := s.SendBytes(st.NVMeCompletion(1, 0)).Lose()
		s.SendBytes(st.NVMeCompletion(2, 0))
		c.NAK(lost, bth.NAKSequence)
		s.GoBack(lost)
		c.Ack(d.Packets[len(d.Packets)-1])
		d.Wait(20 * time.Second)
		d.sniffer = d.Host(1)
	}}
	d, frames := s.perform(routable[0])
	if r := d.analyze(frames); !strings.Contains(r.Findings[0].Headline, "CID 99) and did not reply") || r.Findings[0].Occurrences != 1 {
		t.Errorf("got%s", summary(r))
	}
}
