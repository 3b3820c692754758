// Package outfile writes output that never stands half-written under its final
// name and never replaces an input. Text never replaces a capture.
//
//	out, err := outfile.Create(name, stdout, inputs...)
//	if err != nil { ... }
//	defer out.Abort()
//	... write ...
//	return out.Commit()
package outfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

// Standard is the name of standard output, and among inputs of standard input.
const Standard = "-"

// maxLinks is how many symbolic links are followed, as on Linux.
const maxLinks = 40

// File is an output in the making. It does not buffer.
type File struct {
	name string // as messages give it
	out  io.Writer
	file *os.File // nil for standard output, and once closed
	// temp, if set, is renamed to final by Commit.
	temp, final string
	written     int64
	private     bool
	err         error
}

// Create starts the text called name, unless that is one of the inputs or any
// other capture. The name "-" stands for stdout. It, devices and FIFOs are written
// directly; any other output goes to a temporary file beside it until Commit.
func Create(name string, stdout io.Writer, inputs ...string) (*File, error) {
	return create(&File{name: name}, stdout, inputs)
}

// CreatePrivate is Create for packets and other secrets, which only their owner
// may read. It can replace a capture.
func CreatePrivate(name string, stdout io.Writer, inputs ...string) (*File, error) {
	return create(&File{name: name, private: true}, stdout, inputs)
}

func create(f *File, stdout io.Writer, inputs []string) (*File, error) {
	if f.name == Standard || leadsTo(f.name, stdout) {
		return standardOutput(stdout, inputs)
	}
	if err := f.open(inputs); err != nil {
		return nil, &Error{f.name, err}
	}
	f.out = f.file
	return f, nil
}

// leadsTo catches names such as /dev/stdout, where a rename would take the file
// from under the shell's redirection.
func leadsTo(name string, stdout io.Writer) bool {
	file, ok := stdout.(*os.File)
	if !ok {
		return false
	}
	open, err := file.Stat()
	named, nameErr := os.Stat(name)
	return err == nil && nameErr == nil && os.SameFile(open, named)
}

func standardOutput(stdout io.Writer, inputs []string) (*File, error) {
	f := &File{name: "standard output", out: stdout}
	if file, ok := stdout.(*os.File); ok {
		if info, err := file.Stat(); err == nil && isInput(info, inputs) {
			return nil, &Error{f.name, ErrIsInput}
		}
	}
	return f, nil
}

func (f *File) open(inputs []string) error {
	if f.name == "" {
		return errNoName
	}
	old, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.openTemp(nil)
	case err != nil:
		return err
	case old.IsDir():
		return errDirectory
	case isInput(old, inputs):
		return ErrIsInput
	case !f.private && isCapture(f.name, old):
		return ErrIsCapture
	}
	// A rename would replace even a write-protected file, so try that too.
	file, err := os.OpenFile(f.name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		f.file = file
		return nil
	}
	_ = file.Close()
	return f.openTemp(old)
}

func (f *File) openTemp(old fs.FileInfo) (err error) {
	f.final = followLinks(f.name)
	dir, _ := filepath.Split(f.final)
	f.temp = dir + ".ibdump-analyze-" + rand.Text()[:10] + ".tmp"
	if f.private {
		f.file, err = OpenPrivate(f.temp, os.O_EXCL)
		return err
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	f.file, err = os.OpenFile(f.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil && old != nil {
		// Undo the umask, where the file system has modes at all.
		_ = f.file.Chmod(mode)
	}
	return err
}

// followLinks finds the file that a name leads to, which need not exist, so that
// a link is written through and not replaced.
func followLinks(name string) string {
	for range maxLinks {
		target, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			// Joining would resolve ".." by spelling, which links make wrong.
			dir, _ := filepath.Split(name)
			target = dir + target
		}
		name = target
	}
	return name
}

// isInput ignores terminals and the like, which are rightly both read and written.
func isInput(output fs.FileInfo, inputs []string) bool {
	if !output.Mode().IsRegular() {
		return false
	}
	for _, name := range inputs {
		info, err := os.Stat(name)
		if name == Standard {
			info, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(output, info) {
			return true
		}
	}
	return false
}

// isCapture goes by the content, since rotated files have no fixed ending, and
// by the ending too, for a capture that is too damaged to open.
func isCapture(name string, info fs.FileInfo) bool {
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	r, err := capture.Open(name)
	if err == nil {
		_ = r.Close()
	}
	return err == nil || captureName.MatchString(name)
}

var captureName = regexp.MustCompile(`(?i)\.(p?cap|pcapng|erf)\d*(\.(gz|zst|xz|lz4|bz2))?$`)

// Write implements io.Writer. Its first error is also that of every later Write
// and of Commit, so a caller may leave the checking to Commit.
func (f *File) Write(p []byte) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	n, err := f.out.Write(p)
	f.written += int64(n)
	f.fail(err)
	return n, f.err
}

// Written returns how many bytes were written.
func (f *File) Written() int64 { return f.written }

func (f *File) fail(err error) {
	if err != nil && f.err == nil {
		f.err = &Error{f.name, err}
	}
}

// Commit closes the output and gives it its name. If anything failed, it leaves
// what had that name before.
func (f *File) Commit() error {
	if f.file == nil {
		return f.err
	}
	defer f.Abort()
	if f.temp != "" && f.err == nil {
		// Some file systems admit to being full only now.
		f.fail(f.file.Sync())
	}
	f.fail(f.file.Close())
	f.file = nil
	if f.temp != "" && f.err == nil {
		if f.fail(os.Rename(f.temp, f.final)); f.err == nil {
			f.temp = ""
		}
	}
	return f.err
}

// Abort discards the output. After Commit it does nothing.
func (f *File) Abort() {
	if f.file != nil {
		_ = f.file.Close()
		f.file = nil
		f.fail(fs.ErrClosed)
	}
	if f.temp != "" {
		_ = os.Remove(f.temp)
		f.temp = ""
	}
}
