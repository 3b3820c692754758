package device

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/internal/live/socket"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/source"
	"github.com/ibdump-analyze/ibdump-analyze/internal/live/verbs"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// DefaultRingBytes holds some 40 ms of a million small packets a second.
const DefaultRingBytes = 64 << 20

// Options adjust a capture.
type Options struct {
	// Method is Verbs or Socket to insist on it, or "" to have it chosen.
	Method Method
	// Library is the name or path of libibverbs.
	Library     string
	RingBytes   int
	SnapLength  int
	SystemClock bool
	// Promiscuous applies to an interface that is named as such.
	Promiscuous bool
}

// Open starts capturing from "DEVICE", "DEVICE:PORT" or a network interface. The
// caveat, if any, is what this way of capturing will not show.
func Open(name string, opts Options) (src source.Source, caveat string, err error) {
	ports, err := readPorts()
	if err != nil {
		return nil, "", err
	}
	if p := named(ports, name); p != nil {
		return p.open(opts)
	}
	var owner *Port
	if at := slices.IndexFunc(ports, func(p Port) bool { return p.Interface == name }); at >= 0 {
		owner = &ports[at]
	}
	switch _, missing := net.InterfaceByName(name); {
	case opts.Method == Verbs && owner != nil:
		return owner.open(opts)
	case opts.Method == Verbs:
		return nil, "", unknown(name, "RDMA device", ports)
	case missing != nil:
		return nil, "", unknown(name, "RDMA device or network interface", ports)
	case owner != nil:
		caveat = owner.socketCaveat()
	}
	src, err = openSocket(name, opts.Promiscuous, opts)
	return src, caveat, err
}

// OpenAll opens each as Open does, and merges them.
func OpenAll(names []string, opts Options) (src source.Source, caveats []string, err error) {
	var sources []source.Source
	defer func() {
		for i := 0; err != nil && i < len(sources); i++ {
			_ = sources[i].Close() // The first failure is the one to tell.
		}
	}()
	for _, name := range names {
		src, caveat, err := Open(name, opts)
		if err != nil {
			return nil, nil, err
		}
		twice := slices.ContainsFunc(sources, func(s source.Source) bool { return s.Info().Name == src.Info().Name })
		if sources = append(sources, src); twice {
			return nil, nil, fmt.Errorf("%s would be captured twice; name it once", src.Info().Name)
		}
		if caveat != "" {
			caveats = append(caveats, caveat)
		}
	}
	return source.Merge(sources, opts.SnapLength), caveats, nil
}

func (p *Port) open(opts Options) (src source.Source, caveat string, err error) {
	switch cmp.Or(opts.Method, p.Method) {
	case Verbs:
		src, err = verbs.Open(verbs.Options{
			Library: opts.Library, Device: p.Device, Port: p.Number, MTU: p.InterfaceMTU,
			RingBytes: opts.RingBytes, SystemClock: opts.SystemClock, OutOfBuffer: p.outOfBuffer(),
		})
		if errors.Is(err, verbs.ErrCannotSniff) {
			err = fmt.Errorf("%w; %s", err, p.cure())
		}
		return src, p.Caveat, err
	case Socket:
		if p.Interface == "" {
			return nil, "", fmt.Errorf("%s has no network interface in sight; name the interface itself, from its network namespace", p.Name())
		}
		src, err = openSocket(p.Interface, false, opts)
		return src, p.socketCaveat(), err
	}
	return nil, "", fmt.Errorf("%s %w: %s", p.Name(), verbs.ErrCannotSniff, p.Advice)
}

func openSocket(name string, promiscuous bool, opts Options) (source.Source, error) {
	return socket.Open(socket.Options{Interface: name, RingBytes: opts.RingBytes, SnapLength: opts.SnapLength, Promiscuous: promiscuous})
}

func (p *Port) socketCaveat() string {
	if p.software() {
		return ""
	}
	return fmt.Sprintf("the RDMA traffic of %s bypasses the kernel and will not show on %s; for that, use -i %s", p.Device, p.Interface, p.Name())
}

// NoneFound is the cure for a machine without RDMA devices.
const NoneFound = "load the adapter's driver, or add a software device (rdma link add rxe0 type rxe netdev INTERFACE)"

func unknown(name, kind string, ports []Port) error {
	if len(ports) == 0 {
		return fmt.Errorf("no %s is called %q, and this machine has no RDMA device; %s", kind, name, NoneFound)
	}
	var names []string
	for _, p := range physical(ports) {
		names = append(names, p.Name())
	}
	if device, _, _ := strings.Cut(name, ":"); slices.ContainsFunc(ports, func(p Port) bool { return p.Device == device }) {
		kind = "port"
	}
	return fmt.Errorf("no %s is called %q; this machine has %s", kind, name, words.List(names))
}
