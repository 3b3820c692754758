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

// privateFiles writes a new file and an existing public one, in each of the two ways.
func privateFiles(t *testing.T) (infos []fs.FileInfo) {
	t.Helper()
	renamed, inPlace := existing(t), existing(t)
	must(t, os.Chmod(renamed, 0o644), os.Chmod(inPlace, 0o644))
	for _, suffix := range []string{"", "-new"} {
		f, err := CreatePrivate(renamed+suffix, nil)
		must(t, err)
		file, err := OpenPrivate(inPlace+suffix, os.O_TRUNC)
		must(t, err)
		must(t, f.Commit(), file.Close())
		for _, name := range []string{renamed, inPlace} {
			info, err := os.Stat(name + suffix)
			must(t, err)
			infos = append(infos, info)
		}
	}
	return infos
}

func TestPacketsArePrivate(t *testing.T) {
	for i, info := range privateFiles(t) {
		if info.Mode() != 0o600 {
			t.Errorf("file %d has mode %v", i, info.Mode())
		}
	}
}

func TestPacketsBelongToWhoCalledSudo(t *testing.T) {
	t.Setenv("SUDO_UID", "4242")
	t.Setenv("SUDO_GID", "4343")
	// After "sudo -u other" the variables are set too, and the file is other's.
	want := os.Geteuid()
	if want == 0 {
		want = 4242
	}
	for i, info := range privateFiles(t) {
		if owner := info.Sys().(*syscall.Stat_t); int(owner.Uid) != want || want == 4242 && owner.Gid != 4343 {
			t.Errorf("file %d belongs to %d:%d", i, owner.Uid, owner.Gid)
		}
	}
}
