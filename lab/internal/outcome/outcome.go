// Package outcome writes and reads outcome.txt: what the programs and kernels
// said during a scenario, which owes nothing to the analyzer.
package outcome

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// FileName is the outcome's name in a case's folder.
const FileName = "outcome.txt"

// maxKernelLines keeps a kernel that complains of every packet from filling the file.
const maxKernelLines = 12

// Host is what one guest did and said.
type Host struct {
	Command    string
	Output     string
	KernelLog  string // as from dmesg -t
	Statistics string // as from rdma statistic show
}

// Ran adds a later command, and what it printed, to the host's output.
func (h *Host) Ran(command, output string) {
	h.Output += "$ " + command + "\n" + output
}

var nonZeroStatistic = regexp.MustCompile(`(\w+) ([1-9]\d*)`)

// Format returns the text of an outcome.
func Format(what string, client, server Host) string {
	return what + "\n" + client.format("client") + server.format("server")
}

func (h Host) format(name string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s$ %s\n", name, cmp.Or(h.Command, "(nothing runs)"))
	for line := range strings.Lines(h.Output) {
		fmt.Fprintln(&text, strings.TrimSuffix(line, "\n"))
	}
	// The iWARP port mapper is optional, and the kernel misses it on every connection.
	log := slices.DeleteFunc(slices.Collect(strings.Lines(h.KernelLog)), func(line string) bool { return strings.Contains(line, "iwpm_") })
	for _, line := range log[:min(len(log), maxKernelLines)] {
		fmt.Fprintf(&text, "kernel: %s", line)
	}
	fmt.Fprintf(&text, "counters: %s\n", strings.Join(h.counters(), " "))
	return text.String()
}

// counters sums each statistic over the guest's devices.
func (h Host) counters() []string {
	var names []string
	sums := map[string]int{}
	for _, match := range nonZeroStatistic.FindAllStringSubmatch(h.Statistics, -1) {
		if sums[match[1]] == 0 {
			names = append(names, match[1])
		}
		n, _ := strconv.Atoi(match[2]) // only digits match
		sums[match[1]] += n
	}
	counters := make([]string, len(names))
	for i, name := range names {
		counters[i] = fmt.Sprintf("%s=%d", name, sums[name])
	}
	return counters
}

// Split returns the client's part of an outcome and the server's.
func Split(text string) (client, server string) {
	client, server, _ = strings.Cut(text, "\nserver$ ")
	return client, server
}

// Counter returns the sum of one of Soft-RoCE's counters over both hosts.
func Counter(text, name string) int {
	sum := 0
	for _, match := range regexp.MustCompile(`(?m)^counters:.* `+regexp.QuoteMeta(name)+`=(\d+)`).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1]) // only digits match
		sum += n
	}
	return sum
}

// printedErrors says how programs and kernels print each error that a finding may name as its symptom.
// A flushed work request is left out: it follows an error, and is not one.
var printedErrors = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"IBV_WC_LOC_LEN_ERR", completion(1)},
	{"IBV_WC_REM_INV_REQ_ERR", completion(9)},
	{"IBV_WC_REM_ACCESS_ERR", completion(10)},
	{"IBV_WC_REM_OP_ERR", completion(11)},
	{"IBV_WC_RETRY_EXC_ERR", completion(12)},
	{"IBV_WC_RNR_RETRY_EXC_ERR", completion(13)},
	{"RDMA_CM_EVENT_ADDR_ERROR", regexp.MustCompile(`RDMA_CM_EVENT_ADDR_ERROR`)},
	{"RDMA_CM_EVENT_UNREACHABLE", regexp.MustCompile(`RDMA_CM_EVENT_UNREACHABLE`)},
	{"RDMA_CM_EVENT_REJECTED", regexp.MustCompile(`RDMA_CM_EVENT_REJECTED|nvme\d+: Connect rejected`)},
}

func completion(status int) *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`(completion status|error status =) %d\b`, status))
}

// Errors returns the names of the errors in an outcome, or in a part of one.
func Errors(text string) []string {
	var names []string
	for _, e := range printedErrors {
		if e.pattern.MatchString(text) {
			names = append(names, e.name)
		}
	}
	return names
}
