package record

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// Host is an address within its overlay network.
type Host struct {
	Addr   packet.Addr
	Tunnel uint32
}

// From is the host that sends.
func (k HostPair) From() Host { return Host{k.Src, k.Tunnel} }

// To is the host that receives.
func (k HostPair) To() Host { return Host{k.Dst, k.Tunnel} }

// Collective is how the busy hosts of one vantage point moved data, over all their QPs.
// Data is the payload of large messages. Small requests are signals: they grant buffers, or ask for them.
type Collective struct {
	Transfers []Transfer
	// Lulls holds each host's latest of every length, in no order.
	Lulls map[Host][]Lull
}

// Transfer is the data that one host sent to another.
type Transfer struct {
	Pair HostPair
	// Bytes includes what the PSNs show that the capture Missed. Overlooked is the part of that which
	// may have gone while other QPs of the two hosts were being timed, so that those look too slow.
	Bytes, Missed, Overlooked uint64
	// Longest is the longest time between two of its packets.
	Longest     time.Duration
	First, Last Moment
	Pace        Pace
}

// Span is the time from the first packet to the last, without a break that takes most of it.
func (t *Transfer) Span() time.Duration {
	span := t.Last.Since(t.First)
	if t.Longest > span/2 {
		return span - t.Longest
	}
	return span
}

// Stretch is a run of packets within one message, so that the sender had data ready throughout.
type Stretch struct{ First, Last Sample }

// Duration is the time from the first packet to the last.
func (s *Stretch) Duration() time.Duration { return s.Last.Since(s.First.Moment) }

// Packets counts those after the first, captured or not.
func (s *Stretch) Packets() int { return s.Last.PSN.Sub(s.First.PSN) }

// Gap is the mean time from one packet to the next.
func (s *Stretch) Gap() time.Duration { return s.Duration() / time.Duration(s.Packets()) }

// FarApart is a gap between packets that no link explains: 1 Gb/s carries six of the largest in it.
const FarApart = 200 * time.Microsecond

// Pace sums up stretches.
type Pace struct {
	// Gaps holds the mean gap of each, also of those that are too short to count below.
	Gaps Spread

	Stretches int
	// Packets counts all but the first of each, and Captured those that the capture has.
	Packets, Captured uint64
	Time              time.Duration
	// Apart counts the packets that came FarApart from the one before, though that had asked for no ACK.
	Apart uint64
	// Sender is all that the sender sent meanwhile, to any host. Busier is that or, if it is more, all that
	// the receiver received. A flow that shares a port is thus not taken for a slow one.
	Sender, Busier Throughput
	// Typical is a stretch whose gap is near that of all.
	Typical Stretch
}

// Gap is the mean time from one packet to the next.
func (p *Pace) Gap() time.Duration { return p.Time / time.Duration(p.Packets) }

// Throughput is what a port moved during some stretches.
type Throughput struct {
	Bytes uint64
	// Latest holds the rates of the latest stretches in bytes a second, in no order.
	Latest [32]float32
}

// Lull is a time in which a host sent neither data nor a signal.
type Lull struct {
	// From is its last packet before, and Until the one that ended the lull.
	From  int64
	Until Moment
	// Sent is when it last sent data before Until. Received and Signalled are when data, and a signal, last reached it.
	// Each is 0 if that had not happened.
	Sent, Received, Signalled int64
	// Arrived is when the first message was whole that reached it after the longest time without data in the lull.
	// If none was, it is when that time ended.
	Arrived int64
	// Data is set if Until is data, and not a signal.
	Data bool
	// Doubtful is set if the capture missed a whole message from or to the host that may have come before Until.
	Doubtful bool
}
