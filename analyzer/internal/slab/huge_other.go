//go:build !linux

package slab

import "unsafe"

func preferHugePages(_, _ uintptr) {}

func populate(unsafe.Pointer, uintptr) {}
