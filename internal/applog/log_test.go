package applog

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite testdata/lines.txt")

const retry = "NCCL WARN NET/IB : Got completion from peer 203.0.113.9<41370> with status=12 opcode=1 len=0 vendor err 129 (Send)"

func read(t testing.TB, logs ...string) *Log {
	t.Helper()
	l := new(Log)
	for i, text := range logs {
		if err := l.Read(t.Context(), strings.NewReader(text), fmt.Sprint("log", i)); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

// summaries writes all that was read of each error but its place.
func summaries(l *Log) (lines []string) {
	all, _ := l.Errors()
	for _, e := range all {
		line := fmt.Sprintf("= %v: %s", e.Role, e.Meanings()[0].Term)
		for _, f := range [][2]any{
			{"host", e.Host}, {"rank", e.Rank}, {"time", e.Time}, {"device", e.Device}, {"vendor", e.Vendor}, {"reason", e.Reason},
			{"local", e.Local.Address}, {"QP", e.Local.QP}, {"remote", e.Remote.Address}, {"remote QP", e.Remote.QP},
			{"port", e.Remote.Port}, {"peer", e.Peer}, {"GUID", e.GUID}, {"name", strings.ToLower(l.Names.Name(e.GUID))}, {"route", e.Route},
		} {
			if value := fmt.Sprint(f[1]); value != "" && value != "-1" && (value != "0" || f[0] == "rank") {
				line += fmt.Sprintf("; %s %s", f[0], value)
			}
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return []string{"= nothing"}
	}
	return lines
}

// samples returns the entries of testdata/lines.txt without their answers, and the whole file.
func samples(t testing.TB) (entries []string, file string) {
	data, err := os.ReadFile("testdata/lines.txt")
	if err != nil {
		t.Fatal(err)
	}
	file = strings.ReplaceAll(string(data), "\r\n", "\n")
	for entry := range strings.SplitSeq(strings.TrimSpace(file), "\n\n") {
		text, _, _ := strings.Cut(entry, "\n= ")
		entries = append(entries, text)
	}
	return entries, file
}

func TestLines(t *testing.T) {
	entries, want := samples(t)
	for i := 1; i < len(entries); i++ {
		entries[i] += "\n" + strings.Join(summaries(read(t, entries[i])), "\n")
	}
	got := strings.Join(entries, "\n\n") + "\n"
	if *update {
		if err := os.WriteFile("testdata/lines.txt", []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLogHoweverSaved(t *testing.T) {
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	entries, _ := samples(t)
	for form, save := range map[string]func(string) string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "blank lines": replace("\n", "\n \n"), "tabs": replace(" ", "\t"),
		"no-break spaces": replace(" ", "\u00a0"),
		"upper case":      strings.ToUpper, "lower case": strings.ToLower,
		"colour":       replace("rror", "\x1b[01;31m\x1b[Krror\x1b[m\x1b[K", "\n", "\x1b(B\x1b[0m\n\x1b[1m"),
		"BOM":          func(s string) string { return "\ufeff" + s },
		"progress bar": func(s string) string { return strings.Repeat("\r 10%|██  | 1/10 [00:01<00:09]", 99) + "\r" + s },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		for _, entry := range entries {
			var l Log
			if err := l.Read(t.Context(), iotest.OneByteReader(strings.NewReader(save(entry))), "log"); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(summaries(read(t, entry)), summaries(&l)); diff != "" {
				t.Errorf("%s: %s\n%s", form, entry, diff)
			}
		}
	}
}

func TestErrorAnywhereInABlock(t *testing.T) {
	for _, filler := range []string{"x", "x\n"} {
		for _, edge := range []int{blockBytes - reach, blockBytes} {
			for at := edge - len(retry) - 4; at < edge+4; at += 5 {
				before := strings.Repeat(filler, at)[:at]
				l := read(t, before+" "+retry+" "+strings.Repeat(filler, 2*reach))
				all, _ := l.Errors()
				line := strings.Count(before, "\n") + 1
				if len(all) != 1 || all[0].Count != 1 || all[0].Line != line || all[0].Vendor != 129 || len(all[0].Text) > 2*maxText {
					t.Fatalf("at %d after %q: %q", at, filler, summaries(l))
				}
				if want := line + strings.Count(filler, "\n")*(2*reach-1); l.Files[0].Lines != want {
					t.Fatalf("at %d after %q: %d lines, want %d", at, filler, l.Files[0].Lines, want)
				}
			}
		}
	}
}

func TestWhichCameFirst(t *testing.T) {
	line := func(stamp, host string) string { return stamp + " " + host + ":1:1 [0] " + retry + "\n" }
	const flush = "2026-03-01 14:00:00 z:1:1 [0] Got completion with error 5\n"
	for name, c := range map[string]struct {
		logs  []string
		hosts string
		order Order
	}{
		"an echo is never first": {[]string{flush + line("2026-03-01 14:00:09", "a")}, "az", InTime},
		"time beats place":       {[]string{line("2026-03-01 14:00:09", "a"), line("2026-03-01 14:00:08", "b")}, "ba", InTime},
		"an earlier repetition":  {[]string{line("Mar 1 14:00:09", "a") + line("Mar 1 14:00:08", "b") + line("Mar 1 14:00:07", "a")}, "ab", InTime},
		"zones":                  {[]string{line("2026-03-01T14:00:09Z", "a") + line("2026-03-01T15:00:08+01:00", "b")}, "ba", InTime},
		"a missing zone":         {[]string{line("2026-03-05T14:00:09Z", "a") + line("Mar 1 14:00:09", "b")}, "ba", InLocalTime},
		"New Year":               {[]string{line("Jan  1 00:00:01", "a"), line("Dec 31 23:59:59", "b")}, "ba", InTime},
		"no time":                {[]string{line("", "a") + line("2026-03-01 14:00:08", "b")}, "ab", InLines},
		"no time, two logs":      {[]string{line("", "a"), line("", "b")}, "ab", Unordered},
	} {
		all, order := read(t, c.logs...).Errors()
		hosts := ""
		for _, e := range all {
			hosts += e.Host
		}
		if hosts != c.hosts || order != c.order {
			t.Errorf("%s: %s by %s, want %s by %s", name, hosts, order, c.hosts, c.order)
		}
	}
}

func TestLimitKeepsTheFirstError(t *testing.T) {
	var text strings.Builder
	for i := range MaxErrors + 10 {
		fmt.Fprintf(&text, "Mar 1 14:00:09 h%d:1:1 [0] %s\nh%[1]d:1:1 [0] Got completion with error 5\n", i, retry)
	}
	l := read(t, text.String()+"Mar 1 14:00:08 first:1:1 [0] "+retry)
	if all, _ := l.Errors(); len(all) != 2*MaxErrors || all[0].Host != "first" || l.Omitted != 21 {
		t.Errorf("%d errors, the first on %s, and %d omitted", len(all), all[0].Host, l.Omitted)
	}
}

func TestNamesAndRanks(t *testing.T) {
	l := read(t, `gpu7:811:811 [0] NCCL INFO Bootstrap : Using eth0:203.0.113.7<0>
gpu8:5:5 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [RO]; OOB ib0:fe80::8%ib0<0>
gpu7:811:811 [0] NCCL INFO comm 0x1 rank 8 nranks 16 cudaDev 0
gpu7:812:812 [1] NCCL INFO comm 0x1 rank 9 nranks 16 cudaDev 1
gpu7:812:812 [1] NCCL INFO comm 0x2 rank 1 nranks 2 cudaDev 1
gpu7:812:902 [1] `+retry+" localGid ::ffff:192.0.2.21 remoteGids::ffff:192.0.2.22")
	for address, want := range map[string]string{
		"203.0.113.7": "gpu7[8 9]", "192.0.2.21": "gpu7[8 9]", "fe80::8": "gpu8[]", "192.0.2.22": "[]",
	} {
		name := l.Names.Name(address)
		if got := fmt.Sprint(name, l.Names.Ranks(name)); got != want {
			t.Errorf("%s is %s, want %s", address, got, want)
		}
	}
}

// A log's names win over a capture's, so they must be no worse.
func TestNodesAreNamedAsInACapture(t *testing.T) {
	for description, want := range map[string]string{
		"MF0;Leaf58:MSB7700/U1": "Leaf58", "gpu7 HCA-1": "gpu7 HCA-1", "SwitchIB Mellanox Technologies": "",
	} {
		l := read(t, "ERR 3315: Unknown remote side for node 0x0002c903000e0b72 ("+description+") port 2")
		if got := l.Names.Name("0x0002c903000e0b72"); got != want {
			t.Errorf("%q names %q, want %q", description, got, want)
		}
	}
}

func TestBadInput(t *testing.T) {
	var l Log
	if err := l.Read(t.Context(), strings.NewReader("\x1f\x8b\x08\x00\x00"), "a.gz"); err == nil || !strings.Contains(err.Error(), "not a log") {
		t.Errorf("gzip gives %v", err)
	}
	broken := io.MultiReader(strings.NewReader("\x00\x00\n"+retry+"\a\u202e\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	err := l.Read(t.Context(), broken, "b")
	if all, _ := l.Errors(); !errors.Is(err, io.ErrUnexpectedEOF) || len(all) != 1 || all[0].Text != retry+`\a\u202e` {
		t.Errorf("a failed read gives %v and %+v", err, all)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := l.Read(ctx, strings.NewReader(retry), "c"); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gives %v", err)
	}
}

func FuzzRead(f *testing.F) {
	entries, _ := samples(f)
	for _, entry := range entries {
		f.Add([]byte(entry))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var l Log
		_ = l.Read(t.Context(), bytes.NewReader(data), "log")
		if slices.ContainsFunc(summaries(&l), func(s string) bool { return strings.ContainsAny(s, "\x1b\r\n") }) {
			t.Errorf("control characters in %q", summaries(&l))
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const chatter = "3: gpu7:811:902 [4] NCCL INFO Channel 07/0 : 12[4] -> 20[4] [send] via NET/IB/4/GDRDMA\n" +
		"3: \x1b[32m2026-03-01 14:03:22,101\x1b[0m INFO step 4410 | loss 2.3107 | grad norm 0.41 | status ok | 0 errors\n"
	const failure = "3: [2026-03-01 14:03:22] gpu7:811:902 [4] net_ib.cc:2453 " + retry + " localGid ::ffff:192.0.2.21 remoteGids::ffff:192.0.2.22\n"
	for name, unit := range map[string]string{
		"job": strings.Repeat(chatter, 50) + failure, "only errors": failure, "one line": "loss 2.3107 ",
	} {
		b.Run(name, func(b *testing.B) {
			text := strings.Repeat(unit, 32<<20/len(unit))
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				read(b, text)
			}
		})
	}
}
