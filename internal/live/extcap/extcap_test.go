package extcap_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/extcap"
)

func TestListsOnlyWhatItCanCapture(t *testing.T) {
	ports := []device.Port{
		{Device: "mlx4_0", Number: 2, Link: device.InfiniBand, Method: device.Verbs},
		{Device: "mlx5_1", Number: 1, Link: device.InfiniBand, Method: device.Ibdump},
		{Device: "rxe}\n0", Number: 1, Link: device.Ethernet, Method: device.Socket},
	}
	const want = `extcap {version=v1}{display=ibdump-analyze}
interface {value=rdma-mlx4_0:2}{display=RDMA device mlx4_0:2, InfiniBand}
interface {value=rdma-rxe)\n0:1}{display=RDMA device rxe)\n0:1, Ethernet}
`
	if diff := cmp.Diff(want, extcap.Interfaces("v1", ports)); diff != "" {
		t.Error(diff)
	}
	if ib, ethernet := extcap.LinkTypes(ports[0]), extcap.LinkTypes(ports[2]); !strings.Contains(ib, "{number=197}") || !strings.Contains(ethernet, "{number=1}") {
		t.Errorf("the link types are %q and %q", ib, ethernet)
	}
}
