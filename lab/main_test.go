package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/scenario"
)

func TestPlan(t *testing.T) {
	if p, err := newPlan(nil); err != nil || len(p.scenarios) != len(scenario.All()) || !p.derive {
		t.Errorf("no names: got %v, %v; want everything", p, err)
	}
	if p, err := newPlan([]string{"ok-read", "ok-read"}); err != nil || !slices.Equal(p.scenarios, []string{"ok-read"}) || p.derive {
		t.Errorf("one name twice: got %v, %v", p, err)
	}
	if p, err := newPlan([]string{"synthetic"}); err != nil || len(p.scenarios) != 0 || !p.derive {
		t.Errorf("synthetic: got %v, %v", p, err)
	}
}

func TestSelectCases(t *testing.T) {
	cases, err := selectCases(testenv.Pcap("."), []string{"link-down", "cnps.pcap"})
	var got []string
	for _, c := range cases {
		if c.Synthetic != strings.HasSuffix(c.Row.Case, ".pcap") {
			t.Errorf("%s: synthetic is %v", c.Row, c.Synthetic)
		}
		got = append(got, c.Row.String())
	}
	if want := []string{"link-down/client", "link-down/server", "link-down/both", "cnps.pcap/file"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestBadRequestsFailBeforeAnythingBoots(t *testing.T) {
	for want, o := range map[string]options{
		`no scenario is named "typo"`: {},
		`has no case named "typo"`:    {judge: testenv.Pcap(".")},
		"truth.tsv":                   {judge: t.TempDir()},
		"only one of":                 {update: true, out: t.TempDir()},
	} {
		if err := run(t.Context(), o, []string{"typo"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
}
