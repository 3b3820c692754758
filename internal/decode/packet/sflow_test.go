package packet

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func words32(values ...uint32) (b []byte) {
	for _, v := range values {
		b = be.AppendUint32(b, v)
	}
	return b
}

func opaque(parts ...[]byte) []byte {
	b := slices.Concat(parts...)
	return slices.Concat(words32(uint32(len(b))), b, make([]byte, -len(b)&3))
}

func record(format uint32, parts ...[]byte) []byte {
	return append(words32(format), opaque(parts...)...)
}

func sampledHeader(protocol uint32, b []byte, kept int) []byte {
	return record(sflowSampledHeader, words32(protocol, uint32(len(b)+4), 4), opaque(b[:min(kept, len(b))]))
}

func inSFlow(port int, samples ...[]byte) []byte {
	return overUDP(port, "00000005 00000001 cb007101 00000000 00000009 000003e8", slices.Concat(words32(uint32(len(samples))), slices.Concat(samples...)))
}

// everySample has each kind of sample, with others in between that are of no packet.
func everySample(port int) []byte {
	write := inEthernet(etherIPv4, inRoCE(prefix("0700ffff 00000014 00000009", make([]byte, 1024))))
	cnp := sampledHeader(sflowEthernet, inEthernet(etherIPv4, roce2CNP), 128)
	return inSFlow(port,
		record(sflowFlowSample, words32(1, 7, 4096, 9000, 2, 7, 9, 2), record(1001, words32(1, 0, 1, 0)), sampledHeader(sflowEthernet, write, 127)),
		record(2, words32(1, 7, 0)),
		record(sflowExpandedFlowSample, words32(1, 0, 7, 512, 9000, 0, 0, 1<<31, 2, 3, 1), sampledHeader(sflowIPv4, roce2CNP, 128)),
		record(4413<<12|sflowFlowSample, words32(1, 7, 4096, 9000, 2, 7, 9, 0)),
		record(sflowFlowSample, words32(2, 7, 4096, 9000, 2, sflowInternal, 1<<30|258, 1), cnp),
		record(sflowDiscardedPacket, words32(1, 0, 7, 5, 7, 17, 259, 2), cnp, record(sflowHardwareTrap, opaque([]byte("buffer_drops")), opaque([]byte("tail_drop")))),
		record(sflowDiscardedPacket, words32(2, 0, 7, 5, 7, 0, 999, 0)),
	)
}

func samplesOf(f *capture.Frame) (samples []Sample) {
	p := decode(f)
	for s := range new(Decoder).Samples(&p) {
		samples = append(samples, *s)
	}
	return samples
}

func TestSamples(t *testing.T) {
	agent := addr("203.0.113.1")
	want := []Sample{
		{Agent: agent, Input: 7, Output: 9, Rate: 4096, Unreported: 2},
		{Agent: agent, Input: 1 << 31, Rate: 512},
		{Agent: agent, Rate: 4096, Unreported: 2, Dropped: true, Reason: 258},
		{Agent: agent, Input: 7, Output: 17, Unreported: 5, Dropped: true, Reason: 259, Trap: []byte("tail_drop")},
		{Agent: agent, Input: 7, Unreported: 5, Dropped: true, Reason: 999},
	}
	for _, port := range []int{portSFlow, 9995} {
		f := whole(capture.LinkEthernet, everySample(port))
		f.Number, f.Time = 4, time.Unix(3, 0)
		got := samplesOf(f)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Sample{}, "Frame", "Packet")); diff != "" {
			t.Fatalf("port %d (-want +got):\n%s", port, diff)
		}
		if p := got[0].Packet; p.Kind != KindRDMA || !p.Has(Truncated) || p.PayloadLen != 1024 || p.PSN != 9 || p.Frame != 4 || p.Time != 3e9 {
			t.Errorf("the WRITE is %+v", p)
		}
		for _, s := range got[1:4] {
			if p := s.Packet; !p.Opcode.IsCNP() || p.CRC != CRCGood || p.Src != addr("10.0.17.1") {
				t.Errorf("the CNP is %+v", p)
			}
		}
		if egress, ingress := got[3], got[4]; egress.DropPort() != 17 || egress.Reason.String() != "no buffer space" ||
			ingress.DropPort() != 7 || ingress.Reason.String() != "reason 999" || ingress.Packet.Kind == KindRDMA {
			t.Errorf("the drops are %+v and %+v", egress, ingress)
		}
	}
}

func TestAgentAddresses(t *testing.T) {
	const rest = "00000000 00000001 00000001 00000001"
	for address, want := range map[string]string{"00000002" + v6Server: "2001:db8::2", "00000000": "192.0.2.1"} {
		data := overUDP(portSFlow, "00000005"+address+rest, record(sflowDiscardedPacket, words32(1, 0, 7, 0, 7, 0, 256, 0)))
		if got := samplesOf(whole(capture.LinkEthernet, data)); len(got) != 1 || got[0].Agent != addr(want) {
			t.Errorf("%+v, want one of %s", got, want)
		}
	}
}

func TestCutDatagramGivesTheSamplesBeforeTheCut(t *testing.T) {
	data := everySample(portSFlow)
	all, had := samplesOf(whole(capture.LinkEthernet, data)), 0
	for n := range len(data) {
		got := samplesOf(&capture.Frame{Link: capture.LinkEthernet, Data: data[:n], Length: len(data)})
		if len(got) < had {
			t.Fatalf("cut to %d: %d samples, and %d with less", n, len(got), had)
		}
		had = len(got)
		for i, s := range got {
			if s.Input != all[i].Input || s.Reason != all[i].Reason || s.Packet.Kind == KindMalformed {
				t.Fatalf("cut to %d: %+v", n, s)
			}
		}
	}
	if had != len(all) {
		t.Errorf("%d of %d samples without the last byte", had, len(all))
	}
}

func TestWhatIsNotSFlow(t *testing.T) {
	datagram := inSFlow(portSFlow, record(2, words32(1, 7, 0)))
	nested := inSFlow(portSFlow, record(sflowFlowSample, words32(1, 7, 1, 1, 0, 7, 9, 1), sampledHeader(sflowEthernet, datagram, 256)))
	if got := samplesOf(whole(capture.LinkEthernet, nested)); len(got) != 1 || got[0].Packet.Kind != KindUDP {
		t.Errorf("a sampled datagram gives %+v", got)
	}
	if p := decode(whole(capture.LinkEthernet, inSFlow(9995, words32(2, 400, 0)))); p.Kind != KindUDP {
		t.Errorf("lengths that do not add up on another port give kind %d", p.Kind)
	}
}

func TestSamplesNeverAllocate(t *testing.T) {
	var d Decoder
	p, n := decode(whole(capture.LinkEthernet, everySample(portSFlow))), 0
	allocations := testing.AllocsPerRun(10, func() {
		for range d.Samples(&p) {
			n++
		}
	})
	if allocations != 0 || n == 0 {
		t.Errorf("%v allocations for %d samples", allocations, n)
	}
}
