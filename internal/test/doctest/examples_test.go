package doctest

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the outputs in the pages")

const (
	// farZone differs from UTC in its hours and its minutes.
	farZone = "Asia/Kathmandu"
	// troubleStatus and above mean that a command could not do its work.
	troubleStatus = 2
)

func TestExamples(t *testing.T) {
	eachPage(t, func(t *testing.T, p *page) {
		t.Parallel()
		r := rehearse(t, p)
		for _, fault := range r.faults {
			t.Error(fault)
		}
		switch {
		case len(r.stale) == 0:
		case !*update:
			t.Errorf("%s\nIf the new output is right: go test ./internal/test/doctest -run %s -update", strings.Join(r.stale, "\n"), t.Name())
		case !bytes.Equal(readPage(t, p.path).source, p.source):
			t.Errorf("%s was edited meanwhile, and is left alone", p.path)
		default:
			if err := os.WriteFile(p.path, r.updated, 0o666); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// rehearsal is the outcome of running a page.
type rehearsal struct {
	// updated is the page without the stale outputs. No update mends the faults.
	updated       []byte
	stale, faults []string
}

func rehearse(t *testing.T, p *page) rehearsal {
	blocks := p.blocks("console")
	if len(blocks) == 0 {
		return rehearsal{}
	}
	var r rehearsal
	near, far := newShell(t, "UTC"), newShell(t, farZone)
	lines := make([][]string, len(blocks))
	for i, b := range blocks {
		place := fmt.Sprintf("%s:%d", p.path, b.line)
		steps := runnable(t, place, b)
		r.compare(place, steps, near.run(t, steps), far.run(t, steps))
		lines[i] = formatTranscript(steps)
	}
	r.updated = p.replaced(blocks, lines)
	return r
}

// runnable returns a block's steps, and ends the test if they cannot run here.
func runnable(t *testing.T, place string, b block) []step {
	steps, err := parseTranscript(b.text)
	if err != nil {
		t.Fatalf("%s: %v", place, err)
	}
	for _, s := range steps {
		programs, outside, err := inspect(s.command)
		if err != nil {
			t.Fatalf("%s: %q is not for sh: %v", place, s.command, err)
		}
		if len(outside) > 0 {
			t.Fatalf("%s: use a path within the repository in place of %s", place, outside[0])
		}
		for _, name := range programs {
			testenv.Program(t, name)
		}
	}
	return steps
}

// compare brings the shown steps up to date, and notes what was wrong with them.
func (r *rehearsal) compare(place string, shown, near, far []step) {
	for i := range shown {
		s, got := &shown[i], near[i]
		where := place + ": " + prompt + s.command
		showsStatus := i+1 < len(shown) && strings.Contains(shown[i+1].command, "$?")
		switch {
		case matches(s.output, got.output) && matches(s.output, far[i].output):
		case !slices.Equal(got.output, far[i].output):
			r.faults = append(r.faults, fmt.Sprintf("%s\nvaries between runs or time zones:\n%s", where, cmp.Diff(got.output, far[i].output)))
		case got.status >= troubleStatus && !showsStatus:
			r.faults = append(r.faults, fmt.Sprintf("%s\nexits with %d; if that is the point, follow it with `echo $?`:\n%s",
				where, got.status, strings.Join(got.output, "\n")))
		default:
			r.stale = append(r.stale, fmt.Sprintf("%s\n(-page +output)\n%s", where, cmp.Diff(s.output, got.output)))
			s.output = got.output
		}
	}
}

func TestRehearsal(t *testing.T) {
	const before = `1. A list:
   ~~~console
   $ printf 'a\nb\nc\n' | \
       tee written.txt
   ...
   c
   $ cat written.txt; false
   ...
   old
   $ echo $?
   ~~~

~~~console
$ ls written.txt go.mod
~~~
`
	after := strings.NewReplacer("...\n   old", "a\n   b\n   c", "$?\n", "$?\n   1\n", "go.mod\n", "go.mod\ngo.mod\nwritten.txt\n").Replace(before)
	r := rehearse(t, parsePage("page", []byte(before)))
	if diff := cmp.Diff(after, string(r.updated)); diff != "" || len(r.stale) != 3 || len(r.faults) != 0 {
		t.Errorf("stale %q, faults %q\n%s", r.stale, r.faults, diff)
	}
	if _, err := os.Stat(testenv.Path("written.txt")); err == nil {
		t.Error("an example wrote into the repository")
	}
}

func TestUpdateRecordsNoFault(t *testing.T) {
	const source = "~~~console\n$ echo $TZ\nUTC\n$ ibdump-analyze absent.pcap\n~~~\n"
	if r := rehearse(t, parsePage("page", []byte(source))); len(r.faults) != 2 || string(r.updated) != source {
		t.Errorf("faults %q in\n%s", r.faults, r.updated)
	}
}
