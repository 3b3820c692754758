package analyzer

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// leastStep is more than the queues of one sniffer are out of step, and less than NTP or chrony ever step a clock.
	leastStep = int64(10 * time.Millisecond)
	// maxStepTimes is how many steps aligning allows for.
	maxStepTimes = 64
)

// steadyClock keeps the time of each of a capture's interfaces from going back. After a step it carries
// on from the packet before, so that every duration is right but for those that span the step.
type steadyClock struct {
	interfaces []interfaceClock
	// now is the latest time that was given out, and shift what the latest step made it add.
	now, shift int64
	steps      clockSteps
	// stepTimes are those of the first maxStepTimes steps, as corrected.
	stepTimes []int64
}

type interfaceClock struct {
	started     bool
	last, shift int64
	// lag is how far its latest packet was behind those of other interfaces.
	lag int64
	// step is the latest step back, and leap how far the latest packet was ahead of the one before.
	step, leap int64
}

// clockSteps counts the steps back, and describes the first.
type clockSteps struct {
	count int
	frame uint64
	size  time.Duration
}

func (s clockSteps) String() string {
	text := fmt.Sprintf("the clock steps back by %s at frame %d", words.Duration(s.size), s.frame)
	if s.count > 1 {
		text += ", and " + words.Count(s.count-1, "more time")
	}
	return text + "; later times are moved forward to match, so a wait across a step was longer than it seems"
}

// correctAll takes an offset off the times of the capture's next packets, and corrects them.
func (c *steadyClock) correctAll(packets []packet.Packet, offset time.Duration) {
	if offset == 0 && len(c.interfaces) == 1 && c.interfaces[0].started && c.interfaces[0].step == 0 && c.shift == 0 {
		// Time that only goes forward, on one interface, needs no more than a look.
		last, leap := c.now, c.interfaces[0].leap
		for ; len(packets) > 0 && packets[0].Interface == 0 && packets[0].Time >= last; packets = packets[1:] {
			last, leap = packets[0].Time, packets[0].Time-last
		}
		c.now, c.interfaces[0].last, c.interfaces[0].leap = last, last, leap
	}
	for i := range packets {
		packets[i].Time -= int64(offset)
		c.correct(&packets[i])
	}
}

// correct changes the time of the capture's next packet.
func (c *steadyClock) correct(p *packet.Packet) {
	for int(p.Interface) >= len(c.interfaces) {
		c.interfaces = append(c.interfaces, interfaceClock{})
	}
	i := &c.interfaces[p.Interface]
	if !i.started {
		i.started, i.last = true, p.Time
	}
	// Interfaces mostly share a clock, and a quiet one would not show that it was stepped.
	expected := c.now - i.lag
	if i.shift != c.shift && distance(p.Time+c.shift, expected) < distance(p.Time+i.shift, expected) {
		i.shift = c.shift
	}
	t := p.Time + i.shift
	leap := t - i.last
	switch {
	case leap <= -leastStep && undoes(-leap, i.leap):
		i.last, c.now = t, t // only the packet before had a wrong time
	case leap <= -leastStep:
		if c.steps.count++; c.steps.count == 1 {
			c.steps.frame, c.steps.size = p.Frame, time.Duration(-leap)
		}
		i.step = max(i.last, expected) - t
		i.shift += i.step
		if t, c.shift = t+i.step, i.shift; len(c.stepTimes) < maxStepTimes {
			c.stepTimes = append(c.stepTimes, t)
		}
	case leap >= leastStep && undoes(leap, i.step):
		i.shift -= i.step
		t, c.shift, i.step = t-i.step, i.shift, 0
	}
	i.last, i.leap = max(i.last, t), leap
	p.Time, c.now = i.last, max(c.now, i.last)
	i.lag = c.now - i.last
}

// advance takes a reading of the clock without a packet, and returns it corrected.
func (c *steadyClock) advance(now int64) int64 {
	c.now = max(c.now, now+c.shift)
	return c.now
}

// undoes reports whether a jump is as long as an earlier one the other way, too nearly for chance.
func undoes(jump, earlier int64) bool {
	const precision = 1000
	return distance(jump, earlier) <= jump/precision
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
