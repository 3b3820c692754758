package check

import "github.com/ibdump-analyze/ibdump-analyze/internal/words"

// congestion is a note, since marks and CNPs are congestion control at work. Where they come with loss, packetLoss says so.
func congestion(q *requester) *Finding {
	t := q.Trouble
	var signs []string
	if t.Marked.Count > 0 {
		signs = append(signs, words.Count(t.Marked.Count, "packet")+" marked")
	}
	if t.CNPs.Count > 0 {
		signs = append(signs, words.Count(t.CNPs.Count, "CNP")+" sent back")
	}
	if signs == nil {
		return nil
	}
	f := q.finding(Congestion, Note, "the path from %v to %v is congested: %s", q.sender(), q.receiver(), words.List(signs))
	f.Occurrences = int(t.Marked.Count + t.CNPs.Count)
	f.citeFrame(t.Marked.First, "marked packet", "a switch has set congestion experienced")
	f.citeFrame(t.CNPs.First, "CNP", "tells the sender to slow down")
	if t.CNPs.Count == 0 {
		f.note("no CNP came back, so the sender was not told to slow down")
	}
	return f.next("if throughput is low, compare np_ecn_marked_roce_packets, np_cnp_sent and rp_cnp_handled in `rdma statistic show`")
}
