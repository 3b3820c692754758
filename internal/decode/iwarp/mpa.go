package iwarp

import "strings"

const (
	requestKey = "MPA ID Req Frame"
	replyKey   = "MPA ID Rep Frame"

	mpaFlags    = 16
	mpaRevision = 17
	mpaLength   = 18
	mpaSize     = 20
	// maxPrivate is MPA's limit on private data. Whatever exceeds it is passed over.
	maxPrivate = 512
	// enhancedSize is what revision 2 takes from the private data for IRD and ORD.
	enhancedSize = 4
	depthMask    = 0x3FFF
)

// Handshake is an MPA request or reply. It is never changed or reused, so a handler may keep it.
type Handshake struct {
	Origin
	// End is the sequence number that follows it.
	End      uint32
	Reply    bool
	Rejected bool
	Revision uint8
	// Markers asks the peer to insert them. CRC is on if either side asks for it.
	Markers, CRC bool
	// Enhanced says that the next four fields were sent and captured.
	Enhanced bool
	// IRD is how many READs the sender accepts at once, and ORD how many it issues.
	IRD, ORD uint16
	// PeerToPeer lets the server send first, once the client has signalled that it is ready.
	PeerToPeer bool
	Ready      ReadySignals
	// Private is the upper protocol's data, and Cut says that the capture lacks some of it.
	Private []byte
	Cut     bool
}

// Name is "MPA request", "MPA reply" or "MPA reject".
func (h *Handshake) Name() string {
	switch {
	case !h.Reply:
		return "MPA request"
	case h.Rejected:
		return "MPA reject"
	}
	return "MPA reply"
}

// ReadySignals is a set of the empty messages with which a client may say that it is ready to receive.
type ReadySignals uint8

// The signals.
const (
	ReadySend ReadySignals = 1 << iota
	ReadyWrite
	ReadyRead
)

// String gives text such as "WRITE or READ", or "none".
func (r ReadySignals) String() string {
	var names []string
	for i, name := range []string{"SEND", "WRITE", "READ"} {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, " or ")
}

// StartsHandshake reports whether b begins with the key of an MPA request or reply, and which.
func StartsHandshake(b []byte) (ok, reply bool) {
	if len(b) < len(requestKey) {
		return false, false
	}
	key := b[:len(requestKey)]
	reply = string(key) == replyKey
	return reply || string(key) == requestKey, reply
}

// parseHandshake takes a frame's fixed part and what was captured of the rest, and keeps b.
func parseHandshake(b []byte, at Origin) *Handshake {
	flags, length := b[mpaFlags], int(be.Uint16(b[mpaLength:]))
	h := &Handshake{
		Origin:   at,
		End:      at.Seq + uint32(mpaSize+length),
		Revision: b[mpaRevision],
		Markers:  flags&0x80 != 0,
		CRC:      flags&0x40 != 0,
		Private:  b[mpaSize:],
		Cut:      len(b) < mpaSize+length,
	}
	_, h.Reply = StartsHandshake(b)
	h.Rejected = h.Reply && flags&0x20 != 0
	if h.Revision < 2 || flags&0x10 == 0 || length < enhancedSize {
		return h
	}
	if len(h.Private) >= enhancedSize {
		h.parseEnhanced(be.Uint16(h.Private), be.Uint16(h.Private[2:]))
	}
	h.Private = h.Private[min(enhancedSize, len(h.Private)):]
	return h
}

func (h *Handshake) parseEnhanced(ird, ord uint16) {
	h.Enhanced, h.IRD, h.ORD, h.PeerToPeer = true, ird&depthMask, ord&depthMask, ird&0x8000 != 0
	if ird&0x4000 != 0 {
		h.Ready |= ReadySend
	}
	if ord&0x8000 != 0 {
		h.Ready |= ReadyWrite
	}
	if ord&0x4000 != 0 {
		h.Ready |= ReadyRead
	}
}

// NegotiatesDepths is false if IRD and ORD are absent, or hold the value that
// leaves them to the upper protocol.
func (h *Handshake) NegotiatesDepths() bool {
	return h.Enhanced && h.IRD != depthMask && h.ORD != depthMask
}
