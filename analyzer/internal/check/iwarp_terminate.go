package check

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// termination is the case for the explanations of a Terminate. Its sender is the side that is blamed.
type termination struct {
	*streamSender
	*track.Termination
}

var terminationExplanations = []func(*termination) *Finding{
	terminateCut,
	terminateNoReceive,
	terminateAccess,
	terminateFraming,
	terminateOther,
}

func terminated(q *streamSender) *Finding {
	if q.Stream.Termination == nil {
		q = q.subject.streamSenderIn(q.subject.From[q.role.Peer()], q.role) // it may not have arrived
	}
	record := q.Stream.Termination
	if record == nil || record.From == q.role {
		return nil
	}
	t := &termination{q, new(*record)}
	// Before any message, only MPA can have found fault.
	if other := t.Cause.Swapped(); t.Ambiguous && other.Layer() == "MPA" && q.Stream.Reply != nil && q.side.InStep && !q.side.First.Seen() {
		t.Cause, t.Swapped, t.Ambiguous = other, true, false
	}
	f := firstProven(t, terminationExplanations)
	if f.Symptom == "" {
		f.Symptom = "both sides saw " + streamEnded
	}
	if t.Readable {
		t.citeCause(f)
	}
	return f
}

func (t *termination) citeCause(f *Finding) {
	layer, errorType, code := t.Cause.Numbers()
	f.citeEvent(t.Event, "%v (layer %d, type %d, code %d)", t.Terminate, layer, errorType, code)
	switch other := t.Cause.Swapped(); {
	case t.Swapped:
		f.note("the layer and type are swapped on the wire, as Linux's siw sends them, so Wireshark names another error")
	case t.Ambiguous:
		f.likely().note("if %v runs Linux's siw, which swaps the layer and type, it means %q instead", t.receiver(), other.Layer()+": "+other.String())
	}
	if op := t.Offender.Opcode; t.HasOffender && (op == iwarp.Write || op.IsSend()) {
		f.note("on iWARP a %v can complete before the peer has checked it, so %v may have seen it succeed", verbOf(op), t.sender())
	}
}

func verbOf(op iwarp.Opcode) string {
	switch {
	case op.IsSend():
		return "SEND"
	case op == iwarp.ReadRequest:
		return "READ"
	}
	return op.String()
}

// what names the refused message, as far as the Terminate does.
func (t *termination) what() string {
	if !t.HasOffender {
		return "a message"
	}
	name := verbOf(t.Offender.Opcode)
	if t.Offender.Opcode >= iwarp.Immediate {
		return "an " + name
	}
	return "a " + name
}

// refused is the message at fault: as captured, or else as quoted.
func (t *termination) refused() *track.Message {
	if t.Culprit.Seen() {
		return &t.Culprit
	}
	return &track.Message{Header: t.Offender}
}

func (t *termination) citeCulprit(f *Finding) {
	switch m := &t.Culprit; {
	case m.Seen() && m.Header.HasRead:
		f.citeEvent(m.Event, "refused: %v", m.Header)
	case m.Seen():
		f.citeEvent(m.Event, "refused: %v, %s", m.Header, words.Count(m.Bytes, "byte"))
	case t.HasOffender:
		f.note("the Terminate quotes the message that it refuses: %v", t.Offender)
	}
}

func terminateCut(t *termination) *Finding {
	if t.Readable {
		return nil
	}
	f := t.finding(IWARPTerminate, Error, "%v terminated the connection with %v, and the capture cut off the reason", t.receiver(), t.sender())
	return f.citeEvent(t.Event, "cut short").next("read `dmesg` on both hosts, or capture whole packets (`tcpdump -s 0`)")
}

