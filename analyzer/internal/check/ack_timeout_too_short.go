package check

import (
	"math"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

func ackTimeoutTooShort(q *requester, t *track.Tally) *Finding {
	e := t.First
	f := q.slow(ACKTimeoutTooShort, t, "%v resends after %s, but answers take %s: %s resent for nothing",
		q.sender(), lasted(e.Gaps.Min), lasted(e.Cost()), words.Count(t.Resent, "packet"))
	f.Cost = 0 // the answer would have taken as long without the resends
	f.cite(e.Original, "first attempt")
	f.cite(e.Resend, "sent again, too soon")
	f.cite(e.Answer, "the first answer")
	f.cite(e.Witness, "one answer more than there were resends, so nothing was lost")
	f.note("a slightly longer delay would use up the retries, and end in IBV_WC_RETRY_EXC_ERR")
	const headroom = 4
	return f.next("raise the QP's timeout to %d or more (RDMA_OPTION_ID_ACK_TIMEOUT, NCCL_IB_TIMEOUT); on ConnectX, see also roce_adp_retrans",
		uint8(NearestTimeout(headroom*t.Worst.Cost())))
}

// NearestTimeout returns the timeout code whose duration is closest to d, on a scale of doublings.
func NearestTimeout(d time.Duration) ib.Timeout {
	code := math.Round(math.Log2(float64(max(d, 1)) / float64(ib.Timeout(0).Duration())))
	return ib.Timeout(min(max(code, 1), 31))
}
