package redact

import (
	"context"
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/iwarp"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// maxPieces bounds the FPDUs of all streams, which take about 100 bytes each.
const maxPieces = 8 << 20

var errTooLong = fmt.Errorf("more than %d million iWARP segments cannot be redacted at once; split the capture with editcap -c", maxPieces>>20)

// streamKey names one direction of a connection, as one capture and its later parts saw it.
type streamKey struct {
	capture, connection int
	side                iwarp.Side
}

func (r *redactor) streamKey() streamKey {
	key := streamKey{r.firstParts[r.owner.capture], r.owner.connection, 1}
	if r.owner.fromClient {
		key.side = 0
	}
	return key
}

// firstParts gives for each capture the first of the rotated files that it is among, or itself.
func firstParts(r *analyzer.Report) []int {
	first := make([]int, len(r.Captures))
	for i := range first {
		first[i] = i
	}
	for _, relation := range r.Relations {
		if relation.Kind == analyzer.RelationRotated {
			for _, part := range relation.Captures {
				first[part] = relation.Captures[0]
			}
		}
	}
	return first
}

// readStreams finds where the FPDUs lie, in a pass of its own: a segment that
// arrives early cannot tell, and one that is sent again may be cut differently.
func (r *redactor) readStreams(ctx context.Context) error {
	var ids []int
	for i := range r.report.Connections {
		if c := &r.report.Connections[i]; c.Fabric == "iWARP" {
			ids = append(ids, c.ID)
		}
	}
	if r.streams = map[streamKey]*stream{}; ids == nil {
		return nil
	}
	var pool iwarp.Pool
	readers, pieces := map[streamKey]*streamReader{}, 0
	err := r.report.Replay(ctx, ids, func(e *analyzer.Event, f *capture.Frame) bool {
		if r.decode(e, f); r.packet.Kind != packet.KindTCP {
			return true
		}
		key := r.streamKey()
		client, server := streamKey{key.capture, key.connection, 0}, streamKey{key.capture, key.connection, 1}
		reader := readers[client]
		if reader == nil {
			reader = &streamReader{redactor: r, upper: r.upper, conversation: iwarp.NewConversation(&pool), pieces: &pieces}
			readers[client], r.streams[client], r.streams[server] = reader, &reader.sides[0], &reader.sides[1]
		}
		reader.sides[key.side].moveTo(r.packet.TCP.Seq)
		reader.conversation.Add(key.side, &r.packet, reader)
		return pieces <= maxPieces
	})
	for _, reader := range readers {
		reader.finish()
	}
	if pieces > maxPieces {
		return errTooLong
	}
	return err
}

// streamReader turns a conversation into the redacted pieces of its two streams.
type streamReader struct {
	redactor     *redactor
	upper        upper
	conversation *iwarp.Conversation
	sides        [2]stream
	pieces       *int
}

func (s *streamReader) finish() {
	s.conversation.Flush(s)
	for i := range s.sides {
		s.sides[i].markers, _ = s.conversation.Markers(iwarp.Side(i))
		s.sides[i].rewind()
	}
}

func (s *streamReader) add(side iwarp.Side, seq, end uint32, p piece) {
	*s.pieces++
	p.at, p.size = s.sides[side].position(seq), int32(end-seq)
	s.sides[side].pieces = append(s.sides[side].pieces, p)
}

func (s *streamReader) Handshake(side iwarp.Side, h *iwarp.Handshake) {
	stage, fixed := request, mpaSize
	switch {
	case h.Rejected:
		stage = reject
	case h.Reply:
		stage = reply
	}
	if h.Enhanced {
		fixed += 4 // the READ depths
	}
	head := append(make([]byte, fixed), h.Private...)
	s.redactor.upper = s.upper
	s.redactor.privateData(stage, head[fixed:])
	s.add(side, h.Seq, h.End, piece{head: head, verbatim: uint8(fixed)})
	s.sides[side].markerBase = s.sides[side].position(h.End)
	if h.CRC {
		s.sides[0].crc, s.sides[1].crc = true, true
	}
}

// FPDU writes the header anew from its fields.
func (s *streamReader) FPDU(side iwarp.Side, f *iwarp.FPDU) {
	const ddpVersion, rdmapVersion, tagged, last = 0x01, 0x40, 0x80, 0x40
	head := append(make([]byte, 0, lengthSize+untaggedSize), 0, 0, ddpVersion, rdmapVersion|byte(f.Opcode), 0, 0, 0, 0)
	if f.Last {
		head[2] |= last
	}
	if f.Tagged || f.Opcode.Invalidates() {
		be.PutUint32(head[4:], f.STag)
		s.redactor.change(memoryKey, head, 4)
	}
	if f.Tagged {
		head[2] |= tagged
		head = be.AppendUint64(head, f.Offset)
	} else {
		head = be.AppendUint32(be.AppendUint32(be.AppendUint32(head, f.Queue), f.MSN), uint32(f.Offset))
	}
	be.PutUint16(head, uint16(len(head)-lengthSize+int(f.Length)))
	l, bodyAt := s.body(f), len(head)
	head = append(head, upTo(f.Head, l.size)...)
	s.redactor.apply(l, head[bodyAt:])
	s.add(side, f.Seq, f.End, piece{head: head, framed: true})
}

var readRequest = keep(28, each(memoryKey, 0, 16)...)

func (s *streamReader) body(f *iwarp.FPDU) layout {
	switch {
	case f.Opcode.IsSend():
		return s.upper.messageHead(f.Head, int(f.Length))
	case f.Opcode == iwarp.ReadRequest:
		return readRequest
	case f.Opcode == iwarp.AtomicRequest:
		return keep(20, field{8, memoryKey})
	case f.Opcode == iwarp.AtomicResponse:
		return keep(4)
	case f.Opcode == iwarp.TerminateOp:
		return terminate(f.Head)
	}
	return layout{}
}

// terminate keeps the cause, and the headers of the segment at fault.
func terminate(b []byte) layout {
	const offenderAt, stagAt = 6, 2
	switch t, _ := iwarp.ParseTerminate(b); {
	case !t.HasOffender:
		return keep(offenderAt)
	case t.Offender.Tagged:
		return keep(taggedSize, field{stagAt, memoryKey}).behind(offenderAt)
	case t.Offender.HasRead:
		return readRequest.behind(untaggedSize, field{stagAt, memoryKey}).behind(offenderAt)
	}
	return keep(untaggedSize, field{stagAt, memoryKey}).behind(offenderAt)
}

func (s *streamReader) Fault(side iwarp.Side, f iwarp.Fault) {
	switch stream := &s.sides[side]; f.Kind {
	case iwarp.NotMPA, iwarp.BadHeader:
		s.add(side, f.Seq, f.Seq+uint32(len(removed)/2), piece{head: []byte(removed)})
	default:
		stream.faults = append(stream.faults, fault{stream.position(f.Seq), f.Kind})
	}
}

func (*streamReader) Gap(iwarp.Side) {}
