package slab

import "golang.org/x/sys/unix"

// preferHugePages is only advice, so a kernel that refuses it costs nothing but time.
// Go puts large allocations on page boundaries, as madvise needs.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
