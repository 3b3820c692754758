package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// nfpm is run by version, which keeps what it depends on out of go.mod.
const nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0"

// linuxPackages makes the named packages, each in the format of its extension.
func (r *release) linuxPackages(p platform, files []file, names []string) error {
	config, err := filepath.Abs("packaging/nfpm.yaml")
	if err != nil {
		return err
	}
	dir := filepath.Join(r.stage, "package-"+p.arch)
	if err := lay(dir, files); err != nil {
		return err
	}
	for _, name := range names {
		cmd := exec.Command("go", "run", nfpm, "package", "--config", config, "--target", filepath.Join(r.out, name))
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "PACKAGE_VERSION="+r.version, "PACKAGE_ARCH="+p.arch, "SOURCE_DATE_EPOCH="+strconv.FormatInt(r.time.Unix(), 10))
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	return nil
}

// lay writes files under dir with their exact modes, since nFPM passes those on.
func lay(dir string, files []file) error {
	for _, f := range files {
		path := filepath.Join(dir, filepath.FromSlash(f.name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, f.data, f.mode); err != nil {
			return err
		}
		if err := os.Chmod(path, f.mode); err != nil {
			return err
		}
	}
	return nil
}
