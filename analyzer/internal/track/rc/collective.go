package rc

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track/collective"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// standing is where a flow stood before a packet.
type standing struct {
	origin record.Origin
	last   int64
	// next is the PSN that was due, if known is set.
	next  ib.PSN
	known bool
}

func (f *flow) standing(response bool) standing {
	if response {
		return standing{f.origin, f.last.Time, f.expectedPSN, f.responses > 0}
	}
	return standing{f.origin, f.last.Time, f.requests.NextPSN, f.requesting()}
}

// followHosts passes on a request or a READ's response that is further on than any before it.
func (t *Tracker) followHosts(f *flow, s *record.Sample, before standing) {
	if op := s.Operation(); op.IsResponse() && !isReadData(op) || s.Marks&record.MarkDuplicate != 0 || f.maybeNewQP != nil || t.Replay {
		return
	}
	p := collective.Packet{Sample: s, QP: f.key.qp, Previous: before.last}
	if before.known && before.origin == f.origin {
		if p.Missed = s.PSN.Sub(before.next); p.Missed < 0 {
			return
		}
	}
	pair := f.hostPair
	t.hosts.Add(&pair.key, &pair.busy, &pair.back.busy, p)
}
