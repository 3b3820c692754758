package doctest

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

const (
	prompt   = "$ "
	ellipsis = "..."
)

// step is a command and its output.
type step struct {
	command string
	output  []string
	status  int
}

func parseTranscript(text string) ([]step, error) {
	var steps []step
	continued := false
	for _, line := range splitLines(text) {
		command, isCommand := strings.CutPrefix(line, prompt)
		switch last := len(steps) - 1; {
		case continued:
			steps[last].command += "\n" + line
		case isCommand:
			steps = append(steps, step{command: command})
		case last < 0:
			return nil, errors.New(`a console block starts with "$ "`)
		default:
			steps[last].output = append(steps[last].output, line)
		}
		continued = (continued || isCommand) && (strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "|"))
	}
	return steps, nil
}

func formatTranscript(steps []step) []string {
	var lines []string
	for _, s := range steps {
		lines = append(append(lines, splitLines(prompt+s.command)...), s.output...)
	}
	return lines
}

// splitLines drops the spaces at the ends of lines, as editors do.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, " \t\r\n"))
	}
	return lines
}

// matches compares output with what a page shows. Blank lines at the end do not count.
func matches(shown, output []string) bool {
	if len(shown) == 0 || len(output) == 0 {
		blank := strings.Join(output, "") == ""
		return blank && !slices.ContainsFunc(shown, func(line string) bool { return line != "" && !isEllipsis(line) })
	}
	if isEllipsis(shown[0]) {
		return matches(shown[1:], output) || matches(shown, output[1:])
	}
	return shown[0] == output[0] && matches(shown[1:], output[1:])
}

func isEllipsis(line string) bool { return strings.TrimSpace(line) == ellipsis }

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		shown, output string
		want          bool
	}{
		{"a,b", "a,b", true},
		{"a,b,", "a,b", true},
		{"a,b", "a,b,c", false},
		{"a,b,c", "a,b", false},
		{"a,,b", "a,b", false},
		{"a,...,d", "a,b,c,d", true},
		{"a,  ...,b", "a,b", true},
		{"...,b,...", "a,b,c", true},
		{"...,b,c", "b,a,b,c", true},
		{"...,b", "a,b,c", false},
		{"b,...", "a,b", false},
		{"a,...,c,...,b", "a,b,c", false},
	} {
		if got := matches(strings.Split(c.shown, ","), strings.Split(c.output, ",")); got != c.want {
			t.Errorf("%q against %q: got %v", c.shown, c.output, got)
		}
	}
}
