// Package trial captures from a port for a moment, and says whether the capture can be trusted.
package trial

import (
	"context"
	"net"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Result is meant for a bug report, so it holds no address and no payload.
type Result struct {
	Program string `json:"program"`
	System  string `json:"system"`
	// Library is the file of libibverbs, whose name ends in rdma-core's version.
	Library  string `json:"library,omitempty"`
	Port     string `json:"port"`
	Link     string `json:"link_layer"`
	State    string `json:"state"`
	Driver   string `json:"driver"`
	Firmware string `json:"firmware,omitempty"`
	// Method is empty if the capture did not start.
	Method   string        `json:"method,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	Stats    live.Stats    `json:"stats"`
	// Sent and Received count the RDMA packets from and to the port's own addresses, and Foreign the rest.
	Sent     uint64 `json:"sent"`
	Received uint64 `json:"received"`
	Foreign  uint64 `json:"foreign"`
	// Missed packets were acknowledged and not captured.
	Missed      uint64       `json:"missed"`
	ICRCChecked uint64       `json:"icrc_checked"`
	ICRCBad     uint64       `json:"icrc_bad"`
	Clock       source.Clock `json:"clock,omitzero"`
	Warnings    []string     `json:"warnings"`
}

// Run captures until the time is up or ctx is done. The result is good as far as it goes, even with an error.
func Run(ctx context.Context, program string, port device.Port, opts device.Options, duration time.Duration) (Result, error) {
	r := Result{
		Program: program, System: system(), Warnings: []string{},
		Port: port.Name(), Link: port.Link, State: port.State, Driver: port.Driver, Firmware: port.Firmware,
	}
	src, caveat, err := device.Open(port.Name(), opts)
	if r.Library = loadedLibrary(); err != nil {
		return r, err
	}
	config, start := live.Config{Duration: duration}, time.Now()
	if caveat != "" {
		config.Caveats = []string{caveat}
	}
	session := live.Start(ctx, newTap(src, port, &r), config)
	err = session.Wait()
	info := src.Info()
	r.Method, r.Clock, r.Duration, r.Stats = info.Method, info.Clock, time.Since(start), session.Stats()
	for _, c := range session.Snapshot().Report.Captures {
		r.Missed, r.ICRCChecked, r.ICRCBad, r.Warnings = c.Missed, c.ICRCChecked, c.ICRCBad, append(r.Warnings, c.Warnings...)
	}
	return r, err
}

func system() string {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return strings.TrimSpace(runtime.GOOS + "/" + runtime.GOARCH + " " + string(release))
}

var libraryName = regexp.MustCompile(`libibverbs\.so[.\d]*`)

func loadedLibrary() string {
	maps, _ := os.ReadFile("/proc/self/maps")
	return string(libraryName.Find(maps))
}

// tap counts the directions of what passes. No source says which way a frame went.
type tap struct {
	source.Source
	result *Result
	// kind is that of the port's RDMA packets.
	kind      packet.Kind
	mac       packet.MAC
	addresses map[packet.Addr]bool

	decoder packet.Decoder
	packet  packet.Packet
}

func newTap(src source.Source, port device.Port, r *Result) *tap {
	t := &tap{Source: src, result: r, kind: packet.KindRDMA, addresses: map[packet.Addr]bool{}}
	if port.IWARP {
		t.kind = packet.KindTCP
	}
	mac, _ := net.ParseMAC(port.MAC())
	copy(t.mac[:], mac)
	for _, gid := range port.GIDs {
		t.addresses[packet.AddrOfIP(gid.Address)] = true
	}
	if port.LID != 0 {
		t.addresses[packet.AddrOfLID(ib.LID(port.LID))] = true
	}
	return t
}

func (t *tap) Read(b *source.Batch) error {
	from := len(b.Frames)
	err := t.Source.Read(b)
	for i, p := from, &t.packet; i < len(b.Frames); i++ {
		switch t.decoder.Decode(&b.Frames[i], p); {
		case p.Kind != t.kind:
		case t.own(p.Src, p.SrcMAC):
			t.result.Sent++
		case t.own(p.Dst, p.DstMAC):
			t.result.Received++
		default:
			t.result.Foreign++
		}
	}
	return err
}

func (t *tap) own(address packet.Addr, mac packet.MAC) bool {
	return mac == t.mac && mac != packet.MAC{} || t.addresses[address]
}
