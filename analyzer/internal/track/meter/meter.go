// Package meter measures busy flows for the rc and iwarp trackers: when their data left, what they
// waited for in between, and how soon they were answered. docs/stats.md gives the method.
package meter

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

const (
	// A silence is idle only if it is also this many times the flow's latest round trip and its gap between packets,
	// so that a slow link is not mistaken for a resting one.
	idleFactor = 4
	// Packets that the capture missed fill a silence, unless it is this many times what they take at the flow's pace.
	unseenFactor = 16
	// A packet was held back if its gap is this many times the gap before it.
	heldFactor = 4
)

// Meter measures what one side of a connection sends. A nil Meter is that of a flow which is not measured.
type Meter struct {
	budget *Budget
	// sent is the time of the latest new data, and event that of the latest anything.
	sent, event int64
	// answered is the time of the latest response since the latest data, or 0.
	answered int64
	// gap is the time between the latest two packets of a burst, and roundTrip the latest.
	gap, roundTrip time.Duration
	// active and packets are totals, with the unseen packets, and give the flow's pace.
	active  time.Duration
	packets uint64
	// message is the size of the message under way, if all of it has been seen.
	message uint64
	whole   bool
	// drained is set while all is answered, asked while a READ's data has yet to begin, and stalled after a retransmission.
	drained, asked, stalled bool
	// woke is set if the latest data ended an idle spell.
	woke bool

	usage record.Usage
}

// Packet is a packet of data that is seen for the first time.
type Packet struct {
	Time  int64
	Bytes uint32
	// Unseen is how many packets before it the capture lacks.
	Unseen uint32
	// Starts is set unless it continues a message.
	Starts, Marked bool
}

// Usage returns a copy of the measurements, or nil.
func (m *Meter) Usage() *record.Usage {
	if m == nil {
		return nil
	}
	return m.usage.Clone()
}

// Sent takes in a packet of data.
func (m *Meter) Sent(p Packet) {
	silence := m.since(p.Time)
	active := silence
	if silence > record.IdleSpell {
		active = m.activePart(silence, p)
	}
	m.woke = active < silence
	b := m.extend(p.Time, active)
	b.Bytes, b.Unseen, b.Packets = b.Bytes+uint64(p.Bytes), b.Unseen+uint64(p.Unseen), b.Packets+1
	if p.Marked {
		b.Marked++
	}
	if m.packets > 0 && !m.stalled {
		m.explainGap(b, p, active, silence)
	}
	m.whole = m.whole && p.Unseen == 0
	m.sent, m.answered, m.packets = p.Time, 0, m.packets+1+uint64(p.Unseen)
	m.drained, m.asked, m.stalled = false, false, false
}

// activePart returns how much of a long silence before a packet was no idle spell.
func (m *Meter) activePart(silence time.Duration, p Packet) time.Duration {
	patience := idleFactor * max(m.roundTrip, m.gap)
	if p.Unseen > 0 {
		missed := float64(m.active) / float64(max(m.packets, 1)) * float64(p.Unseen)
		// Silence after silence, with packets missing in them, is the flow's real pace.
		if !m.woke && m.packets > 1 && float64(silence-patience) > unseenFactor*missed {
			return time.Duration(missed)
		}
		return silence
	}
	if !p.Starts || m.asked || silence <= patience {
		return silence
	}
	return 0
}

// explainGap says what the flow did between the packet before and this one. What it leaves out is the application's time.
func (m *Meter) explainGap(b *record.Bucket, p Packet, active, silence time.Duration) {
	gap := time.Duration(max(0, p.Time-m.sent))
	waited := time.Duration(0)
	if m.answered != 0 {
		waited = max(0, gap-silence)
	}
	held := gap > heldFactor*m.gap
	switch {
	case p.Unseen > 0:
		b.Sending += active + waited
		return
	case m.asked && m.drained:
		b.Waiting += active
		m.usage.Alone++
	case m.asked && held:
		b.Waiting += active
	case m.drained && p.Starts && (gap > 2*m.gap || waited >= silence): // or else it only keeps its pace
		b.Waiting += waited
		m.usage.Alone++
	case held && waited >= silence: // it left as soon as a response made room
		b.Waiting, b.Sending = b.Waiting+waited, b.Sending+active
	case held && p.Starts:
		b.Sending += min(m.gap, gap)
	default:
		b.Sending += active + waited
	}
	if p.Starts {
		m.usage.Starts++
	}
	if !p.Starts || !m.drained && active == silence {
		m.gap = gap
	}
}

// Segment adds a packet's payload to the size of its message, for messages that do not declare one.
func (m *Meter) Segment(bytes uint32, starts, ends bool) {
	if starts {
		m.message, m.whole = 0, true
	}
	if m.message += uint64(bytes); ends && m.whole {
		m.Message(m.message)
	}
	m.whole = m.whole && !ends
}

// Message takes in the size of a message.
func (m *Meter) Message(size uint64) { m.usage.Sizes.Add(size) }

// Asked says that the next packet begins the response to a READ that the peer sent at that time.
func (m *Meter) Asked(at int64) {
	m.asked, m.drained = true, at >= m.sent
	if at <= m.event {
		return
	}
	if silence := m.since(at); silence <= record.IdleSpell {
		m.extend(at, silence)
	} else {
		m.extend(at, 0)
	}
}

// Requested counts a request that carries no data.
func (m *Meter) Requested(now int64, marked bool) {
	b := m.aside(now)
	if b.Packets++; marked {
		b.Marked++
	}
}

// Resent counts a retransmission. The wait for it is active, and the stall's record says whose it was.
func (m *Meter) Resent(now int64) {
	b := m.extend(now, m.since(now))
	b.Packets, b.Resent, m.stalled = b.Packets+1, b.Resent+1, true
}

// Notified counts a CNP.
func (m *Meter) Notified(now int64) { m.aside(now).CNPs++ }

// Answered notes a response to data that was seen, and whether it leaves nothing unanswered.
func (m *Meter) Answered(now int64, drained bool) {
	m.extend(now, m.since(now))
	m.answered, m.drained = now, drained
}

// RoundTrip takes in the time from a request to its response.
func (m *Meter) RoundTrip(request record.Moment, now int64) {
	if trip := (record.RoundTrip{Frame: request.Frame, Time: time.Duration(now - request.Time)}); trip.Time >= 0 {
		m.roundTrip = trip.Time
		m.usage.RoundTrips.Add(uint64(trip.Time))
		m.aside(now).AddRoundTrips(1, trip, trip)
	}
}

func (m *Meter) since(now int64) time.Duration {
	if m.event == 0 {
		return 0
	}
	return time.Duration(max(0, now-m.event))
}

func (m *Meter) extend(now int64, active time.Duration) *record.Bucket {
	m.event, m.active = now, m.active+active
	return m.usage.Timeline.Extend(now, active, &m.budget.buckets)
}

// aside returns the bucket for something that does not make the flow active. Amid a burst, it leaves the time for the burst to claim.
func (m *Meter) aside(now int64) *record.Bucket {
	t := &m.usage.Timeline
	if m.event != 0 && m.since(now) <= max(record.IdleSpell, idleFactor*m.roundTrip) {
		return t.Last()
	}
	return t.Extend(now, 0, &m.budget.buckets)
}
