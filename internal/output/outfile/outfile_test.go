package outfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// existing makes a file that holds "old", alone in its folder.
func existing(t *testing.T) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(name, []byte("old"), 0o600))
	return name
}

func begin(t *testing.T, name string) *File {
	t.Helper()
	f, err := Create(name, nil)
	must(t, err)
	_, err = io.WriteString(f, "new")
	must(t, err)
	return f
}

func wantFile(t *testing.T, name, content string, inFolder int) {
	t.Helper()
	got, err := os.ReadFile(name)
	entries, dirErr := os.ReadDir(filepath.Dir(name))
	must(t, err, dirErr)
	if string(got) != content || len(entries) != inFolder {
		t.Errorf("file holds %q and its folder %v; want %q and %d entries", got, entries, content, inFolder)
	}
}

func wantError(t *testing.T, err error, suffix string) {
	t.Helper()
	if err == nil || !strings.HasSuffix(err.Error(), suffix) || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got %v, want ...%s", err, suffix)
	}
}

func TestOnlyCommitReplaces(t *testing.T) {
	name := existing(t)
	f := begin(t, name)
	wantFile(t, name, "old", 2)
	must(t, f.Commit())
	f.Abort()
	wantFile(t, name, "new", 1)
}

func TestAbortLeavesNoTrace(t *testing.T) {
	name := existing(t)
	f := begin(t, name)
	f.Abort()
	begin(t, name+"2").Abort()
	if f.Commit() == nil {
		t.Error("Commit succeeded after Abort")
	}
	wantFile(t, name, "old", 1)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) {
	return 0, &fs.PathError{Op: "write", Path: "x.tmp", Err: syscall.ENOSPC}
}

func TestFullDiskKeepsTheOldFile(t *testing.T) {
	name := existing(t)
	f := begin(t, name)
	f.out = fullDisk{}
	_, _ = io.WriteString(f, "more")
	wantError(t, f.Commit(), "out: the disk is full")
	wantFile(t, name, "old", 1)
}

func TestRefusals(t *testing.T) {
	input := existing(t)
	dir := filepath.Dir(input)
	link := filepath.Join(dir, "hard-link")
	must(t, os.Link(input, link))
	for name, want := range map[string]string{
		input:                         "also an input; choose another name",
		link:                          "also an input; choose another name",
		dir:                           "it is a folder",
		filepath.Join(dir, "no", "x"): "its folder does not exist",
		"":                            "the file name is empty",
	} {
		_, err := Create(name, nil, "missing", input)
		wantError(t, err, want)
	}
	wantFile(t, input, "old", 2)
}

func TestRedirectionOntoAnInput(t *testing.T) {
	name := existing(t)
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	if _, err := Create(Standard, file, name); !errors.Is(err, ErrIsInput) {
		t.Errorf("standard output is the input: got %v", err)
	}
	defer func(old *os.File) { os.Stdin = old }(os.Stdin)
	os.Stdin = file
	if _, err := Create(name, nil, Standard); !errors.Is(err, ErrIsInput) {
		t.Errorf("standard input is the output: got %v", err)
	}
}

func TestStandardOutput(t *testing.T) {
	var out bytes.Buffer
	f, err := Create(Standard, &out)
	must(t, err)
	_, err = io.WriteString(f, "new")
	must(t, err, f.Commit())
	if out.String() != "new" {
		t.Errorf("wrote %q", &out)
	}
}

func TestClosedPipe(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err, r.Close())
	defer w.Close()
	f, err := Create(Standard, w)
	must(t, err)
	if _, err = io.WriteString(f, "new"); !IsClosedPipe(err) {
		t.Errorf("got %v", err)
	}
	wantError(t, f.Commit(), "standard output: the program reading it closed the pipe")
}

func TestPermissionDenied(t *testing.T) {
	err := &Error{"out", &fs.PathError{Op: "open", Path: "x.tmp", Err: fs.ErrPermission}}
	wantError(t, err, "cannot write out: permission denied, for the file or its folder")
}

func TestNameOfStandardOutputAppends(t *testing.T) {
	name := existing(t)
	stdout, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer stdout.Close()
	f, err := Create(name, stdout)
	must(t, err)
	_, err = io.WriteString(f, "new")
	must(t, err, f.Commit())
	wantFile(t, name, "oldnew", 1)
}
