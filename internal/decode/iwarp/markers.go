package iwarp

const (
	markerSize     = 4
	markerInterval = 512
)

// markerState locates the markers, which stand at every 512th byte from the
// end of the MPA frame, whatever they interrupt.
type markerState struct {
	markers     bool
	markersSeen bool // markers was read from the stream, not assumed from the handshake
	markerBase  uint32
	marker      [markerSize]byte
	markerLen   int // how much of it was captured
}

func (m *markerState) phase(seq uint32) int       { return int((seq - m.markerBase) % markerInterval) }
func (m *markerState) inMarker(seq uint32) bool   { return m.phase(seq) < markerSize }
func (m *markerState) untilMarker(seq uint32) int { return markerInterval - m.phase(seq) }

// detectMarkers looks at the four bytes after the MPA frame. The first marker
// is all zeros, which no FPDU begins with, so the stream itself says what its
// sender does, whatever it was asked to do.
func (m *markerState) detectMarkers(first []byte) bool {
	m.markers, m.markersSeen = be.Uint32(first) == 0, true
	return m.markers
}

// assumeMarkers falls back on the handshake when those four bytes were missed.
func (f *framer) assumeMarkers() {
	if !f.markersSeen && f.handshake != nil {
		f.markers = f.markersAsked()
	}
}

func (f *framer) markersAsked() bool { return f.peer.handshake != nil && f.peer.handshake.Markers }

// withMarkers returns how much of the stream size bytes take when they start at seq, outside a marker.
func (m *markerState) withMarkers(seq uint32, size int) int {
	const between = markerInterval - markerSize
	if beyond := size - m.untilMarker(seq); m.markers && beyond > 0 {
		return size + markerSize*((beyond+between-1)/between)
	}
	return size
}

// withoutMarkers counts the bytes in a range of the stream that belong to no marker.
func (m *markerState) withoutMarkers(from, to uint32) int {
	size := int(to - from)
	if !m.markers {
		return size
	}
	marked := func(n int) int { return n/markerInterval*markerSize + min(n%markerInterval, markerSize) }
	return size - marked(m.phase(from)+size) + marked(m.phase(from))
}

// findMarked returns the offset of an FPDU in b, which starts at seq, or -1.
// It tries the start of the segment, then wherever a marker points.
func (m *markerState) findMarked(b []byte, seq uint32) int {
	if m.phase(seq)%4 == 0 && !m.inMarker(seq) && conforms(b[:min(len(b), prefixSize)]) {
		return 0
	}
	for at := m.untilMarker(seq) % markerInterval; at+markerSize <= len(b); at += markerInterval {
		back := int(be.Uint16(b[at+2:]))
		start := at - back
		if back == 0 {
			start = at + markerSize
		}
		if start >= 0 && back%4 == 0 && !m.inMarker(seq+uint32(start)) && conforms(b[start:min(len(b), start+prefixSize)]) {
			return start
		}
	}
	return -1
}

func (f *framer) readMarker(b []byte, h Handler) int {
	at := f.phase(f.next)
	n := copy(f.marker[at:], b)
	f.sum(b[:n])
	if at == 0 {
		f.markerLen = 0
	}
	if f.markerLen += n; f.markerLen != markerSize {
		return n
	}
	// The two low bits are reserved. Implementations differ on whether a marker
	// just before the FPDU counts as its start.
	back, want := uint32(be.Uint16(f.marker[2:])&^3), uint32(0)
	if f.taken > 0 {
		want = f.next - uint32(at) - f.fpdu.Seq
	}
	led := f.taken > 0 && f.phase(f.fpdu.Seq) == markerSize
	if back != want&0xFFFF && (!led || back != (want+markerSize)&0xFFFF) {
		f.fault(Fault{Kind: BadMarker}, h)
	}
	return n
}
