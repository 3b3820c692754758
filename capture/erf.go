package capture

import (
	"encoding/binary"
	"time"
)

const (
	erfHeaderLen    = chainHeaderLen
	erfExtensionLen = 8
	// erfMore, in the type and in an extension's first byte, announces an extension.
	erfMore = 0x80
	// erfVariableLength is the flag of a record that is no longer than its packet needs.
	erfVariableLength = 0x04
	// erfMaxOverhead allows a record 16 extensions, a sub-header and alignment.
	erfMaxOverhead = erfHeaderLen + 18*erfExtensionLen
)

// ERF record types.
const (
	erfEthernet       = 2
	erfInfiniBand     = 21
	erfIPv4           = 22
	erfIPv6           = 23
	erfInfiniBandLink = 25
	erfLastAssigned   = 31
	erfPadding        = 48
)

// erfHeader is at least the 16 bytes that start an ERF record.
type erfHeader []byte

func (h erfHeader) stamp() uint64  { return binary.LittleEndian.Uint64(h) }
func (h erfHeader) second() uint32 { return binary.LittleEndian.Uint32(h[4:]) }
func (h erfHeader) kind() byte     { return h[8] &^ erfMore }
func (h erfHeader) size() int      { return int(binary.BigEndian.Uint16(h[10:])) }
func (h erfHeader) wireLen() int   { return int(binary.BigEndian.Uint16(h[14:])) }

// time rounds the 32.32 fixed-point stamp to the nearest nanosecond.
func (h erfHeader) time() time.Time {
	fraction := uint64(binary.LittleEndian.Uint32(h))
	return time.Unix(int64(h.second()), int64((fraction*1e9+1<<31)>>32)).UTC()
}

// carriesRDMA tells the types that RDMA is captured in. All have a loss
// counter, where some others keep a colour.
func (h erfHeader) carriesRDMA() bool {
	switch h.kind() {
	case erfEthernet, erfInfiniBand, erfIPv4, erfIPv6, erfInfiniBandLink:
		return true
	}
	return false
}

func (h erfHeader) countLoss(s *scan) {
	if lost := binary.BigEndian.Uint16(h[12:]); lost != 0 && h.carriesRDMA() {
		s.ledger.dropped.Add(uint64(lost))
	}
}

func (h erfHeader) possible() bool {
	known := h.kind() > 0 && h.kind() <= erfLastAssigned || h.kind() == erfPadding
	return known && h.size() >= erfHeaderLen
}

func (h erfHeader) wellFormed() bool {
	fits := h[9]&erfVariableLength == 0 || h.size() <= h.wireLen()+erfMaxOverhead
	return h.possible() && h.kind() != erfPadding && h.wireLen() > 0 && fits
}

// uncutLen is how long the record would be with all of its packet.
func (h erfHeader) uncutLen() int {
	n := erfHeaderLen
	for more := h[8]; more&erfMore != 0 && n < len(h); n += erfExtensionLen {
		more = h[n]
	}
	if h.kind() == erfEthernet {
		n += 2
	}
	return n + h.wireLen()
}

// erf reads bare ERF, which is records and nothing else.
type erf struct{ last clock }

// isERF recognises a file that has no magic number. One record is enough if its
// two lengths agree, so that a pipe need not deliver more.
func isERF(w *window) bool {
	at := 0
	for range evidenceNeeded {
		data := w.peek(at + erfHeaderLen)
		if len(data) < at+erfHeaderLen {
			return at > 0 && len(data) == at
		}
		h := erfHeader(data[at:])
		if !h.wellFormed() && (!h.possible() || h.kind() != erfPadding || h.size()%erfExtensionLen != 0) {
			return false
		}
		if overhead := h.size() - h.wireLen(); h.carriesRDMA() && overhead >= erfHeaderLen && overhead <= erfMaxOverhead {
			return true
		}
		at += h.size()
	}
	return true
}

func (e *erf) scan(s *scan) stop {
	data, at := s.data, 0
	for !s.batch.full() {
		if len(data)-at < erfHeaderLen {
			return stop{at: at, need: erfHeaderLen}
		}
		h := erfHeader(data[at:])
		if !h.wellFormed() || !e.last.expects(h.second()) {
			if st, ok := e.vouch(h, s.final); !ok {
				st.at = at
				return st
			}
		}
		size := h.size()
		if len(h) < size {
			return stop{at: at, need: size}
		}
		// Wireshark numbers every record but padding, metadata included.
		if h.kind() != erfPadding {
			s.emit(at, at+size, h[:size].uncutLen(), LinkERF).Time = h.time()
			h.countLoss(s)
			e.last = clock{h.second(), true}
		}
		at += size
	}
	return stop{at: at}
}

// vouch judges an odd record by what follows it.
func (e *erf) vouch(h erfHeader, final bool) (stop, bool) {
	if !h.possible() {
		return stop{corrupt: corruptHeader}, false
	}
	size := h.size()
	if len(h) < size+erfHeaderLen {
		return stop{need: size + erfHeaderLen}, final && (len(h) == size || h.wellFormed())
	}
	next := h[size:]
	timely := e.last.expects(next.second()) || near(next.second(), h.second())
	return stop{corrupt: corruptHeader}, next.possible() && (timely || next.kind() == erfPadding)
}

func (e *erf) sound(header []byte) (uint32, int, bool) {
	h := erfHeader(header)
	return h.second(), h.size(), h.wellFormed()
}

func (e *erf) startsRecord(w *window) bool { return startsChain(w, e, e.last) }
