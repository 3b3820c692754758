package prefetch

import (
	"bytes"
	"testing"
)

func TestFetchingChangesNothing(t *testing.T) {
	data := bytes.Repeat([]byte{7}, 1000)
	spans := []Span{{}, Slice(data[:0]), Slice(data), Value((*[1000]byte)(data)), Head(&data[999], 4096)} // the last runs past the end
	ForReading(nil)
	ForReading(spans)
	for i := range data {
		Ahead(data, i)
	}
	if bytes.Count(data, []byte{7}) != len(data) {
		t.Error("the data changed")
	}
}
