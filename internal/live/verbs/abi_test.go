//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
)

// How a Go type's size must relate to the C structure's.
const (
	whole  = "=="       // they match
	head   = "<="       // it is the start
	padded = ">= 512 +" // the library fills it, so it has room to spare
	tail   = "tail"
)

var structures = []struct {
	name  string
	value any
	size  string
}{
	{"ibv_context", ibvContext{}, whole},
	{"verbs_context", verbsContextTail{}, tail},
	{"ibv_device_attr", deviceAttr{}, padded},
	{"ibv_device_attr_ex", deviceAttrEx{}, padded},
	{"ibv_port_attr", portAttr{}, padded},
	{"ibv_comp_channel", compChannelHead{}, head},
	{"ibv_mr", mrHead{}, head},
	{"ibv_cq_init_attr_ex", cqInitAttrEx{}, whole},
	{"ibv_cq_ex", cqExHead{}, head},
	{"ibv_poll_cq_attr", pollCQAttr{}, whole},
	{"ibv_values_ex", valuesEx{}, padded},
	{"ibv_qp_init_attr", qpInitAttr{}, padded},
	{"ibv_qp_attr", qpAttr{}, whole},
	{"ibv_flow_attr", flowAttr{}, whole},
	{"ibv_recv_wr", recvWR{}, whole},
	{"ibv_sge", sge{}, whole},
	{"ibv_wc", workCompletion{}, whole},
	{"ibv_async_event", asyncEvent{}, padded},
}

var constants = map[string]int{
	"sizeof(pthread_mutex_t)": mutexSize, "sizeof(pthread_cond_t)": condSize, "(intptr_t)__VERBS_ABI_IS_EXTENDED": -1,
	"IBV_PORT_ACTIVE": portActive, "IBV_LINK_LAYER_ETHERNET": linkLayerEthernet, "128 << IBV_MTU_4096": 4096,
	"IBV_ACCESS_LOCAL_WRITE": accessLocalWrite, "IBV_FLOW_ATTR_SNIFFER": flowSniffer, "IBV_VALUES_MASK_RAW_CLOCK": valuesRawClock,
	"IBV_QPT_UD": qpTypeUD, "IBV_QPT_RAW_PACKET": qpTypeRawPacket, "IBV_QPS_INIT": qpStateInit, "IBV_QPS_RTR": qpStateRTR,
	"IBV_QP_STATE": attrState, "IBV_QP_PKEY_INDEX": attrPKeyIndex, "IBV_QP_PORT": attrPort, "IBV_QP_QKEY": attrQKey,
	"IBV_WC_EX_WITH_BYTE_LEN": withByteLen, "IBV_WC_EX_WITH_COMPLETION_TIMESTAMP": withTimestamp,
	"IBV_WC_SUCCESS": statusSuccess, "IBV_WC_LOC_LEN_ERR": statusLengthError,
	"IBV_EVENT_CQ_ERR": eventCQError, "IBV_EVENT_QP_FATAL": eventQPFatal, "IBV_EVENT_DEVICE_FATAL": eventDeviceFatal,
	"IBV_EVENT_PORT_ACTIVE": eventPortActive, "IBV_EVENT_PORT_ERR": eventPortError,
}

const abiProgram = `#include <infiniband/verbs.h>
#include <stdio.h>
#define CHECK(go, relation, c) if (!((long)(go) relation (long)(c))) printf("%%s is %%ld; Go has %%ld\n", #c, (long)(c), (long)(go))
int main(void) {
%s}
`

// TestABI has a C program hold every size, offset and constant against the header.
func TestABI(t *testing.T) {
	var checks strings.Builder
	check := func(value any, relation, format string, args ...any) {
		fmt.Fprintf(&checks, "CHECK(%d, %s, %s);\n", value, relation, fmt.Sprintf(format, args...))
	}
	for name, value := range constants {
		check(value, whole, "%s", name)
	}
	for _, s := range structures {
		goType := reflect.TypeOf(s.value)
		if s.size != tail {
			check(goType.Size(), s.size, "sizeof(struct %s)", s.name)
		}
		for field := range goType.Fields() {
			member := field.Tag.Get("c")
			switch {
			case field.Name == "_":
				continue
			case member == "":
				t.Fatalf("%s.%s names no C member", goType, field.Name)
			case s.size == tail:
				check(goType.Size()-field.Offset, whole, "sizeof(struct %[1]s) - offsetof(struct %[1]s, %s)", s.name, member)
			default:
				check(field.Offset, whole, "offsetof(struct %s, %s)", s.name, member)
			}
			check(field.Type.Size(), whole, "sizeof(((struct %s *)0)->%s)", s.name, member)
		}
	}
	program := filepath.Join(t.TempDir(), "abi")
	if err := os.WriteFile(program+".c", fmt.Appendf(nil, abiProgram, checks.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	standin.Compile(t, "-o", program, program+".c")
	if out, err := exec.Command(program).CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("the binding disagrees with the header (%v):\n%s", err, out)
	}
}
