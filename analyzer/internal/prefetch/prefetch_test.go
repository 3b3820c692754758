package prefetch

import (
	"bytes"
	"testing"
)

func TestFetchingChangesNothing(t *testing.T) {
	data := bytes.Repeat([]byte{7}, 1000)
	Bytes(nil)
	Bytes(data)
	Value((*[1000]byte)(data))
	Head(&data[999], 4096) // past the end
	if bytes.Count(data, []byte{7}) != len(data) {
		t.Error("the data changed")
	}
}
