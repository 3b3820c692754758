package collective

import (
	"math/bits"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// Nobody knows beforehand whether a job's rounds take microseconds or seconds. So lulls are filed by
// length, each class four times as long as the one before, and the many short ones never push out a long one.
const (
	// shortestLull, in nanoseconds, is more than a host takes to react to a completion.
	shortestLull  = 1 << 15
	lullClasses   = 8
	lullsPerClass = 64
)

type host struct {
	// last is when it sent anything. sent, received, signalled and arrived are as in a Lull.
	last, sent, received, signalled, arrived int64
	// starved is the longest time without incoming data since last, and arriving is set until a message after it is whole.
	starved           int64
	arriving          bool
	bytesOut, bytesIn uint64
	// resumed is the end of the latest lull.
	resumed int64
	// doubted is the time after which all lulls so far are doubtful, if anyDoubted is set.
	doubted    int64
	anyDoubted bool
	// lulls are rings, and oldest holds the place that each overwrites next.
	lulls  [lullClasses][]record.Lull
	oldest [lullClasses]uint8
}

func (h *host) receive(now int64, bytes uint64, ends bool) {
	if gap := now - max(h.received, h.last); gap > h.starved {
		h.starved, h.arrived, h.arriving = gap, now, true
	}
	if h.arriving && ends {
		h.arrived, h.arriving = now, false
	}
	h.received, h.bytesIn = now, h.bytesIn+bytes
}

func (h *host) endLull(at record.Moment, data bool) {
	if h.last == 0 {
		return
	}
	lull := record.Lull{From: h.last, Until: at, Sent: h.sent, Received: h.received, Signalled: h.signalled, Arrived: h.arrived, Data: data}
	class := min((bits.Len64(uint64(at.Time-h.last)/shortestLull)-1)/2, lullClasses-1)
	if ring := h.lulls[class]; len(ring) < lullsPerClass {
		h.lulls[class] = append(ring, lull)
	} else {
		ring[h.oldest[class]] = lull
		h.oldest[class] = (h.oldest[class] + 1) % lullsPerClass
	}
	h.resumed, h.anyDoubted = at.Time, false
}

// doubtSince marks the lulls that ended after a time, since which the capture has missed a message.
func (h *host) doubtSince(since int64) {
	if h.resumed <= since || h.anyDoubted && h.doubted <= since {
		return
	}
	h.doubted, h.anyDoubted = since, true
	for class, ring := range h.lulls {
		for age := range ring {
			lull := &ring[(int(h.oldest[class])+len(ring)-1-age)%len(ring)]
			if lull.Until.Time <= since {
				break
			}
			lull.Doubtful = true
		}
	}
}
