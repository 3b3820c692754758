package check

import (
	"cmp"
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

var connectRejected = Check{
	Name: "connect-rejected", Group: SettingUp, On: evidence.Rejection, Fallback: true,
	Test: func(c *Case) Claim {
		k := when(true)
		switch st := c.Stream; {
		case st == nil:
			k.Needs = append(k.Needs, c.NothingListens().Not())
		case st.Reply == nil:
			k.Needs = append(k.Needs, c.Whole())
		case !st.Reply.Rejected: // it closed after a reply that it could not use, or for a reason of its own
			k.Needs = append(k.Needs, evidence.Unsure(evidence.NotOnWire))
		}
		return k.noteIf(c.Renegotiated().Holds())
	},
	Say: func(c *Case, t *Text) {
		refuser := c.Sides[c.Stall.Response.From].Addr
		request, refusal := c.Private()
		said := ulp.Refusal(c.Service, request, refusal)
		if t.suspect(refuser); c.IWARP() {
			sayMPARefusal(c, said, t)
		} else {
			sayREJ(c, said, t)
		}
		switch t.variant += said; {
		case c.Renegotiated().Holds():
			t.say("; a retry with other values was accepted")
		case c.Outcome == evidence.Recovered:
			t.say("; the same request was accepted later")
			t.next("read the log of %v for why it refused at first", refuser)
		case said != "":
			t.next("the application on %v gave that reason; its log says more", refuser)
		case c.IWARP():
			adviseOnMPARefusal(c, t)
		default:
			adviseOnREJ(c, refuser, t)
		}
	},
}

func sayREJ(c *Case, said string, t *Text) {
	h := c.Handshake
	reason := fmt.Sprintf("reason %d, %v", uint16(h.Reason), h.Reason)
	if h.Datagram {
		reason = fmt.Sprintf("status %d, %v", uint8(h.Status), h.Status)
	} else if h.Reason == 0 {
		reason = "the capture cut off the reason"
	}
	if t.variant = reason; h.Rejecter == record.Client {
		t.say("%v withdrew from its connection to %v: %s", c.Sender(), c.Receiver(), cmp.Or(said, reason))
	} else {
		t.say("%v refused the connection to %s: %s", c.Receiver(), service(c), cmp.Or(said, reason))
	}
	t.cite(c.Message(record.REP), "accepts")
	t.cite(c.Stall.Response, "%s", reason)
}

func adviseOnREJ(c *Case, host packet.Addr, t *Text) {
	switch h := c.Handshake; {
	case h.Rejecter == record.Client:
		t.next("read the log and `dmesg` on %v: it could not use the reply, or could not bring up its QP", host)
	case h.Reason == cm.RejectConsumer:
		t.note("the REJ gives no reason in its private data, so it may come from the kernel and not from the application")
		t.maybe("the application refused, or closed the request", "rdma_reject without data, and rdma_destroy_id, both send this")
		t.maybe("the listener is bound to another address or namespace, or the route back leaves by another interface", "the kernel then sends the same REJ")
		t.next("on %v, read the application's log, then `rdma res show cm_id` and `ip route get %v`", host, c.Sender())
	case h.Reason == cm.RejectStaleConnection:
		t.note("%v still holds a connection for this adapter GUID and QP number, as after a reboot of %v", host, c.Sender())
		t.next("retry with a new QP; if it persists, compare `ibv_devices` across hosts for cloned GUIDs")
	case h.Reason == cm.RejectInvalidGID:
		t.next("on %v, check that the GID is local (`ibv_devinfo -v`), that P_Key %v is in /sys/class/infiniband/*/ports/*/pkeys, and that a route leads back",
			host, h.Offer.PKey)
	default:
		t.next("read the log and `dmesg` on %v; `ibdump-analyze show` lists the parameters that the REQ asked for", host)
	}
}

func sayMPARefusal(c *Case, said string, t *Text) {
	st, end := c.Stream, c.Stall.Response
	switch {
	case st.Reply == nil:
		t.variant = "no MPA reply"
		t.say("%v closed the connection to %s without an MPA reply", c.Receiver(), service(c))
		t.cite(end, "closed, %s later", lasted(end.Since(c.Stall.First.Moment)))
	case !st.Reply.Rejected:
		t.variant = c.MPADisagreements()[0]
		t.say("%v closed the connection just after the MPA reply: %s", c.Sides[end.From].Addr, t.variant)
		citeMPA(c, 1, t)
		t.cite(end, "closed, %s later", lasted(end.Since(st.Reply.Event.Moment)))
	default:
		t.variant = "MPA"
		if t.say("%v refused the connection to %s", c.Receiver(), service(c)); said != "" {
			t.say(": %s", said)
		}
		if t.cite(end, "the reply has its reject flag set"); st.Reply.Cut {
			t.note("the capture cut the reply, so the reason may be incomplete")
		}
	}
}

func adviseOnMPARefusal(c *Case, t *Text) {
	request, reply := c.Stream.Request, c.Stream.Reply
	if reply != nil && !reply.Rejected {
		return
	}
	if request != nil && request.Markers {
		t.maybe("the server does not support MPA markers", "the request asks for them, and Linux's siw refuses that")
	}
	t.maybe("the application refused, or closed the request", "it need not give a reason")
	if request != nil && request.Revision > 1 && (reply == nil || reply.Revision != request.Revision) {
		t.maybe("the server knows only MPA revision 1", "the request is of revision %d", request.Revision)
	}
	if request != nil && request.CRC && reply != nil && !reply.CRC {
		t.maybe("the server does not accept MPA CRCs", "the request asks for them, and the reply does not")
	}
	t.next("on %v, check that `rdma res show cm_id` lists port %d, then read the application's log and `dmesg`", c.Receiver(), c.Peer().Port)
}
