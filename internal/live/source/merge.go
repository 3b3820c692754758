package source

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

const (
	// mergeHold is how long a frame waits for earlier ones from a member that has
	// none to show. A packet socket may keep a frame for 20 ms.
	mergeHold = 30 * time.Millisecond
	// A member holds up to 16 MiB of frames, allocated as needed. Beyond that they wait in its ring.
	memberBatches    = 64
	memberDeliveries = 4096
)

// merger interleaves the frames of several sources by their times.
type merger struct {
	info    Info
	members []*member
	// arrived is signalled after each delivery.
	arrived chan struct{}
	timer   *time.Timer

	stopping chan struct{}
	stop     func()
	closed   chan error
	failure  error
}

// member is a source with the goroutine that reads it.
type member struct {
	name       string
	deliveries chan delivery
	free       chan *Batch
	// pressed is set while it has no room to read into.
	pressed atomic.Bool
	// head is what is left of the oldest delivery. It is the merger's.
	head delivery
}

// delivery is frames that a member has read, and what followed them.
type delivery struct {
	frames            []capture.Frame
	readAt            time.Time
	dropped, overruns uint64
	warnings          []string
	// spent, if set, holds these frames and no later ones.
	spent *Batch
	err   error
}

// Merge makes one source of several whose times are the system's. A frame's
// Interface is the index of its source. The first failure ends them all, since a
// port that is no longer captured would look like one that has stalled.
func Merge(sources []Source, snapLength int) Source {
	if len(sources) == 1 {
		return sources[0]
	}
	m := &merger{arrived: make(chan struct{}, 1), timer: time.NewTimer(Wait), stopping: make(chan struct{}), closed: make(chan error, len(sources))}
	m.stop = sync.OnceFunc(func() { close(m.stopping) })
	var names, methods []string
	for _, src := range sources {
		info := src.Info()
		names, methods = append(names, info.Name), append(methods, info.Method)
		m.info.Members, m.info.Lag = append(m.info.Members, info), max(m.info.Lag, info.Lag+mergeHold)
		mem := &member{name: info.Name, deliveries: make(chan delivery, memberDeliveries), free: make(chan *Batch, memberBatches)}
		m.members = append(m.members, mem)
		go func() {
			m.pump(src, mem, snapLength)
			m.closed <- src.Close()
		}()
	}
	m.info.Name, m.info.Method = strings.Join(names, ", "), strings.Join(methods, "; ")
	return m
}

// pump lends out each frame as soon as it is read, and goes on filling the batch behind it.
func (m *merger) pump(src Source, mem *member, snapLength int) {
	b, allocated := &Batch{SnapLength: snapLength}, 1
	for !m.stopped() {
		from := len(b.Frames)
		err := src.Read(b)
		now := time.Now()
		for _, d := range b.Drops {
			m.deliver(mem, delivery{frames: b.Frames[from:d.After], readAt: now, dropped: d.Count})
			from = d.After
		}
		last := delivery{frames: b.Frames[from:], readAt: now, overruns: b.Overruns, warnings: b.Warnings, err: err}
		b.Drops, b.Overruns, b.Warnings = b.Drops[:0], 0, nil
		if b.Full() {
			last.spent = b
		}
		if m.deliver(mem, last); err != nil {
			return
		}
		switch {
		case last.spent == nil:
		case len(mem.free) == 0 && allocated < memberBatches:
			b, allocated = &Batch{SnapLength: snapLength}, allocated+1
		default:
			mem.pressed.Store(len(mem.free) == 0)
			m.signal()
			select {
			case b = <-mem.free:
			case <-m.stopping:
			}
			mem.pressed.Store(false)
		}
	}
}

func (m *merger) deliver(mem *member, d delivery) {
	select {
	case mem.deliveries <- d:
		m.signal()
	case <-m.stopping:
	}
}

func (m *merger) signal() {
	select {
	case m.arrived <- struct{}{}:
	default:
	}
}

func (m *merger) stopped() bool {
	select {
	case <-m.stopping:
		return true
	default:
		return false
	}
}

// Info implements [Source].
func (m *merger) Info() Info { return m.info }

// Read implements [Source].
func (m *merger) Read(b *Batch) error {
	frames, deadline := len(b.Frames), time.Now().Add(Wait)
	for {
		heldUntil := m.take(b)
		switch {
		case m.failure != nil && !b.Full():
			return m.failure
		case len(b.Frames) > frames:
			return nil
		case !time.Now().Before(deadline):
			b.Idle = heldUntil.IsZero()
			return nil
		}
		m.timer.Reset(min(time.Until(deadline), time.Until(cmp.Or(heldUntil, deadline))))
		select {
		case <-m.arrived:
		case <-m.timer.C:
		}
	}
}

// take adds the frames that no earlier one can follow. If it holds back another, it says until when.
func (m *merger) take(b *Batch) (heldUntil time.Time) {
	now := time.Now()
	for !b.Full() {
		first, rival, sure := m.earliest(b)
		if first < 0 {
			break
		}
		head := &m.members[first].head
		if due := head.readAt.Add(mergeHold); !sure && now.Before(due) {
			return due
		}
		for ; len(head.frames) > 0 && !b.Full() && (rival == nil || !head.frames[0].Time.After(rival.Time)); head.frames = head.frames[1:] {
			f := &head.frames[0]
			b.Add(f.Time, f.Link, f.Data, f.Length).Interface = first
		}
	}
	return time.Time{}
}

// earliest finds the member with the earliest frame, or -1, and the earliest frame of
// the others. It is sure if every member has a frame, or if waiting is no longer possible.
func (m *merger) earliest(b *Batch) (first int, rival *capture.Frame, sure bool) {
	var best *capture.Frame
	first, sure = -1, true
	pressed := false
	for i, mem := range m.members {
		if !m.advance(i, b) {
			sure = false
			continue
		}
		pressed = pressed || mem.pressed.Load()
		if f := &mem.head.frames[0]; best == nil || f.Time.Before(best.Time) {
			first, best, rival = i, f, best
		} else if rival == nil || f.Time.Before(rival.Time) {
			rival = f
		}
	}
	return first, rival, sure || pressed || m.failure != nil
}

// advance passes on what came before a member's next frame, and reports whether it has one.
func (m *merger) advance(index int, b *Batch) bool {
	mem := m.members[index]
	for d := &mem.head; len(d.frames) == 0; {
		b.Drop(index, d.dropped)
		b.Overruns += d.overruns
		for _, warning := range d.warnings {
			b.Warnings = append(b.Warnings, mem.name+": "+warning)
		}
		if d.spent != nil {
			d.spent.Reset()
			mem.free <- d.spent
		}
		if d.err != nil {
			m.failure = cmp.Or(m.failure, d.err)
			m.stop()
		}
		select {
		case *d = <-mem.deliveries:
		default:
			*d = delivery{}
			return false
		}
	}
	return true
}

// Close implements [Source].
func (m *merger) Close() (err error) {
	m.stop()
	for range m.members {
		err = errors.Join(err, <-m.closed)
	}
	return err
}
