package evidence

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
)

// mpaOptions is what an MPA frame asks for, its private data aside.
type mpaOptions struct {
	revision                 uint8
	markers, crc, peerToPeer bool
	ird, ord                 uint16
	ready                    iwarp.ReadySignals
}

func mpaOptionsOf(f *record.MPAFrame) mpaOptions {
	return mpaOptions{f.Revision, f.Markers, f.CRC, f.PeerToPeer, f.IRD, f.ORD, f.Ready}
}

// MPADisagreements lists what the two MPA frames, and the traffic after them,
// cannot both mean. Ordinary negotiation, such as a lowered depth, is none.
func (c *Case) MPADisagreements() (found []string) {
	st := c.Stream
	if st == nil {
		return nil
	}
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
		add("the client's first message is a %s, where the server expects an empty %v", st.Sides[record.Client].First.Name, reply.Ready)
	}
	if request.NegotiatesDepths() && reply.NegotiatesDepths() && reply.ORD > request.IRD {
		add("the server may issue %d READs at once (ORD), and the client accepts %d (IRD)", reply.ORD, request.IRD)
	}
	for sender, asker := range [2]*record.MPAFrame{record.Client: reply, record.Server: request} {
		switch side := &st.Sides[sender]; {
		case !side.MarkersKnown || side.Markers == asker.Markers:
		case side.Markers:
			add("the %v sends MPA markers, which it was not asked for", record.Role(sender))
		default:
			add("the %v was asked for MPA markers, and sends none", record.Role(sender))
		}
	}
	return found
}

// wrongReadySignal reports whether the message right after the request is not an agreed signal.
func wrongReadySignal(st *record.Stream) bool {
	const marker = 4
	first := &st.Sides[record.Client].First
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
