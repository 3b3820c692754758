package tui

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

// The page's last section is generated from the key map.
func TestTheManualListsTheKeys(t *testing.T) {
	const heading = "## Keys\n"
	name := testenv.Path("docs", "viewer.md")
	prose, got, _ := strings.Cut(readFile(t, name), heading)
	want := ""
	for _, group := range keyMap {
		want += fmt.Sprintf("\n| %s | |\n|---|---|\n", group.title)
		for _, b := range group.bindings {
			want += fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(b.Help().Key, " ", "` `"), b.Help().Desc)
		}
	}
	if *update {
		if err := os.WriteFile(name, []byte(prose+heading+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s differs; -update rewrites it (-want +got):\n%s", name, diff)
	}
}
