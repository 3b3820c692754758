package record

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Step is a CM message. A SIDR request and reply count as a REQ and a REP or REJ.
type Step uint8

// The steps, in the order in which they can occur.
const (
	REQ Step = iota
	MRA
	REP
	REJ
	RTU
	DREQ
	DREP
	steps
)

func (s Step) String() string {
	return [...]string{"REQ", "MRA", "REP", "REJ", "RTU", "DREQ", "DREP"}[s]
}

// Handshake is the record of a connection's CM messages.
type Handshake struct {
	Service cm.ServiceID
	Offer   Offer
	Accept  Accept
	// Wire is how the first message was addressed.
	Wire Wire
	// Reason is a REJ's, and Status a SIDR reply's.
	Reason cm.RejectReason
	Status cm.SIDRStatus
	// Rejecter sent the REJ, Closer the first DREQ, and Delayer the MRA.
	Rejecter, Closer, Delayer Role
	// Crossed counts the DREQs of the side that is not the Closer.
	Crossed uint8
	// Datagram marks a SIDR exchange, which makes no connection.
	Datagram bool
	// BadICRC is set if every copy of the REQ had a bad ICRC.
	BadICRC bool
	// Origin is that of the client's messages.
	Origin Origin

	counts [steps]uint16
	usual  [usualSteps]Moment // see First
	// What few handshakes have is kept apart, since there may be 100,000 of them.
	rare *rareFacts
}

// usualSteps are all but MRA and REJ.
const usualSteps = steps - 2

type rareFacts struct {
	mra, rej Moment
	last     [steps]Moment
	more     []Ref             // the frames that are not the first of their step, up to maxCMFrames
	private  [3]string         // by ulp.Stage
	aliases  [2][2]packet.Addr // by role: the GID and IP address behind a LID
}

// Offer is what a REQ declared.
type Offer struct {
	PSN                                ib.PSN // the first that the server sends
	VendorID                           uint32
	PKey                               ib.PKey
	MTU                                ib.MTU
	ACKTimeout, CMTimeout              ib.Timeout
	Retries, RNRRetries, CMRetries     uint8
	ResponderResources, InitiatorDepth uint8
	TrafficClass, HopLimit, SL         uint8
	FlowControl, SRQ                   bool
	Known                              bool // false if the REQ was missed or cut
}

// Accept is what a REP declared.
type Accept struct {
	PSN                                ib.PSN // the first that the client sends
	VendorID                           uint32
	ACKDelay                           ib.Timeout
	RNRRetries                         uint8
	ResponderResources, InitiatorDepth uint8
	FlowControl, SRQ                   bool
	Known                              bool
}

// Copies returns the sightings of a step.
func (h *Handshake) Copies(s Step) Copies {
	c := Copies{First: h.First(s), Last: h.First(s), Count: int(h.counts[s])}
	if c.Count > 1 {
		c.Last = h.rare.last[s]
	}
	return c
}

// First returns a step's first sighting, if there was one.
func (h *Handshake) First(s Step) Moment {
	if !h.Saw(s) {
		return Moment{}
	}
	return *h.placeOf(s)
}

func (h *Handshake) placeOf(s Step) *Moment {
	switch s {
	case MRA:
		return &h.facts().mra
	case REJ:
		return &h.facts().rej
	}
	return &h.usual[[steps]uint8{REP: 1, RTU: 2, DREQ: 3, DREP: 4}[s]]
}

// Saw reports whether the step was seen.
func (h *Handshake) Saw(s Step) bool { return h.counts[s] > 0 }

// Smooth reports whether no message was repeated, deferred or refused.
func (h *Handshake) Smooth() bool {
	return !h.Saw(MRA) && !h.Saw(REJ) && h.counts[REQ] <= 1 && h.counts[REP] <= 1 && h.counts[DREQ] <= 1
}

// Sender returns the side that sent a step.
func (h *Handshake) Sender(s Step) Role {
	return [steps]Role{REP: Server, MRA: h.Delayer, REJ: h.Rejecter, DREQ: h.Closer, DREP: h.Closer.Peer()}[s]
}

// Private returns a message's private data, without the RDMA-CM's header and trailing zeros.
func (h *Handshake) Private(stage ulp.Stage) []byte {
	if h.rare == nil {
		return nil
	}
	return []byte(h.rare.private[stage])
}

// Aliases returns the GID and the IP address that a REQ on InfiniBand gave for a side. Either may be zero.
func (h *Handshake) Aliases(r Role) [2]packet.Addr {
	if h.rare == nil {
		return [2]packet.Addr{}
	}
	return h.rare.aliases[r]
}

