package pcap

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/google/gopacket/pcapgo"

	"github.com/google/gopacket/layers"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

const (
	erfHeaderLength   = 16
	erfInfiniBand     = 21
	erfVariableLength = 0x04
)

// IBDump returns a file of native InfiniBand packets as ibdump writes it: ERF records in a pcap.
func IBDump(packets []Packet) ([]byte, error) {
	records := make([]Packet, len(packets))
	for i, p := range packets {
		fraction := uint64(p.Time.Nanosecond()) << 32 / uint64(time.Second)
		record := binary.LittleEndian.AppendUint64(nil, uint64(p.Time.Unix())<<32|fraction)
		record = append(record, erfInfiniBand, erfVariableLength)
		record = binary.BigEndian.AppendUint16(record, uint16(erfHeaderLength+len(p.Data)))
		record = binary.BigEndian.AppendUint16(record, 0) // records lost
		record = binary.BigEndian.AppendUint16(record, uint16(len(p.Data)))
		records[i] = Packet{p.Time, append(record, p.Data...)}
	}
	return encode(pcapgo.NewWriter, math.MaxUint16, layers.LinkType(capture.LinkERF), records)
}
