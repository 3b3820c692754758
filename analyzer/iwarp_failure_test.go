package analyzer_test

import (
	"testing"
	"time"

	iw "github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

func TestIWARPTerminates(t *testing.T) {
	data := make([]byte, 100)
	// refused has the client send some segments, the last of which the server terminates for.
	refused := func(terminate func(layer, errorType, code byte, offender []byte) []byte, layer, errorType, code byte, segments ...[]byte) func(*tcpPair) {
		return func(p *tcpPair) {
			p.up()
			for _, segment := range segments {
				p.c.FPDU(segment)
			}
			p.s.FPDU(terminate(layer, errorType, code, segments[len(segments)-1]))
			p.s.Close()
		}
	}
	const access, notReady, other = "failed: error remote-access-error", "failed: error receiver-not-ready", "failed: error iwarp-terminate"
	good, bad, read := iw.Write(0x100, 0, data), iw.Write(0x100, 4096, data), iw.ReadRequest(1, 0x100, 0, 64)
	spoil := func(p *tcpPair) {
		p.c.Establish(iw.MPA{Flags: iw.CRC}, iw.MPA{})
		frame := p.c.Frame(good)
		frame[50]++
		p.c.Bytes(frame)
	}
	runStreamCases(t, []streamCase{
		{name: "no receive", play: refused(iw.Terminate, 1, 2, 2, iw.Send(2, data)), want: notReady, says: "1 SEND had been accepted"},
		{name: "no receive, from siw", play: refused(iw.SiwTerminate, 1, 2, 2, iw.Send(2, data)), want: notReady, says: "or too small a one"},
		{name: "the receiver's status", play: refused(iw.Terminate, 1, 2, 5, iw.Send(2, data)), want: notReady, says: "receiver saw IBV_WC_LOC_LEN_ERR"},
		{name: "too long", play: refused(iw.Terminate, 1, 2, 5, iw.Send(2, data)), want: notReady, says: "too long"},
		{name: "no buffer for a READ is no missing receive", want: other, says: "had 5 READs open, and 192.0.2.2 accepts 4",
			play: refused(iw.Terminate, 1, 2, 2, read, read, read, read, iw.ReadRequest(5, 0x100, 64, 64))},
		{name: "wrong STag", play: refused(iw.Terminate, 1, 1, 0, good, iw.Write(0x200, 0, data)), want: access, says: "another key worked"},
		{name: "identical WRITEs prove nothing of each other", play: refused(iw.SiwTerminate, 1, 1, 0, good, good), want: access, says: "is not valid for it"},
		{name: "a lost STag", play: refused(iw.Terminate, 1, 1, 0, good, bad), want: access, says: "worked for this before, and is no longer valid"},
		{name: "an invalidated STag", play: refused(iw.Terminate, 1, 1, 0, good, iw.SendInvalidate(2, 0x100, data), good), want: access, says: "had been invalidated"},
		{name: "out of bounds", play: refused(iw.Terminate, 1, 1, 1, good, bad), want: access, says: "had worked from 0x0 to 0x64"},
		{name: "no right to READ", play: refused(iw.Terminate, 0, 1, 2, read), want: access, says: "IBV_ACCESS_REMOTE_READ"},
		{name: "a READ's sink", play: refused(iw.Terminate, 1, 1, 0, iw.ReadResponse(data)), want: access, says: "the buffer that a READ fills"},
		{name: "siw quotes a READ with a wrong MSN", want: access, says: "Frame:12 Packet:READ request", play: func(p *tcpPair) {
			p.up()
			p.c.FPDU(read)
			p.s.FPDU(iw.ReadResponse(data[:64]))
			p.c.FPDU(iw.ReadRequest(2, 0x100, 0, 64))
			p.s.FPDU(iw.SiwTerminate(0, 1, 0, iw.ReadRequest(64, 0x100, 0, 64)))
		}},
		{name: "a bad DDP version is no access error", play: refused(iw.Terminate, 1, 1, 4, good), want: other, says: "invalid DDP version"},
		{name: "DDP version 0", play: func(p *tcpPair) { p.up(); p.c.FPDU(withBit(iw.Send(2, data), 0, 0x01)); p.s.Abort() },
			want: "failed: error iwarp-framing-error", says: "DDP version 0"},
		{name: "RDMAP version 0", play: func(p *tcpPair) { p.up(); p.c.FPDU(withBit(iw.Send(2, data), 1, 0x40)); p.s.Abort() },
			want: "failed: error iwarp-framing-error", says: "RDMAP version 0"},
		{name: "a code with two readings", play: func(p *tcpPair) { p.up(); p.s.FPDU(iw.Terminate(0, 2, 6, nil)) }, want: other, says: "if 192.0.2.2 runs Linux's siw"},

		{name: "bad CRC", play: func(p *tcpPair) { spoil(p); p.s.FPDU(iw.SiwTerminate(2, 0, 2, nil)) },
			want: "failed: error iwarp-framing-error", says: "in the capture too"},
		{name: "bad CRC, and only a close", play: func(p *tcpPair) { spoil(p); p.s.Abort() }, want: "failed: error iwarp-framing-error"},
		{name: "bad CRC, and the receiver carries on", want: "healthy: note iwarp-framing-error", play: func(p *tcpPair) {
			spoil(p)
			p.Wait(200 * time.Millisecond)
			p.s.Send(data)
			p.c.Ack()
			p.s.Close()
		}},
	})
}

func TestIWARPSilenceAndLoss(t *testing.T) {
	small, large := make([]byte, 100), make([]byte, 1400)
	lose := func(p *tcpPair, data []byte) *iw.Packet {
		return p.c.Losing(func() *iw.Packet { return p.c.Send(data) })
	}
	fastResend := func(p *tcpPair) {
		p.up()
		first := lose(p, small)
		for range 3 {
			p.c.Send(small)
			p.s.Ack()
		}
		p.c.Resend(first)
		p.s.Ack()
	}
	probe := func(p *tcpPair) {
		p.up()
		first := p.c.Send(small)
		p.Wait(10 * time.Millisecond)
		p.c.Resend(first)
		p.s.Ack()
	}
	blackHole := func(p *tcpPair) {
		p.up()
		first := lose(p, large)
		p.c.Send(small)
		p.s.Ack()
		p.c.Lose(true)
		p.backOff(p.c, first, 5)
		p.idle(time.Second)
	}
	shut := func(p *tcpPair) { p.up(); p.c.Send(small); p.s.Window = 0; p.s.Ack() }
	reopenAfter := func(d time.Duration) func(*tcpPair) {
		return func(p *tcpPair) { shut(p); p.Wait(d); p.s.Window = 502; p.s.Ack() }
	}
	read := func(p *tcpPair) { p.up(); p.c.FPDU(iw.ReadRequest(1, 1, 0, 64)); p.s.Ack() }
	runStreamCases(t, []streamCase{
		{name: "a fast resend", play: fastResend, want: "degraded: warning packet-loss", says: "went missing once"},
		{name: "a fast resend, at the receiver", play: fastResend, atServer: true, want: "degraded: warning packet-loss"},
		{name: "a timeout", play: func(p *tcpPair) { p.up(); p.backOff(p.c, lose(p, small), 1); p.s.Ack() },
			want: "degraded: warning packet-loss", says: "after a timeout of 200 ms"},
		{name: "a probe, perhaps for a delayed acknowledgement", play: probe, want: "healthy: note packet-loss"},
		{name: "a probe, and both copies are acknowledged", play: func(p *tcpPair) { probe(p); p.s.Ack() }, want: "healthy"},
		{name: "an acknowledgement lost", atServer: true, want: "degraded: warning packet-loss", says: "answers from 192.0.2.2", play: func(p *tcpPair) {
			p.up()
			first := p.c.Send(small)
			p.s.Losing(p.s.Ack)
			p.backOff(p.c, first, 1, p.s.Ack)
			p.c.Send(small)
		}},
		{name: "one resend as the capture ends", play: func(p *tcpPair) { p.up(); p.backOff(p.c, lose(p, small), 1) }, want: "unknown: warning no-response"},
		{name: "the link is cut, and TCP first probes with its newest segment", want: "stalled: error no-response", says: "4 retries", play: func(p *tcpPair) {
			p.up()
			p.c.Lose(true)
			first, last := p.c.Send(small), p.c.Send(small)
			p.Wait(10 * time.Millisecond)
			p.c.Resend(last)
			p.backOff(p.c, first, 4)
		}},
		{name: "TCP gives up", want: "failed: error no-response", play: func(p *tcpPair) {
			p.up()
			p.c.Lose(true)
			p.backOff(p.c, p.c.Send(small), 4)
			p.c.Abort()
		}},
		{name: "the way back is blocked", atServer: true, want: "stalled: error path-blocked", play: func(p *tcpPair) {
			p.up()
			p.s.Lose(true)
			first, second := p.c.Send(small), p.c.Send(small)
			p.s.Ack()
			p.backOff(p.c, first, 4, func() *iw.Packet { return p.c.Resend(second) }, p.s.Ack)
		}},
		{name: "large packets vanish", play: blackHole, want: "stalled: error mtu-black-hole", says: "ping -M do -s 1436"},
		{name: "large packets vanish, at the receiver", play: blackHole, atServer: true, want: "stalled: error no-response", says: "too large"},
		{name: "large packets had passed", want: "stalled: error no-response", play: func(p *tcpPair) {
			p.up()
			p.c.Send(large)
			p.s.Ack()
			first := lose(p, large)
			p.c.Send(small)
			p.s.Ack()
			p.c.Lose(true)
			p.backOff(p.c, first, 4)
		}},
		{name: "a FIN unanswered", play: func(p *tcpPair) { p.up(); p.c.Lose(true); p.backOff(p.c, p.c.FIN(), 3) }, want: "stalled: warning disconnect-unanswered"},
		{name: "a FIN lost once", play: func(p *tcpPair) { p.up(); p.backOff(p.c, p.c.Losing(p.c.FIN), 1); p.s.FIN() }, want: "healthy"},

		{name: "the window stays shut", play: func(p *tcpPair) { shut(p); p.Wait(2 * time.Second); p.c.Ack(); p.s.Ack() },
			want: "stalled: error receiver-not-ready", says: "shut for 2 s"},
		{name: "the window is shut for a while", play: reopenAfter(2 * time.Second), want: "degraded: warning receiver-not-ready"},
		{name: "the window is shut for a moment", play: reopenAfter(time.Millisecond), want: "healthy"},

		{name: "a READ hangs", play: func(p *tcpPair) { read(p); p.idle(10 * time.Second) }, want: "stalled: error no-response", says: "no complete answer"},
		{name: "a READ as the capture ends", play: read, want: "healthy"},
		{name: "closed with a READ open", play: func(p *tcpPair) { read(p); p.s.Close() }, want: "failed: error connection-aborted"},
		{name: "a READ answered after the FIN", want: "healthy", play: func(p *tcpPair) {
			read(p)
			p.c.FIN()
			p.s.FPDU(iw.ReadResponse(small[:64]))
			p.s.FIN()
		}},
		{name: "the peer has restarted", play: func(p *tcpPair) { p.up(); p.c.Send(small); p.s.Reset() }, want: "failed: error connection-aborted", says: "data undelivered"},
		{name: "closed within a message", play: func(p *tcpPair) { p.up(); p.c.FPDU(iw.Unfinished(iw.Write(1, 0, small))); p.c.Close() },
			want: "failed: error connection-aborted", says: "WRITE unfinished"},
		{name: "a reset in place of a FIN", play: func(p *tcpPair) { p.up(); p.c.Send(small); p.s.Abort() }, want: "healthy"},
	})
}

func TestIWARPCommands(t *testing.T) {
	command := func(opcode, id, namespace byte) []byte {
		return append([]byte{opcode, 0x40, id, 0, namespace}, make([]byte, 59)...)
	}
	completion := func(id byte) []byte { return append(make([]byte, 12), id, 0, 0, 0) }
	begin := func(p *tcpPair, second []byte) {
		p.c.Establish(iw.MPA{}, iw.MPA{})
		p.c.Send(command(2, 1, 1))
		p.s.Send(completion(1))
		p.c.Send(second)
		p.s.Ack()
	}
	keepAlive := func(p *tcpPair) {
		p.Wait(20 * time.Second)
		p.c.Send(command(0x18, 3, 0))
		p.s.Send(completion(3))
		p.c.Ack()
	}
	runStreamCases(t, []streamCase{
		{name: "a Read hangs", port: 4420, play: func(p *tcpPair) { begin(p, command(2, 0x12, 1)); keepAlive(p) },
			want: "stalled: error command-unanswered", says: "(NVMe Read, CID 18) and did not reply in 20 s; the network is not at fault"},
		{name: "the host gives up", port: 4420, play: func(p *tcpPair) { begin(p, command(2, 0x12, 1)); p.Wait(30 * time.Second); p.c.Close() },
			want: "failed: error command-unanswered", says: "Packet:FIN"},
		{name: "the path may have died", port: 4420, play: func(p *tcpPair) { begin(p, command(2, 0x12, 1)); p.idle(20 * time.Second) },
			want: "stalled: error command-unanswered", says: "the path failed just after"},
		{name: "an event request waits", port: 4420, play: func(p *tcpPair) { begin(p, command(0x0C, 31, 0)); keepAlive(p) }, want: "healthy"},
		{name: "in flight at the end", port: 4420, play: func(p *tcpPair) { begin(p, command(2, 0x12, 1)) }, want: "healthy"},
		{name: "another port, and capsules without a descriptor", play: func(p *tcpPair) { begin(p, command(2, 0x12, 1)); keepAlive(p) }, want: "healthy"},
	})
}

// withBit flips a bit of a segment's header.
func withBit(segment []byte, at int, bit byte) []byte {
	segment[at] ^= bit
	return segment
}
