//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// context is an open device.
type context struct {
	*library
	handle uintptr
	ops    *ibvContext
	// extended is a copy in which what the provider lacks is 0.
	extended verbsContextTail
}

// eachDevice visits the library's devices, which are valid only during the visit.
func (l *library) eachDevice(visit func(name string, device uintptr)) error {
	var count int32
	list, err := l.create(l.getDeviceList, uintptr(unsafe.Pointer(&count)))
	if errors.Is(err, unix.ENOSYS) {
		return errNoKernelSupport
	} else if err != nil {
		return fmt.Errorf("libibverbs cannot list the RDMA devices: %w", err)
	}
	defer call(l.freeDeviceList, list)
	for _, device := range unsafe.Slice(at[uintptr](list), count) {
		visit(goString(call(l.getDeviceName, device)), device)
	}
	return nil
}

func (l *library) open(name string, device uintptr) (*context, error) {
	handle, err := l.create(l.openDevice, device)
	if err != nil {
		return nil, explainOpen(name, err)
	}
	c := &context{library: l, handle: handle, ops: at[ibvContext](handle)}
	if c.ops.abiCompat == ^uintptr(0) {
		// Only the last "size" bytes of the structure exist.
		const whole = unsafe.Sizeof(c.extended)
		end := handle + unsafe.Sizeof(*c.ops)
		size := min(*at[uintptr](handle - unsafe.Sizeof(c.extended.size)), whole)
		copy((*[whole]byte)(unsafe.Pointer(&c.extended))[whole-size:], unsafe.Slice(at[byte](end-size), size))
	}
	return c, nil
}

func (l *library) openNamed(wanted string) (c *context, err error) {
	err = Unlisted(wanted)
	if listErr := l.eachDevice(func(name string, device uintptr) {
		if name == wanted {
			c, err = l.open(name, device)
		}
	}); listErr != nil {
		return nil, listErr
	}
	return c, err
}

func (c *context) close() error { return try(c.closeDevice, c.handle) }

func (c *context) attributes() (attr deviceAttr, err error) {
	err = try(c.queryDevice, c.handle, uintptr(unsafe.Pointer(&attr)))
	return attr, err
}

func (c *context) port(number int) (attr portAttr, err error) {
	err = try(c.queryPort, c.handle, uintptr(number), uintptr(unsafe.Pointer(&attr)))
	return attr, err
}

// Devices lists what the library of that name or path can see.
func Devices(name string) ([]Device, error) {
	l, err := load(name)
	if err != nil {
		return nil, err
	}
	var devices []Device
	err = l.eachDevice(func(name string, device uintptr) {
		d := Device{Name: name}
		var c *context
		if c, d.Err = l.open(name, device); d.Err == nil {
			d.MTUs = c.activeMTUs()
			d.Err = c.close()
		}
		devices = append(devices, d)
	})
	return devices, err
}

func (p *portAttr) mtu() int { return 128 << p.activeMTU }

// activeMTUs leaves out the ports that do not answer.
func (c *context) activeMTUs() map[int]int {
	mtus := map[int]int{}
	attr, err := c.attributes()
	for number := 1; err == nil && number <= int(attr.ports); number++ {
		if port, err := c.port(number); err == nil && port.activeMTU > 0 {
			mtus[number] = port.mtu()
		}
	}
	return mtus
}
