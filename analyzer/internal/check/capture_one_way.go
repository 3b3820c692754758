package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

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
			f := newFinding(CaptureOneWay, Note, "the capture holds the traffic from %v to %v, and none of what came back",
				c.Sides[r].Addr, c.Sides[r.Peer()].Addr)
			f.citeFrame(c.Sides[r].Last, "packet", "the exchange goes on, so the other direction exists")
			f.note("refusals, complaints of loss and latencies in the missing direction cannot be seen")
			return f.next("mirror both directions of the port")
		}
	}
	return nil
}

// streamOneWay reports whether a stream got going while the capture holds the packets of one side only.
func streamOneWay(v View) (seen track.Role, ok bool) {
	for _, r := range track.Roles {
		if v.Stream.Proven && v.Sides[r.Peer()].Packets == 0 && v.Sides[r].Packets > 1 {
			return r, true
		}
	}
	return 0, false
}
