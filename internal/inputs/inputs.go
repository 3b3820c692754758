// Package inputs finds the captures among the files and folders that a user names.
package inputs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// Standard is the name of standard input.
const Standard = "-"

var errNotAFile = errors.New("not a regular file")

// Skipped is a file or folder that cannot be read as a capture.
type Skipped struct {
	Name string
	Err  error
}

// Find returns the captures that the names stand for, and what else it met. A folder stands for
// all that is below it, but for what is hidden. Captures are known by their content, since rotated
// files have no fixed ending. Pipes are taken on trust, and so is a lone file: opening it says more.
// It is an error if a name does not exist, or if there is no capture at all.
func Find(names []string) (captures []string, skipped []Skipped, err error) {
	f := finder{visited: map[string]bool{}}
	for _, name := range names {
		switch info, err := os.Stat(name); {
		case name == Standard:
			f.captures = append(f.captures, name)
		case err == nil && info.IsDir():
			f.folder(name)
		case len(names) == 1 || err == nil && !info.Mode().IsRegular():
			f.captures = append(f.captures, name)
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil, err
		default:
			f.file(name)
		}
	}
	if len(f.captures) > 0 || len(names) == 0 {
		return f.captures, f.skipped, nil
	}
	err = fmt.Errorf("%s: the folder holds no captures", names[0])
	if len(names) > 1 {
		err = fmt.Errorf("there is no capture in %s or the %s", names[0], words.Count(len(names)-1, "other"))
	}
	if len(f.skipped) > 0 {
		err = fmt.Errorf("%w; %s: %w", err, f.skipped[0].Name, f.skipped[0].Err)
	}
	return nil, nil, err
}

type finder struct {
	captures []string
	skipped  []Skipped
	// visited holds real paths, since a link may lead back to a folder above.
	visited map[string]bool
}

func (f *finder) skip(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	f.skipped = append(f.skipped, Skipped{name, err})
}

func (f *finder) file(name string) {
	r, err := capture.Open(name)
	if err != nil {
		f.skip(name, err)
		return
	}
	_ = r.Close()
	f.captures = append(f.captures, name)
}

func (f *finder) folder(folder string) {
	path, err := filepath.Abs(folder)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		f.skip(folder, err)
		return
	}
	if f.visited[path] {
		return
	}
	f.visited[path] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		f.skip(folder, err)
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if name == Standard {
			name = "." + string(filepath.Separator) + name
		}
		switch info, err := os.Stat(name); {
		case strings.HasPrefix(entry.Name(), "."):
		case err != nil:
			f.skip(name, err)
		case info.IsDir():
			f.folder(name)
		case info.Mode().IsRegular():
			f.file(name)
		default:
			f.skip(name, errNotAFile)
		}
	}
}
