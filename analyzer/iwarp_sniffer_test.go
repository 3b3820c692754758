package analyzer_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	iw "github.com/ibdump-analyze/ibdump-analyze/internal/test/iwarptest"
)

// drawHealthyStream plays NVMe commands, with data in either direction and long pauses between.
func drawHealthyStream(t *rapid.T) *tcpPair {
	p := new(tcpPair)
	p.c, p.s = p.Stream("192.0.2.1:40000", "192.0.2.2:4420")
	if rapid.Bool().Draw(t, "IPv6") {
		p.c, p.s = p.Stream("[2001:db8::1]:40000", "[2001:db8::2]:4420")
	}
	options := iw.MPA{Flags: rapid.SampledFrom([]byte{0, iw.CRC, iw.CRC | iw.Markers}).Draw(t, "flags"), IRD: 4, ORD: 4}
	p.c.Establish(options, options)
	for id, size := range rapid.SliceOfN(rapid.IntRange(0, 5000), 1, 12).Draw(t, "sizes") {
		p.c.Send(append([]byte{2, 0x40, byte(id), 0, 1}, make([]byte, 59)...))
		if rapid.Bool().Draw(t, "fetch") {
			p.s.FPDU(iw.ReadRequest(uint32(id+1), 1, 0, uint32(2*size)))
			p.c.FPDU(iw.Unfinished(iw.ReadResponse(make([]byte, size))))
			p.c.FPDU(iw.ReadResponse(make([]byte, size)))
		} else {
			p.s.FPDU(iw.Unfinished(iw.Write(1, 0, make([]byte, size))))
			p.s.FPDU(iw.Write(1, uint64(size), make([]byte, size)))
		}
		p.s.Send(append(make([]byte, 12), byte(id), 0, 0, 0))
		p.c.Ack()
		p.Wait(rapid.SampledFrom([]time.Duration{0, 5 * time.Millisecond, time.Minute}).Draw(t, "pause"))
	}
	closer := []*iw.End{p.c, p.s}[rapid.IntRange(0, 1).Draw(t, "closer")]
	rapid.SampledFrom([]func(){func() {}, closer.Close, func() { closer.Abort() }}).Draw(t, "ending")()
	return p
}

// sentBy selects frames by the last byte of their source MAC, which is that of the IP address.
func sentBy(host byte) func(capture.Frame) bool {
	return func(f capture.Frame) bool { return f.Data[11] == host }
}

// sniff does to frames what sniffers do.
func sniff(t *rapid.T, frames []capture.Frame) (seen []capture.Frame) {
	start := max(0, rapid.IntRange(-2*len(frames), len(frames)).Draw(t, "start"))
	end := min(len(frames), rapid.IntRange(start, 3*len(frames)).Draw(t, "end"))
	snap := rapid.SampledFrom([]int{9999, 9999, 128, 96, 80}).Draw(t, "snap")
	blindTo := rapid.SampledFrom([]byte{0, 0, 0, 1, 2}).Draw(t, "blind to")
	for _, f := range frames[start:end] {
		f.Number, f.Data = 0, f.Data[:min(snap, len(f.Data))]
		fate := rapid.IntRange(0, 9).Draw(t, "fate")
		if fate == 9 || sentBy(blindTo)(f) {
			continue
		}
		seen = append(seen, f)
		if n := len(seen); fate == 8 {
			f.Time = f.Time.Add(5 * time.Microsecond)
			seen = append(seen, f)
		} else if fate == 7 && n > 1 && f.Time.Sub(seen[n-2].Time) < time.Millisecond {
			seen[n-1], seen[n-2] = seen[n-2], seen[n-1] // as two capture queues do
		}
	}
	return seen
}

func TestIWARPSnifferNeverMakesAFault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawHealthyStream(t)
		frames := rapid.SampledFrom([]func() []capture.Frame{p.AtClient, p.AtServer}).Draw(t, "tap")()
		r := analyzeTCP(sniff(t, frames), analyzer.Options{})
		if len(r.Connections) > 1 || len(r.Connections) == 1 && r.Connections[0].Resent > 0 {
			t.Fatalf("connections: %+v", r.Connections)
		}
		for _, f := range r.Findings {
			if f.Severity != analyzer.SeverityNote {
				t.Fatalf("%+v", f)
			}
		}
	})
}

