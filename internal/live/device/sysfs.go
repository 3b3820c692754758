package device

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

var errNotLinux = errors.New("capturing from a device needs Linux; here, pipe a capture in: " +
	"ssh HOST tcpdump -U -i DEVICE -w - | ibdump-analyze live -i -")

// class is a folder of sysfs, which SYSFS_PATH moves as it does for libibverbs.
func class(elem ...string) string {
	return filepath.Join(append([]string{cmp.Or(os.Getenv("SYSFS_PATH"), "/sys"), "class"}, elem...)...)
}

// read returns an attribute, or "" for the many that a driver lacks or refuses.
func read(elem ...string) string {
	text, _ := os.ReadFile(filepath.Join(elem...))
	return strings.TrimSpace(string(text))
}

func readNumber(elem ...string) int {
	n, _ := strconv.ParseInt(read(elem...), 0, 32)
	return int(n)
}

// numbered lists the entries of a folder that are numbers, in order.
func numbered(elem ...string) []int {
	entries, _ := os.ReadDir(filepath.Join(elem...))
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func readPorts() ([]Port, error) {
	if runtime.GOOS != "linux" {
		return nil, errNotLinux
	}
	devices, err := os.ReadDir(class("infiniband"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the RDMA devices: %w", err)
	}
	ports := []Port{}
	for _, device := range devices {
		for _, number := range numbered(class("infiniband", device.Name(), "ports")) {
			ports = append(ports, readPort(device.Name(), number))
		}
	}
	return ports, nil
}

func readPort(device string, number int) Port {
	dir := class("infiniband", device)
	portDir := filepath.Join(dir, "ports", strconv.Itoa(number))
	_, state, _ := strings.Cut(read(portDir, "state"), ": ")
	p := Port{
		Device: device, Number: number, Driver: readDriver(dir), IWARP: strings.HasSuffix(read(dir, "node_type"), "RNIC"),
		Link: read(portDir, "link_layer"), State: strings.ToLower(state), LID: readNumber(portDir, "lid"),
		Firmware: read(dir, "fw_ver"),
	}
	p.vport = p.Driver == "mlx5_core" && p.Link == Ethernet && number > 1 && len(numbered(portDir, "gids")) == 0
	p.GIDs = p.readGIDs(portDir)
	if p.Interface = p.findInterface(dir); p.Interface != "" {
		p.InterfaceMTU = readNumber(class("net", p.Interface, "mtu"))
	}
	p.choose()
	p.Caveat = p.bondCaveat()
	return p
}

// readDriver looks for the software drivers first, since on some kernels their
// "device" is the network card beneath.
func readDriver(dir string) string {
	switch {
	case read(dir, "node_desc") == "Software iWARP stack":
		return "siw"
	case read(dir, "parent") != "":
		return "rxe"
	}
	for line := range strings.Lines(read(dir, "device", "uevent")) {
		if driver, ok := strings.CutPrefix(strings.TrimSpace(line), "DRIVER="); ok {
			// A subfunction's is "mlx5_core.sf".
			driver, _, _ = strings.Cut(driver, ".")
			return driver
		}
	}
	return ""
}

func (p *Port) readGIDs(portDir string) []GID {
	gids := []GID{}
	for _, index := range numbered(portDir, "gids") {
		name := strconv.Itoa(index)
		address, err := netip.ParseAddr(read(portDir, "gids", name))
		// On InfiniBand an unused entry keeps the subnet prefix.
		if raw := address.As16(); err != nil || address.IsUnspecified() || p.Link == InfiniBand && [8]byte(raw[8:]) == [8]byte{} {
			continue
		}
		gid := GID{Index: index, Address: address.Unmap(), Interface: read(portDir, "gid_attrs", "ndevs", name)}
		if p.Link == Ethernet && !p.IWARP {
			gid.Type = strings.TrimPrefix(read(portDir, "gid_attrs", "types", name), "IB/")
		}
		gids = append(gids, gid)
	}
	return gids
}

// findInterface names the port's own interface, and not a VLAN on top of it.
func (p *Port) findInterface(dir string) string {
	if p.Driver == "rxe" {
		return read(dir, "parent")
	}
	if len(p.GIDs) > 0 && p.GIDs[0].Interface != "" {
		return p.GIDs[0].Interface
	}
	if len(p.GIDs) > 0 && p.IWARP {
		// An iWARP GID starts with the MAC address.
		raw := p.GIDs[0].Address.As16()
		return firstInterface(class("net"), "address", net.HardwareAddr(raw[:6]).String())
	}
	return firstInterface(filepath.Join(dir, "device", "net"), "dev_port", strconv.Itoa(p.Number-1))
}

// firstInterface returns the oldest interface in dir whose attribute has that value.
func firstInterface(dir, attribute, value string) (name string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		older := name == "" || readNumber(dir, entry.Name(), "ifindex") < readNumber(dir, name, "ifindex")
		if older && read(dir, entry.Name(), attribute) == value {
			name = entry.Name()
		}
	}
	return name
}

// outOfBuffer returns a reader of the port's counter, if the driver is known to count a sniffer's drops in it.
func (p *Port) outOfBuffer() func() (uint64, bool) {
	if p.Driver != "mlx5_core" {
		return nil
	}
	name := class("infiniband", p.Device, "ports", strconv.Itoa(p.Number), "hw_counters", "out_of_buffer")
	return func() (uint64, bool) {
		count, err := strconv.ParseUint(read(name), 10, 64)
		return count, err == nil
	}
}
