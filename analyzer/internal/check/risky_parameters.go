package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
)

// tinyTimeout is less than one PFC pause or one busy switch queue can add to a round trip.
const tinyTimeout = time.Millisecond

var riskyParameters = Check{
	Name: "risky-parameters", Group: SettingUp, On: evidence.Connection,
	Test: func(c *Case) Claim { return when(riskyTimeout(c) || neverRetries(c) || harmlessMPA(c)) },
	Say: func(c *Case, t *Text) {
		if c.IWARP() {
			t.variant = c.MPADisagreements()[0]
			t.say("the MPA parameters disagree: %s", t.variant)
			citeMPA(c, 1, t)
			return
		}
		req, timeout := c.Message(record.REQ), c.Handshake.Offer.ACKTimeout
		switch d := timeout.Duration(); {
		case !riskyTimeout(c):
			t.variant = "retries"
			t.say("the REQ declares a retry count of 0, so one lost packet ends the connection")
			t.cite(req, "retry count 0, for both QPs")
			t.next("set retry_count to 7 in rdma_conn_param")
			return
		case timeout == 0:
			t.say("the REQ declares an ACK timeout of 0, which Linux turns into 8 µs and other stacks into never")
		case d < tinyTimeout:
			t.say("the REQ declares an ACK timeout of only %s", lasted(d))
		default:
			t.say("the REQ declares an ACK timeout of %s, below the round trip of %s", lasted(d), lasted(roundTrip(c)))
		}
		t.cite(req, "local ACK timeout code %d, for the server's QP", uint8(timeout))
		t.note("it is derived from the path's packet life time, so a path record with a life time of 0 gives this")
		t.next("take the path from the SA (`saquery --src-to-dst SLID:DLID`) or give it a packet life time of about 18; or set RDMA_OPTION_ID_ACK_TIMEOUT to 14 or more")
	},
}

func declaresRetries(c *Case) bool {
	return c.Handshake != nil && c.Handshake.Offer.Known && c.Transport != bth.UC
}

func riskyTimeout(c *Case) bool {
	return declaresRetries(c) && c.Handshake.Offer.ACKTimeout.Duration() < max(tinyTimeout, roundTrip(c))
}

// neverRetries leaves out IPoIB, which does so by design and leaves recovery to TCP.
func neverRetries(c *Case) bool {
	return declaresRetries(c) && c.Handshake.Offer.Retries == 0 && c.Service != ulp.IPoIB
}

// harmlessMPA leaves a disagreement that ended the stream to the finding about that.
func harmlessMPA(c *Case) bool {
	return len(c.MPADisagreements()) > 0 && c.Stream.Termination == nil && c.Stream.Sides[record.Client].Framing == nil && c.Stream.Sides[record.Server].Framing == nil
}

func roundTrip(c *Case) time.Duration {
	return max(c.Requests().Latency.Min, c.Peer().Requests.Latency.Min)
}

// citeMPA cites the two MPA frames if they disagree, and notes how, from the nth way on. It reports whether they do.
func citeMPA(c *Case, from int, t *Text) bool {
	found := c.MPADisagreements()
	if found == nil {
		return false
	}
	for _, f := range []*record.MPAFrame{c.Stream.Request, c.Stream.Reply} {
		parts := []string{fmt.Sprintf("revision %d", f.Revision)}
		if f.NegotiatesDepths() {
			parts = append(parts, fmt.Sprintf("IRD %d, ORD %d", f.IRD, f.ORD))
		}
		if f.PeerToPeer {
			parts = append(parts, "peer-to-peer by "+f.Ready.String())
		}
		if f.CRC {
			parts = append(parts, "CRC")
		}
		if f.Markers {
			parts = append(parts, "markers")
		}
		t.cite(f.Event, "%s", strings.Join(parts, ", "))
	}
	t.Notes = append(t.Notes, found[from:]...)
	t.next("give both drivers the same MPA revision, peer-to-peer and marker settings; `modinfo DRIVER` lists them")
	return true
}
