package synthetic_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/truth"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/pcap"
	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/synthetic"
)

// essence reads a capture, and blanks in RoCE v2 what carries no meaning:
// the IP ID, and the checksums that cover it.
func essence(t *testing.T, path string) []pcap.Packet {
	t.Helper()
	packets, err := pcap.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range packets {
		if d := p.Data; bytes.HasPrefix(d[12:], []byte{0x08, 0x00, 0x45}) {
			clear(d[18:20])
			clear(d[24:26])
			clear(d[40:42])
			clear(d[len(d)-4:])
		}
	}
	return packets
}

// unordered forgets when each packet came, which for lockstep ACKs is by chance.
func unordered(packets []pcap.Packet) []pcap.Packet {
	for i, p := range packets {
		packets[i] = pcap.Packet{Data: p.Data}
	}
	slices.SortFunc(packets, func(a, b pcap.Packet) int { return bytes.Compare(a.Data, b.Data) })
	return packets
}

func TestCommittedCapturesAreWhatIsDerived(t *testing.T) {
	captures, err := synthetic.Derive(testenv.Pcap("."))
	if err != nil {
		t.Fatal(err)
	}
	var answers []truth.Row
	for _, c := range captures {
		answers = append(answers, c.Answer)
		derived := filepath.Join(t.TempDir(), c.Answer.Case)
		if err := os.WriteFile(derived, c.File, 0o644); err != nil {
			t.Fatal(err)
		}
		got, want := essence(t, derived), essence(t, testenv.Pcap(synthetic.Folder+"/"+c.Answer.Case))
		if strings.Contains(c.Answer.Case, "lockstep") {
			got, want = unordered(got), unordered(want)
		}
		if !slices.EqualFunc(got, want, func(a, b pcap.Packet) bool { return a.Time.Equal(b.Time) && bytes.Equal(a.Data, b.Data) }) {
			t.Errorf("%s is stale; run go run ./lab -update synthetic\n%.1500s", c.Answer.Case, cmp.Diff(want, got))
		}
	}
	committed, err := truth.Load(testenv.Pcap(synthetic.Folder))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(committed, answers); diff != "" {
		t.Errorf("answers (-committed +derived):\n%s", diff)
	}
}

func TestDeriveNamesAMissingRecording(t *testing.T) {
	_, err := synthetic.Derive(t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "return-path-blocked must be recorded first") {
		t.Errorf("got %v", err)
	}
}
