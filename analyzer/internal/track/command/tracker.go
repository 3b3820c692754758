// Package command matches storage commands to their replies, on RC and iWARP alike.
//
// The transport gives each side of a connection a [Side], once [Tracker.Recognize] has found a
// protocol in one of its first SENDs. Other traffic costs those few tries, and no memory.
package command

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp/storage"
)

// The limits, which docs/storage.md lists for users.
const (
	// MaxTries is how many of a side's SENDs are searched for a protocol.
	MaxTries = 32
	// maxOpen bounds a side's open commands. Beyond it the newest go unwatched, since a hang shows in the oldest.
	maxOpen = 1024
	// maxKinds bounds a side's operations.
	maxKinds = 64
	// maxCapsules bounds the pairs of hosts whose capsule size is kept.
	maxCapsules = 1 << 12
	// maxFollowed bounds the sides that are followed, and maxHistograms their operations that have percentiles.
	maxFollowed   = 1 << 16
	maxHistograms = 1 << 13
	// Each side has freeOpen open commands of its own. Beyond those, all share sharedOpen.
	freeOpen, sharedOpen = 8, 1 << 18
)

// Tracker holds what the sides of one vantage point share. The zero value is ready to use.
type Tracker struct {
	// Forced, unless nil, is taken for the protocol wherever a command can be read as one of it.
	Forced ulp.Protocol
	// Naming has each packet that plays a part in a command described, for TakeName.
	Naming bool
	name   string

	silences silences
	// capsules are the sizes that NVMe targets have declared, each to one host.
	capsules map[record.HostPair]declaration

	followed, histograms, slots int
	unfollowed, unwatched       uint64
}

// Recognize returns a side for a sender whose SEND may be a storage protocol's, or nil.
// The service is what the handshake points to.
func (t *Tracker) Recognize(service ulp.Service, h ulp.Head) *Side {
	if t.Forced != nil {
		if m, ok := t.Forced.Parse(h); ok && (m.Kind == ulp.Command || m.Proof > ulp.Fits) {
			return t.follow(t.Forced, true)
		}
	}
	if service != ulp.Unknown {
		p := storage.Of(service)
		if p == nil {
			return nil
		}
		if _, ok := p.Parse(h); ok {
			return t.follow(p, true)
		}
	}
	if p, _ := storage.Guess(h); p != nil {
		return t.follow(p, false)
	}
	return nil
}

// Partner returns a side for the peer of one that is followed, or nil.
func (t *Tracker) Partner(s *Side) *Side { return t.follow(s.protocol, s.settled) }

func (t *Tracker) follow(p ulp.Protocol, settled bool) *Side {
	if t.followed == maxFollowed {
		t.unfollowed++
		return nil
	}
	t.followed++
	return &Side{tracker: t, protocol: p, traits: p.Traits(), settled: settled}
}

// TakeName returns the description of the latest packet that had one, once.
func (t *Tracker) TakeName() (name string) {
	name, t.name = t.name, ""
	return name
}

// describe keeps the first description of a packet, which on iWARP may hold several messages.
func (t *Tracker) describe(name string) {
	if t.name == "" {
		t.name = name
	}
}

// Evictions counts what was given up.
func (t *Tracker) Evictions() []record.Eviction {
	return []record.Eviction{
		{Table: "senders of storage commands", Limit: maxFollowed, Count: t.unfollowed},
		{Table: "open commands of a connection", Limit: maxOpen, Count: t.unwatched},
	}
}
