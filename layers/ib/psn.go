package ib

import "fmt"

// PSN is a packet sequence number. It has 24 bits and wraps, so compare with
// Before or Sub, never with <.
type PSN uint32

const psnMask = 1<<24 - 1

// Add returns the PSN n packets later, or earlier if n is negative.
func (p PSN) Add(n int) PSN { return (p + PSN(n)) & psnMask }

// Sub returns how far p is ahead of q, from -2^23 to 2^23-1.
func (p PSN) Sub(q PSN) int { return int(int32((p-q)<<8) >> 8) }

// Before reports whether q is ahead of p. Of two that are exactly 2^23 apart, neither is before the other.
func (p PSN) Before(q PSN) bool { return q.Sub(p) > 0 }

// String returns the number in hex.
func (p PSN) String() string { return fmt.Sprintf("%#x", uint32(p)) }
