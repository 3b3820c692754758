package analyzer_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// The fuzzer's input is records of a link type (2 bytes), a length (2), the bytes that were cut off (2),
// microseconds since the frame before (4, signed), and data. Unlike a capture file, any bytes are valid.
const fuzzHeaderLen = 10

// packFrames keeps only the start of each frame, so that most mutations hit a header.
func packFrames(frames []capture.Frame, snapLen int) (input []byte) {
	const mostFrames = 60
	for i, f := range frames[:min(len(frames), mostFrames)] {
		data := f.Data[:min(len(f.Data), snapLen)]
		for _, field := range []int{int(f.Link), len(data), f.Length - len(data)} {
			input = binary.BigEndian.AppendUint16(input, uint16(field))
		}
		input = binary.BigEndian.AppendUint32(input, uint32(f.Time.Sub(frames[max(0, i-1)].Time).Microseconds()))
		input = append(input, data...)
	}
	return input
}

func unpackFrames(input []byte) (frames []capture.Frame) {
	now := time.Unix(1_700_000_000, 0)
	for len(input) >= fuzzHeaderLen {
		field := func(i int) int { return int(binary.BigEndian.Uint16(input[2*i:])) }
		now = now.Add(time.Duration(int32(binary.BigEndian.Uint32(input[6:]))) * time.Microsecond)
		data := input[fuzzHeaderLen:min(len(input), fuzzHeaderLen+field(1))]
		frames = append(frames, capture.Frame{Time: now, Link: capture.LinkType(field(0)), Data: data, Length: len(data) + field(2)})
		input = input[fuzzHeaderLen+len(data):]
	}
	return frames
}

func FuzzAnalyzer(f *testing.F) {
	names, _ := filepath.Glob(filepath.Join(corpusFolder, "*", "*.pcap")) // the pattern is valid
	for _, name := range names {
		const wholeCM = 360
		f.Add(packFrames(testenv.Frames(f, name), wholeCM), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, maxConnections uint8) {
		frames := unpackFrames(input)
		a := analyzer.New(analyzer.Options{MaxConnections: int(maxConnections)})
		for i, frame := range frames {
			if a.Add(frame); i == len(frames)/2 {
				checkInvariants(t, a.Report(), i+1)
			}
		}
		checkInvariants(t, a.Report(), len(frames))
	})
}

// checkInvariants holds a report on any frames to what its documentation promises.
func checkInvariants(t *testing.T, r *analyzer.Report, frames int) {
	inCapture := func(frame uint64) bool { return frame >= 1 && frame <= uint64(frames) }
	if r.Captures[0].Packets != uint64(frames) {
		t.Errorf("counted %d of %d frames", r.Captures[0].Packets, frames)
	}
	parts := []any{r}
	for i := range r.Connections {
		c := &r.Connections[i]
		parts = append(parts, c.Detail(), r.Select(analyzer.Selection{Connections: []int{c.ID}}).Findings)
		if r.Connection(c.ID) != c || slices.ContainsFunc(c.Retained(), func(e analyzer.Event) bool { return !inCapture(e.Frame) }) {
			t.Errorf("connection %d is out of order, or retains a frame that does not exist", c.ID)
		}
	}
	for i, f := range r.Findings {
		switch {
		case !slices.Contains(analyzer.Checks(), f.Check), f.Headline == "":
			t.Errorf("unknown or mute: %+v", f)
		case i > 0 && f.Severity.Rank() > r.Findings[i-1].Severity.Rank():
			t.Errorf("after a milder finding: %+v", f)
		case f.Severity != analyzer.SeverityNote && len(f.Evidence) == 0,
			slices.ContainsFunc(f.Evidence, func(e analyzer.Evidence) bool { return !inCapture(e.Frame) }):
			t.Errorf("no evidence, or a frame that does not exist: %+v", f)
		case slices.ContainsFunc(f.Connections, func(id int) bool { return r.Connection(id) == nil }):
			t.Errorf("a connection that does not exist: %+v", f)
		}
	}
	if text, err := json.Marshal(parts); err != nil || bytes.Contains(text, []byte(`":null`)) {
		t.Errorf("error %v, or a null in %s", err, text)
	}
}
