package record

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Neighbor is what ARP or neighbour discovery showed about one address.
type Neighbor struct {
	// MAC is the latest that the address claimed, at Claimed. FormerMAC is another that it claimed before.
	MAC, FormerMAC packet.MAC
	Claimed        Moment
	// Asked are the requests for the address since it last spoke, and Asker sent the latest.
	Asked Copies
	Asker packet.Addr
}

// Contact is what other protocols show about one direction.
type Contact struct {
	// TCP is its latest packet and Echo the latest ICMP message that is no error.
	TCP, Echo Moment
	// Error is the latest ICMP error about a RoCE packet sent this way, and Reporter its sender.
	Error    packet.ICMPError
	ErrorAt  Moment
	Reporter packet.Addr
}

// Pause is an unbroken run of pause frames for one priority.
type Pause struct {
	First, Last Moment
	Frames      uint64
	From        packet.MAC
	Global      bool
	Released    bool // ended by a frame with a time of 0
}

// Duration is the time from the first frame to the last.
func (p *Pause) Duration() time.Duration { return p.Last.Since(p.First) }

// PauseRenewal is the longest that one frame can pause a link of 1 Gb/s or more,
// so frames further apart leave the link free in between.
const PauseRenewal = 34 * time.Millisecond

// Ethernet is what the protocols around RDMA showed.
type Ethernet struct {
	Contacts  map[HostPair]Contact
	Neighbors map[packet.Addr]Neighbor
	// Pauses holds the latest run for each priority.
	Pauses      [8]Pause
	PauseFrames Counted
}
