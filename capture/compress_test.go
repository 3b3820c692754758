package capture_test

import (
	"bytes"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// Small blocks let a cut fall after several whole ones.
var compressors = [][]string{{"gzip"}, {"zstd"}, {"xz", "-1"}, {"lz4", "-B4"}, {"bzip2", "-1"}}

func compress(t *testing.T, command []string, data []byte) []byte {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, command[0]), append(command[1:], "-c")...)
	cmd.Stdin = bytes.NewReader(data)
	out, err := cmd.Output()
	must(t, err)
	return out
}

func TestCompression(t *testing.T) {
	file := pcapFile.file(packets(700, 1000)...)
	want, _ := read(t, file)
	for _, command := range compressors {
		t.Run(command[0], func(t *testing.T) {
			packed := compress(t, command, file)
			joined := slices.Concat(compress(t, command, file[:999]), compress(t, command, file[999:]))
			for _, whole := range [][]byte{packed, joined} {
				got, info := read(t, whole)
				if !sameFrames(got, want) || info.Compression != command[0] || info.BytesRead != int64(len(whole)) || len(info.Damage) > 0 {
					t.Errorf("%d frames, %+v", len(got), info)
				}
			}

			for _, end := range []int{len(packed) * 3 / 4, len(packed) - 2, len(packed) - 4} {
				got, info := read(t, packed[:end])
				if len(got) < len(want)/3 || !sameFrames(got, want[:len(got)]) || len(info.Damage) != 1 || !strings.Contains(info.Damage[0].Reason, "stream is cut short") {
					t.Errorf("cut at %d of %d: %d frames, %v", end, len(packed), len(got), info.Damage)
				}
			}

			packed[len(packed)*3/4] ^= 0x55
			got, info := read(t, packed)
			if n := len(want) / 3; len(got) < n || !sameFrames(got[:n], want[:n]) || len(info.Damage) == 0 {
				t.Errorf("corrupt: %d frames, %v", len(got), info.Damage)
			}

			for content, want := range map[string]error{"": capture.ErrEmpty, "some text": capture.ErrFormat} {
				if _, err := capture.NewReader(bytes.NewReader(compress(t, command, []byte(content)))); !errors.Is(err, want) {
					t.Errorf("holding %q: %v", content, err)
				}
			}
		})
	}
}
