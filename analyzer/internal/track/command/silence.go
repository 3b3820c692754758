package command

import (
	"slices"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
)

// silences are the long gaps between the messages of all sides. A step of the clock looks like one.
type silences struct {
	heard int64
	// gaps are those that no later one has outlasted, so the oldest is the longest.
	gaps []gap
}

type gap struct{ from, to int64 }

func (s *silences) hear(now int64) {
	const kept = 64
	if length := now - s.heard; s.heard != 0 && length >= int64(record.LongCommand) {
		s.gaps = slices.DeleteFunc(s.gaps, func(g gap) bool { return g.to-g.from <= length })
		if len(s.gaps) == kept {
			s.gaps = slices.Delete(s.gaps, 0, 1)
		}
		s.gaps = append(s.gaps, gap{s.heard, now})
	}
	s.heard = now
}

func (s *silences) longestSince(t int64) (longest time.Duration) {
	for i := len(s.gaps) - 1; i >= 0 && s.gaps[i].from >= t; i-- {
		longest = time.Duration(s.gaps[i].to - s.gaps[i].from)
	}
	return longest
}
