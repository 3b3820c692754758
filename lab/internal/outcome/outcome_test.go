package outcome_test

import (
	"slices"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/lab/internal/outcome"
)

const text = `A fault.

client$ peer client
completion status 13 (RNR retry counter exceeded)
kernel: rdma0: qp#17 make_send_cqe: non-flush error status = 13
counters: sent_pkts=12 rcvd_rnr_err=4

server$ (nothing runs)
counters: sent_pkts=30
`

func TestFormat(t *testing.T) {
	got := outcome.Format("A fault.", outcome.Host{
		Command:    "peer client",
		Output:     "completion status 13 (RNR retry counter exceeded)",
		KernelLog:  "iwpm_register_pid: no mapper\nrdma0: qp#17 make_send_cqe: non-flush error status = 13\n",
		Statistics: "link rdma0/1 sent_pkts 12 duplicate_request 0 rcvd_rnr_err 4\n",
	}, outcome.Host{Statistics: "link rdma0/1 sent_pkts 30\n"})
	if got != text {
		t.Errorf("got\n%s\nwant\n%s", got, text)
	}
}

func TestFormatKeepsLaterCommandsAndSumsDevices(t *testing.T) {
	server := outcome.Host{Statistics: "link rank1/1 sent_pkts 5 rcvd_pkts 1\nlink rank3/1 sent_pkts 7\n"}
	server.Ran("storage count nvme", "reads=3\n")
	_, got := outcome.Split(outcome.Format("A fault.", outcome.Host{}, server))
	if want := "(nothing runs)\n$ storage count nvme\nreads=3\ncounters: sent_pkts=12 rcvd_pkts=1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCounter(t *testing.T) {
	for name, want := range map[string]int{"sent_pkts": 42, "rcvd_rnr_err": 4, "rnr_err": 0, "send_rnr_err": 0} {
		if got := outcome.Counter(text, name); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string][]string{
		text: {"IBV_WC_RNR_RETRY_EXC_ERR"},
		"completion status 1 (local length error)":         {"IBV_WC_LOC_LEN_ERR"},
		"completion status 5 (Work Request Flushed Error)": nil,
		"RDMA_CM_EVENT_ESTABLISHED status 0":               nil,
		"kernel: nvme nvme0: Connect rejected: status 8":   {"RDMA_CM_EVENT_REJECTED"},
	} {
		if got := outcome.Errors(text); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}
