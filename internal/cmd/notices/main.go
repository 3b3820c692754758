// Command notices prints the licences of all that is linked into ibdump-analyze,
// which they ask of whoever ships a binary. It runs from the root of a checkout.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	text, err := notices("linux", "darwin", "windows")
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func notices(systems ...string) ([]byte, error) {
	const format = "{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}"
	var lines []string
	for _, system := range systems {
		cmd := exec.Command("go", "list", "-pgo=off", "-deps", "-f", format, "./cmd/ibdump-analyze")
		cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system), os.Stderr
		list, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(list)))
	}
	slices.Sort(lines)
	var all []byte
	for _, line := range slices.Compact(lines) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		text, err := licensesIn(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
		all = fmt.Appendf(all, "==== %s\n\n%s\n", module, text)
	}
	return all, nil
}

var licenseName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)`)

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
