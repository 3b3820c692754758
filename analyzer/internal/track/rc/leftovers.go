package rc

import (
	"cmp"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// half is a connection of which only one flow is known.
type half struct {
	index int
	flow  *flow
}

// joinLeftovers pairs the flows that no response ever paired: UC, which has none,
// and RC whose answers or requests were missed. It joins two flows if their UDP
// port is the one derived from their QP numbers, if one has acknowledged just what the other
// has sent, or if they are the only two left between their hosts. This holds for one snapshot only; later packets may know better.
func joinLeftovers(opens []open) []open {
	type class struct {
		hostPair  *hostPair
		transport bth.Transport
	}
	halves := map[class][]half{}
	for i, o := range opens {
		if f := o.only(); f != nil && (f.packets > 0 || o.setup != nil) {
			c := class{f.hostPair, f.transport}
			if f.packets == 0 {
				c.transport = o.setup.transport
			}
			halves[c] = append(halves[c], half{i, f})
		}
	}
	for c, these := range halves {
		those := halves[class{c.hostPair.back, c.transport}]
		if len(those) == 0 || !these[0].flow.key.src.Less(these[0].flow.key.dst) {
			continue
		}
		these, those = joinByPort(opens, these, those)
		these, those = joinByPosition(opens, these, those)
		those, these = joinByPosition(opens, those, these)
		if len(these) == 1 && len(those) == 1 {
			join(opens, these[0], those[0])
		}
	}
	return slices.DeleteFunc(opens, func(o open) bool { return o == open{} })
}

// only returns the connection's flow if it has just one.
func (o open) only() *flow {
	switch {
	case o.flows[record.Server] == nil:
		return o.flows[record.Client]
	case o.flows[record.Client] == nil:
		return o.flows[record.Server]
	}
	return nil
}

// joinByPort joins the flows that their UDP port vouches for, and returns the rest.
func joinByPort(opens []open, these, those []half) (restOfThese, restOfThose []half) {
	const crowded = 64 // a port that so many share was not derived from their QP numbers
	byPort := map[uint16][]half{}
	for _, h := range those {
		byPort[h.flow.wire.SrcPort] = append(byPort[h.flow.wire.SrcPort], h)
	}
	for _, h := range these {
		port := h.flow.wire.SrcPort
		rivals, i := byPort[port], -1
		if len(rivals) <= crowded {
			i = slices.IndexFunc(rivals, func(o half) bool { return portHint(port, h.flow.key.qp, o.flow) == portsDerived })
		}
		if i < 0 {
			restOfThese = append(restOfThese, h)
			continue
		}
		join(opens, h, rivals[i])
		byPort[port] = slices.Delete(rivals, i, i+1)
	}
	for _, rivals := range byPort {
		restOfThose = append(restOfThose, rivals...)
	}
	return restOfThese, restOfThose
}

// joinByPosition joins requesters to the flows that have acknowledged all they sent, or nearly, and returns the rest.
// That is left over when a capture shows each answer before its request, as one merged from two clocks does.
func joinByPosition(opens []open, requesters, responders []half) (restOfRequesters, restOfResponders []half) {
	const inFlight = 64
	byOrigin := func(a, b half) int { return cmp.Compare(a.flow.origin, b.flow.origin) }
	slices.SortFunc(requesters, byOrigin)
	slices.SortFunc(responders, byOrigin)
	at := map[ib.PSN][]half{}
	for _, h := range responders {
		if h.flow.responses > 0 {
			at[h.flow.expectedPSN] = append(at[h.flow.expectedPSN], h)
		} else {
			restOfResponders = append(restOfResponders, h)
		}
	}
	for _, h := range requesters {
		joined := false
		// A requester that has had to resend was not answered, whatever its PSN.
		for ahead := 0; ahead < inFlight && !joined && h.flow.requesting() && !h.flow.lastRetransmitted.Seen(); ahead++ {
			psn := h.flow.requests.NextPSN.Add(ahead)
			if joined = len(at[psn]) > 0; joined {
				join(opens, h, at[psn][0])
				at[psn] = at[psn][1:]
			}
		}
		if !joined {
			restOfRequesters = append(restOfRequesters, h)
		}
	}
	for _, rest := range at {
		restOfResponders = append(restOfResponders, rest...)
	}
	return restOfRequesters, restOfResponders
}

func join(opens []open, a, b half) {
	if opens[a.index].setup == nil {
		a, b = b, a
	}
	kept, other := &opens[a.index], &opens[b.index]
	switch {
	case other.setup != nil:
		return // two handshakes are two connections
	case kept.setup != nil:
		kept.flows[a.flow.role.Peer()] = b.flow
	case a.flow.spokeAfter(b.flow):
		kept.flows = [2]*flow{b.flow, a.flow}
	default:
		kept.flows = [2]*flow{a.flow, b.flow}
	}
	*other = open{}
}
