// Package pcapng writes captures for Wireshark, with comments and statistics.
package pcapng

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// maxInterfaces is as many as package capture reads back from one section.
const maxInterfaces = 1 << 16

// maxCommentBytes bounds one block's comments, well below the size of block
// that Wireshark accepts. Comments past it are left out.
const maxCommentBytes = 128 << 10

const bufferSize = 64 << 10

// Options describe the file as a whole.
type Options struct {
	// Comment is the section comment, Wireshark's "capture file comment".
	Comment string
	// MoreComments follow it, as far as they fit.
	MoreComments []string
	// Application names the program that wrote the file.
	Application string
	// InterfaceNames go by a frame's Interface. The last is given to all later ones too.
	InterfaceNames []string
	// Host is recorded if it has a name.
	Host Host
	// KeepNumbers writes a placeholder for each number that the frames skip, so
	// that Wireshark numbers them as it does in the file they came from.
	KeepNumbers bool
}

// Statistics are an interface's totals since the capture began.
type Statistics struct {
	Time              time.Time
	Received, Dropped uint64
}

// Writer writes one section with nanosecond times. It buffers: call Flush at
// the end, and whenever a live reader should catch up. After a failed write
// every call returns that error.
type Writer struct {
	out     *bufio.Writer
	options Options
	block   block
	ids     map[interfaceKey]uint32
	frames  uint64
	written int64
	// last is the latest frame, lastID its interface, and lost the total of the loss counters in ERF headers.
	last   capture.Frame
	lastID uint32
	lost   uint64
}

type interfaceKey struct {
	index int
	link  capture.LinkType
}

// NewWriter starts a file. A failure to write shows in a later call.
func NewWriter(out io.Writer, options Options) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, bufferSize), options: options, ids: map[interfaceKey]uint32{}}
	const byteOrderMagic, major, unknownLength = 0x1A2B3C4D, 1, 1<<64 - 1
	b := w.block.start(blockSection)
	b.u32(byteOrderMagic)
	b.u16(major)
	b.u16(0)
	b.u64(unknownLength)
	b.text(optionComment, options.Comment)
	b.comments(options.MoreComments)
	b.text(sectionApplication, options.Application)
	_ = w.finish() // out keeps the error.
	if h := options.Host; h.Name != "" {
		_ = w.WriteNames(h.Name, h.names())
	}
	return w
}

// AddInterface describes an interface ahead of its first frame. Wireshark needs
// one before it shows a live capture as started.
func (w *Writer) AddInterface(index int, link capture.LinkType) error {
	_, err := w.interfaceID(index, link)
	return err
}

func (w *Writer) interfaceID(index int, link capture.LinkType) (uint32, error) {
	key := interfaceKey{index, link}
	if id, ok := w.ids[key]; ok {
		return id, nil
	}
	if len(w.ids) == maxInterfaces {
		return 0, fmt.Errorf("pcapng: more interfaces than the limit of %d", maxInterfaces)
	}
	id := uint32(len(w.ids))
	w.ids[key] = id
	if link == capture.LinkInfiniBand {
		link = capture.LinkERF
	}
	const noSnapLength, nanoseconds = 0, "\x09"
	b := w.block.start(blockInterface)
	b.u16(uint16(link))
	b.u16(0)
	b.u32(noSnapLength)
	if names := w.options.InterfaceNames; len(names) > 0 {
		b.text(interfaceName, names[min(index, len(names)-1)])
	}
	b.text(interfaceResolution, nanoseconds)
	return id, w.finish()
}

// WriteFrame writes a frame with its comments. Wireshark refuses link type 247,
// so such a frame is given an ERF header and written as link type 197.
func (w *Writer) WriteFrame(f capture.Frame, comments ...string) error {
	var err error
	if w.frames == 0 || f.Interface != w.last.Interface || f.Link != w.last.Link {
		w.lastID, err = w.interfaceID(f.Interface, f.Link)
	}
	for err == nil && w.options.KeepNumbers && w.frames+1 < f.Number {
		err = w.placeholder()
	}
	if err != nil {
		return err
	}
	if w.last = f; f.Link == capture.LinkERF && len(f.Data) >= erfHeaderLen {
		w.lost += uint64(binary.BigEndian.Uint16(f.Data[erfLossAt:]))
	}
	length, header := max(f.Length, len(f.Data)), 0
	if f.Link == capture.LinkInfiniBand {
		header = erfHeaderLen
	}
	b := w.block.start(blockPacket)
	b.u32(w.lastID)
	b.time(f.Time)
	b.u32(uint32(header + len(f.Data)))
	b.u32(uint32(header + length))
	if header > 0 {
		b.erfHeader(f.Time, len(f.Data), length)
	}
	b.padded(f.Data)
	b.comments(comments)
	w.frames++
	return w.finish()
}

// placeholder writes an empty custom block, which takes up a frame number.
func (w *Writer) placeholder() error {
	const reservedEnterprise = 0
	w.block.start(blockCustom).u32(reservedEnterprise)
	w.frames++
	return w.finish()
}

// WriteStatistics records the totals of the interface that frames with this
// Interface and Link belong to.
func (w *Writer) WriteStatistics(index int, link capture.LinkType, s Statistics) error {
	id, err := w.interfaceID(index, link)
	if err != nil {
		return err
	}
	b := w.block.start(blockStatistics)
	b.u32(id)
	b.time(s.Time)
	b.counter(statisticsReceived, s.Received)
	b.counter(statisticsDropped, s.Dropped)
	return w.finish()
}

// WriteDrops ends the copy of a capture with what its sniffer dropped, less what
// the frames' own ERF headers say already.
func (w *Writer) WriteDrops(captured, dropped uint64) error {
	if dropped <= w.lost || w.frames == 0 {
		return nil
	}
	return w.WriteStatistics(w.last.Interface, w.last.Link, Statistics{Time: w.last.Time, Received: captured + dropped, Dropped: dropped - w.lost})
}

func (w *Writer) finish() error {
	n, err := w.out.Write(w.block.end())
	w.written += int64(n)
	return err
}

// Written returns the size that the file has after a Flush.
func (w *Writer) Written() int64 { return w.written }

// Flush writes what is buffered. The file is then complete as it stands.
func (w *Writer) Flush() error { return w.out.Flush() }
