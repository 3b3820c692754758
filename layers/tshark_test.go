package layers_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/internal/layertest"
)

// A sample is a packet that we serialized, and the values that went into it by tshark's field names.
type sample struct {
	data []byte
	want map[string]reflect.Value
}

// Each subject is filled with random values several times over, so a misplaced bit cannot hide.
func TestTsharkReadsWhatWeSerialize(t *testing.T) {
	const rounds = 16
	tshark := testenv.Program(t, "tshark")
	source := rand.NewChaCha8([32]byte{})
	var samples []sample
	for _, s := range subjects {
		for range rounds {
			noise := make([]byte, 256)
			_, _ = source.Read(noise)
			value, packet := s.build(t, noise)
			samples = append(samples, sample{serialize(t, packet), fieldValues(value, s.prefix, s.fields)})
		}
	}
	reported := map[string]bool{}
	for i, row := range readWithTshark(t, tshark, samples) {
		for name, want := range samples[i].want {
			if !agrees(row[name], want) && !reported[name] {
				reported[name] = true
				t.Errorf("frame %d: tshark has %s = %q, want %#v", i+1, name, row[name], want)
			}
		}
	}
}

// fieldValues resolves words such as "prim_sl=Primary.SL". A word without "=" is our name, and tshark's in lower case.
func fieldValues(value any, prefix, fields string) map[string]reflect.Value {
	values := map[string]reflect.Value{}
	for _, word := range strings.Fields(fields) {
		theirs, ours, renamed := strings.Cut(word, "=")
		if !renamed {
			theirs, ours = strings.ToLower(word), word
		}
		v := reflect.ValueOf(value).Elem()
		for name := range strings.SplitSeq(ours, ".") {
			if name != "" {
				v = v.FieldByName(name)
			}
		}
		values[strings.TrimSuffix("infiniband."+prefix+theirs, ".")] = v
	}
	return values
}

func agrees(text string, want reflect.Value) bool {
	if gid, ok := want.Interface().(ib.GID); ok {
		addr, err := netip.ParseAddr(text)
		return err == nil && addr.As16() == gid || text == hex.EncodeToString(gid[:])
	}
	switch want.Kind() {
	case reflect.Slice, reflect.Array:
		return text == hex.EncodeToString(want.Bytes())
	case reflect.Bool:
		set, err := strconv.ParseBool(strings.TrimPrefix(text, "0x0"))
		return err == nil && set == want.Bool()
	}
	n, err := strconv.ParseUint(text, 0, 64)
	shownAsBytes := text == fmt.Sprintf("%0*x", 2*int(want.Type().Size()), want.Uint())
	return shownAsBytes || err == nil && n == want.Uint()
}

func readWithTshark(t *testing.T, tshark string, samples []sample) []map[string]string {
	var names []string
	args := []string{"-n", "-r", "-", "-T", "fields", "-E", "occurrence=l"}
	for _, s := range samples {
		for name := range s.want {
			if !slices.Contains(names, name) {
				names, args = append(names, name), append(args, "-e", name)
			}
		}
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), tshark, args...)
	cmd.Stdin, cmd.Stderr = ibdumpFile(t, samples), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("tshark: %v\n%s", err, &stderr)
	}
	var rows []map[string]string
	for line := range strings.Lines(string(out)) {
		row := map[string]string{}
		for i, text := range strings.Split(strings.TrimRight(line, "\r\n"), "\t") {
			row[names[i]] = text
		}
		rows = append(rows, row)
	}
	if len(rows) != len(samples) {
		t.Fatalf("tshark read %d of %d packets", len(rows), len(samples))
	}
	return rows
}

func ibdumpFile(t *testing.T, samples []sample) *bytes.Buffer {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	if err := w.WriteFileHeader(65535, layertest.LinkTypeERF); err != nil {
		t.Fatal(err)
	}
	for _, s := range samples {
		size := layertest.ERFHeaderLen + len(s.data)
		record := append(layertest.Hex(fmt.Sprintf("@8 1504 %04x 0000 %04x", size, len(s.data))), s.data...)
		if err := w.WritePacket(gopacket.CaptureInfo{CaptureLength: size, Length: size}, record); err != nil {
			t.Fatal(err)
		}
	}
	return &file
}
