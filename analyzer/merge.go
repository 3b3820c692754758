package analyzer

import (
	"iter"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/check"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
)

// joined is what a [Connection] keeps of its records. There may be 250,000, so it is small.
type joined struct {
	view check.View
}

func (j *joined) subject() check.Subject { return check.SeenOnce(j.view) }

// views returns every record of the connection.
func (j *joined) views() []check.View { return []check.View{j.view} }

// join yields each connection once, with its ID, in the order that they began.
func join(vantages []*track.Snapshot) iter.Seq2[int, joined] {
	return func(yield func(int, joined) bool) {
		id := 0
		for _, v := range vantages {
			for _, c := range v.Connections {
				if id += 1 + v.Forgotten[c.First.Frame]; !yield(id, joined{check.View{Connection: c, At: v}}) {
					return
				}
			}
		}
	}
}
