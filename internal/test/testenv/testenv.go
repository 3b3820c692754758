// Package testenv finds what tests need beyond Go. A test that lacks it is
// skipped on a developer's machine and fails in CI, so CI never passes by skipping.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that cannot run for want of what is named.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("%s is required in CI", what)
	}
	tb.Skipf("needs %s", what)
}

// Program returns the path of an installed program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name)
	}
	return path
}

// Root ends the test unless it runs as root.
func Root(tb testing.TB) {
	tb.Helper()
	if os.Geteuid() != 0 {
		Missing(tb, "root")
	}
}

// root is found before a test can change folders, and not from the source's path, which -trimpath hides.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Path joins the elements to the repository's root.
func Path(elem ...string) string { return filepath.Join(append([]string{root}, elem...)...) }

// Pcap returns the path of a capture in testdata/pcaps, such as "ok-send/client.pcap".
func Pcap(name string) string { return Path("testdata", "pcaps", filepath.FromSlash(name)) }

// Pcaps returns the path of every capture in testdata/pcaps.
func Pcaps(tb testing.TB) []string {
	tb.Helper()
	paths, err := filepath.Glob(Pcap("*/*.pcap"))
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no captures in testdata/pcaps: %v", err)
	}
	return paths
}
