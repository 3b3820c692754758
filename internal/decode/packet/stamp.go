package packet

import "time"

// stampReach is how far a mirror's stamp may move a frame's time: enough for
// the queues on the way to a collector, and well under a working ACK timeout.
const stampReach = int64(time.Millisecond)

// stamp takes a mirror's time of day in place of the file's, as far as the two agree.
// The next frame may have no stamp, or another switch's, so all must stay on the file's clock.
//
// Only the nanoseconds count, since the seconds may be TAI, cut short or absent.
// Past stampReach the correction fades to nothing: with a hard limit, frames
// of a clock that is just that far off would jump to and fro.
func (p *Packet) stamp(nanoseconds uint32) {
	const second = int64(time.Second)
	if p.Has(Stamped) || nanoseconds == 0 || int64(nanoseconds) >= second { // a clock that is not running gives 0
		return
	}
	ahead := (int64(nanoseconds)-p.Time%second+second+second/2)%second - second/2
	if reach := 2*stampReach - max(ahead, -ahead); reach > 0 {
		p.Time += min(max(ahead, -reach), reach)
		p.Flags |= Stamped
	}
}
