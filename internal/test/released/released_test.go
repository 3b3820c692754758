package released

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReportOpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/report.json")
	must(t, err)
	var report struct {
		analyzer.Report
		Connections []struct {
			analyzer.Connection
			analyzer.Detail
		} `json:"connections"`
	}
	must(t, json.Unmarshal(text, &report))
	again, err := json.Marshal(report)
	must(t, err)
	saved, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(t, err)
	read, err := jsonschema.UnmarshalJSON(bytes.NewReader(again))
	must(t, err)
	if diff := cmp.Diff(saved, withoutNewFields(read, saved)); diff != "" {
		t.Errorf("-saved +read:\n%s", diff)
	}
	schema, err := jsonschema.NewCompiler().Compile(testenv.Path("docs", "report.schema.json"))
	must(t, err)
	must(t, schema.Validate(saved))
}

// withoutNewFields drops from a JSON value the keys that old lacks.
func withoutNewFields(value, old any) any {
	switch value := value.(type) {
	case map[string]any:
		old, _ := old.(map[string]any)
		for key := range value {
			if _, had := old[key]; had {
				value[key] = withoutNewFields(value[key], old[key])
			} else {
				delete(value, key)
			}
		}
	case []any:
		old, _ := old.([]any)
		for i := range min(len(value), len(old)) {
			value[i] = withoutNewFields(value[i], old[i])
		}
	}
	return value
}

// contents is what tshark 4.0 counts in a file.
type contents struct {
	Frames, Captured, Length, Commented int
	// Last is the number and time of the last frame.
	Last string
}

func TestPacketsOpenWhole(t *testing.T) {
	for name, want := range map[string]contents{
		"annotate":   {25, 3350, 3350, 9, "25 1798190480983674677"},
		"extract":    {27, 3086, 4038, 6, "194 1798190583322466639"},
		"infiniband": {11, 2230, 2230, 7, "11 1798190574612342082"},
		"live":       {25, 3350, 3350, 0, "25 1798190480983674677"},
	} {
		t.Run(name, func(t *testing.T) {
			file := "testdata/" + name + ".pcapng"
			if got := read(t, file); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			r, err := analyzer.ReadFiles(t.Context(), []string{file}, analyzer.Options{})
			must(t, err)
			if c := r.Captures[0]; int(c.Packets) != want.Frames || len(c.Warnings) > 0 || len(r.Connections) != 1 || !r.Connections[0].Verdict.Troubled() {
				t.Errorf("got %+v in %+v", r.Connections, c)
			}
		})
	}
}

func read(t *testing.T, file string) (c contents) {
	r, err := capture.Open(file)
	must(t, err)
	defer r.Close()
	commented := map[uint64]bool{}
	r.OnComment(func(frame uint64, _ string) { commented[frame] = true })
	for {
		f, err := r.Next()
		if errors.Is(err, io.EOF) {
			return c
		}
		must(t, err)
		header := 0
		if f.Link == capture.LinkERF {
			header = 16 // which tshark leaves out
		}
		c.Frames, c.Captured, c.Length = c.Frames+1, c.Captured+len(f.Data)-header, c.Length+f.Length-header
		c.Last = fmt.Sprint(f.Number, f.Time.UnixNano())
		if commented[f.Number] {
			c.Commented++
		}
	}
}
