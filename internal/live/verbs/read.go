//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"cmp"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
)

// repostBatch bounds how many buffers are held back from the adapter while they are copied.
const repostBatch = 256

// Read implements [source.Source].
func (s *sniffer) Read(b *source.Batch) error {
	if s.next == len(s.backlog) && s.failure == nil {
		b.Idle = s.await()
	}
	if time.Since(s.lastCheck) >= source.Wait {
		s.check()
	}
	if s.beforeGap == 0 && s.drops.due() {
		b.Drop(0, s.drops.take())
	}
	for s.next < len(s.backlog) && !b.Full() {
		s.copyOut(b)
		s.repost(b)
	}
	if errors.Is(s.failure, errOversize) {
		s.failure = s.restart(b)
	}
	b.Warnings, s.warnings = append(b.Warnings, s.warnings...), nil
	if s.next < len(s.backlog) {
		return nil
	}
	return s.failure
}

// restart replaces a QP that an oversize frame stopped. The new one takes jumbo
// frames, since a raised MTU would otherwise stop it again at once.
func (s *sniffer) restart(b *source.Batch) error {
	b.Drop(0, 1)
	b.Overruns++ // Nothing counts what passes meanwhile.
	tooSmall := s.ring.slotSize
	if err := s.dismantle(); err != nil {
		return s.explain("take down the sniffer", err)
	}
	if err := s.build(max(tooSmall, slotSize(jumboMTU, s.info.Link))); err != nil {
		return err
	}
	if s.ring.slotSize > tooSmall {
		s.warnings = append(s.warnings, fmt.Sprintf("a frame longer than %d bytes stopped the sniffer QP for a moment; it now has %s", tooSmall, s.describeRing()))
	}
	return nil
}

func (s *sniffer) fail(err error) { s.failure = cmp.Or(s.failure, err) }

// await sleeps until there are completions, and reports whether it timed out instead.
func (s *sniffer) await() (idle bool) {
	if s.poll() {
		return false
	}
	if !s.armed {
		if err := try(s.ops.reqNotifyCQ, s.queue.handle, 0); err != nil {
			s.fail(s.explain("arm the completion queue", err))
			return false
		}
		s.armed = true
		// What completed just before raises no event.
		if s.poll() {
			return false
		}
	}
	fds := []unix.PollFd{{Fd: s.channelFD(), Events: unix.POLLIN}, {Fd: s.ops.asyncFD, Events: unix.POLLIN}}
	ready, err := unix.Poll(fds, int(source.Wait.Milliseconds()))
	if err != nil && !errors.Is(err, unix.EINTR) {
		s.fail(s.explain("wait for packets", err))
	}
	if fds[1].Revents != 0 {
		s.check()
	}
	if fds[0].Revents != 0 {
		s.takeNotification()
	}
	if (fds[0].Revents|fds[1].Revents)&^unix.POLLIN != 0 {
		s.fail(s.errRemoved())
	}
	return !s.poll() && ready == 0
}

func (s *sniffer) takeNotification() {
	var cq, cqContext uintptr
	if try(s.getCQEvent, s.channel, uintptr(unsafe.Pointer(&cq)), uintptr(unsafe.Pointer(&cqContext))) == nil {
		// Destroying a CQ waits for ever for an event that was not acknowledged.
		call(s.ackCQEvents, cq, 1)
		s.armed = false
	}
}

// poll moves all completions to the backlog, and reports whether there were any.
func (s *sniffer) poll() bool {
	if s.next >= len(s.backlog)-s.next {
		s.backlog, s.next = s.backlog[:copy(s.backlog, s.backlog[s.next:])], 0
	}
	before := len(s.backlog)
	var err error
	if s.backlog, err = s.queue.drain(s.context, s.backlog); err != nil {
		s.fail(s.explain("poll the completion queue", err))
	}
	s.ring.posted -= len(s.backlog) - before
	if s.clock != nil && s.clock.jumps > 0 && !s.jumpTold {
		s.jumpTold = true
		s.warnings = append(s.warnings, "the adapter's clock or the system's jumped, and packet times follow the system's; "+
			"if gaps look wrong, use --clock system")
	}
	return len(s.backlog) > before
}

func (s *sniffer) copyOut(b *source.Batch) {
	for ; s.next < len(s.backlog) && s.ring.released < repostBatch && !b.Full(); s.next++ {
		c := &s.backlog[s.next]
		data, ok := s.ring.frame(c)
		switch {
		case c.status != statusSuccess:
			// This says more than the event that comes with it. The rest are flushes.
			s.failure, s.next = s.explainStatus(c.status), len(s.backlog)
			return
		case !ok:
			s.failure, s.next = fmt.Errorf("%s: the adapter reported a frame outside its buffers", s.info.Name), len(s.backlog)
			return
		}
		b.Add(time.Unix(0, c.time).UTC(), s.info.Link, data, len(data))
		s.ring.release(c.id)
		if s.beforeGap > 0 {
			if s.beforeGap--; s.beforeGap == 0 {
				b.Drop(0, s.drops.take())
			}
		}
	}
}

// repost gives the copied buffers back. The adapter raises no event when it has
// none, so this polls first: only an empty CQ shows how many it has left.
func (s *sniffer) repost(b *source.Batch) {
	if s.failure != nil {
		s.ring.released = 0
		return
	}
	s.poll()
	if s.ring.exhausted() && s.backlogSound() {
		if !s.overrun {
			b.Overruns++
		}
		s.overrun, s.beforeGap = true, cmp.Or(s.beforeGap, len(s.backlog)-s.next)
		s.drops.starve()
	}
	if err := s.ring.post(s.context, s.qp); err != nil {
		s.fail(s.explain("post receive buffers", err))
	}
	s.overrun = s.overrun && s.ring.posted < len(s.ring.requests)/2
}

// backlogSound tells a ring that traffic emptied from one that an error flushed.
func (s *sniffer) backlogSound() bool {
	return len(s.backlog) == 0 || s.backlog[len(s.backlog)-1].status == statusSuccess
}

// check does what must happen now and then, however busy or quiet the port is.
func (s *sniffer) check() {
	s.lastCheck = time.Now()
	var event asyncEvent
	for try(s.getAsyncEvent, s.handle, uintptr(unsafe.Pointer(&event))) == nil {
		s.notice(event)
		call(s.ackAsyncEvent, uintptr(unsafe.Pointer(&event)))
	}
	if s.failure != nil {
		s.poll() // What came before the failure is good, and may explain it.
	}
}

func (s *sniffer) notice(event asyncEvent) {
	ours := int(event.port) == s.opts.Port
	switch {
	case event.kind == eventDeviceFatal:
		s.fail(s.errRemoved())
	case event.kind == eventCQError, event.kind == eventQPFatal:
		s.fail(fmt.Errorf("%s: the adapter put the sniffer's queues in the error state; see the kernel log (dmesg), and start again", s.info.Name))
	case event.kind == eventPortError && ours:
		s.warnings = append(s.warnings, "the port went down")
	case event.kind == eventPortActive && ours:
		s.warnings = append(s.warnings, "the port came up")
	}
}

func (s *sniffer) errRemoved() error {
	return fmt.Errorf("%s was removed or reset; see the kernel log (dmesg), and start again once it is back", s.info.Name)
}
