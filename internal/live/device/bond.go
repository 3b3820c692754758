package device

import (
	"fmt"
	"os"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// bondCaveat says which members of a bond a sniffer on the port leaves out. mlx5
// puts its rules on one PCI function, and in a hardware bond takes away the others'
// RDMA devices. mlx4 repeats its rules on the second port, and so needs no caveat.
func (p *Port) bondCaveat() string {
	if p.Method != Verbs || p.Driver == "mlx4_core" || p.Interface == "" {
		return ""
	}
	members := strings.Fields(read(class("net", p.Interface, "bonding", "slaves")) + " " + read(class("net", p.Interface, "master", "bonding", "slaves")))
	if len(members) < 2 {
		return ""
	}
	var others []string
	for _, member := range members {
		devices, _ := os.ReadDir(class("net", member, "device", "infiniband"))
		if len(devices) > 0 && devices[0].Name() != p.Device {
			others = append(others, "-i "+devices[0].Name())
		}
	}
	if len(others) == len(members)-1 {
		return fmt.Sprintf("%s shows one member of the bond of %s; the rest needs %s", p.Device, words.List(members), strings.Join(others, " "))
	}
	return fmt.Sprintf("%s is a bond of %s, and its sniffer probably shows one of them only, so connections or "+
		"directions may be missing; to see all, mirror the switch ports", p.Device, words.List(members))
}
