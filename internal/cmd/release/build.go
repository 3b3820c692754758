package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

const mainPackage = "./cmd/" + program

// file is a member of an archive or a package. Its name has forward slashes.
type file struct {
	name string
	mode os.FileMode
	data []byte
}

func (p platform) executable() string {
	if p.os == "windows" {
		return program + ".exe"
	}
	return program
}

func (p platform) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch)
	return cmd
}

func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cmd, err)
	}
	return out, nil
}

func (r *release) build(p platform, flags ...string) (path string, err error) {
	path = filepath.Join(r.stage, p.os+"-"+p.arch, p.executable())
	_, err = output(p.goCommand(slices.Concat([]string{"build", "-trimpath", "-o", path}, flags, []string{mainPackage})...))
	return path, err
}

// prepare builds the program for this machine. That tells the version, and
// writes the files that all platforms share.
func (r *release) prepare() ([]file, error) {
	native, err := r.build(platform{runtime.GOOS, runtime.GOARCH}, "-buildvcs=true")
	if err != nil {
		return nil, err
	}
	if err := r.identify(native); err != nil {
		return nil, err
	}
	page, err := output(exec.Command(native, "man"))
	if err == nil {
		page, err = compress(page)
	}
	if err != nil {
		return nil, err
	}
	files := []file{{"man/" + program + ".1.gz", 0o644, page}}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		script, err := output(exec.Command(native, "completion", shell))
		if err != nil {
			return nil, err
		}
		files = append(files, file{"completions/" + program + "." + shell, 0o644, script})
	}
	license, err := os.ReadFile("LICENSE")
	return append(files, file{"LICENSE", 0o644, license}), err
}

// identify takes the version that Go derives from git, so that a release and "go install" agree.
func (r *release) identify(executable string) error {
	info, err := buildinfo.ReadFile(executable)
	if err != nil {
		return err
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	if r.version, r.commit = info.Main.Version, settings["vcs.revision"]; r.commit == "" {
		return errors.New("a release is built from a git checkout, which gives it its version")
	}
	r.time, err = time.Parse(time.RFC3339, settings["vcs.time"])
	return err
}

// contents builds the program for a platform, and returns it with all that goes along.
func (r *release) contents(p platform, common []file) ([]file, error) {
	path, err := r.build(p, "-buildvcs=false", fmt.Sprintf("-ldflags=-s -w -X main.version=%s -X main.commit=%s", r.version, r.commit))
	if err != nil {
		return nil, err
	}
	executable, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	licenses, err := notices(p)
	return append([]file{{p.executable(), 0o755, executable}, {"NOTICES", 0o644, licenses}}, common...), err
}

var licenseName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

// notices gathers the licences of what is linked in, which they ask of whoever ships a binary.
func notices(p platform) ([]byte, error) {
	const format = "{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}"
	list, err := output(p.goCommand("list", "-deps", "-f", format, mainPackage))
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(list)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		text, err := licensesIn(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
		all = fmt.Appendf(all, "==== %s\n\n%s\n", module, text)
	}
	return all, nil
}

func licensesIn(dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all []byte
	for _, entry := range entries {
		if entry.IsDir() || !licenseName.MatchString(entry.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		all = append(all, text...)
	}
	if all == nil {
		return nil, fmt.Errorf("%s has no licence file", dir)
	}
	return all, nil
}
