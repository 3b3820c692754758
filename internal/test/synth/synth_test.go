package synth_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(t *testing.T, shape string, packets int) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, synth.Write(&out, shape, packets))
	return out.Bytes()
}

func frames(t *testing.T, shape string, packets int) []capture.Frame {
	t.Helper()
	return framesAt(t, shape, synth.AtClients, packets)
}

func framesAt(t *testing.T, shape string, at synth.Point, packets int) []capture.Frame {
	t.Helper()
	var out bytes.Buffer
	must(t, synth.WriteAt(&out, shape, at, packets))
	r, err := capture.NewReader(&out)
	must(t, err)
	var all []capture.Frame
	for {
		var b capture.Batch
		if err := r.ReadBatch(&b); errors.Is(err, io.EOF) {
			return all
		}
		all = append(all, b.Frames...)
	}
}

func transport(t *testing.T, f capture.Frame) (h bth.BTH, ok bool) {
	t.Helper()
	if f.Data[23] != 17 || string(f.Data[36:38]) != "\x12\xb7" {
		return h, false
	}
	must(t, h.DecodeFromBytes(f.Data[42:], gopacket.NilDecodeFeedback))
	return h, true
}

func TestCountsAndICRCs(t *testing.T) {
	const packets = 3001
	roce := map[string]int{"iwarp": 0, "other-tcp": 0, "mostly-other": 58}
	for _, s := range synth.Shapes() {
		all, sealed := frames(t, s.Name, packets), 0
		var icrc bth.Checksummer
		for _, f := range all {
			if _, ok := transport(t, f); ok && icrc.Verify(bth.FromIPv4, f.Data[14:]) {
				sealed++
			}
		}
		want, mixed := roce[s.Name]
		if !mixed {
			want = packets
		}
		if len(all) != packets || sealed != want {
			t.Errorf("%s: %d packets, %d with a right ICRC", s.Name, len(all), sealed)
		}
		if !bytes.Equal(file(t, s.Name, packets), file(t, s.Name, packets)) {
			t.Errorf("%s: two captures differ", s.Name)
		}
	}
}

func TestTsharkAgrees(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	for shape, want := range map[string]string{
		"writes":    "RDMA WRITE Last",
		"churn":     "CM DisconnectReply",
		"rnr-storm": "RNR Nak",
		"iwarp":     "(Good CRC32)",
		"other-tcp": "[correct]",
	} {
		t.Run(shape, func(t *testing.T) {
			t.Parallel()
			path, packets, filter := filepath.Join(t.TempDir(), "capture"), 40, "frame"
			if shape == "rnr-storm" {
				packets, filter = 2050, "frame.number > 2040"
			}
			must(t, os.WriteFile(path, file(t, shape, packets), 0o600))
			// tshark guesses at what payloads mean, and finds zeros and noise malformed.
			out, err := exec.Command(tshark, "-r", path, "-V", "-Y", filter, "-o", "tcp.check_checksum:true", "-o", "ip.check_checksum:true",
				"--disable-protocol", "tls", "--disable-protocol", "rpcordma").Output()
			must(t, err)
			if !strings.Contains(string(out), want) {
				t.Errorf("tshark does not show %q", want)
			}
			for _, bad := range []string{"Malformed", "incorrect", "Bad CRC", "Expert Info (Warning", "Expert Info (Error"} {
				if strings.Contains(string(out), bad) {
					t.Errorf("tshark shows %q", bad)
				}
			}
		})
	}
}

func TestLossyGoesBackToEachNAK(t *testing.T) {
	var sends, naks int
	var latest ib.QPN
	resume := map[ib.QPN]ib.PSN{}
	for _, f := range frames(t, "lossy", 50_000) {
		switch h, _ := transport(t, f); {
		case h.AETH.Syndrome == bth.NAKSequence:
			naks++
			resume[latest] = h.PSN
		case h.AckReq:
			sends++
			latest = h.DestQP
			if want, ok := resume[latest]; ok && h.PSN != want {
				t.Fatalf("frame %d has PSN %v after a NAK for %v", f.Number, h.PSN, want)
			}
			delete(resume, latest)
		}
	}
	if rate := float64(naks) / float64(sends); rate < 0.007 || rate > 0.012 {
		t.Errorf("%d NAKs for %d SENDs", naks, sends)
	}
}

func TestFarEndSeesTheSamePacketsByAnotherClock(t *testing.T) {
	near, far := frames(t, "small", 10), framesAt(t, "small", synth.AtServers, 10)
	for n := range near {
		want := 2500*time.Millisecond + time.Duration(300-n%2*600)
		if got := far[n].Time.Sub(near[n].Time); got != want || !bytes.Equal(near[n].Data[26:], far[n].Data[26:]) {
			t.Errorf("packet %d is %v later, want %v", n, got, want)
		}
	}
}

func TestRetriesOnADeadPathDoNotReachTheServers(t *testing.T) {
	for at, want := range map[synth.Point]int{synth.AtClients: 8, synth.AtServers: 1} {
		copies, most := map[[2]uint32]int{}, 0
		for _, f := range framesAt(t, "dead-switch", at, 2000) {
			h, _ := transport(t, f)
			key := [2]uint32{uint32(h.DestQP), uint32(h.PSN)}
			copies[key]++
			most = max(most, copies[key])
		}
		if most != want {
			t.Errorf("point %d sees a packet %d times, want %d", at, most, want)
		}
	}
}

func TestErrors(t *testing.T) {
	r, w := io.Pipe()
	must(t, r.Close())
	if err := synth.Write(w, "small", 1<<30); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("closed pipe: %v", err)
	}
	if synth.Write(io.Discard, "round", 1) == nil {
		t.Error("no error for an unknown shape")
	}
}
