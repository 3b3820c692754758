package dissect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
	"github.com/ibdump-analyze/ibdump-analyze/layers/bth"
	"github.com/ibdump-analyze/ibdump-analyze/layers/cm"
	"github.com/ibdump-analyze/ibdump-analyze/layers/lrh"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// madAt is where a MAD starts in the frames that are built here.
const madAt = 16 + lrh.Len + bth.BaseLen + 8

func readFrames(tb testing.TB, path string) (frames []*capture.Frame) {
	tb.Helper()
	for _, f := range testenv.Frames(tb, path) {
		frames = append(frames, &f)
	}
	return frames
}

// inERF wraps transport headers and a payload as ibdump would, from LID 1 to LID 2.
func inERF(transport []byte) *capture.Frame {
	packet := slices.Concat([]byte{0, 2, 0, 2, 0, 0, 0, 1}, transport, make([]byte, bth.ICRCLen))
	be.PutUint16(packet[4:], uint16(len(packet)/4))
	new(bth.Checksummer).Seal(bth.FromLRH, packet)
	vcrc := lrh.VCRC(packet)
	data := slices.Concat([]byte{8: 21, 9: 4, 15: 0}, packet, []byte{byte(vcrc), byte(vcrc >> 8)})
	be.PutUint16(data[10:], uint16(len(data)))
	be.PutUint16(data[14:], uint16(len(data)-16))
	return &capture.Frame{Link: capture.LinkERF, Data: data, Length: len(data)}
}

func madFrame(class mad.Class, method mad.Method, attribute mad.Attribute, body []byte) *capture.Frame {
	headers := []byte{0x64, 0, 0xff, 0xff, 7: 1, 12: 0x80, 1, 19: 1}
	if class.IsSMP() {
		headers[7], headers[19] = 0, 0
	}
	datagram := make([]byte, mad.Len)
	datagram[0], datagram[1], datagram[2], datagram[3] = 1, byte(class), 2, byte(method)
	be.PutUint16(datagram[16:], uint16(attribute))
	copy(datagram[mad.HeaderLen:], body)
	return inERF(slices.Concat(headers, datagram))
}

// noisyFrames returns every kind of message and opcode with random contents, so
// that no field can pass a test by being zero.
func noisyFrames(seed byte) map[string]*capture.Frame {
	source := rand.NewChaCha8([32]byte{seed})
	noise := func(n int) []byte {
		b := make([]byte, n)
		_, _ = source.Read(b)
		return b
	}
	frames := map[string]*capture.Frame{}
	add := func(class mad.Class, method mad.Method, clearRMPP int, attributes ...mad.Attribute) {
		for _, a := range attributes {
			body := noise(mad.DataLen)
			clear(body[:clearRMPP])
			frames[a.Name(class)] = madFrame(class, method, a, body)
		}
	}
	add(mad.ClassCM, mad.MethodSend, 0, cm.AttrREQ, cm.AttrMRA, cm.AttrREJ, cm.AttrREP, cm.AttrRTU, cm.AttrDREQ,
		cm.AttrDREP, cm.AttrSIDRREQ, cm.AttrSIDRREP, cm.AttrLAP, cm.AttrAPR)
	add(mad.ClassSMP, mad.MethodGetResp, 0, mad.AttrNodeInfo, mad.AttrPortInfo, mad.AttrNotice, mad.AttrNodeDescription)
	add(mad.ClassSMPDirected, mad.MethodGetResp, 0, mad.AttrSMInfo)
	add(mad.ClassSA, mad.MethodGetResp, rmppSize, mad.AttrPathRecord, mad.AttrServiceRecord, mad.AttrMCMemberRecord)
	add(mad.ClassPerformance, mad.MethodGetResp, 0, mad.AttrPortCounters)
	for n := range 256 {
		if opcode := bth.Opcode(n); opcode.Known() {
			transport := noise(opcode.HeaderLen() + 8)
			transport[0] = byte(opcode)
			frames[fmt.Sprintf("opcode %#02x", n)] = inERF(transport)
		}
	}
	return frames
}

// flatJSON returns the values of a tree's JSON by paths such as "bth.psn" and
// "sa.records.0.dlid". It fails the test on bad JSON or a repeated key.
func flatJSON(tb testing.TB, tree Tree) map[string]string {
	tb.Helper()
	line := tree.AppendJSON(nil)
	if !json.Valid(line) || bytes.Count(line, []byte("\n")) != 1 {
		tb.Fatalf("not one line of JSON: %s", line)
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	values, seen := map[string]string{}, map[string]bool{}
	var read func(path string)
	read = func(path string) {
		if seen[path] {
			tb.Fatalf("%s is repeated in %s", path, line)
		}
		seen[path] = true
		token, _ := decoder.Token()
		if _, opens := token.(json.Delim); !opens {
			values[path] = fmt.Sprint(token)
			return
		}
		for i := 0; decoder.More(); i++ {
			key := json.Token(strconv.Itoa(i))
			if token == json.Delim('{') {
				key, _ = decoder.Token()
			}
			read(strings.TrimPrefix(fmt.Sprint(path, ".", key), "."))
		}
		_, _ = decoder.Token()
	}
	read("")
	return values
}

func leaves(fields []Field, path string, into map[string]Field) map[string]Field {
	for i, f := range fields {
		if name := path + "/" + f.Name; len(f.Fields) == 0 {
			into[name] = f
		} else if strings.HasSuffix(path, "s") { // a list
			leaves(f.Fields, name+strconv.Itoa(i), into)
		} else {
			leaves(f.Fields, name, into)
		}
	}
	return into
}
