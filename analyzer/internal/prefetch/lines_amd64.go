package prefetch

import "unsafe"

// lines fetches the cache lines of size bytes at p. A prefetch never faults, whatever the address.
//
//go:noescape
func lines(p unsafe.Pointer, size uintptr)
