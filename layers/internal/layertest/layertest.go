// Package layertest holds every layer to the same contract, from one table of cases each.
package layertest

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Layer is what each of our layers is.
type Layer interface {
	gopacket.Layer
	gopacket.DecodingLayer
	gopacket.SerializableLayer
}

// Case is a layer in both of its forms.
type Case struct {
	Name  string
	Bytes []byte
	Layer Layer
}

// Hex decodes hexadecimal words. A word such as @140 fills with zeros up to that decimal offset.
func Hex(text string) []byte {
	var data []byte
	for _, word := range strings.Fields(text) {
		more, err := hex.DecodeString(word)
		if digits, ok := strings.CutPrefix(word, "@"); ok {
			var offset int
			offset, err = strconv.Atoi(digits)
			more = make([]byte, offset-len(data))
		}
		if err != nil {
			panic(err)
		}
		data = append(data, more...)
	}
	return data
}

// New returns an empty value of the type that a pointer points to.
func New[P any](like P) P { return reflect.New(reflect.TypeOf(like).Elem()).Interface().(P) }

// Diff compares the fields of two layers, but not the bytes that they came from.
func Diff(want, got any) string {
	if identical(reflect.Indirect(reflect.ValueOf(want)), reflect.Indirect(reflect.ValueOf(got))) {
		return ""
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.FilterPath(func(p cmp.Path) bool {
		field, ok := p.Last().(cmp.StructField)
		return ok && isSource(field.Name())
	}, cmp.Ignore()))
}

func isSource(field string) bool { return field == "Contents" || field == "base" }

// identical spares the fuzzer cmp.Diff, which is far slower than the code under test.
func identical(a, b reflect.Value) bool {
	if a.Kind() != reflect.Struct || !b.IsValid() || a.Type() != b.Type() {
		return false
	}
	for i := range a.NumField() {
		if !isSource(a.Type().Field(i).Name) && !reflect.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()) {
			return false
		}
	}
	return true
}

// DirtyBuffer returns an empty buffer whose spare bytes are not zero.
func DirtyBuffer() gopacket.SerializeBuffer {
	const spare = 512
	buf := gopacket.NewSerializeBufferExpectedSize(spare, spare)
	front, _ := buf.PrependBytes(spare)
	back, _ := buf.AppendBytes(spare)
	copy(front, bytes.Repeat([]byte{0xFF}, spare))
	copy(back, front)
	_ = buf.Clear()
	return buf
}

func serialize(t *testing.T, l Layer) []byte {
	t.Helper()
	buf := DirtyBuffer()
	if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{}, l, gopacket.Payload(l.LayerPayload())); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func decodesTo(t *testing.T, into Layer, data []byte, want Layer) {
	t.Helper()
	if err := into.DecodeFromBytes(data, gopacket.NilDecodeFeedback); err != nil {
		t.Fatal(err)
	}
	if diff := Diff(want, into); diff != "" {
		t.Errorf("decoding %x (-want +got):\n%s", data, diff)
	}
}

// Run checks that each case decodes, also into a used value and without
// allocating, that it serializes, and that cutting it never goes unnoticed.
func Run(t *testing.T, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			l := New(c.Layer)
			decodesTo(t, l, c.Bytes, c.Layer)
			if n := len(l.LayerContents()); n == 0 || !bytes.HasPrefix(c.Bytes, l.LayerContents()) || !l.CanDecode().Contains(l.LayerType()) {
				t.Errorf("contents %x, type %d, decodes %v", l.LayerContents(), l.LayerType(), l.CanDecode())
			}
			if got := serialize(t, c.Layer); !bytes.Equal(got, c.Bytes) {
				t.Errorf("serialized\n%x, want\n%x", got, c.Bytes)
			}
			if n := testing.AllocsPerRun(10, func() { _ = l.DecodeFromBytes(c.Bytes, nil) }); n != 0 {
				t.Errorf("decoding allocates %v times", n)
			}
			checkCuts(t, l, c.Bytes[:len(l.LayerContents())])
			checkReuse(t, l, c, cases)
		})
	}
}

type feedback struct{ truncated bool }

func (f *feedback) SetTruncated() { f.truncated = true }

func checkCuts(t *testing.T, l Layer, header []byte) {
	for n := range header {
		var df feedback
		var short *ib.LengthError
		err := l.DecodeFromBytes(header[:n:n], &df)
		if !errors.As(err, &short) || short.Have != n || short.Need <= n || !df.truncated {
			t.Fatalf("cut to %d bytes: error %v, truncated %v", n, err, df.truncated)
		}
	}
}

func checkReuse(t *testing.T, l Layer, c Case, cases []Case) {
	_ = l.DecodeFromBytes(bytes.Repeat([]byte{0xFF}, 256), nil)
	decodesTo(t, l, c.Bytes, c.Layer)
	for _, earlier := range cases {
		if earlier.Layer.LayerType() == l.LayerType() {
			decodesTo(t, l, earlier.Bytes, earlier.Layer)
			decodesTo(t, l, c.Bytes, c.Layer)
		}
	}
}

// Fuzz checks that whatever decodes as one of the cases' layer types serializes
// to bytes that decode to the same. The cases and the committed captures are
// its seeds. If also is not nil, it is given each decoded layer.
func Fuzz(f *testing.F, cases []Case, also func(*testing.T, Layer)) {
	kinds := map[gopacket.LayerType]Layer{}
	for _, c := range cases {
		kinds[c.Layer.LayerType()] = c.Layer
		f.Add(c.Bytes)
	}
	for _, seed := range capturedSeeds(f, kinds) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range kinds {
			first := New(kind)
			if first.DecodeFromBytes(data, nil) != nil {
				continue
			}
			decodesTo(t, New(kind), serialize(t, first), first)
			if also != nil {
				also(t, first)
			}
		}
	})
}
