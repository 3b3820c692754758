package format_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/output/format"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func parse(t *testing.T, text []byte) map[string]any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value.(map[string]any)
}

// strictSchema is the published schema, changed to refuse what it does not describe.
func strictSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	text, err := os.ReadFile(testenv.Path("docs", "report.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	document := parse(t, text)
	document["additionalProperties"] = false
	for _, definition := range document["$defs"].(map[string]any) {
		definition.(map[string]any)["additionalProperties"] = false
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("report.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("report.json")
}

func analyse(t *testing.T, names ...string) (*analyzer.Report, map[string]any) {
	t.Helper()
	r, err := analyzer.ReadFiles(t.Context(), names, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := format.JSON(&out, r); err != nil {
		t.Fatalf("%v: %v", names, err)
	}
	return r, parse(t, out.Bytes())
}

func TestJSONFitsTheSchema(t *testing.T) {
	schema := strictSchema(t)
	for _, name := range testenv.Pcaps(t) {
		views := [][]string{{name}}
		if filepath.Base(name) == "client.pcap" {
			views = append(views, []string{name, filepath.Join(filepath.Dir(name), "server.pcap")})
		}
		for _, names := range views {
			_, got := analyse(t, names...)
			if err := schema.Validate(got); err != nil {
				t.Errorf("%v: %v", names, err)
			}
		}
	}
}

func TestStreamingLosesNoField(t *testing.T) {
	r, got := analyse(t, testenv.Pcap("loss-writes/client.pcap"), testenv.Pcap("loss-writes/server.pcap"))
	marshal := func(v any) map[string]any {
		text, err := json.Marshal(v)
		if err != nil {
			t.Fatal(err)
		}
		return parse(t, text)
	}
	want := marshal(r)
	for i, c := range want["connections"].([]any) {
		for key, value := range marshal(r.Connections[i].Detail()) {
			c.(map[string]any)[key] = value
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(r.Connections) == 0 {
		t.Errorf("%d connections:\n%s", len(r.Connections), diff)
	}
}
