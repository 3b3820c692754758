package tui

import (
	"io"
	"os"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	wire "github.com/ibdump-analyze/ibdump-analyze/internal/decode/packet"
)

// recordHeaders is how far before a frame's bytes its record usually starts, by format.
var recordHeaders = map[string]int64{"pcap": 16, "pcapng": 28, "erf": 0}

// maxDrift is how far a frame's own time may be from what the report made of it.
const maxDrift = time.Second

// seekPacket reads a frame straight from its place in an uncompressed file. It
// reports false if it cannot, or if what lies there is not the frame expected.
func seekPacket(r *analyzer.Report, want frameRef) (*packet, bool) {
	files := plainFiles{report: r, open: map[int]*plainFile{}}
	defer files.close()
	file := files.of(&want.event)
	if file == nil {
		return nil, false
	}
	frame, ok := file.frame(&want.event)
	drift := frame.Time.Sub(want.event.Time) - r.Captures[want.capture].ClockOffset
	if !ok || drift.Abs() > maxDrift || !couldBeRDMA(&frame) {
		return nil, false
	}
	var d decoder
	for i := range want.earlier {
		if e := &want.earlier[i]; files.of(e) != nil {
			d.learn(files.of(e).bytes(e))
		}
	}
	return d.decode(frame), true
}

// couldBeRDMA catches a link type that a later section of a pcapng file has redefined.
func couldBeRDMA(f *capture.Frame) bool {
	var p wire.Packet
	new(wire.Decoder).Decode(f, &p)
	return p.Kind == wire.KindRDMA || p.Kind == wire.KindTCP
}

// plainFiles opens a report's captures as they are needed.
type plainFiles struct {
	report *analyzer.Report
	open   map[int]*plainFile
}

// of returns the file that holds an event's bytes, or nil if they cannot be sought.
func (p plainFiles) of(e *analyzer.Event) *plainFile {
	if e.Size == 0 {
		return nil
	}
	if _, tried := p.open[e.Capture]; !tried {
		p.open[e.Capture] = openPlain(p.report.Captures[e.Capture].Name)
	}
	return p.open[e.Capture]
}

func (p plainFiles) close() {
	for _, file := range p.open {
		if file != nil {
			_ = file.Close()
		}
	}
}

// plainFile is an uncompressed capture.
type plainFile struct {
	*os.File
	// preamble is the length of what precedes the first record.
	preamble, recordHeader int64
	link                   capture.LinkType // of the first frame
}

func openPlain(name string) *plainFile {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	if first, info, ok := firstFrame(file); ok && info.Compression == "" {
		header := recordHeaders[info.Format]
		return &plainFile{file, first.Offset - header, header, first.Link}
	}
	_ = file.Close()
	return nil
}

func firstFrame(in io.Reader) (capture.Frame, capture.Info, bool) {
	reader, err := capture.NewReader(in)
	if err != nil {
		return capture.Frame{}, capture.Info{}, false
	}
	defer reader.Close()
	frame, err := reader.Next()
	frame.Data = append([]byte(nil), frame.Data...)
	return frame, reader.Info(), err == nil
}

// frame joins the file's preamble to the event's record and reads that as a
// capture, which gives the link type and the length on the wire too.
func (f *plainFile) frame(e *analyzer.Event) (capture.Frame, bool) {
	const maxOptions = 64 << 10 // after a pcapng frame's bytes
	if f.preamble < 0 || e.Offset < f.recordHeader {
		return capture.Frame{}, false
	}
	record := io.NewSectionReader(f, e.Offset-f.recordHeader, f.recordHeader+int64(e.Size)+maxOptions)
	frame, _, ok := firstFrame(io.MultiReader(io.NewSectionReader(f, 0, f.preamble), record))
	frame.Number = e.Frame
	return frame, ok && frame.Offset == f.preamble+f.recordHeader && len(frame.Data) == e.Size
}

// bytes is a cheaper frame, for one that is not shown.
func (f *plainFile) bytes(e *analyzer.Event) capture.Frame {
	data := make([]byte, e.Size)
	n, _ := f.ReadAt(data, e.Offset)
	return capture.Frame{Time: e.Time, Data: data[:n], Length: e.Size, Link: f.link}
}
