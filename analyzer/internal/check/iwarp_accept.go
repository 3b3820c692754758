package check

import (
	"bytes"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// These explain what a server made of an MPA request.

func mpaRejected(o *opening) *Finding {
	request, reply := o.Stream.Request, o.Stream.Reply
	if reply == nil || !reply.Rejected {
		return nil
	}
	var asked []byte
	if request != nil {
		asked = request.Private
	}
	said := ulp.Refusal(o.Service, asked, reply.Private)
	f := o.finding(ConnectRejected, Error, "%v refused the connection to %s", o.server, o.service())
	f.variant, f.Symptom = "MPA"+said, "the client saw "+cmRejected
	if said != "" {
		f.Headline += ": " + said
	}
	if request != nil {
		f.citeEvent(request.Event, "asks for %s", o.service())
	}
	f.citeEvent(reply.Event, "the reply has its reject flag set")
	if reply.Cut {
		f.note("the capture cut the reply, so the reason may be incomplete")
	}
	if later := o.citeLaterSuccess(f, reply.Event); later != nil && o.repairedBy(f, later.Request) {
		return f
	}
	if said != "" {
		return f.next("the application on %v gave that reason; its log says more", o.server)
	}
	o.suspectOptions(f)
	return f.next("read the application's log and `dmesg` on %v", o.server)
}

// repairedBy tones down a refusal that a later request got past, and reports whether it did.
func (o *opening) repairedBy(f *Finding, later *track.Greeting) bool {
	const nvmeQueueEnd = 4
	first := o.Stream.Request
	switch {
	case first == nil || later == nil || first.Cut || later.Cut:
		return false
	case o.Service == ulp.NVMe && !bytes.HasPrefix(later.Private, first.Private[:min(nvmeQueueEnd, len(first.Private))]):
		return false // another queue of the same host
	case !bytes.Equal(first.Private, later.Private) || mpaOptionsOf(first) != mpaOptionsOf(later):
		f.Severity, f.Symptom = Note, ""
		f.Headline += "; a retry with other values was accepted"
	default:
		f.Severity = Warning
		f.Headline += "; the same request was accepted later"
		f.next("read the log of %v for why it refused at first", o.server)
	}
	return true
}

// awaitsReply reports whether the request was seen and the server has provably said nothing.
func (o *opening) awaitsReply() bool {
	st := o.Stream
	return st.Request != nil && st.Reply == nil && !st.Established() && !st.Sides[track.Server].Spoke
}

func answeredWithoutMPA(o *opening) *Finding {
	st := o.Stream
	fault := st.Sides[track.Server].Trouble.Framing
	if st.Request == nil || st.Established() || fault == nil || fault.Kind != iwarp.NotMPA {
		return nil
	}
	f := o.finding(NoListener, Error, "what listens on %s at %v does not speak iWARP", o.service(), o.server)
	f.variant, f.Symptom = "not MPA", "the client's connect fails, with "+cmRejected+" or RDMA_CM_EVENT_CONNECT_ERROR (6)"
	f.citeEvent(st.Request.Event, "asks for %s", o.service())
	f.citeEvent(fault.Event, "the answer is no MPA reply")
	return f.next("on %v, `ss -tlnp 'sport = %d'` names the program; set it to use RDMA, or connect to the port that does", o.server, o.port())
}

func closedBeforeReply(o *opening) *Finding {
	st := o.Stream
	if !o.awaitsReply() || !st.Close.Seen() || st.Close.From != track.Server {
		return nil
	}
	f := o.finding(ConnectRejected, Error, "%v closed the connection to %s without an MPA reply", o.server, o.service())
	f.variant, f.Symptom = "no MPA reply", "the client saw "+cmRejected+", status -104"
	f.citeEvent(st.Request.Event, "asks for %s", o.service())
	f.citeEvent(st.Close, "closed, %s later", lasted(st.Close.Since(st.Request.Event.Moment)))
	if later := o.citeLaterSuccess(f, st.Close); later != nil && o.repairedBy(f, later.Request) {
		return f
	}
	o.suspectOptions(f)
	f.suspect(NoListener, "a plain TCP service has the port", "it would close on bytes that it does not understand")
	return f.next("on %v, check that `rdma res show cm_id` lists port %d, then read the application's log and `dmesg`", o.server, o.port())
}

// suspectOptions lists why a request may be refused without a word.
func (o *opening) suspectOptions(f *Finding) {
	request := o.Stream.Request
	if request != nil && request.Markers {
		f.suspect("", "the server does not support MPA markers", "the request asks for them, and Linux's siw refuses that")
	}
	f.suspect("", "the application refused, or closed the request", "it need not give a reason")
	if request != nil && request.Revision > 1 && (o.Stream.Reply == nil || o.Stream.Reply.Revision != request.Revision) {
		f.suspect("", "the server knows only MPA revision 1", "the request is of revision %d", request.Revision)
	}
	if request != nil && request.CRC && o.Stream.Reply != nil && !o.Stream.Reply.CRC {
		f.suspect("", "the server does not accept MPA CRCs", "the request asks for them, and the reply does not")
	}
}

func mpaNeverAccepted(o *opening) *Finding {
	request := o.Stream.Request
	if !o.awaitsReply() || !request.Acknowledged.Seen() || o.subject.From[track.Server].Stream.Reply != nil {
		return nil
	}
	wait := o.waitedSince(request.Event.Moment)
	if wait < slowAccept {
		return nil
	}
	f := o.finding(AcceptDelayed, Error, "%v has the request for %s, but its application did not accept in %s", o.server, o.service(), lasted(wait))
	f.Symptom = "the client saw " + cmUnreachable
	if o.citeDelay(f).citeClose(o.View, request.Event.Moment); f.Stalled {
		f.Symptom = "when its wait for the MPA reply ends, the client sees " + cmUnreachable
	}
	return f.note("a plain TCP service on that port, waiting for more bytes, would look the same")
}

func mpaAcceptedLate(o *opening) *Finding {
	st := o.Stream
	if st.Request == nil || st.Reply == nil || !st.Request.Acknowledged.Seen() {
		return nil
	}
	// Counting from the acknowledgement leaves out the time that a lost request took.
	wait := st.Reply.Event.Since(st.Request.Acknowledged.Moment)
	if wait < slowAccept || o.subject.From[track.Server].Sides[track.Server].Requests.Trouble.Resent > 0 {
		return nil
	}
	f := o.finding(AcceptDelayed, Warning, "the application on %v took %s to accept on %s", o.server, lasted(wait), o.service())
	if f.Cost = wait; st.Close.Seen() && st.Close.Frame < st.Reply.Event.Frame {
		f.Severity, f.Symptom = Error, "the client saw "+cmUnreachable
		f.citeEvent(st.Close, "too late: the client has given up")
	}
	return o.citeDelay(f).citeEvent(st.Reply.Event, "accepted, %s later", lasted(wait))
}

func (o *opening) citeDelay(f *Finding) *Finding {
	f.citeEvent(o.Stream.Request.Event, "asks for %s", o.service())
	f.citeEvent(o.Stream.Request.Acknowledged, "the server's TCP has the request, and its application has not acted")
	return f.next(findBusyThread, o.server)
}
