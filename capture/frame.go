package capture

import "time"

// LinkType is a LINKTYPE_ number. It has 16 bits where gopacket's has 8, too
// few for tcpdump's default on "-i any".
type LinkType uint16

// The link types in which RDMA traffic is recognised.
const (
	LinkEthernet   LinkType = 1
	LinkRawIP      LinkType = 101
	LinkLinuxSLL   LinkType = 113
	LinkERF        LinkType = 197
	LinkIPv4       LinkType = 228
	LinkIPv6       LinkType = 229
	LinkInfiniBand LinkType = 247
	LinkLinuxSLL2  LinkType = 276
)

// Frame is one captured packet.
type Frame struct {
	// Number counts from 1, as Wireshark does.
	Number uint64
	Time   time.Time
	// Data is borrowed from whatever produced the frame. With LinkERF it
	// starts with the ERF header.
	Data []byte
	// Length is what len(Data) would be had the capture not cut the packet.
	Length int
	// Offset is where Data starts in the uncompressed file, or 0 without one.
	Offset int64
	// Interface tells apart the interfaces of a pcapng file, across sections.
	Interface int
	Link      LinkType
}
