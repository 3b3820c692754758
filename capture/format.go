package capture

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// format parses the records of one kind of file.
type format interface {
	// scan turns the whole records at the start of s.data into frames.
	scan(s *scan) stop
	// startsRecord tells whether a record can be trusted to start at the window,
	// when what came before it cannot. It consumes nothing.
	startsRecord(w *window) bool
}

// scan is one pass over bytes at hand, and what outlasts it.
type scan struct {
	data   []byte
	offset int64 // of data in the input
	final  bool  // nothing follows data
	batch  *Batch

	number uint64 // of the latest frame
	ledger ledger
}

// emit adds a frame whose bytes are data[from:to]. The caller sets its time.
func (s *scan) emit(from, to, length int, link LinkType) *Frame {
	s.number++
	f := s.batch.add()
	f.Number = s.number
	f.Data = s.data[from:to:to]
	f.Length = max(length, to-from)
	f.Offset = s.offset + int64(from)
	f.Interface = 0
	f.Link = link
	return f
}

// stop says where and why a scan ended. With neither need nor corrupt set, the
// batch is full.
type stop struct {
	at int
	// need is how many bytes the next record takes to be judged.
	need int
	// corrupt is what is wrong with the next record.
	corrupt string
}

// detect recognises the file at the window and consumes its header.
func detect(w *window) (name string, f format, err error) {
	head := w.peek(magicLen)
	switch {
	case len(head) == 0:
		return "", nil, ErrEmpty
	case isPcap(head):
		f, err = newPcap(w)
		return "pcap", f, err
	case isPcapng(head):
		f, err = newPcapng(w)
		return "pcapng", f, err
	case isERF(w):
		return "erf", &erf{}, nil
	}
	return "", nil, fmt.Errorf("%w: %s", ErrFormat, describe(w.bytes()))
}

const magicLen = 4

// describe says what a file holds that is no capture.
func describe(head []byte) string {
	head = head[:min(len(head), 64)]
	for _, c := range head {
		if (c < ' ' || c > '~') && c != '\n' && c != '\r' && c != '\t' {
			return fmt.Sprintf("it starts with the bytes % x", head[:min(len(head), 8)])
		}
	}
	return "it holds text (tcpdump and tshark save packets with -w)"
}

// order reads integers. Unlike a binary.ByteOrder, it is inlined.
type order struct{ big bool }

func (o order) u16(b []byte) uint16 {
	if o.big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (o order) u32(b []byte) uint32 {
	v := binary.LittleEndian.Uint32(b)
	if o.big {
		return bits.ReverseBytes32(v)
	}
	return v
}

func (o order) u64(b []byte) uint64 {
	if o.big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}
