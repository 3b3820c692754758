package format

import (
	"bytes"
	"fmt"
	"io"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// subnets writes a node, a link or an event on each line.
func (j *jsonStream) subnets(subnets []analyzer.Subnet) {
	j.text(",\n  \"subnets\": [")
	inner := &jsonStream{out: indented{j.out}, err: j.err}
	for i := range subnets {
		s := &subnets[i]
		if i > 0 {
			inner.text(",")
		}
		inner.text(fmt.Sprintf("\n{\n  \"capture\": %d,\n  \"requests\": %d", s.Capture, s.Requests))
		jsonList(inner, "nodes", false, s.Nodes, itself)
		jsonList(inner, "links", false, s.Links, itself)
		jsonList(inner, "managers", false, s.Managers, itself)
		jsonList(inner, "timeline", false, s.Timeline, itself)
		inner.text("\n}")
	}
	if j.err = inner.err; len(subnets) > 0 {
		j.text("\n  ")
	}
	j.text("]")
}

// indented moves JSON two levels in.
type indented struct{ io.Writer }

func (w indented) Write(b []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(b, []byte("\n"), []byte("\n    ")))
	return len(b), err
}
