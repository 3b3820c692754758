package check

import (
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// tinyTimeout is less than one PFC pause or one busy switch queue can add to a round trip.
const tinyTimeout = time.Millisecond

func riskyParameters(v View) *Finding {
	h := v.Handshake
	if h == nil || !h.Offer.Known || v.Transport == bth.UC {
		return nil
	}
	timeout := h.Offer.ACKTimeout
	roundTrip := max(v.Sides[track.Client].Requests.Latency.Min, v.Sides[track.Server].Requests.Latency.Min)
	var f *Finding
	switch d := timeout.Duration(); {
	case timeout == 0:
		f = newFinding(RiskyParameters, Note, "the REQ declares an ACK timeout of 0, which Linux turns into 8 µs and other stacks into never")
	case d < tinyTimeout:
		f = newFinding(RiskyParameters, Note, "the REQ declares an ACK timeout of only %s", lasted(d))
	case d < roundTrip:
		f = newFinding(RiskyParameters, Note, "the REQ declares an ACK timeout of %s, below the round trip of %s", lasted(d), lasted(roundTrip))
	case h.Offer.Retries == 0 && v.Service != ulp.IPoIB: // IPoIB does so by design, and leaves recovery to TCP
		f = newFinding(RiskyParameters, Note, "the REQ declares a retry count of 0, so one lost packet ends the connection")
		f.variant, f.scene = "retries", v.sceneOf(track.Client)
		f.citeFrame(h.Copies(track.REQ).First, "REQ", "retry count 0, for both QPs")
		return f.next("set retry_count to 7 in rdma_conn_param")
	default:
		return nil
	}
	f.citeFrame(h.Copies(track.REQ).First, "REQ", "local ACK timeout code %d, for the server's QP", uint8(timeout))
	f.scene = v.sceneOf(track.Client)
	f.note("it is derived from the path's packet life time, so a path record with a life time of 0 gives this")
	return f.next("take the path from the SA (`saquery -p`) or give it a packet life time of about 18; or set RDMA_OPTION_ID_ACK_TIMEOUT to 14 or more")
}
