package analyzer_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
)

// recording is the frames of one file.
type recording []capture.Frame

// thinned drops each frame with a chance of one in ten.
func (r recording) thinned(dice *rand.Rand) recording {
	return slices.DeleteFunc(slices.Clone(r), func(capture.Frame) bool { return dice.IntN(10) == 0 })
}

func saveRecordings(t testing.TB, recordings ...recording) (names []string) {
	t.Helper()
	folder := t.TempDir()
	for i, r := range recordings {
		name := filepath.Join(folder, fmt.Sprintf("%d.pcap", i))
		if err := dialogue.SavePcap(name, r); err != nil {
			t.Fatal(err)
		}
		names = append(names, name)
	}
	return names
}

func analyzeTogether(t testing.TB, recordings ...recording) *analyzer.Report {
	t.Helper()
	return readNamed(t, analyzer.Options{}, saveRecordings(t, recordings...)...)
}

func readNamed(t testing.TB, opts analyzer.Options, names ...string) *analyzer.Report {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), names, opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r recording) skewed(offset time.Duration, drift float64) recording {
	out := slices.Clone(r)
	for i := range out {
		out[i].Time = r[i].Time.Add(offset + time.Duration(drift*float64(r[i].Time.Sub(r[0].Time))))
	}
	return out
}

// faultList gives the errors and warnings, as in "error path-blocked".
func faultList(r *analyzer.Report) (faults []string) {
	for _, f := range r.Findings {
		if f.Severity != analyzer.SeverityNote {
			faults = append(faults, fmt.Sprint(f.Severity, " ", f.Check))
		}
	}
	return faults
}

func relationKinds(r *analyzer.Report) (kinds []analyzer.RelationKind) {
	for _, relation := range r.Relations {
		kinds = append(kinds, relation.Kind)
	}
	return kinds
}
