package truth

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

// tap is a pcap file, held whole.
type tap struct {
	link       layers.LinkType
	snapLength uint32
	frames     []frame
}

type frame struct {
	gopacket.CaptureInfo
	data []byte
}

func readTap(path string) (tap, error) {
	file, err := os.Open(path)
	if err != nil {
		return tap{}, err
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		return tap{}, fmt.Errorf("%s: %w", path, err)
	}
	t := tap{link: reader.LinkType(), snapLength: reader.Snaplen()}
	for {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return tap{}, fmt.Errorf("%s: %w", path, err)
		}
		t.frames = append(t.frames, frame{info, data})
	}
}

// save writes the tap as a clock that is ahead by skew would have timed it.
func (t tap) save(path string, skew time.Duration) error {
	var file bytes.Buffer
	writer := pcapgo.NewWriterNanos(&file)
	if err := writer.WriteFileHeader(t.snapLength, t.link); err != nil {
		return err
	}
	for _, f := range t.frames {
		f.Timestamp = f.Timestamp.Add(skew)
		if err := writer.WritePacket(f.CaptureInfo, f.data); err != nil {
			return err
		}
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}

// byHost returns what each IPv4 address sent and received, in the order of the addresses.
func (t tap) byHost() []tap {
	frames := map[string][]frame{}
	for _, f := range t.frames {
		if ip, ok := gopacket.NewPacket(f.data, t.link, gopacket.Lazy).NetworkLayer().(*layers.IPv4); ok {
			for _, host := range []string{string(ip.SrcIP), string(ip.DstIP)} {
				frames[host] = append(frames[host], f)
			}
		}
	}
	var taps []tap
	for _, host := range slices.Sorted(maps.Keys(frames)) {
		taps = append(taps, tap{t.link, t.snapLength, frames[host]})
	}
	return taps
}
