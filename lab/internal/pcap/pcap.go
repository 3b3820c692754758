// Package pcap reads and writes the lab's captures, which are small enough to hold whole.
package pcap

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

// snapLength is tcpdump's default.
const snapLength = 262144

// Packet is a frame and the time at which a tap saw it.
type Packet struct {
	Time time.Time
	Data []byte
}

// Read returns the packets of a file.
func Read(path string) ([]Packet, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var packets []Packet
	for {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		packets = append(packets, Packet{info.Timestamp, data})
	}
}

// Ethernet returns a file of Ethernet frames with nanosecond times.
func Ethernet(packets []Packet) ([]byte, error) {
	return Snapped(packets, snapLength)
}

// Snapped is Ethernet for a capture that keeps only so many bytes of each frame, or all if that is 0.
func Snapped(packets []Packet, snap uint32) ([]byte, error) {
	return encode(pcapgo.NewWriterNanos, cmp.Or(snap, snapLength), layers.LinkTypeEthernet, packets)
}

func encode(newWriter func(io.Writer) *pcapgo.Writer, snap uint32, link layers.LinkType, packets []Packet) ([]byte, error) {
	var file bytes.Buffer
	writer := newWriter(&file)
	if err := writer.WriteFileHeader(snap, link); err != nil {
		return nil, err
	}
	for _, p := range packets {
		kept := p.Data[:min(len(p.Data), int(snap))]
		info := gopacket.CaptureInfo{Timestamp: p.Time, CaptureLength: len(kept), Length: len(p.Data)}
		if err := writer.WritePacket(info, kept); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}
