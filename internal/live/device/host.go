package device

import (
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/pcapng"
)

// Host returns this machine's name, and the addresses of the ports and interfaces with those names.
// What cannot be found out is left out.
func Host(names ...string) pcapng.Host {
	var h pcapng.Host
	h.Name, _ = os.Hostname()
	add := func(ip netip.Addr) {
		if ip = ip.Unmap(); ip.IsValid() && !ip.IsLoopback() && !slices.Contains(h.Addresses, ip) {
			h.Addresses = append(h.Addresses, ip)
		}
	}
	ports, _ := readPorts()
	for _, name := range names {
		if p := named(ports, name); p != nil {
			for _, gid := range p.GIDs {
				add(gid.Address)
			}
			if name = p.Interface; p.LID != 0 {
				h.LIDs = append(h.LIDs, p.LID)
			}
		}
		if iface, err := net.InterfaceByName(name); err == nil {
			addresses, _ := iface.Addrs()
			for _, address := range addresses {
				if prefix, err := netip.ParsePrefix(address.String()); err == nil {
					add(prefix.Addr())
				}
			}
		}
	}
	return h
}