func terminateNoReceive(t *termination) *Finding {
	if t.Cause != iwarp.NoReceive && t.Cause != iwarp.MessageTooLong || t.HasOffender && t.Offender.Queue != 0 {
		return nil
	}
	f := t.finding(ReceiverNotReady, Error, "%v had no receive posted for a SEND from %v, and ended the connection", t.receiver(), t.sender())
	f.variant = t.Cause.String()
	t.citeCulprit(f)
	enlarge := fmt.Sprintf("on %v, post receives that are as large as the peer's largest SEND", t.receiver())
	switch {
	case t.Cause == iwarp.MessageTooLong:
		f.Headline = fmt.Sprintf("a SEND from %v was too long for the receive that %v had posted", t.sender(), t.receiver())
		f.Symptom = "the receiver saw " + wcLocalLength + "; both sides saw " + streamEnded
		return f.next("%s", enlarge)
	case t.Swapped:
		f.Headline = fmt.Sprintf("%v had no receive posted, or too small a one, for a SEND from %v, and ended the connection", t.receiver(), t.sender())
		f.Symptom = "both sides saw " + streamEnded + "; if a receive was too small, it completed with " + wcLocalLength
		f.note("siw gives this code in both cases")
	}
	if t.HasOffender && t.Offender.MSN > 1 {
		f.note("%s had been accepted before", words.Count(t.Offender.MSN-1, "SEND"))
	}
	f.next("on %v, post receives before accepting, and keep enough posted: iWARP does not retry a SEND", t.receiver())
	if t.Swapped {
		f.next("%s", enlarge)
	}
	return f
}

// terminateAccess lets the code say what it can, and the STag's history the rest.
func terminateAccess(t *termination) *Finding {
	if !t.Cause.Protection() {
		return nil
	}
	f := t.finding(RemoteAccessError, Error, "%v denied %s from %v", t.receiver(), t.what(), t.sender())
	t.citeCulprit(f)
	stag, _, _, known := t.refused().Access()
	regions := fmt.Sprintf("`rdma res show mr` on %v", t.receiver())
	because := func(variant, format string, args ...any) {
		f.variant, f.Headline = "iWARP "+variant, f.Headline+": "+fmt.Sprintf(format, args...)
	}
	switch {
	case t.Offender.Opcode == iwarp.ReadResponse:
		because("sink", "%v", t.Cause)
		return f.next("on %v, register the buffer that a READ fills with IBV_ACCESS_REMOTE_WRITE too, as iWARP requires, and keep it until the READ completes",
			t.receiver())
	case t.Cause == iwarp.SourceOutOfBounds || t.Cause == iwarp.TaggedOutOfBounds:
		because("bounds", "it reaches outside the memory region")
		f.citeEvent(t.Worked.Event, "accepted; STag %#x had worked from %#x to %#x", stag, t.Low, t.High)
		return f.next("check the offset and length against the region: %s", regions)
	case t.Cause == iwarp.AccessDenied:
		because("rights", "the memory region does not allow it")
		return f.next("on %v, register the region with %s", t.receiver(), t.neededAccess())
	case !known || t.Cause != iwarp.SourceInvalidSTag && t.Cause != iwarp.TaggedInvalidSTag:
		because(t.Cause.String(), "%v", t.Cause)
	case t.Invalidated.Seen():
		because("invalidated", "STag %#x had been invalidated", stag)
		return f.citeEvent(t.Invalidated.Event, "invalidates the STag").next("do not use an STag after the SEND that invalidates it")
	case t.Worked.Seen() && t.Worked.Header.Opcode == t.Offender.Opcode:
		because("lost", "STag %#x worked before, and is no longer valid", stag)
		f.likely().citeEvent(t.Worked.Event, "the last use that was accepted")
		return f.next("on %v, find what deregistered or invalidated the region while the peer still used it", t.receiver())
	default:
		because("key", "STag %#x is not valid for it", stag)
		t.suspectSTag(f, stag)
	}
	return f.next("compare the STag (the R_Key) and the address with %s, and check the flags given to ibv_reg_mr", regions)
}

func (t *termination) neededAccess() string {
	switch {
	case !t.HasOffender:
		return "the remote access that the peer needs"
	case t.Offender.Opcode == iwarp.Write:
		return accessFlag(track.Write)
	case t.Offender.Opcode == iwarp.AtomicRequest:
		return accessFlag(track.Atomic)
	}
	return accessFlag(track.Read)
}

