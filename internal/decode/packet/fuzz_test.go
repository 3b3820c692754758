package packet

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func TestDecodeNeverAllocates(t *testing.T) {
	var d Decoder
	var p Packet
	for name, form := range linkForms() {
		data := form.frame.Data
		damaged := slices.Clone(data)
		allocations := testing.AllocsPerRun(10, func() {
			for n := range data {
				damaged[n] ^= 0x1b
				d.Decode(&capture.Frame{Link: form.frame.Link, Data: damaged, Length: len(data)}, &p)
				damaged[n] = data[n]
				d.Decode(&capture.Frame{Link: form.frame.Link, Data: data[:n], Length: len(data)}, &p)
				d.Decode(&capture.Frame{Link: form.frame.Link, Data: data[:n], Length: n}, &p)
			}
			d.Decode(form.frame, &p)
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func FuzzDecode(f *testing.F) {
	forms := linkForms()
	for _, form := range forms {
		f.Add(uint16(form.frame.Link), form.frame.Data, uint16(0))
	}
	for _, data := range controlFrames {
		f.Add(uint16(capture.LinkEthernet), data, uint16(0))
	}
	f.Add(uint16(capture.LinkEthernet), everySample(portSFlow), uint16(0))
	f.Add(uint16(capture.LinkRawIP), inRoCE(prefix("5100ffff", make([]byte, 32))), uint16(0))
	f.Fuzz(func(t *testing.T, link uint16, data []byte, missing uint16) {
		frame := &capture.Frame{Link: capture.LinkType(link), Data: data, Length: len(data) + int(missing)}
		used, p := Decoder{Trace: new(Trace)}, Packet{}
		used.Decode(forms["mirrored vxlan"].frame, &p)
		used.Decode(frame, &p)
		if fresh := decode(frame); !reflect.DeepEqual(p, fresh) {
			t.Fatalf("a used decoder gives %+v, a fresh one %+v", p, fresh)
		}
		if len(p.Payload) > int(p.PayloadLen) || (p.Kind == KindMalformed) != (p.Problem != NoProblem) {
			t.Fatalf("inconsistent: %+v", p)
		}
		end := 0
		for _, span := range used.Trace.Spans {
			if span.Start < end || span.End < span.Start || span.End > len(data) {
				t.Fatalf("spans %v in %d bytes", used.Trace.Spans, len(data))
			}
			end = span.End
		}
		p.Neighbor()
		p.ICMPError()
		p.Pause()
		for s := range used.Samples(&p) {
			if len(s.Frame.Data) > s.Frame.Length || len(s.Packet.Payload) > int(s.Packet.PayloadLen) || s.Packet.Kind == KindSFlow {
				t.Fatalf("inconsistent: %+v", s)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	frames := map[string]*capture.Frame{"infiniband ACK": linkForms()["ibdump"].frame}
	for _, size := range []int{64, 4096} {
		send := prefix("0400ffff 00000014 80000009", make([]byte, size))
		frames[fmt.Sprint("roce SEND ", size)] = whole(capture.LinkEthernet, inEthernet(etherIPv4, inRoCE(send)))
	}
	for name, frame := range frames {
		b.Run(name, func(b *testing.B) {
			var d Decoder
			var p Packet
			b.SetBytes(int64(len(frame.Data)))
			for b.Loop() {
				d.Decode(frame, &p)
			}
			if p.CRC != CRCGood {
				b.Fatalf("%+v", p)
			}
		})
	}
}
