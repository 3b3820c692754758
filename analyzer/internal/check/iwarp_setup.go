package check

import (
	"bytes"
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/packet"
	"github.com/ibdump-analyze/ibdump-analyze/internal/ulp"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
)

// opening is the case for the explanations of a stream's set-up: TCP's handshake, then MPA's.
type opening struct {
	View
	job            *Job
	subject        *Subject
	client, server packet.Addr

	syn, lastSYN, synAck, lastSYNACK track.Event
}

var openingExplanations = []func(*opening) *Finding{
	synRefused,
	synUnanswered,
	synAckUnanswered,
	mpaRejected,
	answeredWithoutMPA,
	closedBeforeReply,
	mpaNeverAccepted,
	withdrewAfterReply,
	mpaAcceptedLate,
	synRetried,
}

func (job *Job) judgeStreamSetup(s *Subject) *Finding {
	v := s.Setup
	o := &opening{View: v, job: job, subject: s, client: v.Sides[track.Client].Addr, server: v.Sides[track.Server].Addr}
	o.syn, o.lastSYN, o.synAck, o.lastSYNACK = v.Stream.Events()
	f := firstProven(o, openingExplanations)
	if f != nil && !v.Stream.Proven {
		f.note("only the port says that this was iWARP: plain TCP would look the same")
	}
	return f
}

func (o *opening) finding(check Name, severity Severity, format string, args ...any) *Finding {
	f := newFinding(check, severity, format, args...)
	f.scene = o.sceneOf(track.Client)
	return f
}

func (o *opening) port() uint16 { return o.Sides[track.Server].Port }

func (o *opening) service() string {
	if protocol := o.Service.String(); protocol != "" {
		return fmt.Sprintf("port %d (%s)", o.port(), protocol)
	}
	return fmt.Sprintf("port %d", o.port())
}

func streamAttemptOf(c *track.Connection) attempt {
	return attempt{c.Route(track.Client), cm.ServiceID(c.Sides[track.Server].Port)}
}

// noteAcceptedStreams records the accepted streams that follow a failed attempt of the same client.
func (job *Job) noteAcceptedStreams(connections []*track.Connection) {
	refused := map[attempt]bool{}
	for _, c := range connections {
		switch st := c.Stream; {
		case st == nil:
		case !st.Established():
			refused[streamAttemptOf(c)] = true
		case st.Reply != nil && refused[streamAttemptOf(c)]:
			job.accepted[streamAttemptOf(c)] = c
		}
	}
}

// citeLaterSuccess returns a stream of the same client and port that was accepted after a refusal, or nil.
func (o *opening) citeLaterSuccess(f *Finding, refusal track.Event) *track.Stream {
	c := o.job.accepted[streamAttemptOf(o.Connection)]
	if c == nil || c.Stream == nil || c.First.Time < refusal.Time {
		return nil
	}
	f.citeEvent(c.Stream.Reply.Event, "accepts another attempt, %s later", lasted(c.First.Since(refusal.Moment)))
	return c.Stream
}

func synRefused(o *opening) *Finding {
	reset := o.Stream.Reset
	if o.Stream.Proven || !reset.Seen() {
		return nil
	}
	f := o.finding(NoListener, Error, "nothing listens on %s at %v", o.service(), o.server)
	f.variant = "iWARP"
	f.Symptom = "the client saw " + cmRejected + ", status -111, or rdma_connect failed with ECONNREFUSED"
	f.citeEvent(o.syn, "asks for %s", o.service())
	f.citeEvent(reset, "refused by the server's TCP, or by a firewall that rejects")
	if o.citeLaterSuccess(f, reset) != nil {
		f.Severity, f.Headline = Warning, fmt.Sprintf("nothing listened yet on %s at %v; a later attempt was accepted", o.service(), o.server)
		return f.next("start the server before its clients, or let them retry")
	}
	return f.next("on %v, `rdma res show cm_id` lists the RDMA listeners; check that the service runs, on an iWARP device, at this address and port", o.server)
}

