package check

import (
	"fmt"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/track"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
)

// mpaOptions is what an MPA frame asks for, its private data aside.
type mpaOptions struct {
	revision                 uint8
	markers, crc, peerToPeer bool
	ird, ord                 uint16
	ready                    iwarp.ReadySignals
}

func mpaOptionsOf(g *track.Greeting) mpaOptions {
	return mpaOptions{g.Revision, g.Markers, g.CRC, g.PeerToPeer, g.IRD, g.ORD, g.Ready}
}

// disagreements lists what the two MPA frames, and the traffic after them,
// cannot both mean. Ordinary negotiation, such as a lowered depth, is none.
func disagreements(st *track.Stream) (found []string) {
	request, reply := st.Request, st.Reply
	if request == nil || reply == nil || reply.Rejected {
		return nil
	}
	add := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	if reply.Revision > request.Revision {
		add("the reply is of MPA revision %d, and the request of %d", reply.Revision, request.Revision)
	}
	switch {
	case request.Cut && !request.Enhanced || reply.Cut && !reply.Enhanced:
	case request.PeerToPeer && !reply.PeerToPeer:
		add("the client asks for peer-to-peer mode, and the server does not grant it")
	case reply.PeerToPeer && !request.PeerToPeer:
		add("the server replies in peer-to-peer mode, which the client did not ask for")
	case reply.PeerToPeer && request.Ready&reply.Ready == 0:
		add("as its ready signal the client offers %v, and the server wants %v", request.Ready, reply.Ready)
	case reply.PeerToPeer && wrongReadySignal(st):
		add("the client's first message is a %s, where the server expects an empty %v", st.Sides[track.Client].First.Name, reply.Ready)
	}
	if request.NegotiatesDepths() && reply.NegotiatesDepths() && reply.ORD > request.IRD {
		add("the server may issue %d READs at once (ORD), and the client accepts %d (IRD)", reply.ORD, request.IRD)
	}
	for sender, asker := range [2]*track.Greeting{track.Client: reply, track.Server: request} {
		switch side := &st.Sides[sender]; {
		case !side.MarkersKnown || side.Markers == asker.Markers:
		case side.Markers:
			add("the %v sends MPA markers, which it was not asked for", track.Role(sender))
		default:
			add("the %v was asked for MPA markers, and sends none", track.Role(sender))
		}
	}
	return found
}

// wrongReadySignal reports whether the message right after the request is not an agreed signal.
func wrongReadySignal(st *track.Stream) bool {
	const marker = 4
	first := &st.Sides[track.Client].First
	if !first.Seen() || first.Sequence-st.Request.Event.Sequence > st.Request.End-st.Request.Seq+marker {
		return false
	}
	var signal iwarp.ReadySignals
	switch op := first.Header.Opcode; {
	case first.Length > 0:
	case op.IsSend():
		signal = iwarp.ReadySend
	case op == iwarp.Write:
		signal = iwarp.ReadyWrite
	case op == iwarp.ReadRequest:
		signal = iwarp.ReadyRead
	}
	return signal&st.Reply.Ready == 0
}

// citeDisagreements adds them to a finding that they may explain, and reports whether there are any.
func citeDisagreements(f *Finding, st *track.Stream) bool {
	found := disagreements(st)
	if found == nil {
		return false
	}
	f.citeEvent(st.Request.Event, "%s", describeOptions(st.Request))
	f.citeEvent(st.Reply.Event, "%s", describeOptions(st.Reply))
	f.Notes = append(f.Notes, found...)
	f.next("give both drivers the same MPA revision, peer-to-peer and marker settings; `modinfo DRIVER` lists them")
	return true
}

func describeOptions(g *track.Greeting) string {
	parts := []string{fmt.Sprintf("revision %d", g.Revision)}
	if g.NegotiatesDepths() {
		parts = append(parts, fmt.Sprintf("IRD %d, ORD %d", g.IRD, g.ORD))
	}
	if g.PeerToPeer {
		parts = append(parts, "peer-to-peer by "+g.Ready.String())
	}
	if g.CRC {
		parts = append(parts, "CRC")
	}
	if g.Markers {
		parts = append(parts, "markers")
	}
	return strings.Join(parts, ", ")
}

// withdrewAfterReply holds if the two disagree, and the stream ends before it has done anything.
func withdrewAfterReply(o *opening) *Finding {
	st := o.Stream
	found := disagreements(st)
	used := o.Sides[track.Client].Requests.Messages() > 1 || st.Sides[track.Server].First.Seen()
	if found == nil || used || st.Termination != nil || !st.Close.Seen() || st.Close.Since(st.Reply.Event.Moment) > slowAccept {
		return nil
	}
	f := o.finding(ConnectRejected, Error, "%v closed the connection just after the MPA reply: %s", o.Sides[st.Close.From].Addr, found[0]).likely()
	f.variant, f.Symptom = found[0], "the connect fails, or is followed at once by RDMA_CM_EVENT_DISCONNECTED (10)"
	citeDisagreements(f, st)
	f.Notes = f.Notes[1:]
	return f.citeEvent(st.Close, "closed, %s later", lasted(st.Close.Since(st.Reply.Event.Moment)))
}

// mpaDisagrees notes a disagreement that has done no harm so far.
func mpaDisagrees(v View) *Finding {
	found := disagreements(v.Stream)
	if found == nil {
		return nil
	}
	f := newFinding(RiskyParameters, Note, "the MPA parameters disagree: %s", found[0])
	f.variant, f.scene = found[0], v.sceneOf(track.Client)
	citeDisagreements(f, v.Stream)
	f.Notes = f.Notes[1:]
	return f
}
