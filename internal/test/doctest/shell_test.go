package doctest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

const (
	program = "ibdump-analyze"
	// blockTimeout ends an example that waits for ever, and leaves time for one that compiles.
	blockTimeout = 3 * time.Minute
)

// binDir holds the program while the tests run.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "doctest"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-C", testenv.Path(), "-pgo=off", "-o", binDir, "./cmd/"+program).CombinedOutput()
})

func binary(t *testing.T) string {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return filepath.Join(binDir, program)
}

// shell runs commands in a copy of the repository, so that what they write is thrown away.
type shell struct {
	dir string
	env []string
}

func newShell(t *testing.T, zone string) *shell {
	t.Helper()
	scratch := t.TempDir()
	s := &shell{dir: t.TempDir(), env: append(os.Environ(),
		"PATH="+filepath.Dir(binary(t))+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"TZ="+zone, "LC_ALL=C.UTF-8", "COLUMNS=", "NO_COLOR=",
		"TMPDIR="+scratch, "GOBIN="+scratch, "WIRESHARK_CONFIG_DIR="+scratch,
	)}
	entries, err := os.ReadDir(testenv.Path())
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "dist" && name != program {
			if err := copyEntry(filepath.Join(s.dir, name), testenv.Path(name), entry.IsDir()); err != nil {
				t.Fatal(err)
			}
		}
	}
	return s
}

func copyEntry(to, from string, isDir bool) error {
	if isDir {
		return os.CopyFS(to, os.DirFS(from))
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o666)
}

// afterEach sets a command's status between two record separators, and keeps it for the next.
const afterEach = "\ndoctest_status=$?; printf '\\036%d\\036' $doctest_status; (exit $doctest_status)\n"

// rootWarning is what Wireshark's programs say in CI, and not to a reader.
var rootWarning = regexp.MustCompile(`(?m)^Running as user "root".*\n`)

// run returns the steps with their real output, standard error included.
func (s *shell) run(t *testing.T, steps []step) []step {
	t.Helper()
	var script strings.Builder
	for _, step := range steps {
		script.WriteString(step.command + afterEach)
	}
	ctx, cancel := context.WithTimeout(t.Context(), blockTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, testenv.Program(t, "sh"), "-c", script.String())
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, time.Second
	out, err := cmd.CombinedOutput()
	parts := strings.Split(rootWarning.ReplaceAllString(string(out), ""), "\036")
	if len(parts) != 2*len(steps)+1 {
		t.Fatalf("the block that starts with %q did not run to its end: %v\n%s", steps[0].command, err, out)
	}
	ran := slices.Clone(steps)
	for i := range ran {
		ran[i].output = splitLines(parts[2*i])
		if ran[i].status, err = strconv.Atoi(parts[2*i+1]); err != nil {
			t.Fatal(err)
		}
	}
	return ran
}

// builtins need no program.
var builtins = []string{"cd", "command", "exit", "export", "read", "set", "unset", "wait"}

// inspect returns the programs that a command needs, and the paths by which it
// would reach out of the copy of the repository.
func inspect(command string) (programs, outside []string, err error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, nil, err
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CallExpr:
			if len(n.Args) == 0 {
				break
			}
			if name := n.Args[0].Lit(); name != "" && name != program && !strings.Contains(name, "/") && !slices.Contains(builtins, name) {
				programs = append(programs, name)
			}
		case *syntax.Word:
			if outsidePath.MatchString(n.Lit()) && !strings.HasPrefix(n.Lit(), "/dev/") {
				outside = append(outside, n.Lit())
			}
		}
		return true
	})
	return programs, outside, nil
}

var outsidePath = regexp.MustCompile(`^(/\w|~|\.\./)`)

func TestInspect(t *testing.T) {
	programs, outside, err := inspect("cd docs && TZ=UTC ibdump-analyze a.pcap -o /tmp/x 2>/dev/null | sed '/a/d' | jq . > ~/y")
	if err != nil || !slices.Equal(programs, []string{"sed", "jq"}) || !slices.Equal(outside, []string{"/tmp/x", "~/y"}) {
		t.Errorf("got %q, %q, %v", programs, outside, err)
	}
}