func (t *termination) suspectSTag(f *Finding, stag uint32) {
	rights := "the region was registered without " + t.neededAccess()
	if t.Worked.Seen() {
		f.citeEvent(t.Worked.Event, "STag %#x worked for this", stag)
		f.suspect("", rights, "the STag worked for another operation, and siw gives this code for missing rights")
		f.suspect("", "the region was deregistered in between", "that would look the same")
		return
	}
	if other, _, _, ok := t.OtherWorked.Access(); ok {
		f.citeEvent(t.OtherWorked.Event, "STag %#x worked", other)
	}
	f.suspect("", "the STag is wrong: a local key, another device's, stale, or in the wrong byte order", "it was not seen to work")
	f.suspect("", rights, "siw gives this code for missing rights too")
	f.suspect("", "the region has been deregistered", "uses with the same address cannot be told apart, so earlier ones may have worked")
}

func terminateFraming(t *termination) *Finding {
	if t.Cause != iwarp.CRCMismatch && t.Cause != iwarp.MarkerMismatch {
		return nil
	}
	f := t.finding(IWARPFramingError, Error, "%v ended the connection over a broken frame from %v: %v", t.receiver(), t.sender(), t.Cause)
	f.variant = t.Cause.String()
	if fault := t.trouble.Framing; fault != nil {
		f.citeEvent(fault.Event, "%v, in the capture too", fault.Kind)
	} else if t.side.CRCsChecked > 0 && t.side.InStep && t.Cause == iwarp.CRCMismatch {
		f.note("every CRC that could be checked here is good, so the damage came after this point, or the receiver is wrong")
	}
	return t.adviseOnFraming(f)
}

func (q *streamSender) adviseOnFraming(f *Finding) *Finding {
	if citeDisagreements(f, q.Stream) {
		return f
	}
	f.next("make sure that %v does not change a buffer before its send completes", q.sender())
	return f.next("try without offloads (`ethtool -K INTERFACE tso off gso off gro off`), and look for a proxy or firewall that alters TCP data")
}

func terminateOther(t *termination) *Finding {
	f := t.finding(IWARPTerminate, Error, "%v terminated the connection with %v: %v", t.receiver(), t.sender(), t.Cause)
	f.variant = t.String()
	t.citeCulprit(f)
	citeDisagreements(f, t.Stream)
	receiver := [2]*track.Greeting{t.Stream.Request, t.Stream.Reply}[t.role.Peer()]
	if receiver != nil && receiver.NegotiatesDepths() && t.side.OpenReads > int(receiver.IRD) {
		f.note("%v had %s open, and %v accepts %d (IRD)", t.sender(), words.Count(t.side.OpenReads, "READ"), t.receiver(), receiver.IRD)
		f.next("keep the initiator_depth of %v within the responder_resources of %v", t.sender(), t.receiver())
	}
	return f.next("read `dmesg` on %v, whose adapter or driver sent the Terminate", t.receiver())
}

// framingError holds if a frame is broken in the capture, and its receiver then closed without a Terminate.
func framingError(q *streamSender) *Finding {
	fault, end := q.trouble.Framing, q.Stream.Close
	if fault == nil || fault.Survived || fault.Kind == iwarp.NotMPA || !end.Seen() || end.From == q.role ||
		end.Frame < fault.Frame || end.Since(fault.Moment) > slowAccept {
		return nil
	}
	f := q.finding(IWARPFramingError, Error, "%v closed the connection after a broken frame from %v: %v", q.receiver(), q.sender(), fault.Kind).likely()
	f.variant, f.Symptom, f.Occurrences = fault.Kind.String(), "both sides saw "+streamEnded, int(fault.Count)
	f.citeEvent(fault.Event, "%v", fault.Kind)
	f.citeEvent(end, "closed without a Terminate, %s later", lasted(end.Since(fault.Moment)))
	return q.adviseOnFraming(f)
}

// framingSurvived notes a broken frame that its receiver did not mind.
func framingSurvived(q *streamSender) *Finding {
	fault := q.trouble.Framing
	if fault == nil || fault.Kind == iwarp.NotMPA {
		return nil
	}
	f := q.finding(IWARPFramingError, Note, "the capture shows a broken frame from %v (%v), and no sign that %v minded", q.sender(), fault.Kind, q.receiver())
	f.Occurrences = int(fault.Count)
	f.citeEvent(fault.Event, "%v", fault.Kind)
	return f.note("a receiver ends the connection over such a frame, so this one was probably good on the wire")
}
