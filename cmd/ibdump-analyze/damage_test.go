package main

import (
	"bytes"
	"flag"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// Cobra keeps every command tree that it has seen, some 100 kB for each seed, so a
// long search goes in slices.
var (
	damageSeeds     = flag.Uint64("damage", 100, "how many damaged captures every command is given")
	firstDamageSeed = flag.Uint64("damage-from", 0, "the seed of the first damaged capture")
)

// The fuzz targets end at the analyzer of one capture. This takes damage on to
// the joining of two, the second reading, and every format.
func TestCommandsSurviveDamagedPackets(t *testing.T) {
	names, folder := testenv.Pcaps(t), t.TempDir()
	a, b, out := filepath.Join(folder, "a.pcap"), filepath.Join(folder, "b.pcap"), filepath.Join(folder, "out.pcapng")
	var stdout, stderr bytes.Buffer
	for seed := *firstDamageSeed; seed < *firstDamageSeed+*damageSeeds; seed++ {
		dice := rand.New(rand.NewPCG(seed, 0))
		near := names[dice.IntN(len(names))]
		far := strings.NewReplacer("client.pcap", "server.pcap", "server.pcap", "client.pcap").Replace(near)
		saveDamaged(t, near, a, seed, dice)
		saveDamaged(t, far, b, seed, dice)
		files := []string{a, b}[:1+dice.IntN(2)]
		for _, args := range [][]string{
			append([]string{"report", "--format", []string{"text", "json", "html", "markdown", "csv"}[seed%5]}, files...),
			append([]string{"show", "1"}, files...),
			append([]string{"annotate", "-w", out}, files...),
			{"diff", a, b},
			{"decode", a},
		} {
			stdout.Reset()
			stderr.Reset()
			code := run(t.Context(), &env{stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr}, args)
			// Damage may leave no connection to show or compare.
			refused := code != exitOK && !strings.Contains(stderr.String(), "connection")
			if refused || bytes.Contains(stdout.Bytes(), []byte("%!s(")) || bytes.Contains(stdout.Bytes(), []byte("(PANIC=")) {
				t.Fatalf("seed %d, %s: %v ends with %d\n%s%s", seed, near, args, code, &stdout, &stderr)
			}
		}
	}
}

// saveDamaged copies a capture's first frames. A packet's bytes suffer the same in every
// capture that has it, while each capture drops, repeats, swaps and delays frames by itself.
func saveDamaged(t *testing.T, from, to string, seed uint64, dice *rand.Rand) {
	t.Helper()
	const mostFrames = 100
	var frames []capture.Frame
	for _, f := range testenv.Frames(t, from) {
		if len(frames) >= mostFrames {
			break
		}
		f.Data = damaged(f.Data, rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE(f.Data)))))
		frames = append(frames, f)
		switch last := len(frames) - 1; dice.IntN(50) {
		case 0:
			frames = frames[:max(last, 1)]
		case 1:
			frames = append(frames, frames[dice.IntN(len(frames))])
		case 2:
			other := dice.IntN(len(frames))
			frames[last].Data, frames[other].Data = frames[other].Data, frames[last].Data
			frames[last].Length, frames[other].Length = frames[other].Length, frames[last].Length
		case 3:
			frames[last].Time = f.Time.Add(time.Duration(dice.Int64N(1 << dice.IntN(45))))
		}
	}
	if err := dialogue.SavePcap(to, frames); err != nil {
		t.Fatal(err)
	}
}

// damaged spoils a byte in one packet of eight, mostly in the transport's headers.
func damaged(data []byte, dice *rand.Rand) []byte {
	const afterIP = 34
	if dice.IntN(8) > 0 || len(data) <= afterIP {
		return data
	}
	reach := []int{24, 40, len(data)}[dice.IntN(3)]
	at := afterIP + dice.IntN(min(reach, len(data)-afterIP))
	data[at] = []byte{data[at] ^ 1<<dice.IntN(8), data[at] + 1, data[at] - 1, 0, 0xff, byte(dice.Uint32())}[dice.IntN(6)]
	return data[:len(data)-dice.IntN(2)] // A cut packet has no CRC to give it away.
}
