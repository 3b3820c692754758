package ib

import (
	"fmt"
	"strconv"
	"time"
)

// MTU is the code for the largest payload of one packet.
type MTU uint8

// The five sizes.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// Bytes returns the size, or 0 for an invalid code.
func (m MTU) Bytes() int {
	if m < MTU256 || m > MTU4096 {
		return 0
	}
	return 128 << m
}

// String returns the size, or the code if it stands for none.
func (m MTU) String() string {
	if m.Bytes() == 0 {
		return fmt.Sprintf("invalid MTU code %d", uint8(m))
	}
	return strconv.Itoa(m.Bytes())
}

// Timeout is the exponent n of a time of 4.096 µs × 2^n. As a queue pair's ACK
// timeout, and only there, 0 means that the timer is off.
type Timeout uint8

const maxTimeout Timeout = 31

// Duration returns the nominal time. Exponents above 31 count as 31.
func (t Timeout) Duration() time.Duration { return 4096 * time.Nanosecond << min(t, maxTimeout) }

// String returns the duration.
func (t Timeout) String() string { return t.Duration().String() }

// RNRTimer is the five-bit code for the least time that a sender must wait
// after an RNR NAK. Code 0 is the longest.
type RNRTimer uint8

var rnrMicroseconds = [32]uint32{
	655360, 10, 20, 30, 40, 60, 80, 120,
	160, 240, 320, 480, 640, 960, 1280, 1920,
	2560, 3840, 5120, 7680, 10240, 15360, 20480, 30720,
	40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520,
}

// Duration returns the wait.
func (t RNRTimer) Duration() time.Duration {
	return time.Duration(rnrMicroseconds[t&0x1F]) * time.Microsecond
}

// String returns the duration.
func (t RNRTimer) String() string { return t.Duration().String() }

// Rate is the code for a path's static rate. A higher code is not always faster.
type Rate uint8

// RatePort sets no limit below the port's own speed.
const RatePort Rate = 0

var rateGbps = [...]float64{
	2: 2.5, 3: 10, 4: 30, 5: 5, 6: 20, 7: 40, 8: 60, 9: 80, 10: 120, 11: 14, 12: 56,
	13: 112, 14: 168, 15: 25, 16: 100, 17: 200, 18: 300, 19: 28, 20: 50, 21: 400, 22: 600, 23: 800,
}

// Gbps returns the rate in Gb/s, or 0 for RatePort and unknown codes.
func (r Rate) Gbps() float64 {
	if int(r) >= len(rateGbps) {
		return 0
	}
	return rateGbps[r]
}

// String returns the rate in words.
func (r Rate) String() string {
	switch {
	case r == RatePort:
		return "port speed"
	case r.Gbps() == 0:
		return fmt.Sprintf("unknown rate code %d", uint8(r))
	}
	return fmt.Sprintf("%g Gb/s", r.Gbps())
}
