package prefetch

import "unsafe"

// A prefetch never faults, whatever the address.

//go:noescape
func forReading(spans *Span, n int)

//go:noescape
func forWriting(start unsafe.Pointer, size uintptr)
