package analyzer_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Soft-RoCE answers in a millisecond and numbers its IP packets. An adapter answers in microseconds, and does not.
func TestHardwareTimingGivesTheSameFindings(t *testing.T) {
	eachLabPair(t, func(t *testing.T, client, server recording) {
		faster := time.Duration(20 + diceFor(t).IntN(300))
		for name, slow := range map[string][]recording{"client": {client}, "server": {server}, "both": {client, server}} {
			before := analyzeTogether(t, slow...)
			if slices.ContainsFunc(before.Connections, func(c analyzer.Connection) bool { return c.Fabric == "iWARP" }) || raceWithATimer(before) {
				return
			}
			if want, got := faultList(before), faultList(analyzeTogether(t, asHardware(slow, faster)...)); !slices.Equal(want, got) {
				t.Errorf("%s, %d times faster: got %v, want %v", name, faster, got, want)
			}
		}
	})
}

// raceWithATimer reports whether the story is that responses take longer than a timer, which faster ones would not.
func raceWithATimer(r *analyzer.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f analyzer.Finding) bool { return f.Check == "ack-timeout-too-short" })
}

// asHardware shrinks the gaps between frames, but for those that are a timer's or an application's, and zeroes the IP IDs.
func asHardware(recordings []recording, faster time.Duration) (out []recording) {
	const shortestWait = 20 * time.Millisecond
	all := slices.SortedFunc(slices.Values(slices.Concat(recordings...)), func(a, b capture.Frame) int { return a.Time.Compare(b.Time) })
	shrunk := map[time.Time]time.Time{all[0].Time: all[0].Time}
	for i := 1; i < len(all); i++ {
		gap := all[i].Time.Sub(all[i-1].Time)
		if gap < shortestWait {
			gap = (gap + faster - 1) / faster
		}
		shrunk[all[i].Time] = shrunk[all[i-1].Time].Add(gap)
	}
	for _, r := range recordings {
		r = slices.Clone(r)
		for i := range r {
			r[i].Time, r[i].Data = shrunk[r[i].Time], withoutIPID(&r[i])
		}
		out = append(out, r)
	}
	return out
}

// withoutIPID returns a frame's bytes with an IP ID of 0. Its ICRC stays as good, or as bad, as it was.
func withoutIPID(f *capture.Frame) []byte {
	const idAt = 4
	var (
		decoder packet.Decoder
		p       packet.Packet
		crc     bth.Checksummer
	)
	decoder.Decode(f, &p)
	at := bytes.LastIndex(f.Data[:min(len(f.Data), 128)], slices.Concat(p.Src.IP().AsSlice(), p.Dst.IP().AsSlice())) - 12
	if p.Fabric != packet.RoCEv2 || !p.Src.IP().Is4() || at < 0 || at+int(p.Size) > len(f.Data) {
		return f.Data
	}
	data := bytes.Clone(f.Data)
	ip := data[at:][:p.Size]
	was, _ := crc.Compute(bth.FromIPv4, ip)
	clear(ip[idAt:][:2])
	is, _ := crc.Compute(bth.FromIPv4, ip)
	binary.LittleEndian.PutUint32(ip[len(ip)-bth.ICRCLen:], p.ICRC^was^is)
	return data
}
