package words

import "testing"

func TestSafe(t *testing.T) {
	for in, want := range map[string]string{
		"node-1 → π":    "node-1 → π",
		"a\x1b[2Jb":     `a\x1b[2Jb`,
		"two\nlines":    `two\nlines`,
		"\xff\u009b":    `\xff\u009b`,
		"gpj.\u202eexe": `gpj.\u202eexe`,
	} {
		if got := Safe(in); got != want {
			t.Errorf("Safe(%q) = %q, want %q", in, got, want)
		}
	}
}
