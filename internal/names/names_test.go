package names

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = `# The cluster
192.0.2.1 gpu7.example.org gpu7-rail0 # first rail
2001:db8::a gpu7.example.org
192.0.2.2 gpu8
0x0002c903000e0b72 "MF0;leaf #3:MSB7700/U1"
0x248a070300281141 "oss1 mlx5_0"
`

func TestFileHoweverSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for form, text := range map[string]string{
		"clean": sample, "BOM": "\ufeff" + sample, "UTF-16": utf16, "upper case": strings.ToUpper(sample),
		"CRLF":        strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(sample, "\n", "\r"),
		"blank lines": strings.ReplaceAll(sample, "\n", " \n\n\t"),
		"tabs":        strings.NewReplacer(" gpu", "\t\tgpu", ` "`, "\t\"").Replace(sample),
		"commas":      strings.NewReplacer(" gpu", ",gpu", ` "`, `,"`).Replace(sample),
		"name first":  strings.Replace(sample, "192.0.2.2 gpu8", "gpu8 192.0.2.2", 1),
	} {
		var table Table
		if warnings, err := table.Read(strings.NewReader(text), "hosts"); err != nil || warnings != nil {
			t.Errorf("%s: %q, %v", form, warnings, err)
		}
		for address, want := range map[string]string{
			"192.0.2.1": "gpu7.example.org", "::ffff:192.0.2.2": "gpu8", "2001:DB8:0::A": "gpu7.example.org",
			"0x2c903000e0b72": "MF0;leaf #3:MSB7700/U1", "fec0::248a:703:28:1141": "oss1 mlx5_0", "192.0.2.3": "", "junk": "",
		} {
			if got := table.Name(address); !strings.EqualFold(got, want) {
				t.Errorf("%s: Name(%s) = %q, want %q", form, address, got, want)
			}
		}
		for name, want := range map[string][]string{
			"GPU7": {"192.0.2.1", "2001:db8::a"}, "gpu7-rail0": {"192.0.2.1"}, "gpu8.example.org": {"192.0.2.2"},
			"oss1": {"fe80::248a:703:28:1141"}, "gpu7.example.com": nil, "first": nil, "": nil,
		} {
			if got := table.Addresses(name); !slices.Equal(got, want) {
				t.Errorf("%s: Addresses(%q) = %q, want %q", form, name, got, want)
			}
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	var table Table
	warnings, err := table.Read(strings.NewReader("192.0.2.300 gpu1\n192.0.2.2\n192.0.2.3 gpu3\x1b[2J\n"), "hosts")
	want := []string{
		`hosts:1: left out "192.0.2.300 gpu1": it has no IP address, GID or GUID`,
		`hosts:2: left out "192.0.2.2": it has no name`,
	}
	if err != nil || !slices.Equal(warnings, want) || table.Name("192.0.2.3") != `gpu3\x1b[2J` {
		t.Errorf("%q, %v, %q", warnings, err, table.Name("192.0.2.3"))
	}
	for _, text := range []string{"", "no names here\n", strings.Repeat("\x00", 1<<17)} {
		if _, err := new(Table).Read(strings.NewReader(text), "hosts"); err == nil || !strings.Contains(err.Error(), "not a names file") {
			t.Errorf("%.20q gives %v", text, err)
		}
	}
}

func TestRanks(t *testing.T) {
	var table Table
	table.Add("192.0.2.1", "gpu7.example.org")
	table.Add("192.0.2.1", "later")
	for _, step := range []struct {
		rank int
		want string
	}{{9, "rank 9"}, {8, "ranks 8-9"}, {8, "ranks 8-9"}, {12, "rank 8 and 2 more"}} {
		table.AddRank("GPU7", step.rank)
		if got := Ranks(table.Ranks(table.Name("192.0.2.1"))); got != step.want {
			t.Errorf("after rank %d: %s", step.rank, got)
		}
	}
	if got := table.Addresses("rank9"); !slices.Equal(got, []string{"192.0.2.1"}) || table.Addresses("rank1") != nil {
		t.Errorf("rank9 is at %q", got)
	}
	if got := (*Table)(nil).Name("LID 7"); got != "" {
		t.Errorf("no table gives %q", got)
	}
}

func TestLimit(t *testing.T) {
	var table Table
	for i := range Limit + 2 {
		table.Add(fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255), "host")
	}
	if got := len(table.Addresses("host")); got != Limit || table.Dropped != 2 {
		t.Errorf("%d kept and %d dropped", got, table.Dropped)
	}
}
