package evidence

import (
	"fmt"
	"iter"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// managementCases has a case for each MAD that failed, unless that is an effect of what another case stands for.
func (c *Case) managementCases(halted func(record.HostPair) bool) (cases []*Case) {
	f := c.fabric()
	for e, stall := range failedExchanges(c.At, f.whole) {
		m := c.about(Management, stall)
		m.Exchange, m.Pair = e, hostsOf(f.Topology, &e.MADRequest)
		switch askedOnce := stall.Retries < e.Request.Count; {
		case e.Settled:
			cases = append(cases, m.ended(Recovered))
		case e.Response.Seen():
			if to := f.PortOf(Destination(&e.MADRequest)); m.Departure(to) == nil || !halted(record.HostPair{Src: e.From, Dst: AddressOf(to)}) {
				cases = append(cases, m.ended(Failed))
			}
		case !askedOnce || !f.crossesLoss(&e.MADRequest):
			if cases = append(cases, m.judged()); e.Routing == record.RoutedOutward {
				f.silent[record.Route(e.Path)] = true
			}
		}
	}
	return cases
}

// hostsOf returns a request's sender and target. A directed route carries no address, so its ends have those that the
// topology gives them, and a target that is not known has that of the last node before it.
func hostsOf(t *record.Topology, q *record.MADRequest) (pair record.HostPair) {
	if q.Routing == record.RoutedByLID {
		return record.HostPair{Src: q.From, Dst: q.To}
	}
	target := TargetPort(t, q)
	if pair.Src = Requester(t, q); target == nil && q.Routing == record.RoutedOutward && len(q.Path) > 1 {
		target, _ = t.Follow(q.Path)
	}
	pair.Dst = AddressOf(target)
	return pair
}

// Requester returns the address of a request's sender, which for a directed route may be unknown.
func Requester(t *record.Topology, q *record.MADRequest) packet.Addr {
	switch q.Routing {
	case record.RoutedByLID:
		return q.From
	case record.RoutedOutward:
		return AddressOf(t.Local.Port(q.Path[0]))
	default:
		return packet.Addr{}
	}
}

// seesEveryMAD reports whether nothing shows that a capture missed a MAD: a response to no request, or a
// request that was neither answered nor repeated, though others were long afterwards.
func seesEveryMAD(s *record.Snapshot) bool {
	if s.Unmatched > 0 || len(s.Holes) > 0 {
		return false
	}
	unanswered := map[record.MADRequest]int{}
	for i := range s.Exchanges {
		if e := &s.Exchanges[i]; !e.Response.Seen() {
			unanswered[e.MADRequest] += e.Request.Count
		}
	}
	for i := range s.Exchanges {
		e := &s.Exchanges[i]
		if !e.Response.Seen() && e.Method != mad.MethodTrap && unanswered[e.MADRequest] == 1 && s.Now-e.Request.Last.Time > int64(promptly) {
			return false
		}
	}
	return true
}

// failedExchanges yields the MADs that drew an error or were repeated in vain, each with its wait.
// One that is sent once and never again had its response, though the capture missed it.
func failedExchanges(s *record.Snapshot, whole bool) iter.Seq2[*record.Exchange, *record.Stall] {
	return func(yield func(*record.Exchange, *record.Stall) bool) {
		// Some managers repeat a request under a new transaction ID. That counts where the capture shows responses, and misses none.
		asked, seesResponses := map[record.MADRequest]*record.Copies{}, false
		for i := range s.Exchanges {
			e := &s.Exchanges[i]
			switch copies := asked[e.MADRequest]; {
			case e.Response.Seen():
				seesResponses = true
				delete(asked, e.MADRequest)
			case e.Settled:
			case copies == nil:
				asked[e.MADRequest] = new(e.Request)
			default:
				copies.Last, copies.Count = e.Request.Last, copies.Count+e.Request.Count
			}
		}
		for i := range s.Exchanges {
			e := &s.Exchanges[i]
			copies := asked[e.MADRequest]
			if e.Failed() {
				copies = &e.Request
			} else if copies == nil || copies.First != e.Request.First || e.Request.Count < 2 && (!seesResponses || !whole || copies.Count <= unansweredRetries) {
				continue
			}
			stall := repeated(record.MAD, event(copies.First, Asked(&e.MADRequest)), event(copies.Last, Asked(&e.MADRequest)), copies.Count)
			if stall.Response = event(e.Response, "response"); !yield(e, stall) {
				return
			}
		}
	}
}

// Recipient names whom a management request is for: an address, or a directed route as smpquery takes it, after the node that it leads to.
func Recipient(t *record.Topology, q *record.MADRequest) string {
	if q.Class != mad.ClassSMPDirected {
		return q.To.String()
	}
	route := "directed route " + record.Route(q.Path).String()
	if n := t.Target(q); n != nil && (n.GUID != 0 || n.Called != "") {
		return n.Label + ", by " + route
	}
	return route
}

// Asked names a management request, as in "Get(NodeInfo)".
func Asked(q *record.MADRequest) string {
	return fmt.Sprintf("%v(%s)", q.Method, q.Attribute.Name(q.Class))
}

// Result says in words how a management request ended.
func Result(e *record.Exchange) string {
	switch {
	case !e.Response.Seen():
		return "no response"
	case e.Status != 0:
		return e.Status.Name(e.Class)
	case e.Empty:
		return "no records"
	}
	return "ok"
}
