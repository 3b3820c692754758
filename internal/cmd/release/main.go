// Command release builds the archives, the .deb and .rpm packages and their
// checksums. It runs from the root of a git checkout:
//
//	go run ./internal/cmd/release [-o FOLDER]
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const program = "ibdump-analyze"

type platform struct{ os, arch string }

var platforms = []platform{
	{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"},
}

// release is one run of the command.
type release struct {
	// out gets the results, and stage holds what goes into them. Both are absolute.
	out, stage string

	version, commit string
	// time is the commit's. Every file gets it, so that the hour of the build does not show.
	time time.Time
}

func main() {
	out := flag.String("o", "dist", "write to this `folder`")
	flag.Parse()
	if err := run(*out); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(out string) (err error) {
	var r release
	if r.out, err = filepath.Abs(out); err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o777); err != nil {
		return err
	}
	if r.stage, err = os.MkdirTemp(r.out, "stage"); err != nil {
		return err
	}
	defer os.RemoveAll(r.stage)

	common, err := r.prepare()
	if err != nil {
		return err
	}
	var names []string
	for _, p := range platforms {
		made, err := r.pack(p, common)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", p.os, p.arch, err)
		}
		fmt.Println(strings.Join(made, "\n"))
		names = append(names, made...)
	}
	return writeChecksums(r.out, names)
}

// pack makes all that is released for a platform, and returns the files' names.
func (r *release) pack(p platform, common []file) ([]string, error) {
	files, err := r.contents(p, common)
	if err != nil {
		return nil, err
	}
	base := fmt.Sprintf("%s_%s_%s_%s", program, strings.TrimPrefix(r.version, "v"), p.os, p.arch)
	name, archive := base+".tar.gz", tarball
	if p.os == "windows" {
		name, archive = base+".zip", zipFile
	}
	data, err := archive(base, files, r.time)
	if err == nil {
		err = os.WriteFile(filepath.Join(r.out, name), data, 0o666)
	}
	if err != nil || p.os != "linux" {
		return []string{name}, err
	}
	packages := []string{base + ".deb", base + ".rpm"}
	return append(packages, name), r.linuxPackages(p, files, packages)
}
