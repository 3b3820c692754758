package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/applog"
)

func TestQueryReadsLogs(t *testing.T) {
	const retry, timeout = "IBV_WC_RETRY_EXC_ERR", "vendor error 129"
	for query, want := range map[string][]string{
		"IBV_WC_RETRY_EXC_ERR":              {retry},
		"ib_wc_retry_exc_err":               {retry},
		"status 12":                         {retry},
		"12":                                {retry},
		"status=0xc":                        {retry},
		"transport retry counter exceeded":  {retry},
		"IBV_WC_RNR_RETRY_EXC_ERR":          {"IBV_WC_RNR_RETRY_EXC_ERR"},
		"RNR retry counter exceeded":        {"IBV_WC_RNR_RETRY_EXC_ERR"},
		"REJ 8":                             {"REJ reason 8"},
		"reject reason 10":                  {"REJ reason 10"},
		"status 8":                          {"IBV_WC_LOC_ACCESS_ERR", "REJ reason 8"},
		"status 28":                         {"REJ reason 28"},
		"NAK 0x62":                          {"NAK remote access error"},
		"nak 2":                             {"NAK remote access error"},
		"syndrome 96":                       {"NAK sequence error"},
		"NAK 0x2c":                          {"RNR NAK (syndrome 0x2c)"},
		"RNR NAK":                           {"RNR NAK"},
		"RDMA_CM_EVENT_UNREACHABLE":         {"RDMA_CM_EVENT_UNREACHABLE"},
		"ERR 3113":                          {"OpenSM ERR 3113"},
		"ERR 5411":                          {"OpenSM ERR 5411"},
		"trap 128":                          {"trap 128"},
		"port error":                        {"IBV_EVENT_PORT_ERR"},
		"multicast join failed, status -22": {"IPoIB multicast join failed"},
		"ERR 3111: Received MAD with error status = 0xC": {"OpenSM ERR 3111"},
		"vendor err 129":  {timeout},
		"vendor err 0x81": {timeout},
		"vendor err 81":   {"vendor error 81 (0x51)"},

		"n1:7:9 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.2<4012> with error 12, opcode 0, len 5, vendor err 129 (Recv)": {retry, timeout},
		"NET/IB: Got completion from peer 192.0.2.2<4012> with status=5 opcode=4 len=0 vendor err 249 (Send)":                          {"IBV_WC_WR_FLUSH_ERR", "vendor error 249"},
		"Transport retry count exceeded on mlx5_0:1/RoCE (synd 0x15 vend 0x81 hw_synd 0/0)":                                            {retry, timeout},
		"Failed status 12: wr_id 0 syndrom 0x81":                                            {retry, timeout},
		"Call to ibv_modify_qp failed with error Connection timed out":                      {"ibv_modify_qp"},
		"[ 12.5] nvme nvme0: Connect rejected: status 8 (invalid service ID).":              {"RDMA_CM_EVENT_REJECTED", "REJ reason 8"},
		"nvme nvme0: Connect rejected: status 28 (consumer defined) nvme status 8 (ORD).":   {"RDMA_CM_EVENT_REJECTED", "REJ reason 28"},
		"nvmet_rdma: RDMA READ for CQE 0x00ab failed with status remote access error (10).": {"IBV_WC_REM_ACCESS_ERR"},
		"nvme nvme0: I/O 12 QID 1 timeout":                                                  {"command timeout"},
		"received RDMA_CM_EVENT_REJECTED (8) from CM event channel (status = 10)":           {"RDMA_CM_EVENT_REJECTED", "REJ reason 10"},
		"cma event RDMA_CM_EVENT_REJECTED, error 28":                                        {"RDMA_CM_EVENT_REJECTED", "REJ reason 28"},
		"cma event RDMA_CM_EVENT_REJECTED, error -111":                                      {"RDMA_CM_EVENT_REJECTED"},
		"nvme nvme0: unreachable (7): status -110":                                          {"RDMA_CM_EVENT_UNREACHABLE"},

		"": nil, "status 99": nil, "status -5": nil, "REJ 900": nil, "NAK 0x162": nil, "status 12.5": nil,
		"status 99999999999999999999": nil, "network is unreachable": nil, "12 ranks started": nil,
	} {
		got := Query(query).Meanings
		if !slices.EqualFunc(got, want, func(m Meaning, term string) bool { return strings.HasPrefix(m.Term, term) }) {
			t.Errorf("Query(%q) = %+v, want %q", query, got, want)
		}
	}
}

func TestQueryNamesACheck(t *testing.T) {
	for _, query := range []string{"no-listener", " No Listener\n", "no_listener", "error[no-listener]: nothing on port 7471"} {
		if page := Query(query).Page; page == nil || page.Name != "no-listener" {
			t.Errorf("Query(%q).Page = %v", query, page)
		}
	}
	if _, ok := Lookup("../pages/no-listener"); ok {
		t.Error("Lookup takes a path")
	}
}

func TestQuerySuggests(t *testing.T) {
	for query, want := range map[string]string{
		"recever-not-ready":        "receiver-not-ready",
		"neighbour-unresolved":     "neighbor-unresolved",
		"rnr-not-ready":            "receiver-not-ready",
		"black":                    "mtu-black-hole",
		"IBV_WC_RETRY_EXEC_ERR":    "IBV_WC_RETRY_EXC_ERR",
		"RDMA_CM_EVENT_UNREACHBLE": "RDMA_CM_EVENT_UNREACHABLE",
	} {
		if answer := Query(query); answer.Found() || len(answer.Suggestions) == 0 || answer.Suggestions[0] != want {
			t.Errorf("Query(%q) = %+v, want first %q", query, answer, want)
		}
	}
	if answer := Query("zebra crossing"); answer.Found() || answer.Suggestions != nil {
		t.Errorf("nonsense gives %+v", answer)
	}
}

func TestEveryCodeLeadsToRealChecks(t *testing.T) {
	queries := codeNames()
	for n := 1; n <= 35; n++ {
		queries = append(queries, fmt.Sprint("REJ ", n))
	}
	for syndrome := range nakMeanings {
		queries = append(queries, fmt.Sprint("NAK ", int(syndrome)))
	}
	for code := 1; code <= 0xff; code++ {
		queries = append(queries, fmt.Sprint("vendor_err=", code))
	}
	var meanings []Meaning
	for _, query := range queries {
		found := Query(query).Meanings
		if len(found) != 1 {
			t.Errorf("Query(%q) = %+v, want one meaning", query, found)
		}
		meanings = append(meanings, found...)
	}
	for _, m := range applog.Terms() {
		if found := Query(m.Term).Meanings; len(found) != 1 || found[0].Term != m.Term {
			t.Errorf("Query(%q) = %+v", m.Term, found)
		}
		meanings = append(meanings, m)
	}
	for _, m := range meanings {
		for _, check := range m.Checks {
			if !slices.Contains(Names(), check) {
				t.Errorf("%s lists %s", m.Term, check)
			}
		}
	}
}