func TestIWARPCaptureFlaws(t *testing.T) {
	p := (&streamCase{play: func(p *tcpPair) {
		p.up()
		for range 4 {
			p.c.Send(make([]byte, 200))
			p.s.Ack()
		}
	}}).record()
	const secondSend = 9
	tests := []struct {
		name     string
		edit     func([]capture.Frame) []capture.Frame
		want     string
		messages uint64
	}{
		{"a drop", func(f []capture.Frame) []capture.Frame { return slices.Delete(f, secondSend, secondSend+1) }, "healthy: note capture-loss", 5},
		{"a copy", func(f []capture.Frame) []capture.Frame { return slices.Insert(f, secondSend, f[secondSend]) }, "healthy: note capture-duplicates", 5},
		{"a late start", func(f []capture.Frame) []capture.Frame { return f[secondSend:] }, "healthy", 4},
		{"a cut", func(f []capture.Frame) []capture.Frame { f[secondSend].Data = f[secondSend].Data[:96]; return f }, "healthy: note capture-truncated", 5},
		{"a swap, which the acknowledgement between makes a gap", func(f []capture.Frame) []capture.Frame {
			f[secondSend], f[secondSend+2] = f[secondSend+2], f[secondSend]
			return f
		}, "healthy: note reordering", 5},
		{"one way", func(f []capture.Frame) []capture.Frame {
			return slices.DeleteFunc(f, sentBy(2))
		}, "healthy: note capture-one-way", 5},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			frames := tt.edit(p.AtClient())
			for i := range frames {
				frames[i].Number = 0
			}
			r := analyzeTCP(frames, analyzer.Options{})
			checkStreamFindings(t, r, tt.want, "")
			c := &r.Connections[0]
			if got := c.Detail().Directions[0].Operations; c.Server.Port != 7471 || len(got) != 1 || got[0].Messages != tt.messages {
				t.Errorf("server %v, operations %v", c.Server, got)
			}
		})
	}
}

func TestIWARPTerminateBehindAGapOfAOneWayCapture(t *testing.T) {
	p := (&streamCase{play: func(p *tcpPair) {
		p.up()
		p.s.Losing(func() *iw.Packet { return p.s.Send(nil) }) // stands for the sniffer's loss
		p.s.FPDU(iw.Terminate(1, 2, 2, iw.Send(1, nil)))
		p.s.FIN()
	}}).record()
	r := analyzeTCP(slices.DeleteFunc(p.AtClient(), sentBy(1)), analyzer.Options{})
	checkStreamFindings(t, r, "failed: error receiver-not-ready, note capture-loss, note capture-one-way", "")
}

// FuzzIWARPFrames damages the frames of a troubled stream: two bytes choose the place, and a third the change.
func FuzzIWARPFrames(f *testing.F) {
	p := (&streamCase{port: 4420, play: func(p *tcpPair) {
		p.up()
		write := iw.Write(1, 0, make([]byte, 40))
		p.backOff(p.c, p.c.FPDU(write), 3, p.s.Ack)
		p.c.FPDU(iw.ReadRequest(1, 1, 0, 8))
		p.s.FPDU(iw.SiwTerminate(1, 1, 0, write))
		p.s.Close()
	}}).record()
	f.Add([]byte{3, 47, 0x04})
	f.Add([]byte{0, 47, 0x10, 9, 40, 0x80, 12, 48, 0x01})
	f.Fuzz(func(t *testing.T, damage []byte) {
		frames := p.AtClient()
		for ; len(damage) >= 3; damage = damage[3:] {
			data := frames[int(damage[0])%len(frames)].Data
			data[int(damage[1])%len(data)] ^= damage[2]
		}
		r := analyzeTCP(frames, analyzer.Options{})
		for i := range r.Connections {
			c := &r.Connections[i]
			if c.Detail().WiresharkFilter == "" || len(c.Retained()) == 0 || c.Packets > uint64(len(frames)) {
				t.Fatalf("%+v", c)
			}
		}
	})
}
