package record

import "slices"

// HoleKind is why packets are not in the capture.
type HoleKind uint8

// The kinds of hole.
const (
	Unseen    HoleKind = iota // the sequence went on, or was acknowledged, without them
	Dropped                   // the sniffer says that it lost some
	Truncated                 // they were cut too short to follow
	Evicted                   // a table was full, so the connection was followed no further
	Unmatched                 // the budget for matching responses to requests was spent
)

// Hole is a span of time in which a capture missed packets.
type Hole struct {
	Kind     HoleKind
	From, To int64
	// Counted is how many, where that is known, and the frame that showed the first.
	Counted
	// Sequence is the first PSN or TCP position that is missing.
	Sequence uint32
}

// Holes are in order of time.
type Holes []Hole

// maxHoles bounds a list. Merging loses only the knowledge that the time in between was whole.
const maxHoles = 8

// Add appends a hole. When there are too many, the two that are closest merge.
func (hs *Holes) Add(h Hole) {
	list := append(*hs, h)
	if len(list) > maxHoles {
		closest := 0
		for i := range len(list) - 1 {
			if list[i+1].From-list[i].To < list[closest+1].From-list[closest].To {
				closest = i
			}
		}
		kept, next := &list[closest], &list[closest+1]
		kept.From, kept.To, kept.Count = min(kept.From, next.From), max(kept.To, next.To), kept.Count+next.Count
		list = slices.Delete(list, closest+1, closest+2)
	}
	*hs = list
}

// Unseen counts the packets that the hosts' own sequence numbers show to be missing.
func (hs Holes) Unseen() (n Counted) {
	for _, h := range hs {
		if h.Kind == Unseen {
			n.Merge(h.Counted)
		}
	}
	return n
}

// Coverage is what one vantage point could see of the requests that one side of a connection sent.
type Coverage struct {
	// From and To are the time in which it was capturing.
	From, To int64
	// SawStart is set if it was there before the first request, and Visible if it shows that direction at all.
	SawStart, Visible bool
	Holes             Holes
}

// Coverage returns what s could see of one side of one of its connections.
func (s *Snapshot) Coverage(c *Connection, sender Role) Coverage {
	side, h := &c.Sides[sender], c.Handshake
	start, _ := s.Span()
	return Coverage{
		From: start.Time, To: s.Now,
		SawStart: side.Requests.FromStart || h != nil && (h.Saw(REQ) || h.Saw(REP) || h.Saw(RTU)) ||
			c.Stream != nil && (c.Stream.SYN.Count > 0 || c.Stream.Request != nil),
		Visible: side.Packets > 0 || s.Pairs[c.Pair(sender)].Seen(),
		Holes:   slices.Concat(side.Requests.Anomalies.Holes, s.Holes),
	}
}
