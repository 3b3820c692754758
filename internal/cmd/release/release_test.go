package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

var (
	member   = file{"bin/tool", 0o755, []byte("abc")}
	modified = time.Date(2025, 3, 1, 14, 3, 22, 0, time.UTC)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkMember(t *testing.T, name string, info fs.FileInfo, content io.Reader) {
	t.Helper()
	data, err := io.ReadAll(content)
	if err != nil || name != "top/bin/tool" || info.Mode() != member.mode || !info.ModTime().Equal(modified) || !bytes.Equal(data, member.data) {
		t.Errorf("got %s (%v) with %q: %v", name, info, data, err)
	}
}

func TestTarball(t *testing.T) {
	data, err := tarball("top", []file{member}, modified)
	must(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(data))
	must(t, err)
	r := tar.NewReader(plain)
	header, err := r.Next()
	must(t, err)
	checkMember(t, header.Name, header.FileInfo(), r)
}

func TestZipFile(t *testing.T) {
	data, err := zipFile("top", []file{member}, modified)
	must(t, err)
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	content, err := r.File[0].Open()
	must(t, err)
	checkMember(t, r.File[0].Name, r.File[0].FileInfo(), content)
}

func TestChecksums(t *testing.T) {
	dir := t.TempDir()
	must(t, lay(dir, []file{member}))
	must(t, writeChecksums(dir, []string{member.name}))
	got, err := os.ReadFile(filepath.Join(dir, "SHA256SUMS"))
	if want := "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  bin/tool\n"; string(got) != want {
		t.Errorf("got %q: %v", got, err)
	}
}

// TestEveryDependencyHasALicense fails when a dependency is added, and not later, at a release.
func TestEveryDependencyHasALicense(t *testing.T) {
	t.Chdir(testenv.Path())
	text, err := notices(platforms[0])
	if err != nil || !bytes.Contains(text, []byte("==== github.com/spf13/cobra\n")) {
		t.Errorf("got %d bytes: %v", len(text), err)
	}
}
