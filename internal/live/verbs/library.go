//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// library holds the addresses of libibverbs' functions. It is never unloaded,
// since the providers that it loads cannot be.
type library struct {
	getDeviceList, freeDeviceList, getDeviceName uintptr
	openDevice, closeDevice                      uintptr
	queryDevice, queryPort                       uintptr
	allocPD, deallocPD, regMR, deregMR           uintptr
	createChannel, destroyChannel                uintptr
	createCQ, destroyCQ, getCQEvent, ackCQEvents uintptr
	createQP, modifyQP, destroyQP                uintptr
	getAsyncEvent, ackAsyncEvent, statusString   uintptr
	// These are of the C library that it uses.
	errnoLocation, clockGettime uintptr
	// timespec is kept to spare an allocation.
	timespec *unix.Timespec
}

func load(name string) (*library, error) {
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("cannot load libibverbs (%w); %s", err, cureInstall)
	}
	l := &library{timespec: new(unix.Timespec)}
	for symbol, address := range map[string]*uintptr{
		"ibv_get_device_list": &l.getDeviceList, "ibv_free_device_list": &l.freeDeviceList,
		"ibv_get_device_name": &l.getDeviceName,
		"ibv_open_device":     &l.openDevice, "ibv_close_device": &l.closeDevice,
		"ibv_query_device": &l.queryDevice, "ibv_query_port": &l.queryPort,
		"ibv_alloc_pd": &l.allocPD, "ibv_dealloc_pd": &l.deallocPD,
		"ibv_reg_mr": &l.regMR, "ibv_dereg_mr": &l.deregMR,
		"ibv_create_comp_channel": &l.createChannel, "ibv_destroy_comp_channel": &l.destroyChannel,
		"ibv_create_cq": &l.createCQ, "ibv_destroy_cq": &l.destroyCQ,
		"ibv_get_cq_event": &l.getCQEvent, "ibv_ack_cq_events": &l.ackCQEvents,
		"ibv_create_qp": &l.createQP, "ibv_modify_qp": &l.modifyQP, "ibv_destroy_qp": &l.destroyQP,
		"ibv_get_async_event": &l.getAsyncEvent, "ibv_ack_async_event": &l.ackAsyncEvent,
		"ibv_wc_status_str": &l.statusString, "__errno_location": &l.errnoLocation, "clock_gettime": &l.clockGettime,
	} {
		if *address, err = purego.Dlsym(handle, symbol); err != nil {
			return nil, fmt.Errorf("%s lacks %s; %s", name, symbol, cureInstall)
		}
	}
	return l, nil
}

// at views the memory of the library as a T.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func goString(address uintptr) string { return unix.BytePtrToString(at[byte](address)) }

//go:uintptrescapes
func call(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, args...)
	return result
}

// try calls a function that returns 0 or an error number.
//
//go:uintptrescapes
func try(function uintptr, args ...uintptr) error {
	if function == 0 {
		return unix.EOPNOTSUPP
	}
	if code := int32(call(function, args...)); code != 0 {
		return errnoOf(code)
	}
	return nil
}

// create calls a function that returns a pointer, or null with errno set.
//
//go:uintptrescapes
func (l *library) create(function uintptr, args ...uintptr) (uintptr, error) {
	if function == 0 {
		return 0, unix.EOPNOTSUPP
	}
	// errno belongs to the thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	errno := at[int32](call(l.errnoLocation))
	*errno = int32(unix.EIO) // for a provider that fails without saying why
	if object := call(function, args...); object != 0 {
		return object, nil
	}
	return 0, errnoOf(*errno)
}

// errnoOf takes either sign, since old libraries negate some error numbers.
func errnoOf(code int32) error { return syscall.Errno(max(code, -code)) }

// now reads the system clock, in nanoseconds since 1970. It asks through the
// library, so that a stand-in can let hours pass in a moment.
func (l *library) now() int64 {
	call(l.clockGettime, unix.CLOCK_REALTIME, uintptr(unsafe.Pointer(l.timespec)))
	return l.timespec.Nano()
}
