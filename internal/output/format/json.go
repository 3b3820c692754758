package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// JSON writes the whole report. It streams: no more than one element of a list
// is encoded at a time. Connections and exchanges take a line each.
func JSON(w io.Writer, r *analyzer.Report) error { return jsonWithLog(w, r, nil) }

func jsonWithLog(w io.Writer, r *analyzer.Report, log any) error {
	j := &jsonStream{out: w}
	j.text(fmt.Sprintf("{\n  \"schema\": %d,\n  \"partial\": %t", r.Schema, r.Partial))
	jsonList(j, "captures", true, r.Captures, itself)
	if len(r.Skipped) > 0 {
		jsonList(j, "skipped", true, r.Skipped, itself)
	}
	jsonList(j, "relations", true, r.Relations, itself)
	jsonList(j, "paths", true, r.Paths, itself)
	jsonList(j, "findings", true, r.Findings, itself)
	jsonList(j, "connections", false, r.Connections, withDetail)
	jsonList(j, "exchanges", false, r.Exchanges, itself)
	if len(r.Subnets) > 0 {
		j.subnets(r.Subnets)
	}
	jsonList(j, "evictions", false, r.Evictions, itself)
	jsonList(j, "hosts", false, r.Hosts, itself)
	if log != nil {
		j.text(",\n  \"log\": ")
		j.err = cmp.Or(j.err, newEncoder(w).Encode(log))
	}
	j.text("\n}\n")
	return j.err
}

// ConnectionsJSON writes each connection on one line, as it is in a report's "connections".
func ConnectionsJSON(w io.Writer, list []*analyzer.Connection) error {
	encoder := newEncoder(w)
	for _, c := range list {
		if err := encoder.Encode(withDetail(c)); err != nil {
			return err
		}
	}
	return nil
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // Filters are full of "&&".
	return encoder
}

func itself[T any](v *T) any { return v }

func withDetail(c *analyzer.Connection) any {
	return struct {
		*analyzer.Connection
		analyzer.Detail
	}{c, c.Detail()}
}

// jsonStream stops at the first failure, which stays in err.
type jsonStream struct {
	out io.Writer
	err error
}

func (j *jsonStream) text(s string) {
	if j.err == nil {
		_, j.err = io.WriteString(j.out, s)
	}
}

func jsonList[T any](j *jsonStream, key string, indented bool, items []T, view func(*T) any) {
	const indent = "    "
	var element bytes.Buffer
	encoder := newEncoder(&element)
	if indented {
		encoder.SetIndent(indent, "  ")
	}
	j.text(",\n  \"" + key + "\": [")
	for i := 0; i < len(items) && j.err == nil; i++ {
		element.Reset()
		if i > 0 {
			element.WriteByte(',')
		}
		element.WriteString("\n" + indent)
		if j.err = encoder.Encode(view(&items[i])); j.err == nil {
			_, j.err = j.out.Write(bytes.TrimSuffix(element.Bytes(), []byte("\n")))
		}
	}
	if len(items) > 0 {
		j.text("\n  ")
	}
	j.text("]")
}
