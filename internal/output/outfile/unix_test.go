//go:build unix

package outfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFIFOIsWrittenDirectly(t *testing.T) {
	name := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(name, 0o600))
	read := make(chan []byte)
	go func() {
		data, _ := os.ReadFile(name)
		read <- data
	}()
	must(t, begin(t, name).Commit())
	info, err := os.Stat(name)
	must(t, err)
	if got := <-read; string(got) != "new" || info.Mode()&fs.ModeNamedPipe == 0 {
		t.Errorf("read %q from a file of mode %v", got, info.Mode())
	}
}

func TestLinkAndModeSurvive(t *testing.T) {
	name := existing(t)
	link := name + "-link"
	must(t, os.Chmod(name, 0o660), os.Symlink("out", link))
	must(t, begin(t, link).Commit())
	wantFile(t, name, "new", 2)
	info, err := os.Stat(name)
	must(t, err)
	if info.Mode() != 0o660 {
		t.Errorf("mode is now %v", info.Mode())
	}
}
