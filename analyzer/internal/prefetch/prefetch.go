// Package prefetch asks the processor to bring memory into its cache, without waiting for it. It changes no result.
package prefetch

import "unsafe"

// Value fetches all of *v.
func Value[T any](v *T) { lines(unsafe.Pointer(v), unsafe.Sizeof(*v)) }

// Head fetches the first size bytes of *v.
func Head[T any](v *T, size uintptr) { lines(unsafe.Pointer(v), size) }

// Bytes fetches the contents of b.
func Bytes(b []byte) { lines(unsafe.Pointer(unsafe.SliceData(b)), uintptr(len(b))) }
