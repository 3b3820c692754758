//go:build !linux

package slab

func preferHugePages(_, _ uintptr) {}