// connectTimedOut is what a client gets whose SYNs or MPA request go unanswered.
const connectTimedOut = cmUnreachable + ", or ETIMEDOUT from rdma_connect"

// stillTrying reports whether TCP, which doubles its wait, may yet repeat something.
func (v View) stillTrying(first, last track.Moment) bool {
	return !v.Closed().Seen() && v.quietSince(last) <= 2*last.Since(first)
}

func synUnanswered(o *opening) *Finding {
	st := o.Stream
	if st.Proven || st.SYNACK.Count > 0 {
		return nil
	}
	f := o.finding(ConnectUnanswered, Error, "%v did not answer a SYN to %s, sent %s", o.server, o.service(), times(st.SYN.Count))
	f.variant, f.Stalled = "iWARP", o.stillTrying(st.SYN.First, st.SYN.Last)
	f.Symptom = symptom("client", connectTimedOut, !f.Stalled)
	f.citeEvent(o.syn, "first attempt")
	f.citeEvent(o.lastSYN, "attempt %d, %s later", st.SYN.Count, lasted(st.SYN.Last.Since(st.SYN.First)))
	q := o.subject.streamSenderIn(o.View, track.Client)
	if farStreamSilence(q, f, o.syn, o.lastSYN) {
		return f
	}
	f.suspect(PathBlocked, "the SYNs or their answers are dropped on the way", "%s", q.otherContact(st.SYN.First))
	f.suspect("", "the server's listen backlog is full", "a missing listener would draw a reset")
	f.next("capture at %v too and give both files: that shows whether the SYNs arrive", o.server)
	return f.next("check routes and firewalls for TCP port %d, and try `ping %v`", o.port(), o.server)
}

func synAckUnanswered(o *opening) *Finding {
	st := o.Stream
	if st.Proven {
		return nil
	}
	f := o.finding(HandshakeIncomplete, Error, "%v answered a SYN to %s %s, and %v never confirmed", o.server, o.service(), times(st.SYNACK.Count), o.client)
	f.variant, f.Stalled = "iWARP", o.stillTrying(st.SYNACK.First, st.SYNACK.Last)
	f.Symptom = symptom("client", connectTimedOut, !f.Stalled)
	f.citeEvent(o.synAck, "first answer")
	f.citeEvent(o.lastSYNACK, "answer %d", st.SYNACK.Count)
	if o.lastSYN.Frame > o.synAck.Frame {
		f.citeEvent(o.lastSYN, "the client asks again, so it has not heard")
	}
	return f.next("check the way from %v back to %v: routes, reverse-path filters, and firewalls for TCP port %d", o.server, o.client, o.port())
}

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
	return f.next("on %v, see why the application is not reading its rdma_cm events: `gdb -p PID -batch -ex 'thread apply all bt'`", o.server)
}

func synRetried(o *opening) *Finding {
	first, last := o.syn, o.lastSYN
	if !last.Seen() {
		first, last = o.synAck, o.lastSYNACK
	}
	if !last.Seen() {
		return nil
	}
	cost := last.Since(first.Moment)
	f := o.finding(HandshakeRetried, Warning, "connecting to %v took %s longer: a packet of TCP's handshake was lost, and a resend repaired it", o.server, lasted(cost))
	f.variant, f.Cost = "iWARP", cost
	f.citeEvent(first, "first attempt")
	f.citeEvent(last, "sent again")
	f.note("a server whose listen backlog is full drops a SYN in the same way")
	return f.next("if it recurs, look for drops on the path (`ethtool -S IF | grep -E 'discard|drop'`) and at the server's backlog")
}

// StreamSetupDelay returns the time that repeated SYNs and a slow accept added to a stream's set-up.
func StreamSetupDelay(st *track.Stream) time.Duration {
	delay := max(st.SYN.Last.Since(st.SYN.First), st.SYNACK.Last.Since(st.SYNACK.First))
	if st.Request != nil && st.Reply != nil {
		if wait := st.Reply.Event.Since(st.Request.Event.Moment); wait >= slowAccept {
			delay += wait
		}
	}
	return delay
}
