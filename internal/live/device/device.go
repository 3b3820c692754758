// Package device finds RDMA devices, and picks the way to capture from each.
package device

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
)

// Link layers, as sysfs spells them.
const (
	Ethernet   = "Ethernet"
	InfiniBand = "InfiniBand"
)

// Method is a way to capture.
type Method string

// The methods.
const (
	Verbs  Method = "verbs"  // a sniffer QP
	Socket Method = "socket" // a packet socket on the port's interface
	Ibdump Method = "ibdump" // ibdump, through a pipe
	Mirror Method = "mirror" // nothing on this host: a switch must mirror the port
)

// Port is one port of an RDMA device.
type Port struct {
	Device string `json:"device"`
	Number int    `json:"port"`
	// Driver is the kernel's, as in "mlx5_core" or "rxe".
	Driver   string `json:"driver"`
	Firmware string `json:"firmware,omitempty"`
	Link     string `json:"link_layer"`
	IWARP    bool   `json:"iwarp"`
	State    string `json:"state"`
	// MTU is the active RDMA MTU, or 0 if libibverbs could not tell.
	MTU          int    `json:"mtu"`
	LID          int    `json:"lid,omitempty"`
	Interface    string `json:"interface"`
	InterfaceMTU int    `json:"interface_mtu"`
	GIDs         []GID  `json:"gids"`
	Method       Method `json:"method"`
	// Advice says how to capture, in words.
	Advice string `json:"advice"`
	// Problem is what stands in the way of Method, with its cure.
	Problem string `json:"problem,omitempty"`
	// Caveat is what Method will not show.
	Caveat string `json:"caveat,omitempty"`

	// vport is set for what switchdev mode lists beside the first port. A sniffer
	// on it is the same as one on that port.
	vport bool
}

// GID is an entry of a port's GID table that is in use.
type GID struct {
	Index     int        `json:"index"`
	Address   netip.Addr `json:"address"`
	Type      string     `json:"type,omitempty"`
	Interface string     `json:"interface,omitempty"`
}

// Name is what "live -i" calls the port.
func (p *Port) Name() string { return fmt.Sprintf("%s:%d", p.Device, p.Number) }

// MAC is the address of the port's interface, or "".
func (p *Port) MAC() string { return read(class("net", p.Interface, "address")) }

// Find returns the port called "DEVICE" or "DEVICE:PORT".
func Find(name string) (Port, error) {
	ports, err := readPorts()
	if err != nil {
		return Port{}, err
	}
	if p := named(ports, name); p != nil {
		return *p, nil
	}
	return Port{}, unknown(name, "RDMA device", ports)
}

func named(ports []Port, name string) *Port {
	if at := slices.IndexFunc(ports, func(p Port) bool { return p.Name() == name || p.Device == name }); at >= 0 {
		return &ports[at]
	}
	return nil
}

func physical(ports []Port) []Port {
	return slices.DeleteFunc(slices.Clone(ports), func(p Port) bool { return p.vport })
}

// List returns every physical port. It reads sysfs, so it needs no privilege, and asks the
// libibverbs of that name only for what sysfs lacks.
func List(library string) ([]Port, error) {
	ports, err := readPorts()
	if err != nil || len(ports) == 0 {
		return ports, err
	}
	ports = physical(ports)
	devices, libraryErr := verbs.Devices(library)
	for i := range ports {
		p, problem := &ports[i], libraryErr
		if at := slices.IndexFunc(devices, func(d verbs.Device) bool { return d.Name == p.Device }); at >= 0 {
			p.MTU, problem = devices[at].MTUs[p.Number], devices[at].Err
		} else if problem == nil {
			problem = verbs.Unlisted(p.Device)
		}
		if problem != nil && p.Method == Verbs {
			p.Problem = problem.Error()
		}
	}
	return ports, nil
}
