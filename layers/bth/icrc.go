package bth

import (
	"encoding/binary"

	"github.com/ibdump-analyze/ibdump-analyze/internal/icrc"
)

// Framing names the header at which the bytes given to a Checksummer begin.
type Framing uint8

// The framings.
const (
	FromLRH  Framing = iota // InfiniBand, with or without a GRH
	FromGRH                 // RoCE v1
	FromIPv4                // RoCE v2
	FromIPv6                // RoCE v2, without extension headers
)

// Checksummer computes invariant CRCs without allocating. The zero value is
// ready; keep and reuse it, in one goroutine at a time.
//
// Every method takes a packet from the header that the Framing names to the end
// of the ICRC: without a VCRC, Ethernet padding or FCS.
type Checksummer struct {
	single icrc.Single
}

// Verify reports whether the packet ends with its correct ICRC.
func (c *Checksummer) Verify(f Framing, packet []byte) bool {
	return c.single.Verify(icrc.Framing(f), packet)
}

// Seal overwrites the packet's last four bytes with its ICRC. It reports false,
// and changes nothing, if the packet is too short for its headers.
func (c *Checksummer) Seal(f Framing, packet []byte) bool {
	crc, ok := c.Compute(f, packet)
	if ok {
		binary.LittleEndian.PutUint32(packet[len(packet)-ICRCLen:], crc)
	}
	return ok
}

// Compute returns the ICRC that the packet should end with, or false if the
// packet is too short for its headers.
func (c *Checksummer) Compute(f Framing, packet []byte) (crc uint32, ok bool) {
	return c.single.Compute(icrc.Framing(f), packet)
}
