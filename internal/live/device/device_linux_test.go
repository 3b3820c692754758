package device_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/device"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/standin"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/veth"
)

const noLibrary = "libibverbs-absent.so.1"

func machine(t *testing.T) {
	standin.Sysfs(t,
		standin.Adapter{Name: "cxgb4_0", Driver: "cxgb4", Link: device.Ethernet, Interface: "eth3"},
		standin.Adapter{Name: "mlx5_0", Driver: "mlx5_core", Link: device.Ethernet, Interface: veth.Near},
		standin.Adapter{Name: "mlx5_1", Driver: "mlx5_core", Link: device.InfiniBand, Interface: "ib0"},
		standin.Adapter{Name: "rxe0", Driver: "rxe", Link: device.Ethernet, Interface: veth.Far},
	)
}

func describe(t *testing.T, library string) string {
	ports, err := device.List(library)
	var text strings.Builder
	if err == nil {
		err = device.WriteText(&text, ports)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestListWithoutLibrary(t *testing.T) {
	standin.Sysfs(t,
		standin.Adapter{Name: "mlx5_1", Driver: "mlx5_core", Link: device.InfiniBand, Interface: "ib0"},
		standin.Adapter{Name: "rxe0", Driver: "rxe", Link: device.Ethernet, Interface: "eth0"},
		standin.Adapter{Name: "siw0", Driver: "siw", Link: device.Ethernet, Interface: "eth0"},
	)
	const want = `mlx5_1:1  InfiniBand, active, driver mlx5_core, firmware 22.39.1002, LID 7
  GID 0      fe80::ff:fe00:1
  capture    only ibdump can tell this adapter's firmware to sniff InfiniBand: ibdump -d mlx5_1 -i 1 -w - | ibdump-analyze live -i -

rxe0:1  Ethernet, active, driver rxe
  interface  eth0, MTU 9000
  GID 0      fe80::ff:fe00:1, RoCE v1
  GID 10     192.0.2.1, RoCE v2
  capture    "live -i rxe0:1" uses a packet socket on eth0

siw0:1  Ethernet (iWARP), active, driver siw
  interface  eth0, MTU 9000
  GID 0      200:0:1::
  capture    "live -i siw0:1" uses a packet socket on eth0
`
	if diff := cmp.Diff(want, describe(t, noLibrary)); diff != "" {
		t.Error(diff)
	}
}

func TestListAndOpenThroughTheLibrary(t *testing.T) {
	library := standin.Build(t)
	for fault, want := range map[string]string{
		"":            "driver mlx5_core, firmware 22.39.1002, RDMA MTU 4096",
		"no-access":   "problem    cannot open standin0: permission denied",
		"no-provider": "problem    libibverbs does not list standin0",
		"no-kernel":   "problem    the kernel offers no RDMA devices",
	} {
		standin.Scenario{Fault: fault}.Set(t)
		if got := describe(t, library); !strings.Contains(got, want) {
			t.Errorf("with fault %q, want %q in:\n%s", fault, want, got)
		}
	}
	if got := describe(t, noLibrary); !strings.Contains(got, "install libibverbs1") {
		t.Errorf("no cure for a missing library in:\n%s", got)
	}
	for driver, want := range map[string]string{
		"mlx4_core": "log_num_mgm_entry_size=-1", "mlx5_core": "physical function", "bnxt_en": "roce_mirror",
		"ice": "mirror its switch port", "rxe": "leave out --source",
	} {
		standin.Scenario{Fault: "flow-unsupported", Driver: driver}.Set(t)
		_, _, err := device.Open(standin.Device, device.Options{Library: library, Method: device.Verbs})
		wantError(t, err, want)
	}
}

func TestListKnowsBondsAndVports(t *testing.T) {
	members := []string{"p0", "p1"}
	standin.Sysfs(t,
		standin.Adapter{Name: "mlx4_0", Driver: "mlx4_core", Link: device.Ethernet, Interface: "bond0", Members: members},
		standin.Adapter{Name: "mlx4_1", Driver: "mlx4_core", Link: device.InfiniBand, Interface: "ib0"},
		standin.Adapter{Name: "mlx5_0", Driver: "mlx5_core", Link: device.Ethernet, Interface: "eth0", Vports: 3},
		standin.Adapter{Name: "mlx5_1", Driver: "mlx5_core", Link: device.Ethernet, Interface: "bond1", Members: []string{"eth1", "eth0"}},
		standin.Adapter{Name: "mlx5_bond_0", Driver: "mlx5_core", Link: device.Ethernet, Interface: "bond2", Members: members},
	)
	ports, err := device.List(noLibrary)
	caveats := map[string]string{}
	for _, p := range ports {
		caveats[p.Name()], _, _ = strings.Cut(p.Caveat, ", so")
		if strings.Contains(p.Advice, "SR-IOV turned off, and firmware 2.33.5000") != (p.Device == "mlx4_1") {
			t.Errorf("%s has the advice %q", p.Name(), p.Advice)
		}
	}
	if diff := cmp.Diff(map[string]string{
		"mlx4_0:1": "", "mlx4_1:1": "", "mlx5_0:1": "",
		"mlx5_1:1":      "mlx5_1 shows one member of the bond of eth1 and eth0; the rest needs -i mlx5_0",
		"mlx5_bond_0:1": "mlx5_bond_0 is a bond of p0 and p1, and its sniffer probably shows one of them only",
	}, caveats); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOpenAllLeavesNothingOpenWhenOneFails(t *testing.T) {
	opts := device.Options{Library: standin.Build(t)}
	standin.Scenario{}.Set(t) // It looks for leaks.
	_, _, err := device.OpenAll([]string{standin.Device, "absent9"}, opts)
	wantError(t, err, "absent9")
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestOpenNamesTheCure(t *testing.T) {
	machine(t)
	for name, want := range map[string]string{
		"mlx5_1":   "ibdump -d mlx5_1 -i 1 -w - |",
		"mlx5_0:2": `no port is called "mlx5_0:2"; this machine has cxgb4_0:1, mlx5_0:1`,
		"absent9":  `no RDMA device or network interface is called "absent9"`,
	} {
		_, _, err := device.Open(name, device.Options{Library: noLibrary})
		wantError(t, err, want)
	}
	standin.Sysfs(t)
	_, _, err := device.Open("absent9", device.Options{})
	wantError(t, err, "this machine has no RDMA device; load the adapter's driver")
}

func TestOpenPicksThePacketSocket(t *testing.T) {
	veth.Enter(t)
	machine(t)
	for name, want := range map[string]struct {
		on     string
		caveat bool
	}{"rxe0": {veth.Far, false}, veth.Far: {veth.Far, false}, veth.Near: {veth.Near, true}} {
		src, caveat, err := device.Open(name, device.Options{Library: noLibrary})
		if err != nil {
			t.Fatal(err)
		}
		if src.Info().Name != want.on || strings.Contains(caveat, "bypasses the kernel") != want.caveat {
			t.Errorf("%s is captured on %s, with caveat %q", name, src.Info().Name, caveat)
		}
		if err := src.Close(); err != nil {
			t.Error(err)
		}
	}
}
