package annotate

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/outfile"
)

// Spool makes inputs readable twice, once to analyse and once to copy. Those that
// are pipes, and "-" for stdin, go to temporary files, which remove deletes. When
// ctx is done, the copies end where they are.
func Spool(ctx context.Context, names []string, stdin io.Reader) (files []string, remove func(), err error) {
	folder := ""
	remove = func() {
		if folder != "" {
			_ = os.RemoveAll(folder)
		}
	}
	for i, name := range names {
		if info, err := os.Stat(name); name != outfile.Standard && (err != nil || info.Mode().IsRegular()) {
			files = append(files, name)
			continue
		}
		if folder == "" {
			folder, err = os.MkdirTemp("", "ibdump-analyze-")
		}
		file := filepath.Join(folder, "pipe-"+strconv.Itoa(i+1))
		if err == nil {
			err = spool(ctx, name, stdin, file)
		}
		if err != nil {
			remove()
			return nil, nil, fmt.Errorf("keeping a copy of %s in a temporary file (TMPDIR chooses its folder): %w", name, err)
		}
		files = append(files, file)
	}
	return files, remove, nil
}

func spool(ctx context.Context, name string, stdin io.Reader, to string) error {
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	// Nothing wakes a read of a silent pipe, so the copy is left behind if need be.
	copied := make(chan error, 1)
	go func() { copied <- copyFrom(out, name, stdin) }()
	select {
	case err = <-copied:
	case <-ctx.Done():
	}
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	return err
}

func copyFrom(out io.Writer, name string, in io.Reader) error {
	if name != outfile.Standard {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	// Hiding the file's type prevents a splice, which would hold up its Close.
	_, err := io.Copy(struct{ io.Writer }{out}, in)
	return err
}
