package capture_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var payload = make([]byte, 61)

// everyBlock is a pcapng file of two sections in opposite byte orders.
func everyBlock() []byte {
	var file []byte
	for _, o := range []binary.ByteOrder{le, be} {
		file = slices.Concat(file, section(o),
			describeInterface(o, capture.LinkEthernet),
			packetBlock(o, 0, epoch*1e6+1, payload),
			describeInterface(o, capture.LinkLinuxSLL2, option(o, 9, byte(9)), option(o, 14, int64(-100))),
			describeInterface(o, capture.LinkRawIP, option(o, 9, byte(0x80|10))),
			describeInterface(o, capture.LinkEthernet, option(o, 9, byte(3))),
			block(o, 4, uint32(0)),
			packetBlock(o, 1, epoch*1e9+2, payload, option(o, 1, []byte("a comment")), option(o, 4, uint64(2))),
			block(o, 0xBAD, uint64(0)),
			block(o, 0x40000BAD, uint64(0)),
			block(o, 9, []byte("__REALTIME_TIMESTAMP=1\nMESSAGE=hi\n")),
			block(o, 0x204, make([]byte, 64)),
			block(o, 0x216, make([]byte, 64)),
			block(o, 0x221, make([]byte, 64)),
			block(o, 0x12345, uint64(0)),
			packetBlock(o, 2, epoch<<10+512, payload),
			packetBlock(o, 3, epoch*1e3+4, payload),
			block(o, 2, uint16(3), uint16(0), uint32(0), uint32(5), uint32(61), uint32(99), payload),
			block(o, 5, uint32(1), uint64(0), option(o, 5, uint64(1))),
			block(o, 5, uint32(1), uint64(0), option(o, 5, uint64(3)), option(o, 7, uint64(4))),
			block(o, 5, uint32(2), uint64(0), option(o, 5, int64(-1))))
	}
	return file
}

// everyRecord is a bare ERF file with padding, metadata and an extension header.
func everyRecord() []byte {
	return slices.Concat(
		erfRecord(epoch<<32, 27, 9, make([]byte, 64)),
		erfRecord(epoch<<32+0xffffffff, 21, 3, payload),
		erfRecord(0, 48, 0, make([]byte, 8)),
		erfRecord(epoch<<32+0x12345678, 21|0x80, 0, payload),
		erfRecord(epoch<<32+3, 22, 1, payload))
}

// oddRecords is a pcap file that is unusual and not damaged.
func oddRecords() []byte {
	return slices.Concat(pcapHeader(be, 0xA1B23C4D, capture.LinkEthernet),
		pcapRecord(be, 5, 999_999_999, payload),
		pcapRecord(be, epoch, 1, payload),
		pcapRecord(be, epoch, 2, nil),
		pcapRecord(be, epoch, 2, nil),
		pack(be, uint32(epoch), uint32(3), uint32(61), uint32(0), payload),
		pcapRecord(be, epoch, 4, make([]byte, 100_000)),
		pcapRecord(be, epoch-1e7, 5, payload))
}

func TestNumbersAndTimesEqualWiresharks(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	lab, err := os.ReadFile(testenv.Pcap("ok-write/client.pcap"))
	must(t, err)
	for name, c := range map[string]struct {
		file   []byte
		filter string
	}{
		"lab":    {lab, "frame"},
		"pcapng": {everyBlock(), "frame.cap_len == 61"},
		"erf":    {everyRecord(), "frame"},
		"odd":    {oddRecords(), "frame"},
		"erf in pcap": {slices.Concat(pcapHeader(le, 0xA1B2C3D4, capture.LinkERF),
			pcapRecord(le, epoch, 1, erfRecord(epoch<<32+77777, 21, 0, payload)),
			pcapRecord(le, epoch, 2, erfRecord(epoch<<32+88888, 48, 0, payload))), "frame"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "capture")
			must(t, os.WriteFile(path, c.file, 0o600))
			want, err := exec.Command(tshark, "-r", path, "-Y", c.filter, "-T", "fields", "-e", "frame.number", "-e", "frame.time_epoch").Output()
			must(t, err)
			frames, info := read(t, c.file)
			var got strings.Builder
			for _, f := range frames {
				fmt.Fprintf(&got, "%d\t%d.%09d\n", f.Number, f.Time.Unix(), f.Time.Nanosecond())
			}
			if diff := cmp.Diff(string(want), got.String()); diff != "" || len(frames) == 0 || len(info.Damage) > 0 {
				t.Error(diff, info.Damage)
			}
		})
	}
}

func TestPcapngInterfacesAndDrops(t *testing.T) {
	frames, info := read(t, everyBlock())
	var got []string
	for _, f := range frames {
		got = append(got, fmt.Sprint(f.Number, f.Interface, f.Link, f.Length))
	}
	want := []string{"1 0 1 61", "2 1 276 61", "9 2 101 61", "10 3 1 61", "11 3 1 99", "12 4 1 61", "13 5 276 61", "20 6 101 61", "21 7 1 61", "22 7 1 99"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if info.Dropped != 2*(3+4) {
		t.Errorf("%d dropped", info.Dropped)
	}
}

func TestPcapngBlocksWithoutAUsableTime(t *testing.T) {
	frames, _ := read(t, pcapngFile.file(payload), block(le, 3, uint32(61), payload), packetBlock(le, 0, 1<<63, payload))
	for _, f := range frames {
		if len(frames) != 3 || len(f.Data) != 61 || f.Time.Unix() != epoch {
			t.Errorf("frame %d of %d: %d bytes at %v", f.Number, len(frames), len(f.Data), f.Time)
		}
	}
}

func TestERFLengthsAndLoss(t *testing.T) {
	cut := erfRecord(epoch<<32, 2|0x80, 0, payload)
	be.PutUint16(cut[14:], 1000)
	frames, info := read(t, everyRecord(), cut)
	if got := frames[len(frames)-1].Length; got != 16+8+2+1000 || info.Dropped != 4 {
		t.Errorf("length %d, %d dropped", got, info.Dropped)
	}
}

func TestERFTimeInPcap(t *testing.T) {
	const micros = 999_999
	coarse := time.Unix(epoch, micros*1000)
	var ibdump uint64 = epoch<<32 + micros*4295
	for name, c := range map[string]struct {
		order binary.ByteOrder
		stamp uint64
		want  time.Time
	}{
		"ibdump's, in the next second": {le, ibdump, coarse},
		"ibdump's, big-endian":         {be, be.Uint64(pack(le, ibdump)), coarse},
		"absent":                       {le, 0, coarse},
		"finer":                        {le, epoch<<32 + 1<<32 - 43, time.Unix(epoch, 999_999_990)},
	} {
		frames, info := read(t, pcapHeader(c.order, 0xA1B2C3D4, capture.LinkERF), pcapRecord(c.order, epoch, micros, erfRecord(c.stamp, 21, 2, payload)))
		if !frames[0].Time.Equal(c.want) || info.Dropped != 2 {
			t.Errorf("%s: time %v, %d dropped", name, frames[0].Time, info.Dropped)
		}
	}
}

func TestLinkTypeIgnoresFCSBits(t *testing.T) {
	file := pcapFile.file(payload)
	file[23] = 0x24
	if frames, _ := read(t, file); frames[0].Link != capture.LinkEthernet {
		t.Errorf("link type %d", frames[0].Link)
	}
}
