package doctest

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

func TestCommandsAndFlagsExist(t *testing.T) {
	u := newUsage(t)
	eachPage(t, func(t *testing.T, p *page) {
		for _, b := range p.blocks("sh") {
			for _, mistake := range u.mistakes(b.text) {
				t.Errorf("%s:%d: %s", p.path, b.line, mistake)
			}
		}
	})
}

// usage has the flags of each command by its help, and those of the bare form under "".
type usage map[string][]string

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)`)
	// Other first arguments are taken for files.
	commandLike = regexp.MustCompile(`^[a-z][a-z-]*$`)
	flagLike    = regexp.MustCompile(`^(--[\w-]+|-[a-zA-Z])`)
)

func newUsage(t *testing.T) usage {
	u := usage{}
	learn := func(command string) string {
		help, err := exec.Command(binary(t), strings.Fields(command+" --help")...).Output()
		if err != nil {
			t.Fatalf("%s %s --help: %v", program, command, err)
		}
		for _, match := range helpFlag.FindAllStringSubmatch(string(help), -1) {
			u[command] = append(u[command], match[1:]...)
		}
		return string(help)
	}
	for _, match := range helpCommand.FindAllStringSubmatch(learn(""), -1) {
		learn(match[1])
	}
	return u
}

// mistakes finds the program wherever a script calls it, be it behind sudo or within quotes for ssh.
func (u usage) mistakes(script string) []string {
	if !strings.Contains(script, program+" ") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return []string{err.Error()}
	}
	var mistakes []string
	syntax.Walk(file, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok {
			args := make([]string, len(call.Args))
			for i, word := range call.Args {
				args[i] = script[word.Pos().Offset():word.End().Offset()]
			}
			mistakes = append(mistakes, u.mistakesInCall(args)...)
		}
		return true
	})
	return mistakes
}

func (u usage) mistakesInCall(args []string) []string {
	for i, arg := range args {
		switch last := len(arg) - 1; {
		case arg == program, arg == "./"+program, strings.HasSuffix(arg, "bin/"+program):
			return u.mistakesInArguments(args[i+1:])
		case strings.ContainsAny(arg[:1], `'"`) && arg[last] == arg[0] && strings.Contains(arg, program+" "):
			return u.mistakes(arg[1:last])
		}
	}
	return nil
}

func (u usage) mistakesInArguments(args []string) []string {
	command := ""
	if len(args) > 0 && commandLike.MatchString(args[0]) {
		command = args[0]
	}
	flags, ok := u[command]
	if !ok {
		return []string{"there is no command " + command}
	}
	var mistakes []string
	for _, arg := range args {
		if flag := flagLike.FindString(arg); flag != "" && !slices.Contains(flags, flag) {
			mistakes = append(mistakes, strings.TrimSpace(program+" "+command)+" has no flag "+flag)
		}
	}
	return mistakes
}

func TestMistakesAreFound(t *testing.T) {
	got := newUsage(t).mistakes(`
ibdump-analyze a.pcap --format=json -o - | jq -r .   # ibdump-analyze --comment
sudo -E ibdump-analyze reprot a.pcap
ssh -T node7 'timeout -s INT 9 ibdump-analyze decode - -V --fail-on error'
for f in *.pcap; do ./ibdump-analyze "$f" \
  -Z; done
`)
	want := []string{"there is no command reprot", "ibdump-analyze decode has no flag --fail-on", "ibdump-analyze has no flag -Z"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
