// Package standin builds and controls, for tests, a stand-in for libibverbs. It
// is C, compiled against the real <infiniband/verbs.h>, so the production binding
// runs against it unchanged. It shows that the binding keeps to the API as we read
// it, and nothing about firmware.
package standin

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// Device is the name of the one device, which has one port.
const Device = "standin0"

// Compile runs the C compiler, or ends the test if it or the header is missing.
func Compile(tb testing.TB, args ...string) {
	tb.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		tb.Skip("the verbs binding is for Linux on amd64 and arm64")
	}
	cc := testenv.Program(tb, "cc")
	if _, err := os.Stat("/usr/include/infiniband/verbs.h"); err != nil {
		testenv.Missing(tb, "libibverbs-dev")
	}
	if out, err := exec.Command(cc, append([]string{"-Wall", "-Werror"}, args...)...).CombinedOutput(); err != nil {
		tb.Fatalf("cc: %v\n%s", err, out)
	}
}

// Build compiles the stand-in and returns its path. Its folder suits LD_LIBRARY_PATH.
func Build(tb testing.TB) string {
	tb.Helper()
	library := filepath.Join(tb.TempDir(), "libibverbs.so.1")
	sources := testenv.Path("internal", "test", "standin", "testdata")
	// -Bsymbolic keeps its calls to itself, even beside the real library.
	Compile(tb, "-O2", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", library,
		filepath.Join(sources, "objects.c"), filepath.Join(sources, "traffic.c"), filepath.Join(sources, "clock.c"))
	return library
}

// Scenario is what the stand-in does the next time that its device is opened.
type Scenario struct {
	// Frames arrive in order. LinkInfiniBand ones make it an InfiniBand port.
	Frames iter.Seq[capture.Frame]
	// Clock is how it stamps frames:
	//
	//	""                an mlx5 that counts nanoseconds
	//	"either"          an mlx5 in real-time mode, which has both formats
	//	"real-time"       an mlx5 in real-time mode, whose firmware offers no choice of format
	//	"only-real-time"  an mlx5 that says that it has no other format
	//	"mlx4"            48 bits of slower ticks
	//	"none"            not at all
	Clock string
	// DriftPPM is how much faster that clock runs than the host's.
	DriftPPM int
	// MTU is the port's active one; by default 4096.
	MTU int
	// Fault has, between spaces, names that the C sources test for with FAULT or REFUSE.
	// One that concerns traffic strikes after FaultAt frames.
	Fault   string
	FaultAt int
	// Driver is the kernel driver that sysfs names; by default mlx5_core on
	// Ethernet and mlx4_core on InfiniBand.
	Driver string
	// Members, if any, make the port a bond of these interfaces.
	Members []string
}

// Set puts the scenario in the environment, with a matching sysfs tree. When the
// test ends, it fails if a rule of the API was broken or an object was left behind.
func (s Scenario) Set(tb testing.TB) {
	tb.Helper()
	dir := tb.TempDir()
	replay, log := filepath.Join(dir, "replay"), filepath.Join(dir, "log")
	link, driver := "Ethernet", "mlx5_core"
	if s.writeReplay(tb, replay) == capture.LinkInfiniBand {
		link, driver = "InfiniBand", "mlx4_core"
	}
	Sysfs(tb, Adapter{Name: Device, Driver: cmp.Or(s.Driver, driver), Link: link, Interface: "standin-eth0", Members: s.Members})
	must(tb, os.WriteFile(log, nil, 0o666))
	for name, value := range map[string]string{
		"REPLAY": replay, "LOG": log, "LINK": link, "CLOCK": s.Clock, "FAULT": s.Fault, "FAULT_AT": strconv.Itoa(s.FaultAt),
		"DRIFT_PPM": strconv.Itoa(s.DriftPPM), "MTU": strconv.Itoa(cmp.Or(s.MTU, 4096)),
		"COUNTER": OutOfBuffer(), "COUNTER_START": outOfBufferStart,
	} {
		tb.Setenv("STANDIN_"+name, value)
	}
	tb.Cleanup(func() { audit(tb, log) })
}

// OutOfBuffer is the file in which the scenario that is set counts its drops, if its driver does.
func OutOfBuffer() string {
	return filepath.Join(os.Getenv("SYSFS_PATH"), "class", "infiniband", Device, "ports", "1", "hw_counters", "out_of_buffer")
}

func (s Scenario) writeReplay(tb testing.TB, name string) (link capture.LinkType) {
	file, err := os.Create(name)
	must(tb, err)
	out := bufio.NewWriter(file)
	if s.Frames != nil {
		var record []byte
		for f := range s.Frames {
			record = binary.NativeEndian.AppendUint64(record[:0], uint64(f.Time.UnixNano()))
			record = binary.NativeEndian.AppendUint64(record, uint64(len(f.Data)))
			record = append(append(record, f.Data...), make([]byte, -len(f.Data)&7)...)
			_, _ = out.Write(record) // Flush reports it.
			link = f.Link
		}
	}
	must(tb, errors.Join(out.Flush(), file.Close()))
	return link
}

func audit(tb testing.TB, log string) {
	text, err := os.ReadFile(log)
	must(tb, err)
	alive := map[string]int{}
	for line := range strings.Lines(string(text)) {
		switch kind, rest, _ := strings.Cut(strings.TrimSpace(line), " "); kind {
		case "create":
			alive[rest]++
		case "destroy":
			alive[rest]--
		default:
			tb.Errorf("stand-in: %s", rest)
		}
	}
	for object, n := range alive {
		if n != 0 {
			tb.Errorf("stand-in: %d of %s leaked", n, object)
		}
	}
}

// Load returns the frames of a capture as a port would see them, without ERF headers.
func Load(tb testing.TB, name string) []capture.Frame {
	tb.Helper()
	frames := testenv.Frames(tb, name)
	for i := range frames {
		if f := &frames[i]; f.Link == capture.LinkERF {
			const erfHeader = 16
			f.Link, f.Data, f.Length = capture.LinkInfiniBand, f.Data[erfHeader:], f.Length-erfHeader
		}
	}
	return frames
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
