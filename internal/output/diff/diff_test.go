package diff_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/diff"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func read(t *testing.T, name string) *analyzer.Report {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), []string{name}, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func compare(t *testing.T, good, bad string) *diff.Comparison {
	t.Helper()
	return diff.Compare(read(t, testenv.Pcap(good+"/client.pcap")), read(t, testenv.Pcap(bad+"/client.pcap")))
}

func textOf(t *testing.T, c *diff.Comparison, style diff.Style) string {
	t.Helper()
	var out strings.Builder
	if err := c.WriteText(&out, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheCauseComesFirst(t *testing.T) {
	for _, test := range []struct{ good, bad, name, explains string }{
		{"ok-write", "mtu-black-hole", "packet size", "mtu-black-hole"},
		{"ok-write", "mtu-mismatch", "path MTU", "path-mtu-mismatch"},
		{"ok-send", "link-local-gid", "address type", ""},
		{"ok-send", "hop-limit-one", "hop limit", "hop-limit-too-low"},
		{"ok-nvme", "cm-nvme-wrong-port", "port", "no-listener"},
		{"ok-write", "operation-not-enabled", "operations", "invalid-request"},
		{"ok-send", "receive-too-small", "message size", "remote-operation-error"},
		{"ok-read", "read-not-allowed", "READ depth allowed", "connection-unused"},
		{"ok-vlan", "loss-tail", "DSCP", "packet-loss"},
	} {
		c := compare(t, test.good, test.bad)
		if d := c.Differences[0]; d.Name != test.name || d.Why == "" || test.explains != "" && d.Explains != test.explains {
			t.Errorf("%s against %s: want %q first\n%s", test.good, test.bad, test.name, textOf(t, c, diff.Style{Width: 100}))
		}
	}
}

func TestLookAlikesExplainNothing(t *testing.T) {
	for _, test := range []struct{ good, bad, name string }{
		{"ok-write", "return-path-blocked", "packet size"}, // smaller than in the good run
		{"ok-vlan", "access-bad-rkey", "DSCP"},
		{"ok-send", "ok-ipv6", "address type"}, // no fault to explain
	} {
		c := compare(t, test.good, test.bad)
		i := slices.IndexFunc(c.Differences, func(d diff.Difference) bool { return d.Name == test.name })
		if i < 0 || c.Differences[i].Explains != "" {
			t.Errorf("%s against %s: %+v", test.good, test.bad, c.Differences)
		}
	}
}

func TestNothingDiffersFromItself(t *testing.T) {
	for _, name := range testenv.Pcaps(t) {
		r := read(t, name)
		if c := diff.Compare(r, r); len(c.Differences) > 0 {
			t.Errorf("%s: %+v", name, c.Differences)
		}
	}
}

func TestWhatAlwaysDiffersIsLeftOut(t *testing.T) {
	// The same program, with other QP numbers, PSNs and ephemeral ports.
	for _, d := range compare(t, "ok-send", "cm-accept-slow").Differences {
		if d.Name != "goodput" && d.Name != "latency" {
			t.Errorf("%+v", d)
		}
	}
}

func TestText(t *testing.T) {
	for _, test := range []struct{ good, bad, want string }{
		{"ok-write", "mtu-black-hole", "Could explain mtu-black-hole:"},
		{"ok-write", "ok-write", "Nothing of note differs."},
		{"ok-write", "cm-no-arp", "nothing to compare"},
		{"ok-write", "ecmp-dead-path", "comparing the 1 in trouble"},
	} {
		text := textOf(t, compare(t, test.good, test.bad), diff.Style{Width: 200, ASCII: true})
		if !strings.Contains(text, test.want) || strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
			t.Errorf("want %q in ASCII:\n%s", test.want, text)
		}
	}
}

func TestJSONHasNoNull(t *testing.T) {
	var out bytes.Buffer
	if err := compare(t, "ok-write", "cm-no-arp").WriteJSON(&out); err != nil || !json.Valid(out.Bytes()) || bytes.Contains(out.Bytes(), []byte("null")) {
		t.Errorf("%v: %s", err, out.Bytes())
	}
}
