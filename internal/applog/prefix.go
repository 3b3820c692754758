package applog

import (
	"slices"
	"strings"
)

// maxPrefixWords is how far into a line launchers and loggers are looked for.
const maxPrefixWords = 16

// prefixes are what launchers and loggers put before a message. Each starts a
// word, with a bracket or a field, and has a colon or a closing bracket.
var prefixes = []struct {
	phrase
	leads bool // it counts only before any other word
}{
	{parsePhrase("[rank{rank}]:"), false},              // torchrun
	{parsePhrase("[rank {rank}]"), false},              // PyTorch's process group
	{parsePhrase("[{n},{task}]<{word}>:"), false},      // mpirun --tag-output
	{parsePhrase("[default{n}]:"), false},              // torchrun --tee, with the local rank
	{parsePhrase("[{host}:{pid}"), false},              // UCX and Open MPI
	{parsePhrase("{task}: "), true},                    // srun --label
	{parsePhrase("[{task}] "), true},                   // mpiexec -prepend-rank
	{parsePhrase("{anyhost}:{pid}:{n} [{n}] "), false}, // NCCL
	{parsePhrase("{host} kernel: "), false},            // syslog and journalctl
	{parsePhrase("{host} {word}[{pid}]: "), false},     // the same, for a program
}

// readPrefix takes the host, the process, the rank and the time from the part
// of a line before its message.
func (v *values) readPrefix(head string) {
	v.Time = readTime(head)
	if host, rest, ok := strings.Cut(head, ": "); ok && isPdshHost(host, rest) {
		v.Host, head = host, rest
	}
	for n := 0; n < maxPrefixWords && strings.ContainsAny(head, ":]"); n++ {
		length := 0
		for i := 0; i < len(prefixes) && length == 0; i++ {
			if p := &prefixes[i]; (n == 0 || !p.leads) && (head[0] == '[') == (p.phrase[0].text != "") {
				length = p.read(v, head)
			}
		}
		if length == 0 {
			if length = strings.IndexByte(head, ' '); length < 0 {
				return
			}
		}
		head = strings.TrimLeft(head[length:], " ")
	}
}

// isPdshHost tells the "gpu7: " of pdsh and clush from the name of a driver or
// a device, which no time stamp follows.
func isPdshHost(word, rest string) bool {
	if word == "" || hostLength(word) != len(word) || strings.Contains(word, "_") || word == "kernel" {
		return false
	}
	stem := strings.TrimRight(word, "0123456789")
	return strings.HasPrefix(rest, "[") ||
		strings.ContainsAny(word, "0123456789") && !strings.HasPrefix(word, "roce") &&
			!slices.Contains([]string{"ib", "rdma", "rxe", "siw", "irdma", "mlx", "nvme", "eth", "bond"}, stem)
}
