// Package prefetch asks the processor to bring memory into its cache, without waiting for it. It changes no result.
package prefetch

import "unsafe"

// Span is a stretch of memory. The zero value is empty.
type Span struct {
	start unsafe.Pointer
	size  uintptr
}

// Value is all of *v. It may be nil.
func Value[T any](v *T) Span { return Span{unsafe.Pointer(v), unsafe.Sizeof(*v)} }

// Head is the first size bytes of *v.
func Head[T any](v *T, size uintptr) Span { return Span{unsafe.Pointer(v), size} }

// Slice is the elements of s.
func Slice[T any](s []T) Span {
	return Span{unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s)) * unsafe.Sizeof(s[0])}
}

// ForReading fetches several spans, since the call costs more than a fetch.
func ForReading(spans []Span) { forReading(unsafe.SliceData(spans), len(spans)) }

// Ahead is for a loop that fills s and has come to s[i]. If another core read s last, each write would wait for it.
func Ahead[T any](s []T, i int) {
	const stride, lead = 4, 24
	if i%stride == 0 && i+lead < len(s) {
		forWriting(unsafe.Pointer(&s[i+lead]), stride*unsafe.Sizeof(s[0]))
	}
}
