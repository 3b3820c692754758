package live

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/recorder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// locate says where a ring keeps a finding's evidence. Frames are numbered over the
// whole run and Wireshark numbers each file from 1, so the filter is rewritten too.
func locate(f *analyzer.Finding, ring *recorder.Recorder) {
	type place struct{ cited, numbers []string }
	var names []string
	places := map[string]*place{}
	for _, frame := range evidenceFrames(f) {
		name, number, _ := ring.Locate(frame)
		if places[name] == nil {
			names, places[name] = append(names, name), &place{}
		}
		p := places[name]
		p.cited, p.numbers = append(p.cited, strconv.FormatUint(frame, 10)), append(p.numbers, strconv.FormatUint(number, 10))
	}
	f.Notes, f.WiresharkFilter = slices.Clip(f.Notes), ""
	for i, name := range names {
		p := places[name]
		cited := words.Plural(len(p.cited), "frame") + " " + words.List(p.cited)
		if name == "" {
			f.Notes = append(f.Notes, "the ring no longer holds "+cited)
			continue
		}
		note := fmt.Sprintf("%s has %s as %s %s", words.Safe(name), cited, words.Plural(len(p.numbers), "number"), words.List(p.numbers))
		if i == len(names)-1 {
			note += "; the Wireshark filter is for this file"
			f.WiresharkFilter = "frame.number in {" + strings.Join(p.numbers, ",") + "}"
		}
		f.Notes = append(f.Notes, note)
	}
}

func evidenceFrames(f *analyzer.Finding) []uint64 {
	var frames []uint64
	for _, e := range f.Evidence {
		frames = append(frames, e.Frame)
	}
	slices.Sort(frames)
	return slices.Compact(frames)
}

// firstSaved returns the earliest evidence that is still on disk or, with none, the run's first frame.
func firstSaved(f *analyzer.Finding, rec *recorder.Recorder) uint64 {
	for _, frame := range evidenceFrames(f) {
		if _, _, ok := rec.Locate(frame); ok {
			return frame
		}
	}
	return 1
}
