package analyzer

import (
	"bytes"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/names"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
)

func TestProseGetsNames(t *testing.T) {
	r := Report{Hosts: []Host{{Address: "192.0.2.1", Name: "a"}, {Address: "LID 7", Name: "b`"}, {Address: "fe80::1", Name: "c"}}}
	for text, want := range map[string]string{
		"192.0.2.1: not 192.0.2.10, nor 192.0.2.1/24":    "a (192.0.2.1): not 192.0.2.10, nor 192.0.2.1/24",
		"on 192.0.2.1, `ping 192.0.2.1` from 192.0.2.1.": "on a (192.0.2.1), `ping 192.0.2.1` from a (192.0.2.1).",
		"LID 7, LID 70 and leaf (LID 7)":                 "b' (LID 7), LID 70 and leaf (LID 7)",
		"fe80::1's, fe80::1:2, dir/192.0.2.1.pcap":       "c (fe80::1)'s, fe80::1:2, dir/192.0.2.1.pcap",
	} {
		if got := withNames(text, r.Host); got != want || withNames(got, r.Host) != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

// recordedOn copies a lab capture as live would have written it on a host.
func recordedOn(t *testing.T, lab string, host pcapng.Host) string {
	in, err := capture.Open("../testdata/pcaps/link-down/" + lab + ".pcap")
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	var text bytes.Buffer
	w := pcapng.NewWriter(&text, pcapng.Options{Host: host})
	for f, err := in.Next(); err == nil; f, err = in.Next() {
		_ = w.WriteFrame(f) // Flush has the error.
	}
	name := filepath.Join(t.TempDir(), "rdma.pcapng")
	if err := errors.Join(w.Flush(), os.WriteFile(name, text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestNameBlocks(t *testing.T) {
	one, two := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("::ffff:192.0.2.2")
	client := recordedOn(t, "client", pcapng.Host{Name: "gpu1.example.org", Addresses: []netip.Addr{one}, LIDs: []int{7}})
	var table names.Table
	table.Add("192.0.2.2", "mine")
	table.AddRank("gpu1", 3)
	for name, c := range map[string]struct {
		server pcapng.Host
		known  Names
		want   [3]string
	}{
		"both":     {pcapng.Host{Name: "gpu\x1b2", Addresses: []netip.Addr{two}}, nil, [3]string{"gpu1.example.org (192.0.2.1)", `gpu\x1b2 (192.0.2.2)`, `gpu1 gpu\x1b2`}},
		"disputed": {pcapng.Host{Name: "gpu2", Addresses: []netip.Addr{one}}, nil, [3]string{"192.0.2.1", "192.0.2.2", "gpu1 gpu2"}},
		"twice":    {pcapng.Host{Name: "gpu1"}, nil, [3]string{"gpu1.example.org (192.0.2.1)", "192.0.2.2", "gpu1.1 gpu1.2"}},
		"the user's": {
			pcapng.Host{Name: "gpu2", Addresses: []netip.Addr{two}}, &table,
			[3]string{"gpu1.example.org (192.0.2.1, rank 3)", "mine (192.0.2.2)", "gpu1 gpu2"},
		},
	} {
		r, err := ReadFiles(t.Context(), []string{client, recordedOn(t, "server", c.server)}, Options{Names: c.known})
		if err != nil {
			t.Fatal(err)
		}
		got := [3]string{r.Host("192.0.2.1").String(), r.Host("192.0.2.2").String(), r.CaptureLabel(0) + " " + r.CaptureLabel(1)}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if saved := r.source.inputs[0].info.Names; !slices.Contains(saved, capture.Name{Address: "LID 7", Name: "gpu1.example.org"}) {
			t.Errorf("the file names %v", saved)
		}
	}
}
