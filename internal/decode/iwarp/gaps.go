package iwarp

func (f *framer) lose(h Handler) {
	f.state, f.trusted, f.chained = hunting, false, false
	h.Gap(f.side)
}

// skip passes over n bytes that were not captured. The framing survives if they
// end within the frame that is being read.
func (f *framer) skip(n uint32, h Handler) {
	f.next += n
	f.markerLen = 0
	switch f.state {
	case expectHandshake:
		f.skipInHandshake(h)
	case framing:
		f.skipInFrame(h)
	case hunting:
		h.Gap(f.side)
	}
}

func (f *framer) skipInHandshake(h Handler) {
	if len(f.greeting) < mpaSize {
		f.lose(h)
		return
	}
	f.finishHandshake(h)
	if f.next != f.handshake.End {
		f.assumeMarkers()
		f.lose(h)
	}
}

func (f *framer) skipInFrame(h Handler) {
	f.assumeMarkers()
	if !f.reported && f.size > 0 && f.taken >= lengthSize+headerSize(f.head[2]) {
		f.report(h)
	}
	switch {
	case !f.reported || Before(f.fpdu.End, f.next):
		f.lose(h)
	case f.next == f.fpdu.End:
		f.nextFrame()
	default:
		f.taken, f.verify = f.size-f.withoutMarkers(f.next, f.fpdu.End), false
	}
}

// hunt returns how many bytes to pass over.
func (f *framer) hunt(b []byte, length int) int {
	if ok, _ := StartsHandshake(b); ok && f.handshake == nil {
		f.state, f.greeting = expectHandshake, nil
		return 0
	}
	at := -1
	switch {
	case f.markers:
		at = f.findMarked(b, f.next)
	case f.handshake == nil && f.markersAsked():
		// Markers count from this side's MPA frame. Without it they cannot be told from data.
	default:
		at = findFrame(b, length)
	}
	if at < 0 {
		return len(b)
	}
	f.state = framing
	f.startFrame()
	f.guessed = frameSize(b[at:]) != length-at && (f.markers || !confirmed(b[at:], length-at))
	if f.markers && f.phase(f.next+uint32(at)) == markerSize {
		f.verify = false // the marker before it, which its CRC covers, has gone by
	}
	return at
}
