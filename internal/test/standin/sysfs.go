package standin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Adapter is a device with one physical port, as sysfs shows it.
type Adapter struct {
	Name string
	// Driver is a kernel driver of hardware, or "rxe" or "siw".
	Driver string
	// Link is "Ethernet" or "InfiniBand".
	Link      string
	Interface string
	// Members, if any, make Interface a bond of these.
	Members []string
	// Vports is how many further ports switchdev mode gives it.
	Vports int
}

// MAC is the address of every interface.
const MAC = "02:00:00:00:00:01"

// outOfBufferStart is what other QPs had counted, and is beyond an int32.
const outOfBufferStart = "3000000000"

// Sysfs builds a sysfs tree of these adapters and points SYSFS_PATH at it.
func Sysfs(tb testing.TB, adapters ...Adapter) {
	tb.Helper()
	root := tb.TempDir()
	for _, a := range adapters {
		dir := filepath.Join(root, "class", "infiniband", a.Name)
		for name, text := range a.files() {
			write(tb, filepath.Join(dir, name), text)
		}
		write(tb, filepath.Join(root, "class", "net", a.Interface, "mtu"), "9000")
		write(tb, filepath.Join(root, "class", "net", a.Interface, "address"), MAC)
		must(tb, os.MkdirAll(filepath.Join(root, "class", "net", a.Interface, "device", "infiniband", a.Name), 0o777))
		if len(a.Members) > 0 {
			write(tb, filepath.Join(root, "class", "net", a.Interface, "bonding", "slaves"), strings.Join(a.Members, " "))
		}
		if a.Driver != "rxe" && a.Driver != "siw" {
			write(tb, filepath.Join(dir, "device", "uevent"), "DRIVER="+a.Driver+"\nPCI_CLASS=20000")
		}
	}
	tb.Setenv("SYSFS_PATH", root)
}

func (a Adapter) files() map[string]string {
	const unused = "0000:0000:0000:0000:0000:0000:0000:0000"
	files := map[string]string{
		"node_type": "1: CA", "ports/1/link_layer": a.Link, "ports/1/state": "4: ACTIVE", "ports/1/lid": "0x0",
		"ports/1/gids/0": "fe80:0000:0000:0000:0000:00ff:fe00:0001", "ports/1/gids/2": unused,
	}
	switch {
	case a.Driver == "siw":
		files["node_type"], files["node_desc"] = "4: RNIC", "Software iWARP stack"
		files["ports/1/gids/0"] = "0200:0000:0001:0000:0000:0000:0000:0000"
	case a.Link == "InfiniBand":
		files["ports/1/lid"], files["ports/1/gids/1"] = "0x7", "fe80:0000:0000:0000:0000:0000:0000:0000"
	default:
		files["ports/1/gids/10"] = "0000:0000:0000:0000:0000:ffff:c000:0201"
		files["ports/1/gid_attrs/types/0"], files["ports/1/gid_attrs/types/10"] = "IB/RoCE v1", "RoCE v2"
		files["ports/1/gid_attrs/ndevs/0"], files["ports/1/gid_attrs/ndevs/10"] = a.Interface, a.Interface
	}
	if a.Driver == "mlx5_core" {
		files["fw_ver"], files["ports/1/hw_counters/out_of_buffer"] = "22.39.1002", outOfBufferStart
	}
	// A vport has no GID table (Linux, mlx5_query_port_roce).
	for i := range a.Vports {
		files[fmt.Sprintf("ports/%d/link_layer", i+2)] = a.Link
	}
	if a.Driver == "rxe" {
		files["parent"] = a.Interface
	}
	return files
}

func write(tb testing.TB, name, text string) {
	must(tb, os.MkdirAll(filepath.Dir(name), 0o777))
	must(tb, os.WriteFile(name, []byte(text+"\n"), 0o666))
}
