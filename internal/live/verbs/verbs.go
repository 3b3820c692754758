// Package verbs captures through a sniffer QP. It loads libibverbs at run time,
// so building needs neither cgo nor headers.
//
// The binding exists for Linux on amd64 and arm64. The build tag "noverbs" leaves
// it out, and with it the binary's dependence on glibc's loader.
package verbs

import (
	"errors"
	"fmt"
)

// Library is the name under which the loader finds libibverbs.
const Library = "libibverbs.so.1"

// ErrCannotSniff means that the adapter or its driver refused the sniffer.
var ErrCannotSniff = errors.New("cannot sniff")

// Options say what to capture.
type Options struct {
	// Library is the name or path of libibverbs.
	Library string
	Device  string
	Port    int
	// MTU is that of an Ethernet port's network interface, or 0 if unknown.
	MTU int
	// RingBytes bounds the memory that is registered for arriving frames.
	RingBytes int
	// SystemClock forgoes hardware timestamps, which cost three calls a frame.
	SystemClock bool
	// OutOfBuffer, if set, reads the port's count of packets that found no receive
	// buffer, in which the adapter must include the sniffer's.
	OutOfBuffer func() (count uint64, ok bool)
}

// Device is what the library says of one device.
type Device struct {
	Name string
	// MTUs holds the active RDMA MTU of each port, in bytes.
	MTUs map[int]int
	// Err says why the device could not be opened, and the cure.
	Err error
}

// Unlisted is the error for a device that the kernel has and the library does not show.
func Unlisted(device string) error {
	return fmt.Errorf("libibverbs does not list %s; install its provider (ibverbs-providers), load ib_uverbs, "+
		"and in a container pass in /dev/infiniband", device)
}
