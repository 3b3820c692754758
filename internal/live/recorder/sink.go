package recorder

import (
	"io"
	"slices"
)

// sink knows which frames have reached the output, and which are still in the writer's buffer.
type sink struct {
	out     io.Writer
	written int64
	// whole is a size at which the output ends between two blocks.
	whole int64
	// pending has the end of each frame that is not yet written in full.
	pending []int64
}

func (s *sink) Write(p []byte) (int, error) {
	n, err := s.out.Write(p)
	s.written += int64(n)
	if done, _ := slices.BinarySearch(s.pending, s.written+1); done > 0 {
		s.whole = s.pending[done-1]
		s.pending = slices.Delete(s.pending, 0, done)
	}
	return n, err
}

// expect notes that a frame ends at that offset.
func (s *sink) expect(end int64) {
	if end <= s.written {
		s.whole = end
	} else {
		s.pending = append(s.pending, end)
	}
}
