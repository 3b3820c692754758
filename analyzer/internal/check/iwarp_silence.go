package check

import (
	"fmt"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

const (
	// stuckFor is several times TCP's shortest resend timer on Linux, 200 ms.
	stuckFor = time.Second
	// readPatience is far beyond what a READ takes: the adapter answers it, with no application involved.
	readPatience = 5 * time.Second
)

// tcpGivesUp is the symptom of a stream whose bytes do not get through.
const tcpGivesUp = "work hangs with no error; when TCP or the application gives up, it sees " + streamEnded

// stuck returns the open recovery if it is a failure, rather than one that the end of the capture cut short.
func (q *streamSender) stuck() *track.Recovery {
	r := q.trouble.Open
	switch {
	case r == nil:
		return nil
	case r.Unanswered >= unansweredRounds && q.Answers > 0 && !r.AckedBefore:
		return r
	case r.Rounds >= answeredRounds && r.Cost() >= stuckFor:
		return r
	}
	return nil
}

// streamSilence explains bytes that are resent and get nowhere.
func streamSilence(q *streamSender) *Finding {
	r := q.stuck()
	if r == nil || r.Resend.Kind == track.EventClose {
		return nil
	}
	f := q.finding(NoResponse, Error, "%v stopped answering %v: TCP resent %s in %s, and this capture cannot tell why",
		q.receiver(), q.sender(), times(r.Rounds), lasted(r.Cost()))
	f.variant, f.Time, f.Cost, f.Symptom = "iWARP", r.Start, r.Cost(), tcpGivesUp
	f.citeEvent(r.Original, "first attempt")
	f.citeEvent(r.Resend, "sent again")
	f.citeEvent(r.LastResend, "resend %d, %s after the first attempt", r.Rounds, lasted(r.Cost()))
	f.citeClose(q.View, r.Resend.Moment)
	switch {
	case r.AckedBefore && r.Unanswered < unansweredRounds:
		return q.explainLostAcks(f, r)
	case q.onlyLargeLost(r):
		return q.explainBlackHole(f, r).likely().citeEvent(r.Signal, "a later packet has arrived, and this one is still missing")
	case farResends(q, f, r):
		return f
	}
	q.nameHandshake(f, r)
	if q.tooLarge(r) {
		f.suspect(MTUBlackHole, "the packet is too large for the path", "it has %d bytes, and none so large was ever acknowledged", r.Size)
	}
	f.suspect(PathBlocked, "the link or the path is down or blocked, in either direction", "%s", q.otherContact(r.Resend.Moment))
	f.suspect("", "the peer's host or adapter has stopped", "a live host whose application died would close or reset the connection")
	f.next("capture at %v too and give both files: whether the resends arrive there decides between these", q.receiver())
	if q.tooLarge(r) {
		return f.next("%s", q.probeTCPSize(r.Size))
	}
	return f.next("on %v, try `ping %v`; check `ip link` and `dmesg` on both, and any firewall that forgets idle connections", q.sender(), q.receiver())
}

func (q *streamSender) explainLostAcks(f *Finding, r *track.Recovery) *Finding {
	f.Check, f.Headline = PathBlocked, fmt.Sprintf("the acknowledgements of %v do not reach %v, which keeps resending", q.receiver(), q.sender())
	f.citeEvent(r.Answer, "acknowledged, as the copies before were")
	return f.next("check the way from %v to %v: routes, firewalls, and the switches' drop counters", q.receiver(), q.sender())
}

func (q *streamSender) explainBlackHole(f *Finding, r *track.Recovery) *Finding {
	f.Check, f.Headline = MTUBlackHole, q.neverCarried(int(r.Size))
	return f.note("the largest packet that was acknowledged had %s", words.Count(q.Delivered, "byte")).next("%s", q.probeTCPSize(r.Size))
}

// nameHandshake renames silence that met an MPA frame.
func (q *streamSender) nameHandshake(f *Finding, r *track.Recovery) {
	if r.Resend.Kind != track.EventSetup {
		return
	}
	f.Check, f.Symptom = ConnectUnanswered, symptom("client", connectTimedOut, !f.Stalled)
	if q.role == track.Server {
		f.Check = HandshakeIncomplete
	}
	f.Headline = fmt.Sprintf("%v did not acknowledge the %s from %v, sent %s", q.receiver(), r.Resend.Name, q.sender(), times(r.Rounds+1))
}

// tooLarge reports whether the stuck packet is larger than any that got through, and than what every path must carry.
func (q *streamSender) tooLarge(r *track.Recovery) bool {
	const alwaysCarried = 1280
	return r.Size > alwaysCarried && r.Size > uint32(q.Delivered)
}

// onlyLargeLost holds if the path passed a later packet, and never one of the stuck packet's size.
// Only the receiver's duplicate ACK shows that: a hole among the sender's packets may be the sniffer's.
func (q *streamSender) onlyLargeLost(r *track.Recovery) bool {
	return q.tooLarge(r) && r.Signal.Kind == track.EventAck && q.Stream.Request != nil
}

func (q *streamSender) probeTCPSize(size uint32) string {
	headers := uint32(28)
	if q.receiver().IP().Is6() {
		headers = 48
	}
	return fmt.Sprintf("on %v, try `ping -M do -s %d %v`; compare the MTU of both interfaces and of every switch port between",
		q.sender(), size-headers, q.receiver())
}

// otherContact says what else came from the receiver's host.
func (q *streamSender) otherContact(since record.Moment) string {
	contact := q.At.Contacts[q.Route(q.role.Peer())]
	if max(contact.TCP.Time, contact.Echo.Time) > since.Time {
		return "other traffic from that host still gets through"
	}
	if asked := q.At.Neighbors[q.receiver()].Asked; asked.Count >= unansweredAsks && asked.Last.Time > since.Time {
		return "ARP or neighbour discovery for that host goes unanswered too"
	}
	return "nothing shows that host to be reachable"
}

// holeNeverFilled is silence as the receiver sees it: it keeps asking for bytes that do not come.
func holeNeverFilled(q *streamSender) *Finding {
	r := q.trouble.Open
	if r == nil || r.Rounds > 0 {
		return nil
	}
	wait := q.quietSince(r.Signal.Moment)
	if reset := q.Stream.Reset; reset.Seen() {
		wait = reset.Since(r.Signal.Moment)
	}
	if wait < readPatience {
		return nil
	}
	f := q.finding(NoResponse, Error, "data from %v never reached this point in %s, though what followed it did", q.sender(), lasted(wait)).likely()
	f.variant, f.Cost, f.Symptom, f.Stalled = "iWARP hole", wait, tcpGivesUp, !q.Closed().Seen()
	f.citeEvent(r.Signal, "comes after a hole")
	f.citeEvent(r.Answer, "the receiver still lacks what belongs there")
	f.suspect(MTUBlackHole, "the missing packet is too large for the path", "the largest that arrived had %d bytes", q.Largest)
	f.suspect(PathBlocked, "the path failed just then", "no resend arrived either")
	return f.next("capture at %v too and give both files: that shows what is resent, and its size", q.sender())
}

func readUnanswered(q *streamSender) *Finding {
	read, waiting := q.side.OldestRead, q.side.Undelivered
	if !read.Seen() || !q.Worked() || waiting.Seen() && waiting.Frame <= read.Frame {
		return nil
	}
	since := read.Moment
	if last := q.Stream.Sides[q.role.Peer()].Last; last.Kind == track.EventResponse && last.Frame > since.Frame {
		since = q.peer().Last // answers come in order, and these were still coming
	}
	wait := q.waitedSince(since)
	if wait < readPatience {
		return nil
	}
	f := q.finding(NoResponse, Error, "%v received a %s from %v, and no complete answer came in %s", q.receiver(), read.Name, q.sender(), lasted(wait))
	f.variant, f.Cost, f.Symptom = "iWARP READ", wait, tcpGivesUp
	f.citeEvent(read, "delivered and acknowledged; %s open", words.Count(q.side.OpenReads, "request")).citeClose(q.View, since)
	f.suspect(PathBlocked, "the path failed just after the request arrived", "%s", q.otherContact(q.peer().Last))
	f.suspect("", "the peer's adapter or driver has stopped", "it answers a READ without its application")
	return f.next("capture at %v too and give both files: that shows whether the answer leaves", q.receiver())
}

func finUnanswered(q *streamSender) *Finding {
	r := q.stuck()
	if r == nil || r.AckedBefore {
		return nil
	}
	f := q.finding(DisconnectUnanswered, Warning, "%v did not acknowledge the FIN from %v, sent %s", q.receiver(), q.sender(), times(r.Rounds+1))
	f.variant = "iWARP"
	f.citeEvent(r.Original, "first attempt")
	f.citeEvent(r.LastResend, "resend %d, %s later", r.Rounds, lasted(r.Cost()))
	return f.next("check that %v is up and reachable: it may have been gone since the last data", q.receiver())
}

// streamAborted holds if the stream was closed with work outstanding, and nothing says why.
func streamAborted(q *streamSender) *Finding {
	st := q.Stream
	if !st.Close.Seen() || !st.Established() {
		return nil
	}
	f := q.finding(ConnectionAborted, Error, "")
	var outstanding string
	switch read, data, last := q.side.OldestRead, q.side.Undelivered, &q.side.Last; {
	case read.Seen() && (st.Reset.Seen() || st.Sides[q.role.Peer()].Finished):
		outstanding = "a " + read.Name + " unanswered"
		f.citeEvent(read, "never answered")
	case data.Seen() && st.Reset.Seen() && st.Reset.From != q.role:
		outstanding = "data undelivered"
		f.likely().citeEvent(data, "never acknowledged")
	case last.Seen() && !last.Whole && q.side.InStep && q.side.Finished:
		outstanding = "a " + last.Name + " unfinished"
		f.citeEvent(last.Event, "stops after %s", words.Count(last.Bytes, "byte"))
	default:
		return nil
	}
	closer := q.Sides[st.Close.From].Addr
	f.variant, f.Symptom = "iWARP", fmt.Sprintf("%v saw %s", q.sender(), streamEnded)
	f.Headline = fmt.Sprintf("%v ended the connection with %s, and sent no Terminate to say why", closer, outstanding)
	f.citeEvent(st.Close, "the %v closes", st.Close.From)
	f.citeEvent(st.Reset, "the %v resets", st.Reset.From)
	f.suspect("", "the application exited, crashed or disconnected early", "its kernel then closes the stream")
	f.suspect("", "the adapter or driver met an error", "not every one sends a Terminate")
	if st.Close.Kind == track.EventRefusal {
		f.suspect("", "a firewall reset the connection, or the host has restarted", "it ended with a reset and no FIN")
	}
	return f.next("read the application's log and `dmesg` on %v", closer)
}
