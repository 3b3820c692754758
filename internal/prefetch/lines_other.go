//go:build !amd64

package prefetch

import "unsafe"

func forReading(*Span, int) {}

func forWriting(unsafe.Pointer, uintptr) {}
