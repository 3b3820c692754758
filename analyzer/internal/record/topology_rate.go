package record

import (
	"math/bits"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// widthsByLanes are the bits of a LinkWidth, from 1x up to 12x.
var widthsByLanes = [...]mad.LinkWidth{1 << 0, 1 << 4, 1 << 1, 1 << 2, 1 << 3}

// WidthRank orders widths by their lanes. Of a set it ranks the widest, and of none it is 0.
func (r LinkRate) WidthRank() (rank int) {
	for i, w := range widthsByLanes {
		if r.Width&w != 0 {
			rank = i + 1
		}
	}
	return rank
}

// SpeedRank is the same for speeds, from SDR up.
func (r LinkRate) SpeedRank() int {
	const plainSpeeds = 3
	if r.Extended != 0 {
		return plainSpeeds + bits.Len8(uint8(r.Extended))
	}
	return bits.Len8(uint8(r.Speed))
}

// Common returns what is in both sets.
func (r LinkRate) Common(other LinkRate) LinkRate {
	return LinkRate{r.Width & other.Width, r.Speed & other.Speed, r.Extended & other.Extended}
}

// Allowed returns the widths and speeds that the port both supports and enables.
func (s PortStatus) Allowed() LinkRate {
	const extendedOff = 30
	if s.Enabled.Extended == extendedOff {
		s.Enabled.Extended = 0
	}
	return s.Enabled.Common(s.Supported)
}

// Best returns the widest width and the fastest speed of a set.
func (r LinkRate) Best() (best LinkRate) {
	if rank := r.WidthRank(); rank > 0 {
		best.Width = widthsByLanes[rank-1]
	}
	best.Speed, best.Extended = 1<<bits.Len8(uint8(r.Speed))>>1, 1<<bits.Len8(uint8(r.Extended))>>1
	return best
}

// Names returns the width and the speed, as in "4x" and "EDR". What is unknown is "".
func (r LinkRate) Names(fdr10 bool) (width, speed string) {
	if r.Width != 0 {
		width = r.Width.String()
	}
	switch {
	case r.Extended != 0:
		speed = r.Extended.String()
	case fdr10:
		speed = "FDR10"
	case r.Speed != 0:
		speed = r.Speed.String()
	}
	return width, speed
}

// String returns the width and the speed, as in "4x EDR".
func (r LinkRate) String() string {
	width, speed := r.Names(false)
	return strings.TrimSpace(width + " " + speed)
}

// LastUp returns the latest reading in which the port was not down, which is zero if there is none.
func (p *Port) LastUp() (latest Reading[PortStatus]) {
	for _, r := range p.History {
		if r.Value.State > mad.PortDown {
			latest = r
		}
	}
	return latest
}
