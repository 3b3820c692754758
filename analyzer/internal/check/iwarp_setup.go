package check

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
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
	return f.next("on %v, `rdma res show cm_id` lists the RDMA listeners; check that the service runs, on an iWARP device, at this address and port",
		o.server)
}

// connectTimedOut is what a client gets whose SYNs or MPA request go unanswered.
const connectTimedOut = cmUnreachable + ", or ETIMEDOUT from rdma_connect"

// stillTrying reports whether TCP, which doubles its wait, may yet repeat something.
func (v View) stillTrying(first, last record.Moment) bool {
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
	if farSYNs(q, f) {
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

func synRetried(o *opening) *Finding {
	first, last := o.syn, o.lastSYN
	if !last.Seen() {
		first, last = o.synAck, o.lastSYNACK
	}
	if !last.Seen() {
		return nil
	}
	cost := last.Since(first.Moment)
	f := o.finding(HandshakeRetried, Warning, "connecting to %v took %s longer: a packet of TCP's handshake was lost, and a resend repaired it",
		o.server, lasted(cost))
	f.variant, f.Cost = "iWARP", cost
	f.citeEvent(first, "first attempt")
	f.citeEvent(last, "sent again")
	return adviseOnSetupLoss(f, !o.subject.lostOnTheWay(first.Moment), "SYN")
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
