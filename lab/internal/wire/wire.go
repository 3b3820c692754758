// Package wire joins the lab's two guests. It is tapped at both ends and can misbehave in between:
//
//	client ==[client tap]== fault ==[server tap]== server
package wire

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
)

// Taps holds what each side sent and received.
type Taps [len(Sides)][]pcap.Packet

// Wire carries frames between two QEMU stream sockets, on which each frame follows its 32-bit length.
type Wire struct {
	ends [len(Sides)]io.ReadWriter

	mu      sync.Mutex
	fault   Fault
	taps    Taps
	delayed []delayedFrame // by due time
}

type delayedFrame struct {
	due   time.Time
	frame *Frame
}

// Join carries frames between the two ends until they are closed.
func Join(client, server io.ReadWriter) *Wire {
	w := &Wire{ends: [...]io.ReadWriter{client, server}}
	for _, side := range Sides {
		go w.listen(side)
	}
	return w
}

// Start empties the taps and applies a fault, which may be nil, from now on.
func (w *Wire) Start(fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault, w.taps = fault, Taps{}
}

// Stop repairs the wire and returns what the taps saw since Start.
func (w *Wire) Stop() Taps {
	w.mu.Lock()
	defer w.mu.Unlock()
	taps := w.taps
	w.fault, w.taps = nil, Taps{}
	return taps
}

// listen ends silently: a guest that has stopped is noticed on its shell.
func (w *Wire) listen(side Side) {
	end := bufio.NewReader(w.ends[side])
	for {
		var length uint32
		if binary.Read(end, binary.BigEndian, &length) != nil {
			return
		}
		data := make([]byte, length)
		if _, err := io.ReadFull(end, data); err != nil {
			return
		}
		w.carry(NewFrame(side, data))
	}
}

func (w *Wire) carry(f *Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tap(f.From, f)
	var fate Fate
	if w.fault != nil {
		fate = w.fault(f)
	}
	switch {
	case fate.Dropped:
	case fate.TurnedBack:
		w.tap(f.From.other(), f)
		w.write(f.From, f)
	case fate.Delay > 0:
		w.delayed = append(w.delayed, delayedFrame{time.Now().Add(fate.Delay), f})
		slices.SortStableFunc(w.delayed, func(a, b delayedFrame) int { return a.due.Compare(b.due) })
		time.AfterFunc(fate.Delay, w.deliverOldest)
	default:
		w.deliver(f)
	}
}

// deliverOldest keeps equally delayed frames in order, which their timers alone would not.
func (w *Wire) deliverOldest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deliver(w.delayed[0].frame)
	w.delayed = w.delayed[1:]
}

func (w *Wire) deliver(f *Frame) {
	to := f.From.other()
	w.tap(to, f)
	w.write(to, f)
}

func (w *Wire) write(to Side, f *Frame) {
	// A failed write is noticed as a failed read is.
	_, _ = w.ends[to].Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(f.Data))), f.Data...))
}

func (w *Wire) tap(side Side, f *Frame) {
	w.taps[side] = append(w.taps[side], pcap.Packet{Time: time.Now(), Data: slices.Clone(f.Data)})
}
