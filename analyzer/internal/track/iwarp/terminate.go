package iwarp

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
)

func (s *stream) terminate(e record.Event, body []byte) {
	if s.termination != nil {
		return // the second answers the first
	}
	t := &record.Termination{Event: e}
	t.Terminate, t.Readable = iwarp.ParseTerminate(body)
	if t.HasOffender {
		s.sides[e.From.Peer()].explain(t)
	}
	s.termination = t
}

// explain finds the message that a Terminate quotes, and the history of its STag.
// A receiver works in order, so all before that message was accepted.
func (m *messages) explain(t *record.Termination) {
	culprit := m.find(&t.Offender, 0)
	if culprit < 0 {
		return
	}
	stag, _, _, accesses := m.history.at(culprit).Access()
	for i := 0; accesses && i < m.history.size; i++ {
		if send := m.history.at(i); send.Header.Opcode.Invalidates() && send.Header.STag == stag {
			// Of several uses that look alike, the one after this is at fault.
			if use := m.find(&t.Offender, i); use >= 0 {
				t.Invalidated, culprit = *send, use
				break
			}
		}
	}
	t.Offending = *m.history.at(culprit)
	for i := 0; accesses && i < culprit; i++ {
		noteAccepted(t, m.history.at(i), stag)
	}
}

// find returns the index of the first message from start on that fits a quoted header, or -1.
func (m *messages) find(quoted *iwarp.Header, start int) int {
	for i := start; i < m.history.size; i++ {
		message := m.history.at(i)
		answered := message.Header.HasRead && m.reads.size > 0 && before(message.Sequence, m.reads.at(0).Sequence)
		if !answered && holds(message, quoted) {
			return i
		}
	}
	return -1
}

func noteAccepted(t *record.Termination, m *record.Message, stag uint32) {
	switch used, offset, size, ok := m.Access(); {
	case !ok || size == 0 || m.Kind == record.EventResponse: // an empty access is not checked
	case used != stag:
		t.OtherWorked = *m
	default:
		if !t.Worked.Seen() || offset < t.Low {
			t.Low = offset
		}
		t.Worked, t.High = *m, max(t.High, offset+size)
	}
}

// holds reports whether a quoted header is that of one of the message's segments.
func holds(m *record.Message, quoted *iwarp.Header) bool {
	h := &m.Header
	switch {
	case h.Tagged != quoted.Tagged:
		return false
	case h.HasRead && quoted.HasRead:
		return h.Read == quoted.Read // siw rebuilds the header, with a wrong MSN
	case h.Tagged:
		return h.STag == quoted.STag && quoted.Offset-h.Offset < max(m.Bytes, 1)
	}
	return h.Queue == quoted.Queue && h.MSN == quoted.MSN
}
