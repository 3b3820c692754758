package record

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Role is an end of a connection, and an index into its Sides.
type Role uint8

// The roles. Without a handshake, the client is the side that spoke first.
const (
	Client Role = iota
	Server
)

// Roles lists both, for ranging over.
var Roles = [2]Role{Client, Server}

// Peer returns the other end.
func (r Role) Peer() Role { return 1 - r }

func (r Role) String() string { return [...]string{"client", "server"}[r] }

// Pairing says what joins a connection's two directions.
type Pairing uint8

// The bases of a pairing, weakest first.
const (
	Unpaired Pairing = iota
	Guessed
	Inferred
	Declared // by the CM, or by TCP
)

// Connection is all that one vantage point saw of one attempt to join two QPs,
// or of one iWARP stream. It never changes once a snapshot has it.
type Connection struct {
	Sides       [2]Side
	First, Last Moment
	Handshake   *Handshake // nil without CM messages
	Stream      *Stream    // set on iWARP only
	Trail       []Event    // the latest packets, if Config.Trails asks for them
	Tunnel      uint32
	Transport   bth.Transport
	Pairing     Pairing
	Service     ulp.Service
}

// Side is one end of a connection, and what it sent after the handshake.
type Side struct {
	Addr packet.Addr
	// Requests is never nil.
	Requests *Requests
	// Usage is nil unless the side was measured, as the first and the busy ones are.
	Usage *Usage
	// Commands is nil unless a storage protocol was recognised.
	Commands *Commands
	Origin   Origin
	Packets  uint64
	Last     Moment
	// Final is the latest frame, which may be a CNP or a mirror's copy after Last.
	Final Ref
	Wire  Wire
	QP    ib.QPN // 0 if unknown
	Port  uint16
}

// Count is a number of messages and their bytes.
type Count struct{ Messages, Bytes uint64 }

// Requests is the record of one side's requests and of the responses to them.
type Requests struct {
	// Anomalies is never nil.
	Anomalies *Anomalies
	Packets   uint64 // retransmissions included
	Responses uint64
	Verbs     [Verbs]Count
	Latency   Spread
	First     Moment
	// Progress is the latest response that acknowledged something new.
	Progress Moment
	// OldestUnackedPSN is the first PSN that is not acknowledged, and NextPSN the first not sent.
	FirstPSN, OldestUnackedPSN, NextPSN ib.PSN
	// MTU is the payload of a full packet: 0 until one is seen.
	MTU uint16
	// Largest is the largest packet sent, and Delivered the largest acknowledged.
	Largest, Delivered uint16
	// ReadDepth is the most READs and atomics that were open at once and accepted.
	ReadDepth uint8
	Credits   Credits
	// FromStart is set if the responder's message count shows that no request came before the first one seen.
	FromStart bool
}

// Credits is what the responder's ACKs advertised.
type Credits struct {
	Least, Most uint16
	Given       bool // some ACK carried a count
	Withheld    bool // some ACK carried code 31, "no credit information"
}

// These are shared by every side that has nothing to record.
var (
	NoAnomalies = &Anomalies{}
	NoRequests  = &Requests{Anomalies: NoAnomalies}
)

// Messages returns how many messages were sent.
func (r *Requests) Messages() (n uint64) {
	for _, v := range r.Verbs {
		n += v.Messages
	}
	return n
}

// EverAcked reports whether any request was ever acknowledged.
func (r *Requests) EverAcked() bool { return r.Progress.Seen() }

// Ordinary reports whether there is nothing out of the ordinary to look at.
func (r *Requests) Ordinary() bool { return r.Anomalies == NoAnomalies }

// Fabric returns what carries the connection's packets, or 0 on iWARP.
func (c *Connection) Fabric() packet.Fabric {
	for i := range c.Sides {
		if f := c.Sides[i].Wire.Fabric; f != 0 {
			return f
		}
	}
	if c.Handshake != nil {
		return c.Handshake.Wire.Fabric
	}
	return 0
}

// Packets counts both directions, with the handshake.
func (c *Connection) Packets() uint64 {
	n := c.Sides[Client].Packets + c.Sides[Server].Packets
	if c.Handshake != nil {
		n += uint64(c.Handshake.Crossed)
		for _, count := range c.Handshake.counts {
			n += uint64(count)
		}
	}
	return n
}

// Duration is the time from the first packet to the last.
func (c *Connection) Duration() time.Duration { return c.Last.Since(c.First) }

// Closed returns the first DREQ, or on iWARP the first FIN or reset, if there was one.
func (c *Connection) Closed() Moment {
	if c.Stream != nil {
		return c.Stream.Close.Moment
	}
	if c.Handshake == nil {
		return Moment{}
	}
	return c.Handshake.First(DREQ)
}

// Pair returns the direction in which one side sends.
func (c *Connection) Pair(from Role) HostPair {
	return HostPair{Src: c.Sides[from].Addr, Dst: c.Sides[from.Peer()].Addr, Tunnel: c.Tunnel}
}

// Uneventful reports whether forgetting the connection could lose no finding that matters.
func (c *Connection) Uneventful() bool {
	if c.Stream != nil {
		if !c.Stream.uneventful() {
			return false
		}
	}
	for i := range c.Sides {
		if c.Sides[i].Requests.Anomalies.costly() || c.Sides[i].Commands.eventful() {
			return false
		}
	}
	return c.Handshake == nil || c.Handshake.Smooth()
}

// Cover widens the connection's time span to include m.
func (c *Connection) Cover(m Moment) {
	if !m.Seen() {
		return
	}
	if !c.First.Seen() || m.Before(c.First) {
		c.First = m
	}
	if !c.Last.Seen() || c.Last.Before(m) {
		c.Last = m
	}
}

// ByStart orders connections by their first packets.
func ByStart(a, b *Connection) int {
	switch {
	case a.First == b.First:
		return 0
	case a.First.Before(b.First):
		return -1
	}
	return 1
}
