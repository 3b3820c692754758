package capture

const optionComment = 1

// OnComment has visit called for each comment of a pcapng file as reading passes
// it, with the number of its frame, or 0 for a comment on the file. The text is
// untrusted. Call it before the first frame is read.
func (r *Reader) OnComment(visit func(frame uint64, text string)) {
	if p, ok := r.format.(*pcapng); ok {
		r.format = &commented{p, visit}
	}
}

// commented goes over the blocks a second time, so that reading without it costs nothing.
type commented struct {
	*pcapng
	visit func(frame uint64, text string)
}

func (c *commented) scan(s *scan) stop {
	again, known := pcapng{order: c.order}, len(s.batch.Frames)
	end := c.pcapng.scan(s)
	frames := s.batch.Frames[known:]
	for at := 0; at < end.at; {
		again.order, _ = again.orderOf(s.data[at:])
		kind, size := again.order.u32(s.data[at:]), int(again.order.u32(s.data[at+4:]))
		var number uint64
		var options []byte
		switch body := s.data[at+blockHeadLen : at+size-blockTailLen]; {
		case kind == blockSection:
			options = body[min(sectionLen, len(body)):]
		case len(frames) > 0 && frames[0].Offset < s.offset+int64(at+size):
			if kind != blockSimplePacket {
				number, options = frames[0].Number, body[packetLen+padded(len(frames[0].Data)):]
			}
			frames = frames[1:]
		}
		for code, value := range again.options(options) {
			if code == optionComment {
				c.visit(number, string(value))
			}
		}
		at += size
	}
	return end
}
