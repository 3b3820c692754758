// Package dialogue writes InfiniBand and RoCE traffic for tests, as short timed
// dialogues that are rendered to real bytes:
//
//	w := dialogue.New(dialogue.RoCEv2)
//	client, server := w.Pair(w.Host(1), w.Host(2))
//	client.Connect()
//	send := client.Send(64)
//	server.RNR(send, 12)
//	w.Wait(time.Millisecond)
//	server.Ack(w.Again(send))
//	frames := w.Frames()
//
// A dialogue says only what its author writes, right or wrong. A [Simulation]
// instead plays both ends by the protocol's rules. Neither shares code with the analyzer.
package dialogue

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// Fabric is what carries the packets.
type Fabric uint8

// The fabrics.
const (
	RoCEv2 Fabric = iota
	RoCEv2IPv6
	RoCEv1
	InfiniBand
	InfiniBandGRH
)

// Fabrics lists them all.
var Fabrics = []Fabric{RoCEv2, RoCEv2IPv6, RoCEv1, InfiniBand, InfiniBandGRH}

func (f Fabric) String() string {
	return [...]string{"RoCEv2", "RoCEv2-IPv6", "RoCEv1", "IB", "IB-GRH"}[f]
}

func (f Fabric) native() bool { return f >= InfiniBand }

const (
	// Step is the time from one packet of a dialogue to the next.
	Step = 10 * time.Microsecond
	// Transit is how long a packet takes to arrive.
	Transit = 4 * time.Microsecond
)

// Start is when every dialogue begins.
var Start = time.Date(2024, time.March, 1, 12, 0, 0, 0, time.UTC)

// Wire is a network, with a clock and all that was sent on it.
type Wire struct {
	// Packets are in the order that they were written.
	Packets []*Packet

	fabric Fabric
	now    time.Duration
	hosts  map[int]*Host
	pairs  int
}

// New returns a silent wire.
func New(f Fabric) *Wire { return &Wire{fabric: f, hosts: map[int]*Host{}} }

// Wait lets time pass.
func (w *Wire) Wait(d time.Duration) { w.now += d }

// Now is when the next packet will be sent.
func (w *Wire) Now() time.Time { return Start.Add(w.now) }

func (w *Wire) send(p Packet) *Packet {
	sent := w.sendAt(p, w.now)
	w.now += Step
	return sent
}

func (w *Wire) sendAt(p Packet, at time.Duration) *Packet {
	p.From.ipID++
	p.sent, p.Delay, p.ipID = at, Transit, p.From.ipID
	p.Frame, p.Lost, p.Missed, p.Corrupt = 0, false, false, false
	w.Packets = append(w.Packets, &p)
	return &p
}

// Again sends a packet once more, undamaged.
func (w *Wire) Again(p *Packet) *Packet { return w.send(*p) }

// Repeat sends a packet n more times, each after a wait, and returns the last copy.
func (w *Wire) Repeat(p *Packet, n int, wait time.Duration) *Packet {
	for range n {
		w.Wait(wait)
		p = w.Again(p)
	}
	return p
}

// Frames returns every packet as it was sent, and numbers them.
func (w *Wire) Frames() []capture.Frame {
	return w.sniff(func(p *Packet) (time.Duration, bool) { return p.sent, true })
}

// At returns what a sniffer on one host sees, and numbers those packets.
func (w *Wire) At(h *Host) []capture.Frame {
	return w.sniff(func(p *Packet) (time.Duration, bool) {
		if p.From == h {
			return p.sent, true
		}
		return p.sent + p.Delay, p.To == h && !p.Lost
	})
}

func (w *Wire) sniff(sees func(*Packet) (at time.Duration, seen bool)) []capture.Frame {
	type sighting struct {
		*Packet
		at time.Duration
	}
	var sightings []sighting
	for _, p := range w.Packets {
		p.Frame = 0
		if at, seen := sees(p); seen && !p.Missed {
			sightings = append(sightings, sighting{p, at})
		}
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(a.at, b.at) })
	frames := make([]capture.Frame, len(sightings))
	for i, s := range sightings {
		s.Frame = uint64(i + 1)
		data, link := s.render()
		frames[i] = capture.Frame{Time: Start.Add(s.at), Data: data, Length: len(data), Link: link}
		if s.SnapLen > 0 {
			frames[i].Data = data[:min(len(data), s.SnapLen)]
		}
	}
	return frames
}

// WritePcap writes frames, which must have one link type, as a pcap file.
func WritePcap(w io.Writer, frames []capture.Frame) error {
	const nanosecondMagic, version, snapLen = 0xA1B23C4D, 4<<16 | 2, 1 << 16
	link := capture.LinkEthernet
	if len(frames) > 0 {
		link = frames[0].Link
	}
	var file []byte
	put := func(words ...uint32) {
		for _, word := range words {
			file = binary.LittleEndian.AppendUint32(file, word)
		}
	}
	put(nanosecondMagic, version, 0, 0, snapLen, uint32(link))
	for _, f := range frames {
		put(uint32(f.Time.Unix()), uint32(f.Time.Nanosecond()), uint32(len(f.Data)), uint32(f.Length))
		file = append(file, f.Data...)
	}
	_, err := w.Write(file)
	return err
}

// SavePcap is [WritePcap] to the named file.
func SavePcap(name string, frames []capture.Frame) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(WritePcap(file, frames), file.Close())
}
