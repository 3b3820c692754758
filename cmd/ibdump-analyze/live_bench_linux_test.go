//go:build !noverbs

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/veth"
)

// BenchmarkPacketSocket floods a veth pair with small packets from one core. The
// kernel fills the ring on the sender's time, so the rate is the sender's, and
// what tells the programs apart is their loss and their own processor time.
func BenchmarkPacketSocket(b *testing.B) {
	frames := smallPackets(b, 2_000_000)
	for _, c := range []struct{ name, ready, command string }{
		{"live", "capturing", program + " live -i " + veth.Far},
		{"live-w", "capturing", program + " live -i " + veth.Far + " -w " + os.DevNull},
		{"tcpdump-w", "listening on", "tcpdump -Z root -i " + veth.Far + " -w " + os.DevNull},
		{"tcpdump-w-B64M", "listening on", "tcpdump -Z root -B 65536 -i " + veth.Far + " -w " + os.DevNull},
	} {
		b.Run(c.name, func(b *testing.B) {
			veth.Enter(b)
			args := strings.Fields(c.command)
			var sent, captured float64
			var sending, cpu time.Duration
			for b.Loop() {
				sniffer := startCapture(b, testenv.Program(b, args[0]), args[1:]...)
				sniffer.await(b, c.ready)
				start := time.Now()
				veth.Send(b, veth.Near, frames)
				sending += time.Since(start)
				time.Sleep(1500 * time.Millisecond) // tcpdump holds its last packets for a second.
				sent, captured = sent+float64(len(frames)), captured+packetsCaptured(b, sniffer.interrupt(b))
				cpu += sniffer.ProcessState.UserTime() + sniffer.ProcessState.SystemTime()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(captured/sending.Seconds()/1e6, "Mpackets/s")
			b.ReportMetric(100*(sent-captured)/sent, "%dropped")
			b.ReportMetric(float64(cpu.Nanoseconds())/captured, "cpu-ns/packet")
		})
	}
}

func smallPackets(b *testing.B, n int) (frames [][]byte) {
	file, err := os.Create(filepath.Join(b.TempDir(), "small.pcap"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	if err := synth.Write(file, "small", n); err != nil {
		b.Fatal(err)
	}
	for _, f := range standin.Load(b, file.Name()) {
		frames = append(frames, f.Data)
	}
	return frames
}

func packetsCaptured(b *testing.B, output string) float64 {
	match := regexp.MustCompile(`([\d,]+) packets captured`).FindStringSubmatch(output)
	if match == nil {
		b.Fatalf("no count in:\n%s", output)
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	return float64(n)
}
