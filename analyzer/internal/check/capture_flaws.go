package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// Missed counts the packets of a connection that were on the wire and are not in the capture.
// Gaps under an open episode may be the network's, and UC has no answers to tell by.
func Missed(c *track.Connection) (missed track.Counted) {
	for i := range c.Sides {
		if t := c.Sides[i].Requests.Trouble; c.Transport != bth.UC && (t.Open == nil || !t.Open.Absent) && t.Refusal == nil {
			missed.Merge(t.Missed)
		}
	}
	return missed
}

func captureLoss(v *track.Snapshot) *Finding {
	var missed, unreliable track.Counted
	for _, c := range v.Connections {
		missed.Merge(Missed(c))
		if c.Transport == bth.UC {
			unreliable.Merge(c.Sides[track.Client].Requests.Trouble.Missed)
			unreliable.Merge(c.Sides[track.Server].Requests.Trouble.Missed)
		}
	}
	var f *Finding
	switch {
	case missed.Count > 0:
		f = newFinding(CaptureLoss, Note, "the sniffer missed at least %s; the network did not lose them", words.Count(missed.Count, "packet"))
		f.citeFrame(missed.First, "packet", "the first sign: a gap that drew no complaint and no resend")
		f.note("counts and rates are too low by that much")
		if unreliable.Count > 0 {
			f.note("%s more are missing from UC flows, where sniffer and network cannot be told apart", words.Number(unreliable.Count))
		}
	case unreliable.Count > 0:
		f = newFinding(CaptureLoss, Note, "%s missing from UC flows; with no ACKs, the capture cannot tell the sniffer's loss from the network's",
			words.Count(unreliable.Count, "packet")).likely()
		f.citeFrame(unreliable.First, "packet", "comes after the first gap")
	default:
		return nil
	}
	f.Occurrences = int(missed.Count + unreliable.Count)
	return f.next("for a complete capture, use a larger ring (`ibdump -b`, `tcpdump -B`) or a shorter snap length")
}

func total(v *track.Snapshot, of func(*track.Census) track.Counted) (sum track.Counted) {
	for i := range v.Files {
		sum.Merge(of(&v.Files[i]))
	}
	return sum
}

func captureDuplicates(v *track.Snapshot) *Finding {
	copies := total(v, func(c *track.Census) track.Counted { return c.Duplicates })
	if copies.Count == 0 {
		return nil
	}
	f := newFinding(CaptureDuplicates, Note, "the capture holds %s twice; such copies are no resends, and are left out", words.Count(copies.Count, "packet"))
	f.Occurrences = int(copies.Count)
	f.citeFrame(copies.First, "packet", "the first copy, just after its original")
	return f.next("mirror each packet at one point only, or capture on one interface rather than `-i any`")
}

func captureTruncated(v *track.Snapshot) *Finding {
	cut := total(v, func(c *track.Census) track.Counted { return c.Truncated })
	if cut.Count == 0 {
		return nil
	}
	f := newFinding(CaptureTruncated, Note, "the capture cut %s short, and a cut packet's ICRC cannot be checked", words.Count(cut.Count, "packet"))
	f.Occurrences = int(cut.Count)
	f.citeFrame(cut.First, "packet", "the first")
	if onlyStreams(v) {
		return streamsTruncated(f, cut)
	}
	if cm := total(v, func(c *track.Census) track.Counted { return c.CutCM }); cm.Count > 0 {
		f.note("%s could not be read, so set-up faults and declared parameters may be missing", words.Count(cm.Count, "CM message"))
	}
	return f.next("a snap length of 360 keeps CM messages whole; the ICRC needs whole packets")
}

// oneWay reports whether the connection shows that answers exist, while the capture has no RDMA packet in their direction.
func oneWay(v View) (seen track.Role, ok bool) {
	if v.Stream != nil {
		return streamOneWay(v)
	}
	for _, r := range track.Roles {
		own := v.Sides[r].Requests
		if v.Sides[r.Peer()].Packets > 0 || v.Sides[r].Packets == 0 || v.Transport == bth.UC {
			continue
		}
		answers := v.Sides[r.Peer()].Requests.Answers > 0
		confirmed := v.Handshake != nil && v.Handshake.Saw(track.RTU) && !v.Handshake.Saw(track.REP)
		advances := own.Messages() > 1 && own.Trouble.Open == nil
		if (answers || confirmed || advances) && !v.At.Routes[v.Route(r.Peer())].Seen() {
			return r, true
		}
	}
	return 0, false
}

func captureOneWay(v *track.Snapshot) *Finding {
	for _, c := range v.Connections {
		if r, ok := oneWay(View{c, v}); ok {
			f := newFinding(CaptureOneWay, Note, "the capture holds the traffic from %v to %v, and none of what came back", c.Sides[r].Addr, c.Sides[r.Peer()].Addr)
			f.citeFrame(c.Sides[r].Last, "packet", "the exchange goes on, so the other direction exists")
			f.note("refusals, complaints of loss and latencies in the missing direction cannot be seen")
			return f.next("mirror both directions of the port")
		}
	}
	return nil
}

// weaken marks the findings that rest on an absent packet, where the capture is known to miss packets.
func weaken(s *Subject, found []*Finding) {
	for _, f := range found {
		switch f.Check {
		case NoResponse, PacketLoss, ConnectionAborted, CommandUnanswered, ConnectionUnused, DisconnectUnanswered, MTUBlackHole:
		default:
			continue
		}
		if _, ok := oneWay(s.Setup); ok {
			f.likely().note("the capture holds only one direction, so an answer that would explain this cannot be seen")
		} else if missed := Missed(s.Setup.Connection); missed.Count > 0 {
			f.likely().note("the sniffer missed %s of this connection, and one that would explain this may be among them", words.Count(missed.Count, "packet"))
		}
	}
}
