package annotate_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/annotate"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func commentsIn(t *testing.T, name string) map[uint64][]string {
	t.Helper()
	r, err := capture.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	comments := map[uint64][]string{}
	r.OnComment(func(frame uint64, text string) { comments[frame] = append(comments[frame], text) })
	for err == nil {
		_, err = r.Next()
	}
	return comments
}

func TestOwnCommentsStayAndOursAreNotDoubled(t *testing.T) {
	var file bytes.Buffer
	w := pcapng.NewWriter(&file, pcapng.Options{Comment: "rack 4, during the outage"})
	frames := testenv.Frames(t, testenv.Pcap("rnr-exceeded/client.pcap"))
	for _, f := range frames {
		_ = w.WriteFrame(f, "note: look here") // Flush reports it.
	}
	input := filepath.Join(t.TempDir(), "in.pcapng")
	if err := errors.Join(w.Flush(), os.WriteFile(input, file.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	once := save(t, analyse(t, input), annotate.Options{})[0].Name
	first, second := commentsIn(t, once), commentsIn(t, save(t, analyse(t, once), annotate.Options{})[0].Name)
	for _, f := range frames {
		if !slices.Contains(first[f.Number], "note: look here") {
			t.Errorf("frame %d has %q", f.Number, first[f.Number])
		}
	}
	first[0], second[0] = first[0][1:], second[0][1:] // The summaries name different files.
	if diff := cmp.Diff(first, second); diff != "" || !slices.Equal(first[0], []string{"rack 4, during the outage"}) {
		t.Errorf("the file has %q:\n%s", first[0], diff)
	}
	if bare := commentsIn(t, save(t, analyse(t, input), annotate.Options{WithoutOwnComments: true})[0].Name); len(bare[0]) != 1 || len(bare[1]) != 0 {
		t.Errorf("got %v", bare)
	}
}

func namesIn(t *testing.T, name string) capture.Info {
	t.Helper()
	r, err := capture.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for err == nil {
		_, err = r.Next()
	}
	return capture.Info{Host: r.Info().Host, Names: r.Info().Names}
}

func TestOwnNamesStay(t *testing.T) {
	var many []capture.Name
	for i := range 1000 {
		many = append(many, capture.Name{Address: fmt.Sprintf("2001:db8::1:%x", i+1), Name: fmt.Sprint("gpu", i)})
	}
	ip, lid := capture.Name{Address: "192.0.2.1", Name: "gpu1"}, capture.Name{Address: "LID 7", Name: "gpu1"}
	for name, want := range map[string]capture.Info{
		"none":                  {},
		"only the host":         {Host: "gpu1"},
		"a live capture":        {Host: "gpu1", Names: []capture.Name{ip, lid}},
		"two hosts' in one":     {Names: []capture.Name{ip, lid, {Address: "LID 8", Name: "gpu2"}}},
		"one of two with a LID": {Names: []capture.Name{lid}},
		"a resolver's":          {Names: many},
	} {
		var file bytes.Buffer
		w := pcapng.NewWriter(&file, pcapng.Options{})
		for _, f := range testenv.Frames(t, testenv.Pcap("rnr-exceeded/client.pcap")) {
			_ = w.WriteFrame(f) // Flush reports it.
		}
		input := filepath.Join(t.TempDir(), "in.pcapng")
		// Wireshark writes its names last.
		if err := errors.Join(w.WriteNames(want.Host, want.Names), w.Flush(), os.WriteFile(input, file.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		r := analyse(t, input)
		if diff := cmp.Diff(want, namesIn(t, save(t, r, annotate.Options{})[0].Name)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if bare := namesIn(t, save(t, r, annotate.Options{WithoutOwnComments: true})[0].Name); bare.Host != "" || len(bare.Names) > 0 {
			t.Errorf("%s: a bare copy has %v", name, bare)
		}
	}
}

func TestExtractIsNotCalledTheOnlyConnection(t *testing.T) {
	r := analyse(t, testenv.Pcap("ecmp-dead-path/client.pcap"))
	verdict, _, _ := strings.Cut(commentsIn(t, save(t, r, annotate.Options{Connections: []int{2}})[0].Name)[0][0], "\n")
	if !strings.Contains(verdict, ": connection 2 ") || !strings.HasSuffix(verdict, "leaves out 3") {
		t.Error(verdict)
	}
}
