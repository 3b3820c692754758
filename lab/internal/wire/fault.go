package wire

import (
	"encoding/binary"
	"time"
)

// Fault decides what becomes of a frame, and may edit its bytes.
type Fault func(*Frame) Fate

// Fate is what becomes of a frame. The zero Fate delivers it at once.
type Fate struct {
	Dropped bool
	Delay   time.Duration
	// TurnedBack sends it to the guest that it came from, once it has passed both taps.
	TurnedBack bool
}

// Drop loses the frames that m matches.
func Drop(m Match) Fault {
	return func(f *Frame) Fate { return Fate{Dropped: m(f)} }
}

// Cut loses everything, both ways, once count frames that m matches have passed.
func Cut(m Match, count int) Fault { return Drop(Since(After(m, count))) }

// Delay holds back the frames that m matches; others overtake them.
func Delay(m Match, delay time.Duration) Fault {
	return func(f *Frame) Fate {
		if m(f) {
			return Fate{Delay: delay}
		}
		return Fate{}
	}
}

// Hairpin turns back the frames between two hosts in one guest, as a switch would.
// The MAC addresses in the client end in odd numbers, and those in the server in even ones.
func Hairpin(f *Frame) Fate {
	const groupBit, destinationEnd = 1, 5
	if len(f.Data) <= destinationEnd || f.Data[0]&groupBit != 0 {
		return Fate{}
	}
	return Fate{TurnedBack: (f.Data[destinationEnd]%2 == 1) == FromClient(f)}
}

// Corrupt flips a payload bit in the RoCE packets that m matches.
func Corrupt(m Match) Fault {
	return func(f *Frame) Fate {
		if m(f) && f.roce != nil && len(f.roce.Payload) > 0 {
			f.roce.Payload[0] ^= 1
		}
		return Fate{}
	}
}

// MarkCongestion sets ECN CE in the IPv4 packets that m matches, as a congested switch would.
func MarkCongestion(m Match) Fault {
	const tosAt, checksumAt, congestionExperienced = 1, 10, 0b11
	return func(f *Frame) Fate {
		if m(f) && f.ipv4 != nil {
			header := f.ipv4.Contents
			header[tosAt] |= congestionExperienced
			binary.BigEndian.PutUint16(header[checksumAt:], 0)
			binary.BigEndian.PutUint16(header[checksumAt:], internetChecksum(header))
		}
		return Fate{}
	}
}

func internetChecksum(header []byte) uint16 {
	var sum uint32
	for i := 0; i < len(header); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(header[i:]))
		sum = sum&0xFFFF + sum>>16
	}
	return ^uint16(sum)
}
