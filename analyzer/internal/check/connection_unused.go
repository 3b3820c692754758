package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// idleAfterSetup is how long a new connection must stay quiet before that is worth a note.
const idleAfterSetup = time.Second

func connectionUnused(v View) *Finding {
	h := v.Handshake
	if h == nil || v.Sides[track.Client].Packets+v.Sides[track.Server].Packets > 0 || !h.Saw(track.REP) || !h.Saw(track.RTU) {
		return nil
	}
	rtu, closed := h.Copies(track.RTU).First, v.Closed()
	idle := v.quietSince(rtu)
	if closed.Seen() {
		idle = closed.Since(rtu)
	} else if idle < idleAfterSetup {
		return nil
	}
	f := v.unused(idle)
	f.citeFrame(rtu, "RTU", "established")
	f.citeFrame(closed, "DREQ", "closed by the %v", h.Closer)
	if h.Accept.Known && h.Accept.ResponderResources == 0 && h.Offer.InitiatorDepth > 0 {
		f.variant = "no READs"
		f.Headline += "; the server allows no READ or atomic"
		f.citeFrame(h.Copies(track.REP).First, "REP", "responder resources 0, where the client asked for %d", h.Offer.InitiatorDepth)
		f.note("a READ or atomic that the client posts never leaves its adapter, and never completes")
		return f.next("if the client uses READs or atomics, have the server accept with responder_resources of 1 or more")
	}
	return f.note(localErrorsAreUnseen)
}

// unused begins the note, on any transport. A connection that was idle only briefly has been closed.
func (v View) unused(idle time.Duration) *Finding {
	then := "no traffic for " + lasted(idle)
	if idle < idleAfterSetup {
		then = "closed at once, with no traffic"
	}
	f := newFinding(ConnectionUnused, Note, "connected to %v, then %s", v.Sides[track.Server].Addr, then)
	f.scene = v.sceneOf(track.Client)
	return f
}

// localErrorsAreUnseen is the closing note on any transport.
const localErrorsAreUnseen = "if traffic was expected, look for a local error: a failed post or completion never reaches the wire"