// RNRRetries returns how often a side may retry after an RNR NAK. Each side is told by the other.
func (h *Handshake) RNRRetries(sender Role) (n int, known bool) {
	switch {
	case h == nil:
		return 0, false
	case sender == Client:
		return int(h.Accept.RNRRetries), h.Accept.Known
	}
	return int(h.Offer.RNRRetries), h.Offer.Known
}

// Retries returns how often either side may resend after a timeout or a sequence NAK.
func (h *Handshake) Retries() (n int, known bool) {
	if h == nil {
		return 0, false
	}
	return int(h.Offer.Retries), h.Offer.Known
}

// ReadDepth returns how many READs and atomics a side may have open. The REP has the last word on both.
func (h *Handshake) ReadDepth(requester Role) (n int, known bool) {
	switch {
	case h == nil:
		return 0, false
	case requester == Client:
		return int(h.Accept.ResponderResources), h.Accept.Known
	}
	return int(h.Accept.InitiatorDepth), h.Accept.Known
}

// FirstPSN returns the PSN that a side was told to start with.
func (h *Handshake) FirstPSN(sender Role) (psn ib.PSN, known bool) {
	switch {
	case h == nil:
		return 0, false
	case sender == Client:
		return h.Accept.PSN, h.Accept.Known
	}
	return h.Offer.PSN, h.Offer.Known
}

// ACKTimeout returns the timeout that Linux derives for a side from the
// handshake. An application may set another, and nothing on the wire says so.
func (h *Handshake) ACKTimeout(sender Role) (code ib.Timeout, known bool) {
	switch {
	case h == nil || !h.Offer.Known:
		return 0, false
	case sender == Server:
		return h.Offer.ACKTimeout, true
	}
	// The client combines the server's ACK delay with the packet life time, which
	// is in no message. The REQ's timeout is the nearest thing to it.
	return max(h.Offer.ACKTimeout, h.Accept.ACKDelay), h.Accept.Known
}

func (h *Handshake) facts() *rareFacts {
	if h.rare == nil {
		h.rare = new(rareFacts)
	}
	return h.rare
}

// Add counts a sighting and reports whether it is the first.
func (h *Handshake) Add(s Step, at Moment) bool {
	if h.counts[s] == 0 {
		h.counts[s], *h.placeOf(s) = 1, at
		return true
	}
	h.counts[s] = max(h.counts[s], h.counts[s]+1) // saturates
	h.facts().last[s] = at
	h.AddFrame(at.Frame)
	return false
}

// maxCMFrames is well above the 15 retries that each message may have.
const maxCMFrames = 128

// AddFrame notes one more frame of the handshake.
func (h *Handshake) AddFrame(frame Ref) {
	if facts := h.facts(); len(facts.more) < maxCMFrames {
		facts.more = append(facts.more, frame)
	}
}

// Frames returns the frames of the CM messages, in no order.
func (h *Handshake) Frames() (frames []Ref) {
	for s := range steps {
		if h.Saw(s) {
			frames = append(frames, h.First(s).Frame)
		}
	}
	if h.rare != nil {
		frames = append(frames, h.rare.more...)
	}
	return frames
}

// SetAliases notes the GID and the IP address behind a side's LID.
func (h *Handshake) SetAliases(r Role, aliases [2]packet.Addr) { h.facts().aliases[r] = aliases }

// SetPrivate keeps a message's private data.
func (h *Handshake) SetPrivate(stage ulp.Stage, data []byte) {
	if data = ulp.Trim(data); len(data) > 0 {
		h.facts().private[stage] = string(data)
	}
}

// Clone returns a copy that later messages do not change.
func (h *Handshake) Clone() *Handshake {
	c := *h
	if h.rare != nil {
		c.rare = new(*h.rare)
	}
	return &c
}

// Began returns the handshake's first message.
func (h *Handshake) Began() Moment {
	for s := range steps {
		if h.Saw(s) {
			return h.First(s)
		}
	}
	return Moment{}
}

// Ended returns the handshake's latest message.
func (h *Handshake) Ended() (latest Moment) {
	for _, m := range &h.usual {
		latest = Later(latest, m)
	}
	if h.rare != nil {
		for _, m := range append(h.rare.last[:], h.rare.mra, h.rare.rej) {
			latest = Later(latest, m)
		}
	}
	return latest
}

// NearestTimeout returns the timeout code whose duration is closest to d, on a scale of doublings.
func NearestTimeout(d time.Duration) ib.Timeout {
	code := math.Round(math.Log2(float64(max(d, 1)) / float64(ib.Timeout(0).Duration())))
	return ib.Timeout(min(max(code, 1), 31))
}
