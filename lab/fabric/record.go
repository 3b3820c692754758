//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
)

// maxPackets cuts the capture of a fabric that OpenSM sweeps without end.
const maxPackets = 3000

//go:embed umad/*.c
var sources embed.FS

// tools are what is built for the simulated hosts.
type tools struct{ preload, ask string }

func buildTools(ctx context.Context, folder string) (tools, error) {
	simulator, _ := filepath.Glob("/usr/lib/*/umad2sim/libumad2sim.so")
	if len(simulator) == 0 {
		return tools{}, errors.New("libumad2sim.so is not installed; testdata/fabric/README.md lists the packages")
	}
	compile := func(source string, args ...string) error {
		text, err := sources.ReadFile(source)
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, "cc", append([]string{"-Wall", "-x", "c", "-", "-libumad"}, args...)...)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(text), os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("compiling %s: %w", source, err)
		}
		return nil
	}
	tap, ask := filepath.Join(folder, "tap.so"), filepath.Join(folder, "ask")
	return tools{tap + " " + simulator[0], ask},
		errors.Join(compile("umad/tap.c", "-shared", "-fPIC", "-o", tap), compile("umad/ask.c", "-o", ask))
}

func (c scenario) file() string { return c.name + ".pcap.gz" }

// record plays the scenario, and writes its files to the folder out.
func (c scenario) record(ctx context.Context, t tools, seed uint64, out string) (culprits, error) {
	folder, err := os.MkdirTemp("", "lab-fabric-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(c.name)))))
	s := &simulation{tree: newTree(random), ctx: ctx, tools: t, folder: folder}
	defer s.stop()

	s.notef("%s\nSeed %d, tapped at %s.\n", c.what, seed, s.tapped().name)
	named := c.play(s)
	s.settle()
	datagrams := s.cable()
	s.notef("(the capture ends)")
	files := map[string][]byte{}
	if c.checks == truth.Silence {
		files[c.name+".ibnetdiscover"] = []byte(s.runf(s.tapped(), "ibnetdiscover"))
	}
	s.noteLogs()
	files[c.name+".txt"] = []byte(s.transcript.String())
	file, err := ibdump(datagrams[:min(len(datagrams), maxPackets)])
	s.fail(err)
	files[c.file()], err = compress(file)
	s.fail(err)
	for name, content := range files {
		if s.err == nil {
			s.err = os.WriteFile(filepath.Join(out, name), content, 0o644)
		}
	}
	return named, s.err
}

var telling = regexp.MustCompile(`ERR \w{4}|Entering \w+ state|SUBNET UP|Removed port`)

// noteLogs adds the first line of each kind that tells how OpenSM fared.
func (s *simulation) noteLogs() {
	for _, host := range s.managers {
		log, err := os.ReadFile(s.log(host))
		s.fail(err)
		s.notef("\nOpenSM on %s:", host.name)
		seen := map[string]bool{"": true}
		for line := range strings.Lines(string(log)) {
			if kind := telling.FindString(line); !seen[kind] {
				seen[kind] = true
				s.transcript.WriteString(line)
			}
		}
	}
}

func compress(file []byte) ([]byte, error) {
	var b bytes.Buffer
	w, err := gzip.NewWriterLevel(&b, gzip.BestCompression)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(file)
	err = errors.Join(err, w.Close())
	return b.Bytes(), err
}
