package slab

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages covers the partial pages at both ends too, or they would take most of the faults that are left.
// It is only advice and changes no contents, so neither a neighbour nor a kernel that refuses it comes to harm.
func preferHugePages(start, size uintptr) {
	first, end := start&^(hugePage-1), (start+size+hugePage-1)&^(hugePage-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, end-first, unix.MADV_HUGEPAGE)
}

// populate has the kernel back memory now, and not at its first use. It too changes no contents.
func populate(start unsafe.Pointer, size uintptr) {
	page := uintptr(os.Getpagesize())
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start)&^(page-1), size, unix.MADV_POPULATE_WRITE)
}
