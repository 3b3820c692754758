package analyzer_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// gist is what must not depend on how the packets are spread over files.
func gist(r *analyzer.Report) (lines []string) {
	for _, c := range r.Connections {
		lines = append(lines, fmt.Sprint(c.ID, c.Client, c.Server, c.Verdict, c.Cause, c.Packets, c.Bytes, c.Resent))
	}
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Check, f.Connections, f.Confidence, f.Symptom, f.Occurrences, len(f.Evidence)))
	}
	return lines
}

func eachLabPair(t *testing.T, test func(t *testing.T, client, server recording)) {
	clients, err := filepath.Glob(testenv.Pcap("*/client.pcap"))
	if err != nil || len(clients) == 0 {
		t.Fatalf("no captures: %v", err)
	}
	for _, client := range clients {
		folder := filepath.Dir(client)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			test(t, testenv.Frames(t, client), testenv.Frames(t, filepath.Join(folder, "server.pcap")))
		})
	}
}

func TestSplitCaptureIsTheWhole(t *testing.T) {
	eachLabPair(t, func(t *testing.T, client, server recording) {
		dice := rand.New(rand.NewPCG(1, 1))
		split := func(r recording) []recording {
			parts := slices.Collect(slices.Chunk(r, len(r)/3+1))
			dice.Shuffle(len(parts), func(i, k int) { parts[i], parts[k] = parts[k], parts[i] })
			return parts
		}
		if diff := cmp.Diff(gist(analyzeTogether(t, client)), gist(analyzeTogether(t, split(client)...))); diff != "" {
			t.Errorf("one end:\n%s", diff)
		}
		server = server.skewed(time.Hour, 0)
		if diff := cmp.Diff(gist(analyzeTogether(t, client, server)), gist(analyzeTogether(t, append(split(client), split(server)...)...))); diff != "" {
			t.Errorf("both ends:\n%s", diff)
		}
	})
}

func TestSameCaptureTwice(t *testing.T) {
	eachLabPair(t, func(t *testing.T, client, _ recording) {
		twice := analyzeTogether(t, client, client)
		if diff := cmp.Diff(gist(analyzeTogether(t, client)), gist(twice)); diff != "" {
			t.Error(diff)
		}
		if kinds := relationKinds(twice); !slices.Equal(kinds, []analyzer.RelationKind{analyzer.RelationSame}) || twice.Captures[1].Packets != uint64(len(client)) {
			t.Errorf("relations %v, captures %+v", kinds, twice.Captures)
		}
	})
}

func TestOrderAndClocksMeanNothing(t *testing.T) {
	eachLabPair(t, func(t *testing.T, client, server recording) {
		plain := analyzeTogether(t, client, server)
		if !slices.Contains(relationKinds(plain), analyzer.RelationEnds) {
			t.Skip("the captures share too little to be related")
		}
		for name, files := range map[string][]recording{
			"swapped": {server, client},
			"shifted": {client, server.skewed(-7*time.Hour, 0)},
			"drifted": {server.skewed(90*time.Second, -300e-6), client},
		} {
			if diff := cmp.Diff(gist(plain), gist(analyzeTogether(t, files...))); diff != "" {
				t.Errorf("%s:\n%s", name, diff)
			}
		}
	})
}

// A sniffer's loss may cost the proof of a cause, and so leave what one capture says. It must add nothing.
func TestSnifferLossMakesNoNewFault(t *testing.T) {
	const thinnings = 4
	eachLabPair(t, func(t *testing.T, client, server recording) {
		var known []string
		for _, files := range [][]recording{{client, server}, {client}, {server}} {
			for _, fault := range faultList(analyzeTogether(t, files...)) {
				known = append(known, strings.Fields(fault)[1])
			}
		}
		pair := analyzeTogether(t, client, server)
		for seed := range uint64(thinnings) {
			dice := rand.New(rand.NewPCG(seed, 2))
			files := []recording{client, server.skewed(time.Minute, 0)}
			files[seed%2] = files[seed%2].thinned(dice)
			r := analyzeTogether(t, files...)
			faults := faultList(r)
			novel := slices.ContainsFunc(faults, func(fault string) bool { return !slices.Contains(known, strings.Fields(fault)[1]) })
			if novel || len(faults) > len(faultList(pair)) || len(r.Connections) != len(pair.Connections) {
				t.Errorf("seed %d: %v on %d connections, where the whole gives %v on %d", seed, faults, len(r.Connections), faultList(pair), len(pair.Connections))
			}
		}
	})
}
